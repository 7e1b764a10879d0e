#include "base/text.h"
#include "client/output.h"
#include "commands.h"
#include "debug_hint.h"
#include "formats/json/value.h"
#include "queue_options.h"
#include "replay/queued_run.h"
#include "stages/stages.h"
#include "status/failure_cursor.h"
#include "status/json_report.h"
#include "status/text_report.h"

#include <inttypes.h>
#include <unistd.h>

enum { WATCH_MS = 500, HIDDEN_MS = 1000 };

typedef struct status_settings {
    fc_queue_settings queue;
    bool json, watch, failures, history;
} status_settings;

#define AT(member) offsetof(status_settings, member)

static const fc_option own_options[] = {
    {"--json", FC_OPTION_FLAG, AT(json), .help = "print JSON, one line for each report"},
    {"--watch", FC_OPTION_FLAG, AT(watch), .help = "keep reporting; with RUN, until it has ended"},
    {"--failures", FC_OPTION_FLAG, AT(failures),
     .help = "list all of RUN's failed clients instead"},
    {"--history", FC_OPTION_FLAG, AT(history),
     .help = "list the output of RUN's finished rounds instead"},
    {0},
};

/* Ends the line in `line`, prints it and empties it. */
static void print_line(fc_buffer *line) {
    fc_buffer_append_text(line, "\n");
    fwrite(line->data, 1, line->size, stdout);
    line->size = 0;
}

typedef struct listing {
    const status_settings *settings;
    fc_buffer line, value;
} listing;

static void list_failure(void *context, const fc_client_failure *failure) {
    listing *list = context;
    (list->settings->json ? fc_report_failure : fc_show_failure)(failure, &list->line);
    print_line(&list->line);
}

static void list_round(listing *list, int64_t round, const fc_column *output) {
    list->value.size = 0;
    fc_json_write_value(output, 0, &list->value);
    if (list->settings->json) {
        fc_buffer_printf(&list->line, "{\"round\":%" PRId64 ",\"output\":%s}", round,
                         fc_buffer_text(&list->value));
    } else {
        fc_buffer_printf(&list->line, "round %" PRId64 ": ", round);
        fc_text_append_printable(&list->line, fc_buffer_bytes(&list->value));
    }
    print_line(&list->line);
}

static fc_status list_results(void *context, int64_t round, const fc_results *results,
                              fc_error *err) {
    (void)err;
    listing *list = context;
    if (results->ids->rows == 0 && results->values->rows == 1)
        list_round(list, round, results->values);
    return FC_OK;
}

static fc_status list_history(listing *list, fc_queue *queue, const fc_run_entry *entry,
                              fc_error *err) {
    if (!entry->run.record.has_fold)
        return fc_fail(err, FC_ERR_INPUT, "--history is for rounds, and a broadcast run has none");
    const fc_output_sink sink = {.take = list_results, .context = list};
    fc_job *job;
    fc_status status = fc_run_load_job(queue, entry, &job, err);
    if (status == FC_OK) status = fc_run_read_output(queue, entry, job, &sink, err);
    fc_job_free(job);
    return status;
}

static fc_status list_failures(listing *list, fc_monitor *monitor, const fc_run_entry *entry,
                               fc_error *err) {
    fc_failure_cursor cursor = {.output.has_any_size = true};
    const fc_status status =
        fc_failure_cursor_read(&cursor, monitor, entry, INT64_MAX, list_failure, list, err);
    const int64_t unlisted = entry->checkpoint.checkpoint.clients_failed - cursor.count;
    if (status != FC_OK || unlisted <= 0) return status;
    if (entry->is_freed)
        return fc_fail(err, FC_ERR_GONE, "the run %s has been freed by gc", entry->run.run);
    if (!entry->run.record.noised_steps || cursor.output.skipped > 0 ||
        !fc_failure_cursor_has_all(&cursor, entry))
        return fc_fail(err, FC_ERR_GONE, "the rest of the run's output has been lost");
    fc_cli_print_line(stderr,
                      "fedcast: %" PRId64 " more failed in a private step, whose output "
                      "lists none",
                      unlisted);
    return FC_OK;
}

static fc_status list_output(const status_settings *settings, fc_monitor *monitor,
                             const fc_run_entry *entry, fc_error *err) {
    listing list = {.settings = settings};
    const fc_status status = settings->history
                                 ? list_history(&list, monitor->board.queue, entry, err)
                                 : list_failures(&list, monitor, entry, err);
    fc_buffer_free(&list.line);
    fc_buffer_free(&list.value);
    return status;
}

static fc_status look_for_hidden_runs(fc_monitor *monitor, fc_error *err) {
    const bool was_known = monitor->has_hidden_runs;
    const fc_status status = fc_monitor_find_hidden_runs(monitor, HIDDEN_MS, err);
    if (monitor->has_hidden_runs && !was_known)
        fc_cli_print_line(stderr, "fedcast: " FC_HIDDEN_RUNS "; see `fedcast doctor`");
    return status;
}

