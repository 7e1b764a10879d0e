#include "replay/drive.h"

#include "base/text.h"
#include "replay/compare.h"
#include "store/page_reader.h"

#include <inttypes.h>

typedef struct client {
    fc_rig *rig;
    const fc_replay_options *options;
    fc_bytes id;
    int64_t positions[FC_MAX_STEPS]; /* Among each step's clients; -1 if it is not to be computed
                                        there. */
    fc_message task;                 /* The recorded one that has it. */
    int64_t index;                   /* Among that task's clients. */
    bool has_shown_inputs;
    bool is_only_in_aggregate; /* The recording has its result only as part of its shard's. */
} client;

static fc_status find_position(client *c, size_t step, fc_error *err) {
    fc_rig *rig = c->rig;
    const fc_shelf shelf = {.queue = &rig->queue, .topic = FC_TOPIC_CLIENTS, .run = rig->run.run};
    const fc_type *type = rig->recorded_job->steps[step].data_type;
    const fc_run_record run =
        fc_run_in_exchange(&rig->run.record, fc_exchange_of(&rig->run.record, 1, step), 0);
    int64_t *position = &c->positions[step];
    fc_page_reader *pages = fc_page_reader_new(&shelf, &run, type);
    fc_column *ids = fc_column_new_texts(), *data = fc_column_new(type);
    fc_status status = FC_OK;
    for (int64_t at = 0, end = 0; status == FC_OK && *position < 0 && at < run.population;
         at = end) {
        fc_column_truncate(ids, 0);
        fc_column_truncate(data, 0);
        status = fc_page_reader_find_end(pages, at, &end, err);
        if (status != FC_OK) break;
        status = fc_page_reader_read(pages, at, SIZE_MAX, ids, data, err);
        /* A data set's pages that no cohort touched were left out. */
        if (status == FC_ERR_GONE && run.data_name.size) status = FC_OK;
        for (size_t i = 0; i < ids->rows; i++) {
            if (fc_bytes_equal(fc_column_text(ids, i), c->id)) *position = at + (int64_t)i;
        }
    }
    fc_column_free(data);
    fc_column_free(ids);
    fc_page_reader_free(pages);
    return status;
}

static fc_status find_positions(client *c, fc_error *err) {
    const fc_job *job = c->rig->recorded_job;
    const char *name = c->options->step;
    size_t chosen = 0;
    fc_status status = name ? fc_job_find_step(job, fc_bytes_of(name), &chosen, err) : FC_OK;
    const int64_t *shared = NULL;
    bool is_known = false;
    for (size_t step = 0; status == FC_OK && step < job->step_count; step++) {
        const bool shares_clients = c->rig->steps[step].index.size == 0;
        c->positions[step] = shares_clients && shared && !name ? *shared : -1;
        if ((name && step != chosen) || (shares_clients && shared)) continue;
        status = find_position(c, step, err);
        if (shares_clients) shared = &c->positions[step];
        is_known |= c->positions[step] >= 0;
    }
    if (status != FC_OK || is_known) return status;
    return fc_fail(err, FC_ERR_INPUT, "the recording has no client %s%s%s", fc_quote(c->id).text,
                   name ? " in the step " : "", name ? name : "");
}

/* Where the client stands among a task's, or -1. */
static int64_t index_in(const client *c, const fc_message *task) {
    const fc_run_record *whole = &c->rig->run.record;
    const fc_run_record run = fc_run_in_exchange(whole, task->round, task->task.cohort);
    const int64_t position = c->positions[fc_exchange_step(whole, task->round)];
    if (position >= 0 && !fc_run_is_sampled(&run))
        return position / run.shard_size == task->shard ? position % run.shard_size : -1;
    for (size_t i = 0; i < task->task.member_count; i++) {
        if (task->task.members[i] == position) return (int64_t)i;
    }
    return -1;
}

/* The client's outcome on one side. A MapReduceForm's Partial lists only those that failed. */
typedef struct finding {
    fc_message partial;
    fc_outcomes outcomes;
    bool exists;
    fc_outcome_view outcome;
} finding;

static fc_status find_outcome(const client *c, fc_side side, const fc_message *task, int64_t index,
                              finding *found, fc_error *err) {
    if (!fc_rig_find_at(c->rig, side, FC_MESSAGE_PARTIAL, task->round, task->shard,
                        &found->partial))
        return FC_OK;
    const fc_partial *partial = &found->partial.partial;
    found->exists = index < partial->clients_done + partial->clients_failed;
    found->outcomes = fc_outcomes_new(c->rig, side, &found->partial);
    while (fc_outcomes_next(&found->outcomes, &found->outcome, err)) {
        if (fc_bytes_equal(found->outcome.client_id, c->id)) return FC_OK;
    }
    found->outcome = (fc_outcome_view){0};
    return found->outcomes.status;
}

