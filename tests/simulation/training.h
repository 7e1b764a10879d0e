/* A model of the jobs that have steps, clients' state or a trained table, in plain C.
 *
 * Their rows and states are texts: a number, and then padding. The number is 1,000 times a count,
 * plus the row's key or the client's position, so a row tells whose it is wherever it is met. */
#ifndef FC_TESTS_TRAINING_H
#define FC_TESTS_TRAINING_H

#include "simulation/workload.h"

enum {
    FC_MODEL_STATES,
    FC_MODEL_WEIGHTS,
    FC_MODEL_TABLES,
    FC_MODEL_KEPT = FC_MODEL_TABLES, /* Not a table that lasts. */

    FC_MODEL_MOST_KEYS = 64,
    FC_MODEL_WEIGHT_KEYS = 12,
    FC_MODEL_KEY_RANGE = 1000,
    FC_MODEL_STATE_PADDING = 6000,
    FC_MODEL_WEIGHT_PADDING = 8000,
    FC_MODEL_FRAGILE = 100, /* Added to a client's number, it makes it fail in some rounds. */
};

/* A run as an exchange finds it. */
typedef struct fc_snapshot {
    int64_t server;
    int64_t counts[FC_MODEL_TABLES + 1][FC_MODEL_MOST_KEYS];
    bool is_changed[FC_MODEL_TABLES][FC_MODEL_MOST_KEYS];
    int64_t live_bytes;   /* The padding of the changed rows. */
    int64_t most_written; /* The same of those that any one step, with its `before`, has written so
                             far. */
} fc_snapshot;

static inline int64_t fc_model_first_weight(int64_t key) {
    return 7 * key + 1;
}

/* The count that --client-state gives, or 0 for a client that it leaves out. */
static inline int64_t fc_model_given_state(int64_t position) {
    return position % 3 == 1 ? 0 : 5 + position;
}

/* Whether --cohorts lists the client. Every fourth line is empty. */
static inline bool fc_model_is_listed(int64_t round, int64_t position) {
    return round % 4 != 1 && (position + 2 * round) % 5 < 2;
}

/* Sets the workload's expected output, failing client and snapshots. `key` is that of its runs. */
void fc_training_expect(fc_workload *workload, const fc_secret *key);

/* By the number of an exchange; NULL if the run never comes to it. */
const fc_snapshot *fc_training_snapshot(const fc_workload *workload, int64_t number);

#endif
