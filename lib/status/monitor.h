/* All that an observer knows of a namespace. It only reads, and never the bulk data. For one thread
 * at a time. */
#ifndef FC_STATUS_MONITOR_H
#define FC_STATUS_MONITOR_H

#include "runner/stage.h"
#include "status/page_owners.h"
#include "status/roster.h"
#include "status/timings.h"

#define FC_UNKNOWN (-1) /* For a count, a time or a rate. */
#define FC_MONITOR_JOBS 64

#define FC_HIDDEN_RUNS "an open transaction in the topic runs hides the runs and progress after it"
#define FC_HIDDEN_RUNS_REMEDY                                                                      \
    "a worker or its timeout should end it; if it stays, use `kafka-transactions.sh "              \
    "find-hanging` and `abort`"

typedef struct fc_monitor {
    const fc_stage *const *stages; /* By fc_stage_kind. */
    fc_board board;
    fc_roster roster;
    fc_page_owners page_owners;
    fc_timings timings[FC_FOLLOWED_TIMINGS];
    int64_t lag[FC_STAGE_COUNT]; /* Of each stage's input, over all runs. */
    bool has_hidden_runs;
    int64_t awaited_offset, awaited_since_ms; /* The end of the topic runs, at that time. */
    struct {
        uint64_t digest;
        fc_job *job;
        int64_t retry_ms;    /* Without a job: when it is worth another try. */
    } jobs[FC_MONITOR_JOBS]; /* Runs mostly share a few. */
} fc_monitor;

/* Both arguments are borrowed. */
fc_monitor fc_monitor_new(fc_queue *queue, const fc_stage *const *stages);
void fc_monitor_free(fc_monitor *monitor); /* Accepts {0}. */

/* The board and the roster are refreshed by their own functions. */
fc_status fc_monitor_refresh_lag(fc_monitor *monitor, fc_error *err);

/* As much of the roster and the lag as a report on the run needs, or with NULL one on all runs. */
fc_status fc_monitor_refresh_for(fc_monitor *monitor, const fc_run_entry *entry, fc_error *err);

/* Sets has_hidden_runs: whether the board has yet to reach what was written `patience_ms` ago. It
 * is for calling after refreshes of the board, and does not wait. */
fc_status fc_monitor_watch_hidden_runs(fc_monitor *monitor, int patience_ms, fc_error *err);

/* The same in one call, which refreshes the board for up to so long. */
fc_status fc_monitor_find_hidden_runs(fc_monitor *monitor, int patience_ms, fc_error *err);

/* `private_run` is NULL to count standing workers. */
int64_t fc_monitor_workers(const fc_monitor *monitor, fc_stage_kind stage, const char *private_run);

/* Borrowed until the next call, and without its graphs and Python files. NULL if it is freed or
 * cannot be read: the rest is still of use. */
const fc_job *fc_monitor_job(fc_monitor *monitor, const fc_run_entry *entry);

/* Fills `entries` with const fc_run_entry *, the oldest run first. */
void fc_monitor_list(const fc_monitor *monitor, fc_buffer *entries);

#endif