static void free_finding(finding *found) {
    fc_outcomes_free(&found->outcomes);
    fc_message_free(&found->partial);
}

/* Of the exchanges allowed, the first in which the client failed, or else the first that has it. */
static fc_status choose_task(client *c, fc_error *err) {
    const int64_t round = c->options->round;
    fc_rig_cursor tasks = {FC_RECORDED, FC_TOPIC_TASKS, .kind = FC_MESSAGE_TASK};
    fc_status status = FC_OK;
    for (bool has_failed = false; status == FC_OK && !has_failed && fc_rig_next(c->rig, &tasks);) {
        const int64_t index = index_in(c, &tasks.message);
        if (index < 0 ||
            (round && round != fc_exchange_round(&c->rig->run.record, tasks.message.round)))
            continue;
        finding found = {0};
        status = find_outcome(c, FC_RECORDED, &tasks.message, index, &found, err);
        has_failed = found.outcome.error != NULL;
        free_finding(&found);
        if (c->task.kind != FC_MESSAGE_NONE && !has_failed) continue;
        fc_message_copy(&tasks.message, &c->task);
        c->index = index;
    }
    fc_rig_cursor_free(&tasks);
    if (status != FC_OK || c->task.kind != FC_MESSAGE_NONE) return status;
    if (round)
        fc_error_set(err, "client %s was given no work in round %" PRId64, fc_quote(c->id).text,
                     round);
    else
        fc_error_set(err, "client %s was given no work in any round", fc_quote(c->id).text);
    return c->options->step ? fc_wrap(err, FC_ERR_INPUT, "step %s", c->options->step)
                            : FC_ERR_INPUT;
}

static void show(const client *c, const char *name, const fc_column *values, size_t row) {
    const int64_t round = fc_exchange_round(&c->rig->run.record, c->task.round);
    if (c->options->show) c->options->show(c->options->context, round, name, values, row);
}

static void show_argument(const client *c, const char *name, const fc_argument *argument) {
    show(c, name, argument->column, argument->first);
}

static void show_text(const client *c, const char *name, const char *words) {
    fc_column *text = fc_column_new_texts();
    fc_column_add_text(text, fc_bytes_of(words));
    fc_column_end_row(text);
    show(c, name, text, 0);
    fc_column_free(text);
}

/* Stands around one of the client's computations. Inputs are shown before the call, which may well
 * be the end of the process. */
typedef struct tap {
    fc_computation base;
    fc_computation *inner;
    client *client;
    bool gives_keys;
} tap;

static void show_inputs(const tap *self, const fc_step *step, const fc_calls *calls) {
    client *c = self->client;
    if (!c->has_shown_inputs) {
        if (step->name) show_text(c, "step", step->name);
        show_argument(c, "context", &calls->arguments[step->context_index]);
        show_argument(c, "data", &calls->arguments[step->data_index]);
        c->has_shown_inputs = true;
    }
    if (step->select && !self->gives_keys) show_argument(c, "selected", &calls->arguments[2]);
    if (step->own_type && self->gives_keys == fc_step_keys_take_own(step))
        show_argument(c, fc_step_takes_kept(step) ? "kept" : "client_state",
                      &calls->arguments[calls->argument_count - 1]);
}

static void show_result(const tap *self, const fc_step *step, const fc_column *results,
                        size_t row) {
    if (self->gives_keys || !fc_step_gives_own(step)) {
        show(self->client, self->gives_keys ? "keys" : "result", results, row);
        return;
    }
    show(self->client, "result", &results->children[0], row);
    show(self->client, step->keeps ? "keeps" : "new_client_state", &results->children[1], row);
}

static fc_status map_tapped(fc_computation *base, const fc_calls *calls, fc_column *results,
                            fc_failures *failures, size_t *done, fc_error *err) {
    const tap *self = (const tap *)base;
    const fc_step *step = fc_rig_step(self->client->rig, FC_REPLAYED, self->client->task.round);
    show_inputs(self, step, calls);
    const size_t row = results->rows;
    const fc_status status = fc_computation_map(self->inner, calls, results, failures, done, err);
    if (status == FC_OK && results->rows > row) show_result(self, step, results, row);
    return status;
}

static void close_tapped(fc_computation *base) {
    fc_computation_close(((tap *)base)->inner);
    free(base);
}

