/* What the two files of the fan-out stage share. */
#ifndef FC_STAGES_FANOUT_FANOUT_H
#define FC_STAGES_FANOUT_FANOUT_H

#include "runner/stage.h"
#include "stages/fanout/lane_choice.h"

/* Work that has been asked for: a shard, the round's context, or a checkpoint. */
typedef struct fc_flight {
    int64_t issued_ms;
    int64_t queued_ms;  /* When a worker last said that it waits for its turn there. */
    int64_t claimed_ms; /* When a worker last said that it is computing it. */
    int32_t lane, attempts, shortages;
    bool is_refused;        /* It is with no worker, and waits for a lane. */
    bool is_in_doubt;       /* It dates from before a takeover, which may have lost it. */
    int32_t claimants_lane; /* One of the worker that claimed it last. */
    int64_t backed_up_ms;   /* When two workers were last heard computing it. */
} fc_flight;

typedef struct fc_fanout {
    fc_scope *scope;
    fc_message checkpoint, context;
    fc_run_record exchange; /* The run as the context's exchange sees it. */
    fc_buffer members;      /* int64_t: its cohort, if it is sampled. */

    int64_t issued;        /* Shards below this have had a task. */
    int64_t issued_before; /* And those below this, before a takeover in this exchange. */
    fc_flight *flights;    /* By shard, modulo the window. */
    fc_flight context_request;

    fc_lane_choice task_lanes, context_lanes;
    int64_t progress_ms, claimed_ms, reissued_ms, usual_gap_ms;

    /* Nothing is issued again on the word of an old checkpoint: the answers may only be waiting for
     * a collector that is slow or down. */
    bool awaits_checkpoint, is_fresh;
    fc_flight checkpoint_request;
} fc_fanout;

static inline fc_flight *fc_fanout_flight(const fc_fanout *stage, int64_t shard) {
    return &stage->flights[shard % stage->scope->record->window];
}

static inline bool fc_fanout_has_context(const fc_fanout *stage) {
    return stage->context.round == stage->checkpoint.round;
}

static inline bool fc_fanout_has_arrived(const fc_fanout *stage, int64_t shard) {
    return fc_checkpoint_covers(&stage->checkpoint, stage->checkpoint.round, shard);
}

/* fanout.c. Work for which there is no lane is marked as refused. */
void fc_fanout_issue(fc_fanout *stage, int64_t shard, int32_t lane);
void fc_fanout_request_context(fc_fanout *stage, int32_t lane);
void fc_fanout_request_checkpoint(fc_fanout *stage);

/* recovery.c: work that is refused, in doubt or overdue. */
void fc_fanout_take_claim(fc_fanout *stage, const fc_message *message);
void fc_fanout_take_refusal(fc_fanout *stage, const fc_message *message);
void fc_fanout_recover(fc_fanout *stage);

#endif
