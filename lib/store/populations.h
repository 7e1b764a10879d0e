/* All that a run has in pages: the clients that its steps share, its lines of --cohorts, and each
 * step's own clients, in the order in which they are stored. */
#ifndef FC_STORE_POPULATIONS_H
#define FC_STORE_POPULATIONS_H

#include "messages/exchange.h"

static inline size_t fc_run_population_count(const fc_run_record *run) {
    return 2 + run->step_count;
}

/* As a run that has just these clients. Where there are none, its population and data_nonce are 0.
 * It borrows from `run`. */
static inline fc_run_record fc_run_population(const fc_run_record *run, size_t index) {
    if (index == 0) return *run;
    if (index == 1) return fc_run_cohort_lines(run);
    if (run->steps[index - 2].index.size == 0) return (fc_run_record){0};
    return fc_run_in_exchange(run, fc_exchange_of(run, 1, index - 2), 0);
}

#endif
