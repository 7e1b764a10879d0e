/* One job with its inputs, as files in the working directory, and what it must give. */
#ifndef FC_TESTS_SIZES_TRIAL_H
#define FC_TESTS_SIZES_TRIAL_H

#include "model.h"
#include "support/cli.h"

/* STEPS has a LOOKUP. Its step `train` changes the rows and the clients' states, and its step
 * `evaluate` is as BUILT_IN. */
typedef enum trial_form { BROADCAST, BUILT_IN, CUSTOM, STEPS, FORM_COUNT } trial_form;
typedef enum trial_select { NO_SELECT, LOOKUP, SELECT_FN, SELECT_COUNT } trial_select;

typedef struct trial {
    uint64_t seed;
    trial_form form;
    trial_select select;
    int32_t plan[PLAN_SIZE];
    int32_t clients, shard_size;
    bool is_sampled;        /* With a cohort of all, which makes the pages small. */
    bool has_blank_clients; /* Those at odd positions, which fail. */
    bool has_equal_clients; /* Otherwise only the chosen one has the length plan[CLIENT]. */
} trial;

int32_t trial_rounds(const trial *t);

/* The position of a client that succeeds, and has others before and after it. */
int32_t trial_chosen_client(const trial *t);

/* Writes job.json, changed.json, server.json, clients.jsonl and, for a lookup, slices.db. */
void trial_write(const trial *t);

/* Starts as {0}. */
typedef struct expectation {
    fc_buffer output, state; /* As `run` prints them, and as --state-out saves it. */
    fc_buffer inputs,
        result; /* Lines of `replay --client`, for the chosen one in the last round's first step. */
} expectation;

void trial_compute(const trial *t, expectation *expected);
void expectation_free(expectation *expected);

#endif
