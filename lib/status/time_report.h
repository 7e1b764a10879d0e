/* Where a round's time goes, and the slowest clients: a part of the report on one run. */
#ifndef FC_STATUS_TIME_REPORT_H
#define FC_STATUS_TIME_REPORT_H

#include "status/run_view.h"

/* Both read the topic events. The first appends nothing until a worker has reported. */
void fc_show_times(fc_monitor *monitor, const fc_run_view *view, fc_buffer *out);
void fc_put_times(fc_buffer *out, fc_monitor *monitor, const fc_run_view *view);

#endif
