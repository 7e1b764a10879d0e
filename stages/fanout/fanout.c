/* Context and Checkpoint -> Task: keeps a window of shards in flight, and asks again for whatever
 * is overdue. Because it does, the other stages may lose any message but a checkpoint. */
#include "stages/fanout/fanout.h"

#include "stages/stages.h"

#include <assert.h>

/* A client that is too much for so many workers in turn fails on the next. */
enum { MOST_SHORTAGES = 2 };

/* Gives false if there is no lane for it. */
static bool take_off(const fc_fanout *stage, fc_flight *flight, int32_t lane) {
    flight->issued_ms = fc_scope_now_ms(stage->scope);
    flight->is_refused = lane == FC_NO_LANE;
    if (!flight->is_refused) flight->lane = lane;
    return !flight->is_refused;
}

void fc_fanout_request_context(fc_fanout *stage, int32_t lane) {
    fc_scope *scope = stage->scope;
    if (!take_off(stage, &stage->context_request, lane)) return;
    fc_message round =
        fc_message_of(FC_MESSAGE_ROUND, scope->run, stage->checkpoint.round, FC_NO_SHARD);
    round.task.server_state = *fc_checkpoint_input(&stage->checkpoint, scope->record);
    fc_scope_emit_to(scope, FC_TOPIC_ROUNDS, lane, &round);
}

/* The request queues behind every partial that has been sent so far. */
void fc_fanout_request_checkpoint(fc_fanout *stage) {
    fc_scope *scope = stage->scope;
    const fc_message request =
        fc_message_of(FC_MESSAGE_NOTICE, scope->run, stage->checkpoint.round, FC_NO_SHARD);
    fc_scope_emit(scope, FC_TOPIC_PARTIALS, &request);
    stage->checkpoint_request = (fc_flight){
        .issued_ms = fc_scope_now_ms(scope),
        .attempts = stage->awaits_checkpoint ? stage->checkpoint_request.attempts + 1 : 0};
    stage->awaits_checkpoint = true;
}

void fc_fanout_issue(fc_fanout *stage, int64_t shard, int32_t lane) {
    fc_scope *scope = stage->scope;
    const fc_run_record *run = &stage->exchange;
    const int64_t next_shard = stage->checkpoint.checkpoint.next_shard;
    assert(fc_fanout_has_context(stage));
    assert(shard >= next_shard && shard < next_shard + fc_run_lead(run) &&
           shard < fc_run_shard_count(run));
    fc_flight *flight = fc_fanout_flight(stage, shard);
    if (!take_off(stage, flight, lane)) return;

    fc_message task = fc_message_of(FC_MESSAGE_TASK, scope->run, stage->context.round, shard);
    task.task = stage->context.task;
    task.task.is_last_chance = flight->shortages >= MOST_SHORTAGES;
    task.task.changes = stage->checkpoint.checkpoint.changes;
    task.task.ledger = stage->checkpoint.checkpoint.ledger;
    if (fc_run_cohort_varies(run)) task.task.cohort = run->cohort;
    if (fc_run_is_sampled(run) && run->cohort > 0) {
        const int64_t first = shard * run->shard_size;
        task.task.members = FC_ITEMS(const int64_t, &stage->members) + first;
        task.task.member_count = (size_t)FC_MIN(run->shard_size, run->cohort - first);
    }
    fc_scope_emit_to(scope, FC_TOPIC_TASKS, lane, &task);
}

static fc_status start(void *state, fc_scope *scope, fc_error *err) {
    (void)err;
    fc_fanout *stage = state;
    const fc_run_record *run = scope->record;
    stage->scope = scope;
    stage->flights = fc_alloc((size_t)run->window, sizeof *stage->flights);
    stage->task_lanes = fc_lane_choice_new(fc_scope_lanes(scope, FC_TOPIC_TASKS));
    stage->context_lanes = fc_lane_choice_new(fc_scope_lanes(scope, FC_TOPIC_ROUNDS));
    stage->progress_ms = stage->context_request.issued_ms = fc_scope_now_ms(scope);
    fc_message_copy(fc_scope_checkpoint(scope), &stage->checkpoint);
    if (scope->is_resumed && stage->checkpoint.checkpoint.serial > 0)
        fc_fanout_request_context(stage, 0);
    if (scope->is_resumed && stage->checkpoint.checkpoint.state == FC_RUN_RUNNING) {
        if (scope->patience_ms > 0)
            stage->issued_before = stage->checkpoint.checkpoint.next_shard + fc_run_lead(run);
        fc_fanout_request_checkpoint(stage);
    }
    return FC_OK;
}

static void stop(void *state) {
    fc_fanout *stage = state;
    fc_message_free(&stage->checkpoint);
    fc_message_free(&stage->context);
    fc_buffer_free(&stage->members);
    free(stage->flights);
    fc_lane_choice_free(&stage->task_lanes);
    fc_lane_choice_free(&stage->context_lanes);
}

static void fill_window(fc_fanout *stage) {
    if (!fc_fanout_has_context(stage) || stage->awaits_checkpoint) return;
    const fc_run_record *run = &stage->exchange;
    const int64_t next_shard = stage->checkpoint.checkpoint.next_shard;
    const int64_t end = FC_MIN(next_shard + fc_run_lead(run), fc_run_shard_count(run));
    const int64_t now_ms = fc_scope_now_ms(stage->scope);
    for (stage->issued = FC_MAX(stage->issued, next_shard); stage->issued < end; stage->issued++) {
        fc_flight *flight = fc_fanout_flight(stage, stage->issued);
        *flight =
            (fc_flight){.issued_ms = now_ms, .is_in_doubt = stage->issued < stage->issued_before};
        if (!flight->is_in_doubt && !fc_fanout_has_arrived(stage, stage->issued))
            fc_fanout_issue(
                stage, stage->issued,
                fc_lane_choice_next(&stage->task_lanes, FC_NO_LANE, FC_LANE_SLOW, now_ms));
    }
}

