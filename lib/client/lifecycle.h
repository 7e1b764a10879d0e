/* Ending a run, and going on with one. Neither needs a worker. */
#ifndef FC_CLIENT_LIFECYCLE_H
#define FC_CLIENT_LIFECYCLE_H

#include "base/clock.h"
#include "store/board.h"

/* Cancels a run unless it has ended; *state says how it did end. */
fc_status fc_cancel_run(fc_board *board, const char *run, fc_run_state *state, fc_error *err);

/* Makes a failed or cancelled run live again, from its checkpoint. Unless `rounds` is 0, it is also
 * extended to so many in all, as is one that is live or has succeeded, if `stop` did not end it.
 * FC_ERR_INPUT: it has succeeded and `rounds` is 0, or it cannot go on so far. FC_ERR_GONE: gc has
 * freed it, or one of its data sets has been removed. */
fc_status fc_retry_run(fc_board *board, const char *run, int64_t rounds, fc_pulse pulse,
                       bool *is_unchanged, fc_error *err);

/* FC_ERR_INPUT unless the run has so many rounds, or may be given them. */
fc_status fc_run_check_rounds(const fc_run_entry *entry, int64_t rounds, fc_error *err);

/* If the job's `stop` ended the run, says so for a user who asked for more rounds. */
bool fc_run_explain_stop(const fc_run_entry *entry, fc_error *note);

/* It fences whoever else submits or retries under this id, so looking and writing are one step. */
fc_status fc_run_open_writer(fc_queue *queue, const char *run, fc_writer **out, fc_error *err);

/* What a user must hear who submits a run again that is `state`. FC_OK if it is live or has its
 * results; otherwise FC_ERR_COMPUTE, FC_ERR_STOPPED or FC_ERR_GONE, for failed, cancelled or freed.
 */
fc_status fc_check_resubmission(const char *run, fc_run_state state, bool is_freed, fc_error *err);

/* Says how the copying of a run's results to its out_topic stands. `cause` may be empty. */
fc_status fc_run_mark_delivery(fc_queue *queue, const fc_run_entry *entry, bool is_complete,
                               const char *cause, fc_error *err);

#endif
