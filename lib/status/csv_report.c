#include "status/csv_report.h"

#include "formats/csv/writer.h"
#include "formats/number.h"

typedef struct writing {
    fc_csv_writer csv;
    fc_metrics *metrics;
} writing;

/* NULL leaves the cell empty. */
static void write_number(fc_csv_writer *csv, fc_dtype dtype, const void *element) {
    fc_csv_write_blanks(csv, 1);
    if (element) fc_number_write(dtype, element, false, csv->out);
}

static bool write_round(void *context, const fc_message *output, const fc_results *results) {
    writing *w = context;
    if (!fc_metrics_take(w->metrics, &output->output, results)) return true;
    write_number(&w->csv, FC_INT64, &output->round);
    for (size_t i = 0; i < w->metrics->count; i++)
        write_number(&w->csv, w->metrics->items[i].dtype, w->metrics->items[i].element);
    fc_csv_end_row(&w->csv);
    return true;
}

static void write_failure(void *context, const fc_client_failure *failure) {
    writing *w = context;
    write_number(&w->csv, FC_INT64, &failure->round);
    fc_csv_write_text(&w->csv, failure->client_id);
    fc_csv_write_text(&w->csv, failure->cause);
    fc_csv_end_row(&w->csv);
}

static void begin(fc_csv_report *report, const fc_job *job, fc_csv_writer *csv) {
    report->has_begun = true;
    if (report->subject == FC_CSV_FAILURES) {
        fc_buffer_append_text(csv->out, "round,client_id,error\n");
        return;
    }
    report->metrics = fc_metrics_of(job);
    fc_csv_write_text(csv, fc_bytes_of("round"));
    for (size_t i = 0; i < report->metrics.count; i++) {
        const char *name = report->metrics.items[i].name;
        fc_csv_write_text(csv, fc_bytes_of(strcmp(name, "round") == 0 ? "output.round" : name));
    }
    fc_csv_end_row(csv);
}

fc_status fc_csv_report_read(fc_csv_report *report, fc_monitor *monitor, const fc_run_entry *entry,
                             int64_t deadline_ms, fc_buffer *out, fc_error *err) {
    const fc_job *job = fc_monitor_job(monitor, entry);
    if (!job) return fc_fail(err, FC_ERR_GONE, "the run's data has been freed or lost");
    writing w = {{.out = out, .separator = ','}, &report->metrics};
    if (!report->has_begun) begin(report, job, &w.csv);

    const bool is_metrics = report->subject == FC_CSV_METRICS;
    fc_output_cursor *cursor = is_metrics ? &report->rounds : &report->failures.output;
    const fc_status status =
        is_metrics
            ? fc_output_cursor_read(cursor, monitor, entry, deadline_ms, write_round, &w, err)
            : fc_failure_cursor_read(&report->failures, monitor, entry, deadline_ms, write_failure,
                                     &w, err);
    fc_csv_writer_free(&w.csv);
    if (status != FC_OK) return status;
    report->has_ended = is_metrics ? fc_output_cursor_is_at_end(cursor, entry)
                                   : fc_failure_cursor_has_all(&report->failures, entry);
    if (cursor->skipped == 0 && (report->has_ended || cursor->is_paused)) return FC_OK;
    return fc_fail(err, FC_ERR_GONE,
                   "some of the run's output is lost, not yet visible, or over %zu MiB a round; "
                   "try `fedcast results`",
                   FC_MAX_OBSERVED_OUTPUT_BYTES / FC_MIB);
}

void fc_csv_report_free(fc_csv_report *report) {
    fc_metrics_free(&report->metrics);
}
