/* Ending a run. It needs no worker. */
#ifndef FC_CLIENT_LIFECYCLE_H
#define FC_CLIENT_LIFECYCLE_H

#include "store/board.h"

/* Cancels a run unless it has ended; *state says how it did end. */
fc_status fc_run_cancel(fc_board *board, const char *run, fc_run_state *state, fc_error *err);

#endif