static fc_status choose_cohort(fc_fanout *stage, int64_t exchange, fc_error *err) {
    const fc_run_record *run = stage->scope->record;
    stage->exchange = fc_run_in_exchange(run, exchange, 0);
    if (!fc_run_is_sampled(&stage->exchange)) return FC_OK;
    const fc_status status =
        fc_scope_read_cohort(stage->scope, fc_exchange_round(run, exchange), &stage->members, err);
    stage->exchange.cohort = (int64_t)FC_ITEM_COUNT(int64_t, &stage->members);
    return status;
}

static fc_status take_context(fc_fanout *stage, const fc_message *context, fc_error *err) {
    if (context->round <= stage->context.round || context->round < stage->checkpoint.round)
        return FC_OK;
    stage->scope->round = context->round;
    const fc_status status = choose_cohort(stage, context->round, err);
    if (status != FC_OK) return status;
    fc_message_copy(context, &stage->context);
    stage->issued = 0;
    stage->progress_ms = fc_scope_now_ms(stage->scope);
    if (stage->checkpoint.checkpoint.state == FC_RUN_PENDING) {
        const fc_message begun = fc_message_of(FC_MESSAGE_NOTICE, context->run, 0, FC_NO_SHARD);
        fc_scope_emit(stage->scope, FC_TOPIC_PARTIALS, &begun);
    }
    return FC_OK;
}

/* A new collector lacks the partials that the last one had read and not counted, so all that is in
 * flight is in doubt. After a retry, or in a private run, it is certainly lost. */
static void note_new_collector(fc_fanout *stage, const fc_checkpoint *after) {
    const fc_checkpoint *before = &stage->checkpoint.checkpoint;
    if (stage->scope->patience_ms == 0 || after->retries != before->retries)
        stage->issued_before = 0;
    else if (fc_fanout_has_context(stage))
        stage->issued_before = FC_MAX(stage->issued_before, stage->issued);
}

static void take_checkpoint(fc_fanout *stage, const fc_message *checkpoint) {
    const fc_checkpoint *before = &stage->checkpoint.checkpoint, *after = &checkpoint->checkpoint;
    if (after->serial <= before->serial) return;
    const int64_t now_ms = fc_scope_now_ms(stage->scope);
    const bool is_new_round = checkpoint->round != stage->checkpoint.round;
    if (is_new_round) stage->context_request = (fc_flight){.issued_ms = now_ms};
    if (is_new_round || after->next_shard != before->next_shard ||
        after->held_count > before->held_count) {
        /* Time spent waiting in vain must not count, or each stuck shard would prolong the next. */
        const int64_t gap_ms = now_ms - FC_MAX(stage->progress_ms, stage->reissued_ms);
        stage->usual_gap_ms += (gap_ms - stage->usual_gap_ms) / 4;
        stage->progress_ms = now_ms;
    }
    const bool is_first = before->serial == 0, has_new_collector = after->epoch != before->epoch;
    if (has_new_collector) note_new_collector(stage, after);
    if (is_new_round) stage->issued_before = 0;
    fc_message_copy(checkpoint, &stage->checkpoint);
    stage->is_fresh |= stage->awaits_checkpoint;
    stage->awaits_checkpoint = false;
    if (!is_first && !has_new_collector) return;
    stage->issued = 0;
    if (has_new_collector) fc_fanout_request_checkpoint(stage);
    if (!fc_fanout_has_context(stage)) fc_fanout_request_context(stage, 0);
}

static bool is_live(const fc_fanout *stage) {
    return stage->checkpoint.checkpoint.state <= FC_RUN_RUNNING;
}

static fc_status step(void *state, const fc_message *message, fc_error *err) {
    fc_fanout *stage = state;
    fc_status status = FC_OK;
    switch (message->kind) {
    case FC_MESSAGE_CONTEXT: status = take_context(stage, message, err); break;
    case FC_MESSAGE_CLAIM: fc_fanout_take_claim(stage, message); break;
    case FC_MESSAGE_REFUSAL: fc_fanout_take_refusal(stage, message); break;
    default: take_checkpoint(stage, message);
    }
    if (status == FC_OK && is_live(stage)) fill_window(stage);
    return status;
}

static fc_status tick(void *state, fc_error *err) {
    (void)err;
    fc_fanout *stage = state;
    /* The board has the checkpoints too, in case their copies for this stage were lost. */
    take_checkpoint(stage, fc_scope_checkpoint(stage->scope));
    if (!is_live(stage) || stage->checkpoint.checkpoint.serial == 0) return FC_OK;
    fill_window(stage);
    if (stage->scope->patience_ms > 0) fc_fanout_recover(stage);
    return FC_OK;
}

const fc_stage fc_fanout_stage = {
    .name = "fanout",
    .input = FC_TOPIC_CONTEXTS,
    .accepts = FC_ACCEPTS(FC_MESSAGE_CONTEXT) | FC_ACCEPTS(FC_MESSAGE_CHECKPOINT) |
               FC_ACCEPTS(FC_MESSAGE_CLAIM) | FC_ACCEPTS(FC_MESSAGE_REFUSAL),
    .state_size = sizeof(fc_fanout),
    .start = start,
    .step = step,
    .stop = stop,
    .tick = tick,
};
