/* Any record of any topic, as JSON. */
#ifndef FC_STATUS_RECORD_REPORT_H
#define FC_STATUS_RECORD_REPORT_H

#include "status/monitor.h"

#define FC_MAX_REPORTED_VALUE_BYTES FC_MIB

/* Appends one object, without a newline. With `only_run`, gives false and appends nothing for the
 * records of other runs. Values are decoded if the monitor's board knows their run. */
bool fc_report_record(fc_monitor *monitor, const fc_record *record, const char *only_run,
                      fc_buffer *out);

#endif
