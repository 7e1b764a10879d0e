/* All that a run has in pages: the clients that its steps share, its lines of --cohorts, and each
 * step's own clients, in the order in which they are stored. A `before` has its owner's. */
#ifndef FC_STORE_POPULATIONS_H
#define FC_STORE_POPULATIONS_H

#include "messages/exchange.h"

enum { FC_SHARED_POPULATION, FC_COHORT_LINES, FC_FIRST_STEPS_POPULATION };

static inline size_t fc_run_population_count(const fc_run_record *run) {
    return FC_FIRST_STEPS_POPULATION + run->step_count;
}

/* As a run that has just these clients. Where there are none, its population and data_nonce are 0.
 * It borrows from `run`. */
static inline fc_run_record fc_run_population(const fc_run_record *run, size_t index) {
    if (index == FC_SHARED_POPULATION) return *run;
    if (index == FC_COHORT_LINES) return fc_run_cohort_lines(run);
    const size_t step = index - FC_FIRST_STEPS_POPULATION;
    const int64_t exchange = fc_exchange_of(run, 1, step);
    if (run->steps[step].index.size == 0 || fc_exchange_is_before(run, exchange))
        return (fc_run_record){0};
    return fc_run_in_exchange(run, exchange, 0);
}

#endif
