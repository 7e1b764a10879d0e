/* The memory and temporary space of one call, held against the run's bounds and against what this
 * machine has left. A small call costs a few additions; only a large one asks the system. */
#ifndef FC_ENGINE_BUDGET_H
#define FC_ENGINE_BUDGET_H

#include "base/headroom.h"
#include "engine/engine.h"

/* Why a call may not go on. The first three are the same on every machine. */
typedef enum fc_overrun {
    FC_NO_OVERRUN,
    FC_OVER_MEMORY_BOUND,
    FC_OVER_DISK_BOUND,
    FC_OVER_VALUE_LIMIT,
    FC_SHORT_OF_MEMORY,
    FC_SHORT_OF_DISK,
    FC_DISK_UNUSABLE, /* Through no fault of the call's. */
} fc_overrun;

/* For one thread at a time. */
typedef struct fc_budget {
    size_t memory_bytes, disk_bytes, server_value_limit; /* As in fc_calls. */
    bool blames_shortage;
    int64_t first_check;

    int64_t memory;     /* With the result. Negative if it has freed what earlier calls took. */
    int64_t next_check; /* Memory up to this has been granted. */
    size_t result, disk;
    size_t promised; /* Counted on, but not taken yet, which other threads must leave alone. */
    fc_overrun overrun;
} fc_budget;

/* With the bounds of `calls`, and ready for the first. */
fc_budget fc_budget_of(const fc_calls *calls);

static inline size_t fc_budget_result_limit(const fc_budget *budget) {
    return budget->server_value_limit ? budget->server_value_limit : FC_MAX_VALUE_BYTES;
}

bool fc_budget_check(fc_budget *budget, size_t bytes);
void fc_budget_release(fc_budget *budget);

/* Ends a call, and begins the next. */
static inline void fc_budget_reset(fc_budget *budget) {
    if (budget->promised) fc_budget_release(budget);
    budget->memory = 0;
    budget->result = budget->disk = 0;
    budget->next_check = budget->first_check;
    budget->overrun = FC_NO_OVERRUN;
}

/* Call these before allocating. They give false, and set `overrun`, if that must not be done. */
static inline bool fc_budget_take(fc_budget *budget, size_t bytes) {
    budget->memory += (int64_t)bytes;
    return budget->memory <= budget->next_check || fc_budget_check(budget, bytes);
}

static inline bool fc_budget_take_result(fc_budget *budget, size_t bytes) {
    budget->result += bytes;
    return fc_budget_take(budget, bytes);
}

/* Notes the call's first overrun, and gives false. */
bool fc_budget_refuse(fc_budget *budget, fc_overrun overrun);

/* What `overrun` comes to: FC_ERR_COMPUTE for the call's own failure, and otherwise
 * FC_ERR_EXHAUSTED or FC_ERR_UNEQUIPPED. */
fc_status fc_budget_explain(const fc_budget *budget, fc_error *err);

/* Gives the system back what a call took in vain, for `results` and elsewhere. */
void fc_budget_give_back(fc_column *results);

#endif
