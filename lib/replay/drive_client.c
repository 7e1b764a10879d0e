#include "replay/drive.h"
#include "store/page_reader.h"

#include "base/text.h"

#include <inttypes.h>

typedef struct client {
    fc_rig *rig;
    const fc_replay_options *options;
    fc_bytes id;
    int64_t position; /* In the input. */
    fc_message task;  /* The recorded one that has it. */
    int64_t index;    /* Among that task's clients. */
    bool has_shown_inputs;
    bool is_only_in_aggregate; /* The recording has its result only as part of its shard's. */
} client;

static fc_status find_position(client *c, fc_error *err) {
    fc_rig *rig = c->rig;
    const fc_shelf shelf = {.queue = &rig->queue, .topic = FC_TOPIC_CLIENTS, .run = rig->run.run};
    const fc_type *type = rig->recorded_job->steps[0].data_type;
    fc_page_reader *pages = fc_page_reader_new(&shelf, &rig->run.record, type);
    fc_column *ids = fc_column_new_texts(), *data = fc_column_new(type);
    fc_status status = FC_OK;
    c->position = -1;
    for (int64_t at = 0, end = 0;
         status == FC_OK && c->position < 0 && at < rig->run.record.population; at = end) {
        fc_column_truncate(ids, 0);
        fc_column_truncate(data, 0);
        status = fc_page_reader_find_end(pages, at, &end, err);
        if (status != FC_OK) break;
        status = fc_page_reader_read(pages, at, SIZE_MAX, ids, data, err);
        /* A data set's pages that no cohort touched were left out. */
        if (status == FC_ERR_GONE && rig->run.record.data_name.size) status = FC_OK;
        for (size_t i = 0; i < ids->rows; i++) {
            if (fc_bytes_equal(fc_column_text(ids, i), c->id)) c->position = at + (int64_t)i;
        }
    }
    fc_column_free(data);
    fc_column_free(ids);
    fc_page_reader_free(pages);
    if (status != FC_OK || c->position >= 0) return status;
    return fc_fail(err, FC_ERR_INPUT, "the recording has no client %s", fc_quote(c->id).text);
}

