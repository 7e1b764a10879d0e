/* Context and Checkpoint -> Task: keeps a window of shards in flight, and asks again for whatever
 * is overdue. Because it does, the other stages may lose any message but a checkpoint. */
#include "stages/stages.h"

#include "stages/cohort.h"

enum {
    MOST_DOUBLINGS = 5,
    SUSPICION_IN_PATIENCES = 6, /* How long a lane that let a shard go overdue is avoided. */
};

typedef struct flight {
    int64_t issued_ms;
    int32_t lane, attempts;
} flight;

typedef struct fanout_stage {
    fc_scope *scope;
    fc_message checkpoint, context;
    int64_t *members; /* The context's round's cohort, if it is sampled. */

    int64_t issued;  /* Shards below this have had a task. */
    flight *flights; /* By shard, modulo the window. */
    flight context_request;

    int32_t lanes, next_lane;
    int64_t *avoided_until_ms; /* By lane. */
    int64_t progress_ms, reissued_ms, usual_gap_ms;

    /* Nothing is issued again on the word of an old checkpoint: the answers may only be waiting for
     * a collector that is slow or down. */
    bool awaits_checkpoint, is_fresh;
    flight checkpoint_request;
} fanout_stage;

static bool has_context(const fanout_stage *stage) {
    return stage->context.round == stage->checkpoint.round;
}

static void request_context(fanout_stage *stage) {
    fc_scope *scope = stage->scope;
    fc_message round =
        fc_message_of(FC_MESSAGE_ROUND, scope->run, stage->checkpoint.round, FC_NO_SHARD);
    round.task.server_state = stage->checkpoint.checkpoint.server_state;
    fc_scope_emit(scope, FC_TOPIC_ROUNDS, &round);
    stage->context_request.issued_ms = fc_scope_now_ms(scope);
}

/* The request queues behind every partial that has been sent so far. */
static void request_checkpoint(fanout_stage *stage) {
    fc_scope *scope = stage->scope;
    const fc_message request =
        fc_message_of(FC_MESSAGE_NOTICE, scope->run, stage->checkpoint.round, FC_NO_SHARD);
    fc_scope_emit(scope, FC_TOPIC_PARTIALS, &request);
    stage->checkpoint_request =
        (flight){.issued_ms = fc_scope_now_ms(scope),
                 .attempts = stage->awaits_checkpoint ? stage->checkpoint_request.attempts + 1 : 0};
    stage->awaits_checkpoint = true;
}

static fc_status start(void *state, fc_scope *scope, fc_error *err) {
    (void)err;
    fanout_stage *stage = state;
    const fc_run_record *run = scope->record;
    stage->scope = scope;
    stage->flights = fc_alloc((size_t)run->window, sizeof *stage->flights);
    stage->lanes = fc_scope_lanes(scope, FC_TOPIC_TASKS);
    stage->avoided_until_ms = fc_alloc((size_t)stage->lanes, sizeof *stage->avoided_until_ms);
    stage->progress_ms = stage->context_request.issued_ms = fc_scope_now_ms(scope);
    fc_message_copy(fc_scope_checkpoint(scope), &stage->checkpoint);
    if (scope->is_resumed && stage->checkpoint.checkpoint.serial > 0) request_context(stage);
    if (scope->is_resumed && stage->checkpoint.checkpoint.state == FC_RUN_RUNNING)
        request_checkpoint(stage);
    return FC_OK;
}

static void stop(void *state) {
    fanout_stage *stage = state;
    fc_message_free(&stage->checkpoint);
    fc_message_free(&stage->context);
    free(stage->members);
    free(stage->flights);
    free(stage->avoided_until_ms);
}

/* The next lane in turn that is not avoided or, if all are, simply the next. */
static int32_t choose_lane(fanout_stage *stage, int64_t now_ms) {
    int32_t lane = stage->next_lane;
    for (int32_t tried = 0; tried < stage->lanes && stage->avoided_until_ms[lane] > now_ms; tried++)
        lane = (lane + 1) % stage->lanes;
    stage->next_lane = (lane + 1) % stage->lanes;
    return lane;
}

static flight *flight_of(const fanout_stage *stage, int64_t shard) {
    return &stage->flights[shard % stage->scope->record->window];
}

