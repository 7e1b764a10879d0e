/* What a run was submitted with. Its seed and key are never shown. */
#ifndef FC_STATUS_JOB_REPORT_H
#define FC_STATUS_JOB_REPORT_H

#include "status/monitor.h"

/* Appends an object with "population", "options" by flag, "versions" and "definition": the job's
 * JSON, or null once it is freed. */
void fc_report_job(fc_monitor *monitor, const fc_run_entry *entry, fc_buffer *out);

#endif
