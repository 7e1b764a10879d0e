/* What the files of the runner share.
 *
 * A runner's own thread, the dispatcher, reads the queue and the board, and sorts messages into a
 * slot for each run. It never runs users' code for a shared queue: executors take the slots' steps.
 * `lock` guards what they share, and is never held during a step or a call on the queue. */
#ifndef FC_RUNNER_INTERNAL_H
#define FC_RUNNER_INTERNAL_H

#include "base/thread.h"
#include "runner/intake.h"
#include "runner/job_cache.h"
#include "runner/mailbox.h"
#include "store/cohort.h"

/* What a thread needs to take steps. */
typedef struct fc_workspace {
    fc_outbox outbox;
    fc_outbox for_feeds; /* Handed over once the outbox is sent or committed. */
    fc_buffer scratch;
    fc_server_db *db;
} fc_workspace;

/* The runs of one partition commit through one writer, a transaction at a time. */
typedef struct fc_shared_writer {
    fc_lock *lock; /* For `writer`. A step holds it from its first write to its commit. */
    fc_writer *writer;
    /* Rises when the writer fails or its partition is lost. Another collector may then have
     * committed, so every run of the partition must read its checkpoint again. */
    atomic_uint generation;
    unsigned opened_in; /* The dispatcher's, as is the next. */
    bool has_writer;
} fc_shared_writer;

/* How far a slot's timesheet has been reported. */
typedef struct fc_slot_timing {
    int64_t serial, began_ms, next_ms, reported_us;
} fc_slot_timing;

/* A run that a runner has open. */
typedef struct fc_slot {
    fc_scope scope; /* First, so that a scope leads back here. */
    fc_runner *runner;
    fc_engine_policy policy; /* The runner's, with this run's log and timesheet. */
    fc_slot_timing timing;

    /* Set by the dispatcher when it prepares the slot, which it does only between steps. */
    fc_message run, checkpoint;
    int32_t partition; /* Of a stage that follows runs: where its messages belong. */
    unsigned generation;

    /* Under the runner's lock. */
    fc_mailbox mailbox;
    fc_letter *letter; /* Of the step under way; NULL in a start or a tick. */
    bool is_prepared, is_busy, is_parked, wants_tick;
    bool has_answered;      /* The step's last records are on their way. */
    bool letter_is_dropped; /* It is not to be tried again. */
    int64_t began_ms, resting_until_ms, claimed_ms;
    int64_t used_us;         /* What its steps have taken, counted as schedule.c explains. */
    int64_t own_us, handled; /* The same as it was measured, and the letters that it went into. */
    uint64_t last_use;
    atomic_bool is_unwanted; /* The step under way is to stop. */

    /* The step's while the slot is busy, and otherwise the dispatcher's. */
    fc_workspace *workspace;
    void *state; /* NULL until the stage has been started. */
    const fc_job *cached_job;
    fc_program program;
    fc_page_reader *pages[FC_MAX_STEPS];
    fc_cohorts cohorts;
    fc_overlay *overlay; /* It is slow to make again, and so outlasts the stage's state. */
    fc_received_slices *received[FC_MAX_STEPS]; /* So do these. */
    fc_buffer values; /* const fc_shared_value *: those that the step holds. */
    fc_outbox spent, spent_changes;
    fc_random nonces;
    bool holds_writer;
    int64_t parked_us;
} fc_slot;

/* Why this worker cannot serve a run. */
typedef struct fc_shortfall {
    char run[FC_MAX_RUN_ID_BYTES + 1];
    char *cause;
    int64_t noted_ms;
} fc_shortfall;

/* How a runner shows itself in the topic events. */
typedef struct fc_presence {
    char host[64], worker[128];
    char run[FC_MAX_RUN_ID_BYTES + 1];
    int64_t next_ms, beats;
    bool is_known;
    int64_t timings_begun;
    fc_outbox timings; /* Not sent yet. */
} fc_presence;

/* A record that a newer fedcast wrote. It is never acknowledged while its run may be live. */
typedef struct fc_unread {
    char run[FC_MAX_RUN_ID_BYTES + 1];
    fc_place place;
} fc_unread;

struct fc_runner {
    const fc_stage *stage;
    fc_runner_options options;
    fc_intake *intake;
    bool has_executors;
    int32_t partitions;        /* Of the stage's input. */
    fc_shared_writer *writers; /* For each. */
    fc_job_cache *jobs;
    fc_value_cache *own_values; /* Unless the options gave one. They name it then. */
    fc_slice_store *slice_store;
    fc_received_pool *own_received; /* Unless the options have one. */