/* Where the client stands among a task's, or -1. */
static int64_t index_in(const client *c, const fc_message *task) {
    const int64_t size = c->rig->run.record.shard_size;
    if (task->task.member_count == 0)
        return c->position / size == task->shard ? c->position % size : -1;
    for (size_t i = 0; i < task->task.member_count; i++) {
        if (task->task.members[i] == c->position) return (int64_t)i;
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
    const fc_message identity =
        fc_message_of(FC_MESSAGE_PARTIAL, task->run, task->round, task->shard);
    if (!fc_rig_find(c->rig, side, FC_TOPIC_PARTIALS, &identity, &found->partial)) return FC_OK;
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

/* Of the rounds allowed, the first in which the client failed, or else the first that has it. */
static fc_status choose_task(client *c, fc_error *err) {
    const int64_t round = c->options->round;
    fc_rig_cursor tasks = {FC_RECORDED, FC_TOPIC_TASKS, .kind = FC_MESSAGE_TASK};
    fc_status status = FC_OK;
    for (bool has_failed = false; status == FC_OK && !has_failed && fc_rig_next(c->rig, &tasks);) {
        const int64_t index = index_in(c, &tasks.message);
        if (index < 0 || (round && round != tasks.message.round)) continue;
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
        return fc_fail(err, FC_ERR_INPUT, "client %s was given no work in round %" PRId64,
                       fc_quote(c->id).text, round);
    return fc_fail(err, FC_ERR_INPUT, "client %s was given no work in any round",
                   fc_quote(c->id).text);
}

static void show(const client *c, const char *name, const fc_column *values, size_t row) {
    if (c->options->show) c->options->show(c->options->context, c->task.round, name, values, row);
}

static void show_argument(const client *c, const char *name, const fc_argument *argument) {
    show(c, name, argument->column, argument->first);
}

static void show_error(const client *c, const char *error) {
    fc_column *text = fc_column_new_texts();
    fc_column_add_text(text, fc_bytes_of(error));
    fc_column_end_row(text);
    show(c, "error", text, 0);
    fc_column_free(text);
}

/* Stands around one of the client's computations. Inputs are shown before the call, which may well
 * be the end of the process. */
typedef struct tap {
    fc_computation base;
    fc_computation *inner;
    client *client;
    const char *result_name;
} tap;

static fc_status map_tapped(fc_computation *base, const fc_calls *calls, fc_column *results,
                            fc_failures *failures, size_t *done, fc_error *err) {
    const tap *self = (const tap *)base;
    client *c = self->client;
    const fc_job *job = c->rig->jobs[FC_REPLAYED];
    if (!c->has_shown_inputs) {
        show_argument(c, "context", &calls->arguments[job->steps[0].context_index]);
        show_argument(c, "data", &calls->arguments[job->steps[0].data_index]);
        c->has_shown_inputs = true;
    }
    if (calls->argument_count > 2) show_argument(c, "selected", &calls->arguments[2]);
    const size_t row = results->rows;
    const fc_status status = fc_computation_map(self->inner, calls, results, failures, done, err);
    if (status == FC_OK && results->rows > row) show(c, self->result_name, results, row);
    return status;
}

static void close_tapped(fc_computation *base) {
    fc_computation_close(((tap *)base)->inner);
    free(base);
}

static fc_computation *add_tap(void *context, const fc_computation_spec *spec,
                               fc_computation *opened) {
    client *c = context;
    fc_computation_spec *const *parts = c->rig->jobs[FC_REPLAYED]->steps[0].parts;
    if (spec != parts[FC_PART_CLIENT] && spec != parts[FC_PART_CLIENT_KEYS]) return opened;
    tap *made = fc_alloc(1, sizeof *made);
    *made = (tap){{.map = map_tapped, .close = close_tapped},
                  opened,
                  c,
                  spec == parts[FC_PART_CLIENT] ? "result" : "keys"};
    return &made->base;
}

/* The replayed run has a cohort of one. */
static fc_status compute_alone(client *c, fc_message *task, fc_error *err) {
    fc_rig *rig = c->rig;
    fc_run_record *run = &rig->run.record;
    run->cohort = run->shard_size = 1;
    run->client_timeout_ms = 0; /* A person may be stepping through it. */
    rig->policy.in_process = true;
    rig->policy.wrap = add_tap;
    rig->policy.wrap_context = c;
    *task = fc_message_of(FC_MESSAGE_TASK, c->task.run, c->task.round, 0);
    task->task = c->task.task;
    task->task.members = &c->position;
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
    if (status == FC_OK && replayed.outcome.error) show_error(c, replayed.outcome.error);
    const bool has_anything =
        recorded.outcome.values || recorded.outcome.error || replayed.outcome.error;
    if (status == FC_OK && recorded.exists && has_anything)
        fc_report_outcomes(report, (fc_site){task->round, &c->id, "result"}, &recorded.outcome,
                           &replayed.outcome);
    c->is_only_in_aggregate = recorded.exists && !has_anything;
    free_finding(&recorded);
    free_finding(&replayed);
    return status;
}

fc_status fc_drive_client(fc_rig *rig, const fc_replay_options *options, fc_report *report,
                          fc_error *err) {
    client c = {.rig = rig, .options = options, .id = fc_bytes_of(options->client)};
    const fc_run_record run = rig->run.record;
    const fc_engine_policy policy = rig->policy;
    fc_message task;
    fc_status status = find_position(&c, err);
    if (status == FC_OK) status = choose_task(&c, err);
    if (status == FC_OK) status = compute_alone(&c, &task, err);
    if (status == FC_OK) status = compare(&c, &task, report, err);
    if (status == FC_OK && c.is_only_in_aggregate) {
        fc_rig_stop(rig);
        rig->run.record = run;
        rig->policy = policy;
        status = fc_drive_shard(rig, &c.task, report, err);
    }
    fc_message_free(&c.task);
    return status;
}
