/* What `status --json` prints and the dashboard serves. Each appends one JSON value, on one line.
 */
#ifndef FC_STATUS_JSON_REPORT_H
#define FC_STATUS_JSON_REPORT_H

#include "status/run_view.h"

void fc_report_runs(fc_monitor *monitor, fc_buffer *out); /* An array, the oldest first. */

/* As in that array, and with its stages, workers, failures and latest output. */
void fc_report_run(fc_monitor *monitor, const fc_run_entry *entry, fc_buffer *out);

/* The standing workers and the lag of each stage, and what was set aside. */
void fc_report_pipeline(const fc_monitor *monitor, fc_buffer *out);

void fc_report_failure(const fc_client_failure *failure, fc_buffer *out);

void fc_report_data_sets(const fc_board *board, fc_buffer *out);
void fc_report_data_set(const fc_board *board, const fc_data_catalog_entry *entry, fc_buffer *out);

#endif
