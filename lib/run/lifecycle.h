/* Ending runs and freeing their space. Neither needs a worker. */
#ifndef FC_RUN_LIFECYCLE_H
#define FC_RUN_LIFECYCLE_H

#include "store/board.h"

/* Cancels a run unless it has ended; *state says how it did end. */
fc_status fc_run_cancel(fc_board *board, const char *run, fc_run_state *state, fc_error *err);

typedef struct fc_gc_report {
    size_t runs; /* Freed now for the first time. */
    uint64_t bytes;
} fc_gc_report;

/* Frees all of every ended run but its entry on the board, which keeps its id from being used
 * again. What a submission left that never became a run goes once it is `orphan_age_ms` old. */
fc_status fc_runs_gc(fc_board *board, int64_t orphan_age_ms, fc_gc_report *report, fc_error *err);

#endif
