#include "printer.h"

#include "base/file.h"
#include "base/text.h"
#include "client/result_output.h"
#include "queue/user_topic.h"
#include "signals.h"

#include <inttypes.h>
#include <strings.h>
#include <unistd.h>

#define AT(member) offsetof(fc_output_settings, member)

static const char *const csv_texts[] = {"exact", "guarded", NULL};

const fc_option fc_output_option_list[] = {
    {"--out", FC_OPTION_TEXT, AT(out), "FILE",
     .help = "write the results here, once they are complete: .jsonl, .json, .csv, .tsv, .avro or "
             ".parquet; "
             "or as they come, to kafka:TOPIC"},
    {"--out-format", FC_OPTION_TEXT, AT(out_format), "NAME",
     .help = "jsonl, json, csv, tsv, avro or parquet, where the file's name does not say"},
    {"--csv-text", FC_OPTION_TEXT, AT(csv_text), "exact|guarded", .choices = csv_texts,
     .help = "write text such as =1+1 as it is, or after an apostrophe for spreadsheets"},
    {"--state-out", FC_OPTION_TEXT, AT(saved.state), "FILE",
     .help = "save a mapreduce job's last state, for --server: .json, .safetensors or .npz"},
    {"--client-state-out", FC_OPTION_TEXT, AT(saved.client_states), "FILE",
     .help = "save the clients' states, for --client-state: .jsonl, .csv, .avro or .parquet"},
    {"--db-out", FC_OPTION_TEXT, AT(saved.db), "FILE",
     .help = "save a copy of --db with the rows that write_back has trained"},
    {"--cohorts-out", FC_OPTION_TEXT, AT(saved.cohorts), "FILE",
     .help = "save the ids of each round's clients, for --cohorts"},
    {0},
};

static bool is_json_lines(const char *format) {
    return !format || strcasecmp(format, "jsonl") == 0 || strcasecmp(format, "ndjson") == 0;
}

static fc_status check_topic_format(const char *format, fc_error *err) {
    if (is_json_lines(format) || strcasecmp(format, "json") == 0) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT, "--out-format %s: a topic's records are JSON",
                   fc_quote(fc_bytes_of(format)).text);
}

/* Only JSON Lines can be followed by a line of state, or by the server's result. */
static fc_status check_outputs_are_apart(const fc_output_settings *settings, const fc_job *job,
                                         fc_error *err) {
    const char *format = settings->out_format;
    if (!fc_path_is_standard_output(settings->out ? settings->out : "-") || is_json_lines(format))
        return FC_OK;
    if (fc_job_server_result(job))
        return fc_fail(err, FC_ERR_INPUT,
                       "the job's server_result would follow the %s on standard output, and spoil "
                       "it: give --out a file",
                       format);
    if (!fc_path_is_standard_output(settings->saved.state)) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT,
                   "the state would follow the %s on standard output, and spoil it: give --out or "
                   "--state-out a file",
                   format);
}

fc_run_files fc_output_settings_files(const fc_output_settings *settings, const char *job,
                                      const char *recording) {
    return (fc_run_files){settings->out ? settings->out : "-", settings->saved, job, recording};
}

static bool goes_on_saving(void *context) {
    fc_printer *printer = context;
    if (!printer->is_saving) printer->signals_before_saving = fc_signal_count();
    printer->is_saving = true;
    return fc_signal_count() == printer->signals_before_saving;
}

fc_status fc_printer_saving(fc_printer *printer, const fc_output_settings *settings,
                            fc_progress *progress, fc_saving_options *out, fc_error *err) {
    *out = (fc_saving_options){.paths = settings->saved,
                               .pulse = {goes_on_saving, printer},
                               .remarks = fc_progress_remarks(progress)};
    return fc_csv_text_parse(settings->csv_text, &out->csv_text, err);
}

static fc_result_output output_of(const fc_output_settings *settings) {
    return (fc_result_output){settings->out ? settings->out : "-", settings->out_format,
                              settings->csv_text};
}

fc_status fc_printer_open(fc_printer *printer, const fc_output_settings *settings,
                          const fc_job *job, bool cohort_varies, fc_progress *progress,
                          fc_error *err) {
    *printer = (fc_printer){.settings = settings,
                            .job = job,
                            .progress = progress,
                            .shares_terminal = !settings->out && isatty(STDOUT_FILENO)};
    if (fc_job_server_result(job))
        printer->server_result = fc_column_new(fc_job_server_result(job));
    fc_status status = check_outputs_are_apart(settings, job, err);
    if (status == FC_OK) status = fc_path_check_outside_queues("--out", settings->out, err);
    if (status != FC_OK) return status;
    if (fc_user_topic_named(settings->out)) return check_topic_format(settings->out_format, err);
    const fc_result_output output = output_of(settings);
    return fc_result_output_open(&output, job, cohort_varies, &printer->file, err);
}

