#include "client/held_run.h"
#include "client/topic_output.h"
#include "commands.h"
#include "debug_hint.h"
#include "messages/exchange.h"
#include "printer.h"
#include "queue_source.h"
#include "replay/queued_run.h"
#include "signals.h"

typedef struct results_settings {
    fc_output_settings outputs;
    fc_queue_settings queue;
    const char *db;
    int64_t timeout_ms;
    bool wait, detailed_exit_status;
} results_settings;

static const fc_option own_options[] = {
    {"--wait", FC_OPTION_FLAG, offsetof(results_settings, wait),
     .help = "follow a run that has not ended, printing results as they come"},
    {"--timeout", FC_OPTION_DURATION, offsetof(results_settings, timeout_ms), "TIME", .min = 1,
     .help = "with --wait: give up if the run has not ended by then; it goes on"},
    {"--db", FC_OPTION_TEXT, offsetof(results_settings, db), "FILE",
     .help = "the run's server database, of which --db-out is a copy"},
    {"--detailed-exit-status", FC_OPTION_FLAG, offsetof(results_settings, detailed_exit_status),
     .help = "in place of 1, exit with 3 if the run failed, 4 cancelled, 5 not ended, 6 freed"},
    {0},
};

enum { EXIT_RUN_FAILED = 3, EXIT_RUN_CANCELLED, EXIT_RUN_NOT_ENDED, EXIT_RUN_FREED };

/* 0 if the command failed for a cause of its own, such as a full disk or a silent queue. */
static int exit_status_of(const fc_run_entry *entry, fc_status status, bool has_stopped_waiting) {
    if (has_stopped_waiting) return EXIT_RUN_NOT_ENDED;
    if (entry->is_freed) return EXIT_RUN_FREED;
    if (entry->damaged != FC_MESSAGE_NONE) return EXIT_RUN_FAILED;
    const fc_run_state state = fc_run_entry_state(entry);
    if (state == FC_RUN_FAILED && status == FC_ERR_COMPUTE) return EXIT_RUN_FAILED;
    return state == FC_RUN_CANCELLED && status == FC_ERR_STOPPED ? EXIT_RUN_CANCELLED : 0;
}

static fc_status open_outputs(const results_settings *settings, fc_held_run *run, const fc_job *job,
                              fc_progress *progress, fc_printer *printer, fc_saving **saving,
                              fc_error *err) {
    const fc_run_record *record = &run->entry->run.record;
    const fc_submission inputs = {.db_path = settings->db, .save_every = record->save_every};
    const fc_run_files files = fc_output_settings_files(&settings->outputs, NULL, NULL);
    fc_saving_options options;
    fc_status status = fc_check_files_are_kept(&inputs, &files, err);
    if (status == FC_OK)
        status = fc_printer_open(printer, &settings->outputs, job, fc_run_cohort_varies(record),
                                 progress, err);
    if (status == FC_OK)
        status = fc_printer_saving(printer, &settings->outputs, progress, &options, err);
    if (status == FC_OK) status = fc_saving_open(&options, job, settings->db, saving, err);
    if (status == FC_OK) status = fc_saving_attach(*saving, &run->board, run->entry, err);
    if (status != FC_OK) return status;
    return fc_printer_check_run(printer, run->board.queue, run->entry, err);
}

static fc_status follow(fc_printer *printer, fc_saving *saving, fc_held_run *run, fc_error *err) {
    const char *name = fc_user_topic_named(printer->settings->out);
    const fc_output_sink printing = fc_printer_sink(printer);
    fc_output_sink sink = fc_saving_sink(saving, &printing);
    fc_topic_output *topic = NULL;
    fc_status status = name ? fc_topic_output_open(run->board.queue, name, &topic, err) : FC_OK;
    if (status != FC_OK) return status;
    if (topic) sink = fc_topic_output_sink(topic, run->entry, &sink);
    status = fc_follow_run(&run->board, run->entry, printer->job, &sink, err);
    if (topic) status = fc_topic_output_finish(topic, status, err);
    fc_topic_output_close(topic);
    return fc_saving_finish(saving, fc_printer_finish(printer, run->entry, status, err), err);
}

static fc_status print_results(const void *untyped, fc_words operands, int *exit_status,
                               fc_error *err) {
    const results_settings *settings = untyped;
    if (settings->timeout_ms && !settings->wait)
        return fc_fail(err, FC_ERR_INPUT, "--timeout needs --wait");
    if (settings->db && !settings->outputs.saved.db)
        return fc_fail(err, FC_ERR_INPUT, "--db is only for --db-out");
    const int64_t began_ms = fc_monotonic_ms();
    bool is_too_early = false;
    fc_job *job = NULL;
    fc_progress progress = fc_progress_new();
    fc_printer printer = {0};
    fc_saving *saving = NULL;

    fc_held_run run;
    fc_status status =
        fc_held_run_open(fc_queue_source_of(&settings->queue), operands.items[0], &run, err);
    const fc_run_entry *entry = run.entry;
    if (status != FC_OK) goto done;
    is_too_early = !settings->wait && !fc_run_entry_has_ended(entry);
    if (is_too_early) {
        status = fc_fail(err, FC_ERR_UNAVAILABLE, "the run %s is still %s: add --wait to follow it",
                         entry->run.run, fc_run_state_name(fc_run_entry_state(entry)));
        goto done;
    }
    status = fc_run_load_job(run.board.queue, entry, &job, err);
    if (status != FC_OK) goto done;

    fc_signals_catch();
    status = open_outputs(settings, &run, job, &progress, &printer, &saving, err);
    if (status != FC_OK) goto done;
    if (settings->timeout_ms) printer.deadline_ms = began_ms + settings->timeout_ms;
    status = follow(&printer, saving, &run, err);
    if (status == FC_ERR_COMPUTE && fc_run_failed_for_a_client(entry))
        fc_debug_hint_print_after(&(fc_debug_hint){entry->run.run, .queue = &settings->queue}, err);
done:
    if (status != FC_OK && entry && settings->detailed_exit_status)
        *exit_status = exit_status_of(entry, status, is_too_early || printer.has_timed_out);
    fc_saving_close(saving);
    fc_printer_close(&printer);
    fc_progress_free(&progress);
    fc_job_free(job);
    fc_held_run_close(&run);
    fc_signals_obey();
    return status;
}

const fc_command fc_command_results = {
    .name = "results",
    .summary = "Print a run's results, as `run` does",
    .usage = "RUN (--brokers ADDRESS | --queue DIR) [OPTIONS]",
    .example = "fedcast results nightly --wait --out scores.csv --brokers kafka:9092",
    .min_operands = 1,
    .max_operands = 1,
    .groups =
        (const fc_option_group[]){
            {"Options", own_options, 0},
            {"Outputs", fc_output_option_list, offsetof(results_settings, outputs)},
            {"Queue", fc_queue_option_list, offsetof(results_settings, queue)},
            {0},
        },
    .settings_size = sizeof(results_settings),
    .run_with_exit = print_results,
};
