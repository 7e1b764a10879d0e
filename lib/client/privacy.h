/* The privacy that a run takes over from earlier ones and leaves to later ones, and what its user
 * should hear of it. A job without private steps only passes it on. */
#ifndef FC_CLIENT_PRIVACY_H
#define FC_CLIENT_PRIVACY_H

#include "client/submit.h"
#include "store/board.h"

/* Given a record that has its clients, sets its noised_steps and its ledger, which borrows `text`.
 * FC_ERR_INPUT: the first round would pass max_epsilon. */
fc_status fc_privacy_begin(const fc_submission *submission, fc_run_record *run, fc_buffer *text,
                           fc_error *err);

/* Appends the ledger that goes with the checkpoint's state. A round counts once a private step of
 * it may have shown something, even by failing. */
fc_status fc_privacy_write_spent(const fc_run_entry *entry, const fc_job *job, fc_buffer *out,
                                 fc_error *err);

/* On max_epsilon, and on clients that counted as zero. */
void fc_privacy_remark_on_end(const fc_run_entry *entry, fc_remarks remarks);

#endif