static fc_computation *add_tap(void *context, const fc_computation_spec *spec,
                               fc_computation *opened) {
    client *c = context;
    fc_computation_spec *const *parts = fc_rig_step(c->rig, FC_REPLAYED, c->task.round)->parts;
    if (spec != parts[FC_PART_CLIENT] && spec != parts[FC_PART_CLIENT_KEYS]) return opened;
    tap *made = fc_alloc(1, sizeof *made);
    *made = (tap){
        {.map = map_tapped, .close = close_tapped}, opened, c, spec == parts[FC_PART_CLIENT_KEYS]};
    return &made->base;
}

/* The replayed run has a cohort of one, from the clients of the chosen step. */
static fc_status compute_alone(client *c, fc_message *task, fc_error *err) {
    fc_rig *rig = c->rig;
    fc_run_record *run = &rig->run.record;
    const size_t step = fc_exchange_step(run, c->task.round);
    *run = fc_run_in_exchange(run, c->task.round, 0);
    run->cohort = run->shard_size = rig->steps[step].shard_size = 1;
    run->cohorts = rig->steps[step].index = (fc_payload){0};
    run->sample_rate = 0;
    run->client_timeout_ms = 0; /* A person may be stepping through it. */
    rig->policy.in_process = true;
    rig->policy.wrap = add_tap;
    rig->policy.wrap_context = c;
    *task = fc_message_of(FC_MESSAGE_TASK, c->task.run, c->task.round, 0);
    task->task = c->task.task;
    task->task.cohort = 0;
    task->task.members = &c->positions[step];
    task->task.member_count = run->population > 1 ? 1 : 0;

    const fc_status status = fc_rig_start(rig, false, err);
    if (status != FC_OK) return status;
    fc_rig_send(rig, FC_TOPIC_TASKS, task);
    return fc_rig_settle(rig, FC_STAGE_MAP, err);
}

static fc_status report_fault(const client *c, const fc_message *task, fc_error *err) {
    fc_message notice = {0};
    if (fc_rig_find_fault(c->rig, FC_REPLAYED, task, &notice))
        fc_error_set(err, "%.*s", (int)notice.fault.size, (const char *)notice.fault.data);
    else
        fc_error_set(err, "the map stage gave no answer");
    fc_message_free(&notice);
    return FC_ERR_COMPUTE;
}

static fc_status compare(client *c, const fc_message *task, fc_report *report, fc_error *err) {
    finding recorded = {0}, replayed = {0};
    fc_status status = find_outcome(c, FC_RECORDED, &c->task, c->index, &recorded, err);
    if (status == FC_OK) status = find_outcome(c, FC_REPLAYED, task, 0, &replayed, err);
    if (status == FC_OK && !replayed.exists) status = report_fault(c, task, err);
    if (status == FC_OK && replayed.outcome.error) show_text(c, "error", replayed.outcome.error);
    const bool has_anything =
        recorded.outcome.values || recorded.outcome.error || replayed.outcome.error;
    if (status == FC_OK && recorded.exists && has_anything)
        fc_report_outcomes(report, fc_site_in(c->rig, task->round, &c->id, "result"),
                           &recorded.outcome, &replayed.outcome);
    if (status == FC_OK && recorded.exists && !has_anything) {
        const fc_message pair[] = {recorded.partial, replayed.partial};
        status = fc_compare_new_states(c->rig, pair, &c->id, report, err);
        c->is_only_in_aggregate = report->differences == 0;
    }
    free_finding(&recorded);
    free_finding(&replayed);
    return status;
}

fc_status fc_drive_client(fc_rig *rig, const fc_replay_options *options, fc_report *report,
                          fc_error *err) {
    client c = {.rig = rig, .options = options, .id = fc_bytes_of(options->client)};
    const fc_run_record run = rig->run.record;
    const fc_engine_policy policy = rig->policy;
    fc_step_record steps[FC_MAX_STEPS];
    memcpy(steps, rig->steps, sizeof steps);
    fc_message task;
    fc_status status = find_positions(&c, err);
    if (status == FC_OK) status = choose_task(&c, err);
    if (status == FC_OK) status = compute_alone(&c, &task, err);
    if (status == FC_OK) status = compare(&c, &task, report, err);
    if (status == FC_OK && c.is_only_in_aggregate) {
        fc_rig_stop(rig);
        rig->run.record = run;
        memcpy(rig->steps, steps, sizeof steps);
        rig->policy = policy;
        status = fc_drive_shard(rig, &c.task, report, err);
    }
    fc_message_free(&c.task);
    return status;
}
