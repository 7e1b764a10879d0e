#include "client/lifecycle.h"
#include "client/private_run.h"
#include "commands.h"
#include "debug_hint.h"
#include "log.h"
#include "progress.h"
#include "queue_options.h"
#include "replay/queued_run.h"
#include "signals.h"
#include "stages/stages.h"

#include <inttypes.h>

typedef struct retry_settings {
    fc_queue_settings queue;
    int64_t rounds, workers;
    bool serve, allow_tensorflow, allow_python;
    const char *db;
    fc_words plugin_dirs;
} retry_settings;

#define AT(member) offsetof(retry_settings, member)

static const fc_option own_options[] = {
    {"--rounds", FC_OPTION_INTEGER, AT(rounds), "N", .min = 1, .max = FC_MAX_ROUNDS,
     .help = "extend the run to so many rounds in all, even if it has succeeded"},
    {0},
};

static const fc_option serving_options[] = {
    {"--serve", FC_OPTION_FLAG, AT(serve),
     .help = "compute a run that was begun with `run` here, to its end; `results` then has it"},
    {"--workers", FC_OPTION_INTEGER, AT(workers), "N", .min = 1, .max = 1024,
     .help = "map workers; as many as there are cores if not given"},
    {"--db", FC_OPTION_TEXT, AT(db), "FILE", .help = "the run's server database"},
    {"--plugin-dir", FC_OPTION_LIST, AT(plugin_dirs), "DIR",
     .help = "a folder with the job's native libraries"},
    {"--allow-tensorflow", FC_OPTION_FLAG, AT(allow_tensorflow),
     .help = "run the job's TensorFlow graphs, which can touch this host's files"},
    {"--allow-python", FC_OPTION_FLAG, AT(allow_python),
     .help = "run the job's Python code, which has all the rights of this process"},
    {0},
};

static void tell_what_follows(const fc_run_entry *entry, bool is_unchanged) {
    const char *run = entry->run.run;
    fc_error note;
    if (fc_run_explain_stop(entry, &note))
        fc_cli_print_line(stderr, "fedcast: %s", note.message);
    else if (is_unchanged)
        fc_cli_print_line(stderr, "fedcast: the run %s has %s, so there is nothing to retry", run,
                          fc_run_entry_has_ended(entry) ? "done all of these rounds" : "not ended");
    if (!entry->run.record.is_private || fc_run_entry_has_ended(entry)) return;
    fc_cli_print_line(stderr,
                      "fedcast: no standing worker serves the run %s. Unless its `fedcast run` is "
                      "still running, it goes on when that command is repeated with --run-id %s "
                      "--rounds %" PRId64 ", or with `fedcast retry %s --serve`",
                      run, run, fc_run_entry_rounds(entry), run);
}

static fc_status leave_to_others(const retry_settings *settings, fc_queue *queue, const char *run,
                                 fc_error *err) {
    fc_board board = {.queue = queue};
    bool is_unchanged = false;
    const fc_status status =
        fc_retry_run(&board, run, settings->rounds, (fc_pulse){0}, &is_unchanged, err);
    const fc_run_entry *entry = fc_board_find(&board, fc_bytes_of(run));
    if (status == FC_OK && entry) tell_what_follows(entry, is_unchanged);
    fc_board_free(&board);
    return status;
}

static fc_status note_results(void *progress, int64_t round, const fc_results *results,
                              fc_error *err) {
    (void)round, (void)err;
    if (results->ids->rows == 0) fc_progress_note_output(progress, results->values);
    return FC_OK;
}

static fc_status show_progress(void *progress, const fc_run_entry *entry, fc_error *err) {
    fc_progress_show_run(progress, entry);
    return fc_signal_caught() ? fc_fail(err, FC_ERR_STOPPED, "interrupted") : FC_OK;
}

static fc_status serve(const retry_settings *settings, fc_queue *queue, const char *id,
                       fc_error *err) {
    const fc_submission given = {.run_id = id,
                                 .db_path = settings->db,
                                 .private_workers = settings->workers ? (int)settings->workers
                                                                      : fc_default_workers()};
    fc_progress progress = fc_progress_new();
    const fc_engine_policy policy = {.plugin_dirs = settings->plugin_dirs.items,
                                     .plugin_dir_count = settings->plugin_dirs.count,
                                     .allow_tensorflow = settings->allow_tensorflow,
                                     .allow_python = settings->allow_python,
                                     .log = fc_log_over_progress(progress.is_enabled)};
    fc_private_run run;
    fc_job *job;
    bool is_unchanged;
    fc_error note;

    fc_status status = fc_private_run_find(queue, &given, policy, &run, &job, err);
    if (status != FC_OK) goto done;
    status = fc_retry_run(&run.board, id, settings->rounds, (fc_pulse){0}, &is_unchanged, err);
    if (status != FC_OK) goto done;
    fc_signals_catch();
    status = fc_private_run_serve(&run, fc_stages,
                                  &(fc_output_sink){note_results, show_progress, &progress}, err);
    fc_progress_erase(&progress);
    if (fc_run_explain_stop(run.entry, &note))
        fc_cli_print_line(stderr, "fedcast: %s", note.message);
    if (status == FC_ERR_COMPUTE && fc_run_failed_for_a_client(run.entry))
        fc_debug_hint_print_after(&(fc_debug_hint){id, &settings->queue, .db = settings->db}, err);
done:
    fc_progress_free(&progress);
    fc_private_run_free(&run);
    fc_job_free(job);
    return status;
}

static fc_status retry(const void *untyped, fc_words operands, fc_error *err) {
    const retry_settings *settings = untyped;
    if (!settings->serve && (settings->workers || settings->db || settings->plugin_dirs.count ||
                             settings->allow_tensorflow || settings->allow_python))
        return fc_fail(
            err, FC_ERR_INPUT,
            "--workers, --db, --plugin-dir, --allow-tensorflow and --allow-python are for --serve");
    fc_queue *queue = NULL;
    fc_status status = fc_queue_settings_open(&settings->queue, FC_QUEUE_WRITE, &queue, err);
    if (status == FC_OK)
        status =
            (settings->serve ? serve : leave_to_others)(settings, queue, operands.items[0], err);
    fc_queue_close(queue);
    fc_signals_obey();
    return status;
}

const fc_command fc_command_retry = {
    .name = "retry",
    .summary = "Go on with a failed or cancelled run, or give a run more rounds",
    .usage = "RUN (--brokers ADDRESS | --queue DIR) [OPTIONS]",
    .description =
        "The run keeps its job, input and options, and gives the results of an unbroken run.\n"
        "One that was begun with `run` goes on when that command is repeated, or with --serve.",
    .example = "fedcast retry nightly --brokers kafka:9092\n"
               "fedcast retry fedavg --rounds 200 --brokers kafka:9092",
    .min_operands = 1,
    .max_operands = 1,
    .groups =
        (const fc_option_group[]){
            {"Options", own_options, 0},
            {"Serving", serving_options, 0},
            {"Queue", fc_queue_option_list, AT(queue)},
            {0},
        },
    .settings_size = sizeof(retry_settings),
    .run = retry,
};
