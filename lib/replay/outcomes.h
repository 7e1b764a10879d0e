/* Reading either side's results one at a time, however they were cut into parts and chunks. */
#ifndef FC_REPLAY_OUTCOMES_H
#define FC_REPLAY_OUTCOMES_H

#include "messages/results.h"
#include "replay/rig.h"
#include "values/key.h"

/* A client's outcome, a round's output or a slice. It borrows from its Results. A round without
 * output has neither an error nor values. */
typedef struct fc_outcome_view {
    bool has_client;
    fc_bytes client_id;
    const char *error; /* Or else: */
    const fc_column *values;
    size_t row;
} fc_outcome_view;

/* Starts with `results` set and the rest zero. */
typedef struct fc_results_walk {
    const fc_results *results;
    size_t position, failed; /* So far. */
} fc_results_walk;

bool fc_results_walk_next(fc_results_walk *walk, fc_outcome_view *outcome);

typedef struct fc_outcomes {
    fc_rig *rig;
    const fc_message *partial;
    size_t next_part;
    fc_rig_cursor output;
    uint64_t absent; /* The steps that `results` has no field for. */
    fc_buffer bytes;
    fc_results results;
    fc_results_walk walk;
    bool is_put_back;
    fc_outcome_view last;
    fc_status status; /* Not FC_OK if they ended in a fault. */
} fc_outcomes;

/* Those of a borrowed Partial, or with NULL those in the topic output. */
fc_outcomes fc_outcomes_new(fc_rig *rig, fc_side side, const fc_message *partial);
void fc_outcomes_free(fc_outcomes *outcomes);

/* *outcome is borrowed until the next call. */
bool fc_outcomes_next(fc_outcomes *outcomes, fc_outcome_view *outcome, fc_error *err);
void fc_outcomes_put_back(fc_outcomes *outcomes); /* The last one then comes again. */

/* Replaces *reply by the Slices that answer a Request. */
bool fc_find_reply(fc_rig *rig, fc_side side, const fc_message *request, fc_message *reply);

/* Starts as {0}. */
typedef struct fc_answer {
    fc_column *keys;   /* Or the ids of clients, whose states were asked for. */
    fc_results slices; /* A row or a failure for each. */
} fc_answer;

fc_status fc_answer_load(fc_rig *rig, fc_side side, const fc_message *request,
                         const fc_message *reply, fc_answer *answer, fc_error *err);
void fc_answer_free(fc_answer *answer);

#endif
