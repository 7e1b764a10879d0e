/* Who takes part in a run: the clients that its steps share, those of a step's own, and the
 * cohorts.
 */
#ifndef FC_CLIENT_PARTICIPANTS_H
#define FC_CLIENT_PARTICIPANTS_H

#include "client/cohort_file.h"
#include "client/identity.h"

/* Starts as {0}. */
typedef struct fc_participants {
    fc_population shared, *own; /* `own` has one for each step, used or not. */
    size_t step_count;
    fc_cohort_file cohorts;
} fc_participants;

/* All that can be checked without reading a file. */
fc_status fc_participants_check(const fc_submission *submission, fc_error *err);

/* The type as which the clients that the steps share are read, or NULL if each step has its own. It
 * is the job's. Steps that the submission names must exist. */
const fc_type *fc_participants_shared_type(const fc_submission *submission);

/* Stores or finds them all, and sets what `run`, its `steps` and `digests` say of them. The record
 * borrows from `participants`, which is to be freed even after a failure. */
fc_status fc_participants_store(const fc_client_store *store, const fc_submission *submission,
                                fc_participants *participants, fc_run_record *run,
                                fc_step_record *steps, fc_input_digests *digests, fc_error *err);

/* Makes sure of the data sets again, if their holds have lapsed. */
fc_status fc_participants_confirm(fc_participants *participants, fc_queue *queue, fc_error *err);

/* Moves the fc_hold * of each data set to `holds`. */
void fc_participants_give_holds(fc_participants *participants, fc_buffer *holds);

void fc_participants_free(fc_participants *participants);

#endif
