/* Writes out what a run makes, for `run` and `results`. */
#ifndef FC_TOOL_PRINTER_H
#define FC_TOOL_PRINTER_H

#include "cli.h"
#include "client/kept_files.h"
#include "formats/result_file.h"
#include "progress.h"

typedef struct fc_output_settings {
    const char *out, *out_format, *csv_text;
    fc_saving_paths saved;
} fc_output_settings;

extern const fc_option fc_output_option_list[];

/* Starts as {0}. */
typedef struct fc_printer {
    const fc_output_settings *settings;
    const fc_job *job;
    fc_progress *progress;
    fc_result_file *file;     /* NULL if the results go to a topic, which is the caller's work. */
    fc_column *server_result; /* NULL unless the job has one. It may get no row. */
    bool shares_terminal, refused_id;
    int64_t skipped;
    int64_t deadline_ms; /* If set: when, by the monotonic clock, to stop waiting for the run. */
    bool has_timed_out;
    bool is_saving;
    int signals_before_saving;
} fc_printer;

/* `job` and `recording` may be NULL. */
fc_run_files fc_output_settings_files(const fc_output_settings *settings, const char *job,
                                      const char *recording);

/* The printer need not be open yet. A further signal interrupts the saving. */
fc_status fc_printer_saving(fc_printer *printer, const fc_output_settings *settings,
                            fc_progress *progress, fc_saving_options *out, fc_error *err);

/* Checks the results' destination, so that no run is wasted on one that cannot be written. */
fc_status fc_printer_open(fc_printer *printer, const fc_output_settings *settings,
                          const fc_job *job, bool cohort_varies, fc_progress *progress,
                          fc_error *err);
void fc_printer_close(fc_printer *printer);

/* Both refuse an id that the output would change, before anything is printed: the first makes a
 * submission do so, and the second looks through the results that a run has so far. */
void fc_printer_check_submission(fc_printer *printer, fc_submission *submission);
fc_status fc_printer_check_run(fc_printer *printer, fc_queue *queue, const fc_run_entry *entry,
                               fc_error *err);

/* It stops the reading on a caught signal. */
fc_output_sink fc_printer_sink(fc_printer *printer);

/* Takes the status with which the reading ended, and gives the command's. Only success gives the
 * output file its name. */
fc_status fc_printer_finish(fc_printer *printer, const fc_run_entry *entry, fc_status status,
                            fc_error *err);

#endif
