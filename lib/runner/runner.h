/* The one loop behind `run`, `worker` and `replay`: it serves a stage from a queue. */
#ifndef FC_RUNNER_RUNNER_H
#define FC_RUNNER_RUNNER_H

#include "runner/feed.h"
#include "runner/stage.h"
#include "runner/value_cache.h"
#include "store/board.h"

#include <stdatomic.h>

typedef enum fc_stop_level {
    FC_STOP_NEVER,
    FC_STOP_DRAIN, /* Finish the steps under way. */
    FC_STOP_NOW,   /* Leave it to the next worker. */
} fc_stop_level;

#define FC_DEFAULT_PATIENCE_MS 5000
#define FC_DEFAULT_SLICE_CACHE_BYTES (64 * FC_MIB)
#define FC_DEFAULT_KEY_MEMORY_BYTES (64 * FC_MIB)
#define FC_HEARTBEAT_MS 1000

/* Is shown the board after each reading, on the runner's own thread, so it may not wait. `owned`
 * tells which partitions of the stage's input are this runner's. */
typedef void fc_board_hook(void *context, const fc_board *board, const bool *owned);

/* All of it is borrowed for as long as the runner. Zero gives each member's default. */
typedef struct fc_runner_options {
    fc_queue *queue;
    fc_engine_policy policy;
    const char *db_path;
    size_t slice_cache_bytes, key_memory_bytes;
    fc_value_cache *values; /* For runners that are to hold each context once between them. */
    int64_t patience_ms;
    fc_log log;             /* Of its own events. What users' code prints goes to the policy's. */
    bool reports_timings;   /* For `status`. */
    const atomic_int *stop; /* fc_stop_level */
    fc_board_hook *on_collectors_board; /* Called by the runner of that stage alone. */
    void *board_context;

    fc_received_pool *received; /* Shared by a process's runners. With NULL each has its own. */

    /* For a private run. */
    int64_t board_offset;    /* Its Run record lies at or above this. */
    fc_db_identity database; /* As the submission found it. */
    const fc_job *job;       /* Stands in for the queued job, which has no paths to libraries. */
    fc_feed *feeds[FC_TOPIC_COUNT]; /* Where set, what is sent to that topic is handed over. */

    /* For replay, which steps time. */
    int64_t (*now_ms)(void *context);
    void *clock;
    /* As fc_scope_recorded_slices. Its context is `clock` too. */
    bool (*find_slices)(void *context, int64_t exchange, fc_slice_source *source);
} fc_runner_options;

static inline size_t fc_slice_cache_bytes(const fc_runner_options *options) {
    return options->slice_cache_bytes ? options->slice_cache_bytes : FC_DEFAULT_SLICE_CACHE_BYTES;
}

/* For one thread at a time. */
typedef struct fc_runner fc_runner;

/* With a feed, which is borrowed, it serves that private run, all on the caller's thread. With NULL
 * it joins the stage's other workers at its first turn, and serves every other run. */
fc_runner *fc_runner_new(const fc_stage *stage, const fc_runner_options *options, fc_feed *feed);
void fc_runner_free(fc_runner *runner); /* Accepts NULL. */

/* Reads at most one record, waiting up to `wait_ms` for it. A run's failure is not the runner's.
 * After FC_ERR_UNAVAILABLE or FC_ERR_FENCED, a later turn takes up what was left. */
fc_status fc_runner_turn(fc_runner *runner, int wait_ms, fc_error *err);

/* Takes turns until told to stop, or until a failure that waiting does not mend.
 * FC_ERR_STOPPED: a commit failed after the feeds had heard of it, so all stages must begin anew.
 */
fc_status fc_runner_serve(fc_runner *runner, fc_error *err);

#endif
