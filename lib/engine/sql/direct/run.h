/* Carries out a plan for the current call. */
#ifndef FC_ENGINE_SQL_DIRECT_RUN_H
#define FC_ENGINE_SQL_DIRECT_RUN_H

#include "engine/sql/direct/aggregates.h"
#include "engine/sql/direct/plan.h"

/* Arrays beside those of the steps, for sorting and hashing. */
enum { FC_DIRECT_SPARE_ARRAYS = FC_DIRECT_WORK_CELLS + 1 };

typedef struct fc_direct_run {
    const fc_direct_query *query;
    const fc_direct_plan *plan;
    fc_direct_cell *cells;  /* An array for each step, and then the spare ones. */
    size_t stride;          /* Of those: one more than the rows of the scan. */
    size_t most_text_bytes; /* In any one array. */
    fc_direct_rows stages[FC_DIRECT_MAX_STAGES]; /* The caller sets the count of the first. */
} fc_direct_run;

static inline fc_direct_cell *fc_direct_run_array(const fc_direct_run *run, size_t step) {
    return run->cells + step * run->stride;
}

/* False if the call must be left to SQLite. */
bool fc_direct_run_steps(fc_direct_run *run);

#endif
