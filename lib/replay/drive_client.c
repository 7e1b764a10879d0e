#include "replay/drive.h"

#include "base/text.h"
#include "replay/compare.h"
#include "replay/lone_client.h"

#include <inttypes.h>

typedef struct client {
    fc_rig *rig;
    const fc_replay_options *options;
    fc_bytes id;
    int64_t positions[FC_MAX_STEPS]; /* Among each step's clients; -1 if it is not to be computed
                                        there. */
    fc_message task;                 /* The recorded one that has it. */
    int64_t index;                   /* Among that task's clients. */
    fc_lone_client alone;
    bool is_only_in_aggregate; /* The recording has its result only as part of its shard's. */
} client;

static fc_status find_position(client *c, size_t step, fc_error *err) {
    fc_id_reader reader = fc_id_reader_new(c->rig, step);
    const fc_status status = fc_id_reader_find(&reader, c->id, 0, &c->positions[step], err);
    fc_id_reader_free(&reader);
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

/* Leaves *found empty if the task has no recorded Partial. */
static fc_status find_recorded(const client *c, const fc_message *task, fc_finding *found,
                               fc_error *err) {
    if (!fc_rig_find_at(c->rig, FC_RECORDED, FC_MESSAGE_PARTIAL, task->round, task->shard,
                        &found->partial))
        return FC_OK;
    return fc_finding_read(found, c->rig, FC_RECORDED, c->id, err);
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
        fc_finding found = {0};
        status = find_recorded(c, &tasks.message, &found, err);
        has_failed = found.outcome.error != NULL;
        fc_finding_free(&found);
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

/* The state from which the task's context has to be made anew, or NULL if the recorded one will do.
 * *round is where it may lie. */
static fc_status choose_state(const client *c, fc_message *round, const fc_payload **state,
                              fc_error *err) {
    fc_rig *rig = c->rig;
    const fc_step *step = fc_rig_step(rig, FC_REPLAYED, c->task.round);
    *state = rig->server.size ? &rig->server : NULL;
    if (*state && fc_step_follows(step))
        return fc_fail(err, FC_ERR_INPUT,
                       "the step %s takes what its `before` hands on, so --server cannot stand in",
                       step->name);
    if (*state || fc_type_is_assignable(step->context_type,
                                        fc_rig_step(rig, FC_RECORDED, c->task.round)->context_type))
        return FC_OK;
    *state = &round->task.server_state;
    if (fc_rig_find_at(rig, FC_RECORDED, FC_MESSAGE_ROUND, c->task.round, FC_NO_SHARD, round))
        return FC_OK;
    return fc_fail(err, FC_ERR_GONE, "the round's state was lost before it was recorded");
}

static fc_status start(client *c, fc_error *err) {
    const size_t step = fc_exchange_step(&c->rig->run.record, c->task.round);
    c->alone =
        (fc_lone_client){c->rig, c->options, c->id, c->task.round, .position = c->positions[step]};
    fc_message round = {0}, context = {0};
    const fc_payload *state;
    fc_status status = choose_state(c, &round, &state, err);
    if (status == FC_OK) status = fc_lone_client_start(&c->alone, c->rig->server.size > 0, err);
    if (status != FC_OK || !state) goto done;
    status = fc_rig_make_context(c->rig, c->task.round, state, &context, err);
    if (status != FC_OK) goto done;
    fc_message changed = c->task;
    fc_task_set_context(&changed.task, &context);
    fc_message_copy(&changed, &c->task);
done:
    fc_message_free(&context);
    fc_message_free(&round);
    return status;
}

static fc_status compute_and_compare(client *c, fc_report *report, fc_error *err) {
    fc_finding recorded = {0}, replayed = {0};
    fc_status status = fc_lone_client_compute(&c->alone, &c->task.task, &replayed, err);
    if (status == FC_OK) status = find_recorded(c, &c->task, &recorded, err);
    const fc_partial *partial = &recorded.partial.partial;
    if (status != FC_OK || c->index >= partial->clients_done + partial->clients_failed) goto done;
    if (recorded.outcome.values || recorded.outcome.error || replayed.outcome.error) {
        fc_report_outcomes(report, fc_site_in(c->rig, c->task.round, &c->id, "result"),
                           &recorded.outcome, &replayed.outcome);
        goto done;
    }
    const fc_message pair[] = {recorded.partial, replayed.partial};
    status = fc_compare_new_states(c->rig, pair, &c->id, report, err);
    c->is_only_in_aggregate = report->differences == 0;
done:
    fc_finding_free(&recorded);
    fc_finding_free(&replayed);
    return status;
}

fc_status fc_drive_client(fc_rig *rig, const fc_replay_options *options, fc_report *report,
                          fc_error *err) {
    client c = {.rig = rig, .options = options, .id = fc_bytes_of(options->client)};
    const fc_run_record run = rig->run.record;
    const fc_engine_policy policy = rig->policy;
    fc_step_record steps[FC_MAX_STEPS];
    memcpy(steps, rig->steps, sizeof steps);
    fc_status status = find_positions(&c, err);
    if (status == FC_OK) status = choose_task(&c, err);
    if (status == FC_OK) status = start(&c, err);
    if (status == FC_OK) status = compute_and_compare(&c, report, err);
    fc_rig_stop(rig);
    rig->run.record = run;
    memcpy(rig->steps, steps, sizeof steps);
    rig->policy = policy;
    if (status == FC_OK && c.is_only_in_aggregate)
        status = fc_drive_shard(rig, &c.task, report, err);
    fc_message_free(&c.task);
    return status;
}