static void issue(fanout_stage *stage, int64_t shard, int32_t earlier_attempts) {
    fc_scope *scope = stage->scope;
    const fc_run_record *run = scope->record;
    fc_message task = fc_message_of(FC_MESSAGE_TASK, scope->run, stage->context.round, shard);
    task.task = stage->context.task;
    if (stage->members) {
        const int64_t first = shard * run->shard_size;
        task.task.members = stage->members + first;
        task.task.member_count = (size_t)FC_MIN(run->shard_size, run->cohort - first);
    }

    const int64_t now_ms = fc_scope_now_ms(scope);
    flight *record = flight_of(stage, shard);
    int32_t lane = choose_lane(stage, now_ms);
    if (earlier_attempts > 0 && lane == record->lane) lane = choose_lane(stage, now_ms);
    *record = (flight){.issued_ms = now_ms, .lane = lane, .attempts = earlier_attempts + 1};
    fc_scope_emit_to(scope, FC_TOPIC_TASKS, lane, &task);
}

static bool has_arrived(const fanout_stage *stage, int64_t shard) {
    return fc_checkpoint_covers(&stage->checkpoint, stage->checkpoint.round, shard);
}

static void fill_window(fanout_stage *stage) {
    if (!has_context(stage) || stage->awaits_checkpoint) return;
    const fc_run_record *run = stage->scope->record;
    const int64_t next_shard = stage->checkpoint.checkpoint.next_shard;
    const int64_t end = FC_MIN(next_shard + fc_run_lead(run), fc_run_shard_count(run));
    for (stage->issued = FC_MAX(stage->issued, next_shard); stage->issued < end; stage->issued++) {
        if (!has_arrived(stage, stage->issued)) issue(stage, stage->issued, 0);
    }
}

static void take_context(fanout_stage *stage, const fc_message *context) {
    const fc_run_record *run = stage->scope->record;
    if (context->round <= stage->context.round || context->round < stage->checkpoint.round) return;
    fc_message_copy(context, &stage->context);
    stage->issued = 0;
    stage->progress_ms = fc_scope_now_ms(stage->scope);
    if (run->cohort < run->population) {
        if (!stage->members) stage->members = fc_alloc((size_t)run->cohort, sizeof *stage->members);
        fc_cohort_draw(run->seed, context->round, run->population, run->cohort, stage->members);
    }
    if (stage->checkpoint.checkpoint.state == FC_RUN_PENDING) {
        const fc_message begun = fc_message_of(FC_MESSAGE_NOTICE, context->run, 0, FC_NO_SHARD);
        fc_scope_emit(stage->scope, FC_TOPIC_PARTIALS, &begun);
    }
}

static void take_checkpoint(fanout_stage *stage, const fc_message *checkpoint) {
    const fc_checkpoint *before = &stage->checkpoint.checkpoint, *after = &checkpoint->checkpoint;
    if (after->serial <= before->serial) return;
    const int64_t now_ms = fc_scope_now_ms(stage->scope);
    const bool is_new_round = checkpoint->round != stage->checkpoint.round;
    if (is_new_round) stage->context_request = (flight){.issued_ms = now_ms};
    if (is_new_round || after->next_shard != before->next_shard ||
        after->held_count > before->held_count) {
        /* Time spent waiting in vain must not count, or each stuck shard would prolong the next. */
        const int64_t gap_ms = now_ms - FC_MAX(stage->progress_ms, stage->reissued_ms);
        stage->usual_gap_ms += (gap_ms - stage->usual_gap_ms) / 4;
        stage->progress_ms = now_ms;
    }
    const bool is_first = before->serial == 0, has_new_collector = after->epoch != before->epoch;
    fc_message_copy(checkpoint, &stage->checkpoint);
    stage->is_fresh |= stage->awaits_checkpoint;
    stage->awaits_checkpoint = false;
    if (!is_first && !has_new_collector) return;
    stage->issued = 0;
    if (has_new_collector) request_checkpoint(stage);
    if (!has_context(stage)) request_context(stage);
}

static bool is_live(const fanout_stage *stage) {
    return stage->checkpoint.checkpoint.state <= FC_RUN_RUNNING;
}