static void name_debug_command(const status_settings *settings, const fc_run_entry *entry,
                               fc_buffer *report) {
    if (entry->is_freed ||
        (entry->checkpoint.checkpoint.clients_failed == 0 && !fc_run_failed_for_a_client(entry)))
        return;
    fc_buffer command = {0};
    fc_debug_hint_write(&(fc_debug_hint){entry->run.run, .queue = &settings->queue}, &command);
    fc_buffer_append_text(report, "\nTo run a failed client again: ");
    fc_text_append_printable(report, fc_buffer_bytes(&command));
    fc_buffer_append_text(report, "\n");
    fc_buffer_free(&command);
}

/* Without `entry`, of all runs. */
static fc_status compose(const status_settings *settings, fc_monitor *monitor,
                         const fc_run_entry *entry, fc_buffer *report, fc_error *err) {
    fc_status status =
        entry && fc_run_entry_has_ended(entry) ? FC_OK : look_for_hidden_runs(monitor, err);
    if (status == FC_OK) status = fc_monitor_refresh_for(monitor, entry, err);
    if (status != FC_OK) return status;
    report->size = 0;
    if (entry)
        (settings->json ? fc_report_run : fc_show_run)(monitor, entry, report);
    else
        (settings->json ? fc_report_runs : fc_show_runs)(monitor, report);
    if (entry && !settings->json) name_debug_command(settings, entry, report);
    if (settings->json) fc_buffer_append_text(report, "\n");
    return FC_OK;
}

static void print_report(const status_settings *settings, fc_buffer *report) {
    const bool redraws = settings->watch && !settings->json && isatty(STDOUT_FILENO);
    if (redraws) fputs("\033[H\033[J", stdout);
    fputs(fc_buffer_text(report), stdout);
    if (settings->watch && !settings->json && !redraws) fputs("\n", stdout);
    fflush(stdout);
}

static fc_status report_status(const status_settings *settings, fc_monitor *monitor,
                               const fc_run_entry *entry, fc_error *err) {
    fc_buffer report = {0};
    fc_status status = compose(settings, monitor, entry, &report, err);
    if (status == FC_OK) print_report(settings, &report);
    bool is_over = entry && fc_run_entry_has_ended(entry);
    while (status == FC_OK && settings->watch && !is_over && !ferror(stdout)) {
        fc_sleep_ms(WATCH_MS);
        if (!entry) fc_board_sweep(&monitor->board);
        status = fc_board_refresh(&monitor->board, FC_SCAN_VISIBLE, err);
        if (status == FC_OK) status = compose(settings, monitor, entry, &report, err);
        if (status == FC_OK) print_report(settings, &report);
        is_over = status == FC_OK && entry && fc_run_entry_has_ended(entry);
        if (status != FC_ERR_UNAVAILABLE) continue;
        fc_cli_print_line(stderr, "fedcast: %s; trying again", err->message);
        status = FC_OK;
    }
    fc_buffer_free(&report);
    return status;
}

static fc_status show_status(const void *untyped, fc_words operands, fc_error *err) {
    const status_settings *settings = untyped;
    const bool lists = settings->failures || settings->history;
    if (settings->failures + settings->history + settings->watch > 1)
        return fc_fail(err, FC_ERR_INPUT, "give only one of --watch, --failures and --history");
    if (lists && operands.count == 0)
        return fc_fail(err, FC_ERR_INPUT, "--failures and --history need a RUN");

    fc_queue *queue;
    fc_status status = fc_queue_settings_open(&settings->queue, FC_QUEUE_READ, &queue, err);
    if (status != FC_OK) return status;
    fc_monitor monitor = fc_monitor_new(queue, fc_stages);
    const fc_run_entry *entry = NULL;
    status = operands.count ? fc_board_require(&monitor.board, operands.items[0], &entry, err)
                            : fc_board_refresh(&monitor.board, FC_SCAN_VISIBLE, err);
    if (status == FC_OK)
        status = lists && entry ? list_output(settings, &monitor, entry, err)
                                : report_status(settings, &monitor, entry, err);
    fc_monitor_free(&monitor);
    fc_queue_close(queue);
    return status;
}

const fc_command fc_command_status = {
    .name = "status",
    .summary = "List the runs, or show how far one has come and what it waits for",
    .usage = "[RUN] (--brokers ADDRESS | --queue DIR) [OPTIONS]",
    .description = "The exit status is 0 whatever the state of the run.",
    .example = "fedcast status --queue /var/lib/fedcast\n"
               "fedcast status nightly --watch --brokers kafka:9092",
    .max_operands = 1,
    .groups =
        (const fc_option_group[]){
            {"Options", own_options, 0},
            {"Queue", fc_queue_option_list, offsetof(status_settings, queue)},
            {0},
        },
    .settings_size = sizeof(status_settings),
    .run = show_status,
};
