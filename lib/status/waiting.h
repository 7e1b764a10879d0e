/* Why a live run is held up, and what mends that. */
#ifndef FC_STATUS_WAITING_H
#define FC_STATUS_WAITING_H

#include "status/run_view.h"

/* Sets `waiting` and `remedy`, if it is, in a view that has its stages. `now_ms` is on its
 * collector's clock. */
void fc_run_view_explain_waiting(fc_monitor *monitor, fc_run_view *view, int64_t now_ms);

#endif