static fc_status step(void *state, const fc_message *message, fc_error *err) {
    (void)err;
    fanout_stage *stage = state;
    if (message->kind == FC_MESSAGE_CONTEXT)
        take_context(stage, message);
    else
        take_checkpoint(stage, message);
    if (is_live(stage)) fill_window(stage);
    return FC_OK;
}

static int64_t allowance_ms(const fanout_stage *stage, int32_t repeats) {
    const int64_t patience_ms = FC_MAX(stage->scope->patience_ms, 4 * stage->usual_gap_ms);
    return patience_ms * (1 << FC_MIN(repeats, MOST_DOUBLINGS));
}

static bool request_is_overdue(const fanout_stage *stage, const flight *request, int64_t now_ms) {
    return now_ms - request->issued_ms >= allowance_ms(stage, request->attempts);
}

/* Age alone does not make a shard overdue, for it may only be waiting its turn. Either nothing has
 * arrived for as long, or most of the shards issued with it have. While nothing at all has arrived
 * since it was issued, the workers may all be down or slow, so only the first shard is tried. */
static bool shard_is_overdue(const fanout_stage *stage, int64_t shard, int64_t now_ms) {
    const fc_checkpoint *progress = &stage->checkpoint.checkpoint;
    const flight *record = flight_of(stage, shard);
    if (has_arrived(stage, shard)) return false;
    if (stage->progress_ms <= record->issued_ms && shard > progress->next_shard) return false;
    const bool most_have_arrived =
        2 * (int64_t)progress->held_count >= stage->issued - progress->next_shard;
    const int64_t since_ms =
        most_have_arrived ? record->issued_ms : FC_MAX(record->issued_ms, stage->progress_ms);
    return now_ms - since_ms >= allowance_ms(stage, FC_MAX(record->attempts - 1, 0));
}

static void reissue_overdue(fanout_stage *stage, int64_t now_ms) {
    fc_buffer overdue = {0};
    for (int64_t shard = stage->checkpoint.checkpoint.next_shard; shard < stage->issued; shard++) {
        if (!shard_is_overdue(stage, shard, now_ms)) continue;
        if (!stage->is_fresh) {
            request_checkpoint(stage);
            return;
        }
        stage->reissued_ms = now_ms;
        stage->avoided_until_ms[flight_of(stage, shard)->lane] =
            now_ms + SUSPICION_IN_PATIENCES * allowance_ms(stage, 0);
        *FC_PUSH(int64_t, &overdue) = shard;
    }
    for (size_t i = 0; i < FC_ITEM_COUNT(int64_t, &overdue); i++) {
        const int64_t shard = FC_ITEMS(int64_t, &overdue)[i];
        issue(stage, shard, flight_of(stage, shard)->attempts);
    }
    fc_buffer_free(&overdue);
}

static fc_status tick(void *state, fc_error *err) {
    (void)err;
    fanout_stage *stage = state;
    /* The board has the checkpoints too, in case their copies for this stage were lost. */
    take_checkpoint(stage, fc_scope_checkpoint(stage->scope));
    if (!is_live(stage) || stage->checkpoint.checkpoint.serial == 0) return FC_OK;
    fill_window(stage);
    if (stage->scope->patience_ms == 0) return FC_OK;

    const int64_t now_ms = fc_scope_now_ms(stage->scope);
    flight *request = &stage->context_request;
    if (stage->awaits_checkpoint) {
        if (request_is_overdue(stage, &stage->checkpoint_request, now_ms))
            request_checkpoint(stage);
    } else if (has_context(stage)) {
        reissue_overdue(stage, now_ms);
    } else if (request_is_overdue(stage, request, now_ms)) {
        request->attempts++;
        request_context(stage);
    }
    stage->is_fresh = false;
    return FC_OK;
}

const fc_stage fc_fanout_stage = {
    .name = "fanout",
    .input = FC_TOPIC_CONTEXTS,
    .accepts = FC_ACCEPTS(FC_MESSAGE_CONTEXT) | FC_ACCEPTS(FC_MESSAGE_CHECKPOINT),
    .state_size = sizeof(fanout_stage),
    .start = start,
    .step = step,
    .stop = stop,
    .tick = tick,
};
