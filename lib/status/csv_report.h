/* All of a run's metrics or failed clients as CSV, a piece at a time. No text in it is a formula.
 */
#ifndef FC_STATUS_CSV_REPORT_H
#define FC_STATUS_CSV_REPORT_H

#include "status/failure_cursor.h"
#include "status/metrics.h"

typedef enum fc_csv_subject { FC_CSV_METRICS, FC_CSV_FAILURES } fc_csv_subject;

/* Starts with `subject` set and the rest zero, and stays with one run until it is retried. */
typedef struct fc_csv_report {
    fc_csv_subject subject;
    bool has_begun, has_ended;
    fc_metrics metrics;
    fc_output_cursor rounds;
    fc_failure_cursor failures;
} fc_csv_report;

/* Appends whole rows, which may be none, until about that monotonic time. FC_ERR_GONE: some of the
 * output cannot be had, so the file would not be whole. */
fc_status fc_csv_report_read(fc_csv_report *report, fc_monitor *monitor, const fc_run_entry *entry,
                             int64_t deadline_ms, fc_buffer *out, fc_error *err);
void fc_csv_report_free(fc_csv_report *report);

#endif
