/* Ending a run, and going on with one that ended. Neither needs a worker. */
#ifndef FC_CLIENT_LIFECYCLE_H
#define FC_CLIENT_LIFECYCLE_H

#include "store/board.h"

/* Cancels a run unless it has ended; *state says how it did end. */
fc_status fc_run_cancel(fc_board *board, const char *run, fc_run_state *state, fc_error *err);

/* Makes a failed or cancelled run live again, from its checkpoint, and leaves a live one as it is.
 * FC_ERR_INPUT: it has succeeded, or cannot go on. FC_ERR_GONE: gc has freed it, or its data set
 * has been removed. */
fc_status fc_retry_run(fc_board *board, const char *run, bool *was_live, fc_error *err);

/* What a user must hear who submits a run again that is `state`. FC_OK if it is live or has its
 * results; otherwise FC_ERR_COMPUTE, FC_ERR_STOPPED or FC_ERR_GONE, for failed, cancelled or freed.
 */
fc_status fc_check_resubmission(const char *run, fc_run_state state, bool is_freed, fc_error *err);

/* Says how the copying of a run's results to its out_topic stands. `cause` may be empty. */
fc_status fc_run_mark_delivery(fc_queue *queue, const fc_run_entry *entry, bool is_complete,
                               const char *cause, fc_error *err);

#endif