    /* The dispatcher's alone. */
    fc_board board;
    fc_presence presence;
    fc_workspace workspace;
    fc_buffer unread;     /* fc_unread */
    fc_delivery delivery; /* A record stays here until it has been sorted. */
    int64_t next_refresh_ms, next_tick_ms;
    bool has_misled_feeds; /* They were told of a commit that then failed. */

    fc_lock *lock;
    fc_buffer slots;      /* fc_slot *. Only the dispatcher changes the list. */
    fc_buffer shortfalls; /* fc_shortfall */
    bool *owned;          /* For each partition: the intake's word, for the executors. */
    bool has_handled;     /* A letter, since the last acknowledgement. */
    bool is_closing;
    fc_status failure; /* Of a step, for the dispatcher to return. */
    fc_error failure_cause;

    /* schedule.c, also under the lock. */
    fc_buffer executors;
    int idle_executors;
    const fc_slot *last_served;
    int64_t served_us;
    uint64_t uses;
};

static inline bool fc_status_passes(fc_status status) {
    return status == FC_ERR_UNAVAILABLE || status == FC_ERR_FENCED;
}

static inline size_t fc_slot_count(const fc_runner *runner) {
    return FC_ITEM_COUNT(fc_slot *, &runner->slots);
}

static inline fc_slot *fc_slot_at(const fc_runner *runner, size_t index) {
    return FC_ITEMS(fc_slot *, &runner->slots)[index];
}

/* runner.c */
int64_t fc_runner_now_ms(const fc_runner *runner);
fc_stop_level fc_runner_stop_level(const fc_runner *runner);
fc_status fc_runner_stay_in_touch(fc_runner *runner, fc_error *err);
void fc_workspace_clear(fc_workspace *workspace);

/* dispatch.c: the dispatcher's work on records. */
fc_status fc_dispatch_record(fc_runner *runner, const fc_record *record, fc_error *err);
void fc_dispatch_acknowledge(fc_runner *runner);
bool fc_dispatch_is_ahead(fc_runner *runner); /* It has read as much as it should hold. */

/* slots.c: the dispatcher's work on slots. */
int32_t fc_slot_partition(const fc_runner *runner, const fc_run_entry *entry);
fc_slot *fc_slot_open(fc_runner *runner, const fc_run_entry *entry, bool is_resumed);
void fc_slots_follow_runs(fc_runner *runner);
void fc_slots_lose_partition(fc_runner *runner, int32_t partition);
fc_status fc_slots_prune(fc_runner *runner, fc_error *err); /* Drops the work that is not wanted. */
fc_status fc_slots_prepare(fc_runner *runner, fc_error *err);
void fc_slots_close_all(fc_runner *runner);

/* step.c. The caller holds the lock, which is let go during the step. */
void fc_slot_step(fc_slot *slot, fc_workspace *workspace);
void fc_slot_stop_stage(fc_slot *slot); /* Between steps, or by the step. */
bool fc_slot_beat(void *slot);          /* An fc_pulse. */

/* sending.c */
int32_t fc_slot_lane_partition(const fc_slot *slot, fc_topic topic, int64_t lane);

/* Sends a Notice at once, outside any transaction. The outboxes must be empty. */
fc_status fc_slot_report(fc_slot *slot, const fc_message *notice, fc_error *err);

/* scope_values.c */
void fc_slot_release_values(fc_slot *slot);

/* schedule.c. All but the first take the lock. */
void fc_schedule_arrival(fc_slot *slot); /* Before an idle slot is given work. */
void fc_schedule_work(fc_runner *runner);
bool fc_schedule_is_idle(fc_runner *runner, bool counts_waiting);
void fc_schedule_finish(fc_runner *runner);

/* shortfalls.c. The caller holds the lock. */
const fc_shortfall *fc_shortfall_find(const fc_runner *runner, const char *run);
bool fc_shortfall_note(fc_runner *runner, const char *run, const char *cause); /* True if new. */
void fc_shortfall_forget(fc_runner *runner, const char *run);

/* claims.c */
void fc_claims_renew(fc_runner *runner);

/* The run's lanes that this worker owns, as int64_t. The caller holds the lock. */
void fc_slot_list_lanes(const fc_slot *slot, fc_buffer *lanes);

/* timings.c: the dispatcher's. Only the last uses the queue, and so is called without the lock. */
void fc_timings_begin(fc_slot *slot);
void fc_timings_end(fc_slot *slot);
void fc_timings_send(fc_runner *runner);

/* presence.c */
void fc_presence_start(fc_runner *runner);
void fc_presence_refresh(fc_runner *runner);
void fc_presence_leave(fc_runner *runner);
void fc_presence_reject(void *runner, const fc_record *record, const char *cause);
void fc_runner_log(const fc_runner *runner, fc_log_level level, const char *run, const char *format,
                   ...) FC_PRINTF(4, 5);

#endif
