#include "base/file.h"
#include "client/inputs.h"
#include "client/private_run.h"
#include "commands.h"
#include "input_options.h"
#include "printer.h"
#include "queue_options.h"
#include "replay/destination.h"
#include "replay/record.h"
#include "signals.h"
#include "stages/stages.h"

#include <signal.h>
#include <unistd.h>

typedef struct run_settings {
    fc_input_settings inputs;
    fc_output_settings outputs;
    fc_queue_settings queue;
    int64_t workers;
    const char *record;
} run_settings;

static const fc_option own_options[] = {
    {"--workers", FC_OPTION_INTEGER, offsetof(run_settings, workers), "N", .min = 1, .max = 1024,
     .help = "map workers; as many as there are cores if not given"},
    {"--record", FC_OPTION_TEXT, offsetof(run_settings, record), "DIR",
     .help = "write a recording for `replay`, even if the run fails; implies --keep"},
    {0},
};

/* --state-out may replace --server, which is how training goes on from a saved state. */
static fc_status check_inputs_are_kept(const run_settings *settings, fc_error *err) {
    const fc_input_settings *in = &settings->inputs;
    const fc_output_settings *out = &settings->outputs;
    const struct {
        const char *output_flag, *output, *input_flag, *input;
    } pairs[] = {
        {"--out", out->out, "--clients", in->clients},
        {"--out", out->out, "--server", in->server},
        {"--out", out->out, "--db", in->db},
        {"--state-out", out->state_out, "--clients", in->clients},
        {"--state-out", out->state_out, "--db", in->db},
        {"--out", out->out, "--key-file", in->key_file},
        {"--state-out", out->state_out, "--key-file", in->key_file},
    };
    for (size_t i = 0; i < FC_COUNT_OF(pairs); i++) {
        if (fc_path_replaces(pairs[i].output, pairs[i].input))
            return fc_fail(err, FC_ERR_INPUT, "%s would replace %s, the file of %s",
                           pairs[i].output_flag, pairs[i].input, pairs[i].input_flag);
    }
    return FC_OK;
}

/* `path` is the job's file or its folder. Its other files have names that no output may have. */
static fc_status check_job_is_kept(const fc_output_settings *out, const char *path, fc_error *err) {
    char *inside = fc_format("%s/job.json", path);
    const char *file = access(inside, F_OK) == 0 ? inside : path;
    fc_status status = FC_OK;
    if (fc_path_replaces(out->out, file) || fc_path_replaces(out->state_out, file))
        status = fc_fail(err, FC_ERR_INPUT, "an output would replace %s, the job's file", file);
    free(inside);
    return status;
}

static bool goes_on(void *signals_so_far) {
    return fc_signal_count() == *(const int *)signals_so_far;
}

/* Takes the run's status and gives the command's. A further signal gives up the recording. */
static fc_status record(fc_board *board, const fc_run_entry *entry, const fc_job *job,
                        const char *folder, fc_status status, fc_error *err) {
    int signals_so_far = fc_signal_count();
    const fc_record_options options = {folder, job, {goes_on, &signals_so_far}};
    fc_error cause;
    if (fc_record_run(board, entry, &options, &cause) == FC_OK) return status;
    if (status == FC_OK)
        return fc_fail(err, FC_ERR_SYSTEM, "the run was not recorded: %s", cause.message);
    fc_cli_print_line(stderr, "fedcast: the run was not recorded: %s", cause.message);
    return status;
}

static fc_status submit_and_serve(fc_queue *queue, const fc_submission *submission,
                                  const char *recording, fc_printer *printer, fc_error *err) {
    fc_private_run run;
    fc_status status = fc_private_run_submit(queue, submission, &run, err);
    if (status == FC_OK) {
        const fc_output_sink sink = fc_printer_sink(printer);
        status = fc_private_run_serve(&run, fc_stages, &sink, err);
        fc_private_run_abandon(&run, status, fc_signal_caught() == SIGINT);
        status = fc_printer_finish(printer, queue, run.entry, status, err);
        if (recording)
            status = record(&run.board, run.entry, submission->job, recording, status, err);
    }
    fc_private_run_free(&run);
    return status;
}

static fc_status run(const void *untyped, fc_words operands, fc_error *err) {
    const run_settings *settings = untyped;
    fc_job *job = NULL;
    fc_queue *queue = NULL;
    fc_progress progress = fc_progress_new();
    fc_printer printer = {0};

    fc_status status = check_inputs_are_kept(settings, err);
    if (status == FC_OK) status = fc_job_load(operands.items[0], &job, err);
    if (status == FC_OK) status = check_job_is_kept(&settings->outputs, operands.items[0], err);
    if (status != FC_OK) goto done;
    fc_submission submission = fc_input_settings_submission(&settings->inputs, job, &progress);
    submission.private_workers = settings->workers ? (int)settings->workers : fc_default_workers();
    if (settings->record) submission.keeps_rounds = true;
    status = fc_inputs_check(&submission, err);
    if (status == FC_OK && settings->record) status = fc_destination_check(settings->record, err);
    if (status != FC_OK) goto done;
    status = fc_queue_settings_open(&settings->queue, FC_QUEUE_WRITE_OR_TEMPORARY, &queue, err);
    if (status != FC_OK) goto done;

    fc_signals_catch();
    status = fc_printer_open(&printer, &settings->outputs, job, &progress, err);
    if (status != FC_OK) goto done;
    fc_printer_check_submission(&printer, &submission);
    status = submit_and_serve(queue, &submission, settings->record, &printer, err);
done:
    fc_printer_close(&printer);
    fc_progress_free(&progress);
    fc_queue_close(queue);
    fc_job_free(job);
    fc_signals_obey();
    return status;
}

const fc_command fc_command_run = {
    .name = "run",
    .summary = "Run a job from start to end, and print its results",
    .usage = "JOB --clients FILE [OPTIONS]",
    .description =
        "Runs every stage in this process. With no queue named, it uses a temporary one.\n"
        "With a queue and --run-id, the same command resumes a run that was killed.",
    .example = "fedcast run my_job --server prices.json --clients baskets.jsonl\n"
               "fedcast run fedavg --clients train.avro --rounds 100 --cohort 10 --state-out "
               "model.safetensors",
    .min_operands = 1,
    .max_operands = 1,
    .groups =
        (const fc_option_group[]){
            {"Clients", fc_client_option_list, offsetof(run_settings, inputs)},
            {"Inputs", fc_input_option_list, offsetof(run_settings, inputs)},
            {"Outputs", fc_output_option_list, offsetof(run_settings, outputs)},
            {"Running", own_options, 0},
            {"Queue", fc_queue_option_list, offsetof(run_settings, queue)},
            {0},
        },
    .settings_size = sizeof(run_settings),
    .run = run,
};
