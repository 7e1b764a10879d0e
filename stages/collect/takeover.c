/* How a collector takes up a run, from its predecessor or after a retry, and how it gives it up. */
#include "stages/collect/collect.h"

static bool is_collectors(fc_part part) {
    return part == FC_PART_MERGE || part == FC_PART_REPORT || part == FC_PART_WRITE_BACK ||
           part == FC_PART_UPDATE || part == FC_PART_STOP || part == FC_PART_SERVER_RESULT;
}

/* Better now than after the maps have done a window's work. Other failures recur in their turn. */
static fc_status check_able(fc_scope *scope, fc_error *err) {
    if (!fc_collector_calls_job(scope->record) || scope->patience_ms == 0) return FC_OK;
    fc_program *program;
    fc_status status = fc_scope_program(scope, 0, &program, err);
    for (size_t i = 0; status == FC_OK && i < program->job->computation_count; i++) {
        const fc_job_part *each = &program->job->computations[i];
        fc_computation *opened;
        fc_server_db *db;
        if (is_collectors(each->part))
            status = fc_program_open(program, each->step, each->part, &opened, err);
        if (status == FC_OK && each->part == FC_PART_WRITE_BACK)
            status = fc_wrap(err, fc_scope_database(scope, &db, err), "%s", each->name);
    }
    return status == FC_ERR_UNEQUIPPED || status == FC_ERR_STOPPED ? status : FC_OK;
}

/* The time for which the run lay finished must not lower its rate. */
static void reopen(fc_checkpoint *next, int64_t now_ms) {
    next->state = FC_RUN_RUNNING;
    next->started_ms += FC_MAX(0, now_ms - next->updated_ms);
}

static void take_up_retry(fc_collector *collector) {
    const fc_run_record exchange = fc_collector_exchange(collector), *run = &exchange;
    fc_checkpoint *next = &collector->next.checkpoint;
    next->retries = collector->scope->retries;
    const int64_t last_round =
        FC_MIN(collector->scope->last_round, fc_most_rounds(fc_run_step_count(run)));
    if (run->has_fold && !next->is_stopped && last_round > fc_run_last_round(run, next)) {
        next->last_round = last_round;
        if (next->state == FC_RUN_SUCCEEDED) reopen(next, fc_scope_now_ms(collector->scope));
    }
    if (next->state != FC_RUN_FAILED) return;
    if (fc_checkpoint_lost_its_round(&collector->saved, run)) {
        if (!fc_collector_is_before(collector))
            next->clients_done -=
                FC_MIN(next->clients_done, FC_MIN(next->next_shard * run->shard_size, run->cohort));
        next->next_shard = 0;
        next->accumulator = next->pending_changes = (fc_payload){0};
    }
    next->state = FC_RUN_RUNNING;
    next->error = (fc_bytes){0};
    if (run->skips_failures) return;
    next->clients_failed = 0;
    collector->listed.size = 0;
}

static bool is_retried(const fc_collector *collector) {
    return collector->saved.checkpoint.retries < collector->scope->retries;
}

fc_status fc_collector_start(void *state, fc_scope *scope, fc_error *err) {
    fc_collector *collector = state;
    collector->scope = scope;
    collector->changes.blobs = fc_scope_blobs(scope);
    collector->partials = fc_alloc((size_t)scope->record->window, sizeof *collector->partials);
    fc_collector_adopt(collector, fc_scope_checkpoint(scope));
    const fc_status status = check_able(scope, err);
    if (status != FC_OK) return status;
    if (is_retried(collector))
        take_up_retry(collector);
    else if (collector->next.checkpoint.state == FC_RUN_PENDING)
        return FC_OK; /* The first partial is committed at once, so it has none that could be lost.
                       */
    collector->next.checkpoint.epoch++;
    return fc_collector_commit(collector, collector->next.checkpoint.next_shard, err);
}

/* The run moves to the next lane that another worker owns. The move is a commit like any other, so
 * only the run's one collector can make it. A run of version 1 stays, where older workers look. */
fc_status fc_collector_pass_on(void *state, fc_scope *scope, const fc_message *work,
                               const fc_refusal *refusal, const char *cause, fc_error *err) {
    (void)work, (void)cause;
    fc_collector *collector = state;
    const int32_t lanes = fc_scope_lanes(scope, FC_TOPIC_PARTIALS);
    if (refusal->lane_count >= (size_t)lanes || !fc_run_has_key(scope->record)) return FC_OK;
    fc_collector_adopt(collector, &collector->saved);
    for (int64_t i = 0; i < scope->record->window; i++)
        fc_message_free(&collector->partials[i]);
    if (is_retried(collector)) take_up_retry(collector);

    int64_t *lane = &collector->next.checkpoint.collector_lane;
    do
        *lane = (*lane + 1) % lanes;
    while (fc_lanes_have(refusal->lanes, refusal->lane_count, *lane));
    const fc_message call = fc_message_of(FC_MESSAGE_NOTICE, scope->run, 0, FC_NO_SHARD);
    fc_scope_emit_to(scope, FC_TOPIC_PARTIALS, *lane, &call);
    return fc_collector_commit(collector, collector->next.checkpoint.next_shard, err);
}
