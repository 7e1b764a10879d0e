#include "client/held_run.h"
#include "commands.h"
#include "printer.h"
#include "queue_source.h"
#include "signals.h"

typedef struct results_settings {
    fc_output_settings outputs;
    fc_queue_settings queue;
    bool wait;
} results_settings;

static const fc_option own_options[] = {
    {"--wait", FC_OPTION_FLAG, offsetof(results_settings, wait),
     .help = "follow a run that has not ended, printing results as they come"},
    {0},
};

static fc_status print_results(const void *untyped, fc_words operands, fc_error *err) {
    const results_settings *settings = untyped;
    fc_job *job = NULL;
    fc_progress progress = fc_progress_new();
    fc_printer printer = {0};

    fc_held_run run;
    fc_status status =
        fc_held_run_open(fc_queue_source_of(&settings->queue), operands.items[0], &run, err);
    const fc_run_entry *entry = run.entry;
    if (status != FC_OK) goto done;
    if (!settings->wait && !fc_run_entry_has_ended(entry)) {
        status = fc_fail(err, FC_ERR_UNAVAILABLE, "the run %s is still %s: add --wait to follow it",
                         entry->run.run, fc_run_state_name(fc_run_entry_state(entry)));
        goto done;
    }
    status = fc_run_load_job(run.board.queue, entry, &job, err);
    if (status != FC_OK) goto done;

    fc_signals_catch();
    status = fc_printer_open(&printer, &settings->outputs, job, &progress, err);
    if (status == FC_OK) status = fc_printer_check_run(&printer, run.board.queue, entry, err);
    if (status != FC_OK) goto done;
    const fc_output_sink sink = fc_printer_sink(&printer);
    status = fc_run_follow(&run.board, entry, job->output_type, &sink, err);
    status = fc_printer_finish(&printer, run.board.queue, entry, status, err);
done:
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
    .run = print_results,
};
