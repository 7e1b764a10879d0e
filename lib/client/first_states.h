/* The clients' states that a run starts from. */
#ifndef FC_CLIENT_FIRST_STATES_H
#define FC_CLIENT_FIRST_STATES_H

#include "client/submit.h"

/* Stores the submission's file of states as the start of a log of changed rows, and sets *head.
 * With no queue on the shelf it only sets *digest, which is never 0 and ignores their order. */
fc_status fc_first_states_store(const fc_submission *submission, const fc_shelf *shelf,
                                fc_payload *head, uint64_t *digest, fc_error *err);

#endif
