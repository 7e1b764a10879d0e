/* What `status` prints for a person. Users' text in it is safe for a terminal. */
#ifndef FC_STATUS_TEXT_REPORT_H
#define FC_STATUS_TEXT_REPORT_H

#include "status/run_view.h"

void fc_show_runs(fc_monitor *monitor, fc_buffer *out);
void fc_show_run(fc_monitor *monitor, const fc_run_entry *entry, fc_buffer *out);
void fc_show_failure(const fc_client_failure *failure, fc_buffer *out); /* Without a newline. */

void fc_show_data_sets(const fc_board *board, fc_buffer *out);
void fc_show_data_set(const fc_board *board, const fc_data_catalog_entry *entry, fc_buffer *out);

#endif