void fc_printer_close(fc_printer *printer) {
    fc_result_file_close(printer->file);
    fc_column_free(printer->server_result);
    printer->file = NULL;
    printer->server_result = NULL;
}

void fc_printer_check_submission(fc_printer *printer, fc_submission *submission) {
    fc_submission_check_ids_for(submission, printer->file);
}

static fc_status check_ids(void *file, int64_t round, const fc_results *results, fc_error *err) {
    (void)round;
    if (fc_signal_caught()) return fc_fail(err, FC_ERR_STOPPED, "interrupted");
    return fc_result_file_check_ids(file, results->ids, err);
}

fc_status fc_printer_check_run(fc_printer *printer, fc_queue *queue, const fc_run_entry *entry,
                               fc_error *err) {
    /* A draft can be dropped when such an id comes, which saves reading the results twice. */
    if (!printer->file || !fc_result_file_checks_ids(printer->file) ||
        fc_result_file_is_draft(printer->file))
        return FC_OK;
    const fc_output_sink sink = {.take = check_ids, .context = printer->file};
    return fc_run_read_output(queue, entry, printer->job, &sink, err);
}

static void list_skipped(fc_printer *printer, int64_t round, const fc_results *results) {
    const fc_failures *failures = &results->failures;
    fc_progress_erase(printer->progress);
    for (size_t i = 0; i < failures->count; i++) {
        const fc_bytes id = fc_column_text(results->ids, fc_failures_position(failures, i));
        fc_cli_print_line(stderr, "fedcast: round %" PRId64 ": skipped client %s: %s", round,
                          fc_quote(id).text, fc_failures_cause(failures, i));
    }
}

static fc_status take(void *context, int64_t round, const fc_results *results, fc_error *err) {
    fc_printer *printer = context;
    printer->skipped += (int64_t)results->failures.count;
    if (printer->shares_terminal) fc_progress_erase(printer->progress);
    if (printer->server_result && results->ids->rows < results->values->rows) {
        fc_column_truncate(printer->server_result, 0);
        fc_column_append(printer->server_result, results->values, 0, 1);
        return FC_OK;
    }
    if (fc_job_has_rounds(printer->job) && results->ids->rows > 0)
        list_skipped(printer, round, results);
    else if (fc_job_has_rounds(printer->job))
        fc_progress_note_output(printer->progress, results->values);
    if (!printer->file) return FC_OK;
    const fc_status status = fc_result_output_add(printer->file, printer->job, round, results, err);
    printer->refused_id = status == FC_ERR_INPUT && !fc_job_has_rounds(printer->job);
    return status;
}

static fc_status watch(void *context, const fc_run_entry *entry, fc_error *err) {
    fc_printer *printer = context;
    fc_progress_show_run(printer->progress, entry);
    if (fc_signal_caught()) return fc_fail(err, FC_ERR_STOPPED, "interrupted");
    if (!printer->deadline_ms || fc_monotonic_ms() < printer->deadline_ms ||
        fc_run_entry_has_ended(entry))
        return FC_OK;
    printer->has_timed_out = true;
    return fc_fail(err, FC_ERR_UNAVAILABLE, "--timeout has passed, and the run %s is still %s",
                   entry->run.run, fc_run_state_name(fc_run_entry_state(entry)));
}

fc_output_sink fc_printer_sink(fc_printer *printer) {
    return (fc_output_sink){take, watch, printer};
}

static fc_status print_server_result(const fc_column *result, fc_error *err) {
    const fc_result_target target = {.path = "-", .by_round = true, .type = result->type};
    fc_result_file *file;
    fc_status status = fc_result_file_open(&target, &file, err);
    if (status == FC_OK) status = fc_result_file_add_round(file, 1, result, NULL, err);
    if (status == FC_OK) status = fc_result_file_commit(file, err);
    fc_result_file_close(file);
    return status;
}

fc_status fc_printer_finish(fc_printer *printer, const fc_run_entry *entry, fc_status status,
                            fc_error *err) {
    fc_progress_erase(printer->progress);
    /* The input was accepted, so whatever went wrong now is the run's failure. */
    if (status != FC_OK)
        return status == FC_ERR_INPUT && !printer->refused_id ? FC_ERR_COMPUTE : status;
    const fc_checkpoint *end = &entry->checkpoint.checkpoint;
    const fc_result_output output = output_of(printer->settings);
    if (printer->file)
        status = fc_result_output_commit(&output, printer->file,
                                         fc_progress_remarks(printer->progress), err);
    if (status == FC_OK && printer->server_result)
        status = print_server_result(printer->server_result, err);
    if (status == FC_OK && entry->run.record.population == 0 && end->clients_done == 0 &&
        fc_job_has_client_work(printer->job))
        fc_cli_print_line(stderr, "fedcast: the input had no clients");
    if (status == FC_OK && printer->skipped > 0)
        fc_cli_print_line(stderr, "fedcast: skipped %" PRId64 " of %" PRId64 " clients",
                          printer->skipped, end->clients_done + end->clients_failed);
    return status;
}
