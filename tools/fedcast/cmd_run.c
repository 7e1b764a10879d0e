#include "api/execution.h"
#include "commands.h"
#include "debug_hint.h"
#include "input_options.h"
#include "printer.h"
#include "queue/user_topic.h"
#include "queue_source.h"
#include "signals.h"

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

/* The printer comes first, so that its sink's context is also that of the functions below. */
typedef struct session {
    fc_printer printer;
    const fc_output_settings *outputs;
    fc_progress progress;
    bool has_id;
    int signals_so_far; /* When the run ended. A further signal gives up the recording. */
} session;

static fc_status begin(void *context, fc_submission *submission, fc_error *err) {
    session *s = context;
    fc_signals_catch();
    s->has_id = submission->run_id != NULL;
    const bool cohort_varies = submission->cohorts_path || submission->has_sample_rate;
    const fc_status status =
        fc_printer_open(&s->printer, s->outputs, submission->job, cohort_varies, &s->progress, err);
    if (status == FC_OK) fc_printer_check_submission(&s->printer, submission);
    return status;
}

static fc_status finish(void *context, fc_queue *queue, const fc_run_entry *entry, fc_status status,
                        fc_error *err) {
    session *s = context;
    (void)queue;
    status = fc_printer_finish(&s->printer, entry, status, err);
    s->signals_so_far = fc_signal_count();
    if (s->has_id && s->signals_so_far > 0 && !fc_run_entry_has_ended(entry))
        fc_cli_print_line(stderr,
                          "fedcast: interrupted; the same command goes on with the run %s, and "
                          "`fedcast cancel %s` gives it up",
                          entry->run.run, entry->run.run);
    return status;
}

static bool goes_on_recording(void *context) {
    return fc_signal_count() == ((const session *)context)->signals_so_far;
}

static void print_warning(void *context, const char *message) {
    (void)context;
    fc_cli_print_line(stderr, "fedcast: %s", message);
}

static fc_status run(const void *untyped, fc_words operands, fc_error *err) {
    const run_settings *settings = untyped;
    fc_job *job = NULL;
    fc_buffer step_clients = {0};
    fc_failed_run failed = {0};
    session s = {.outputs = &settings->outputs, .progress = fc_progress_new()};

    fc_status status = fc_job_load(operands.items[0], &job, err);
    if (status != FC_OK) goto done;
    fc_execution execution = {.submission =
                                  fc_input_settings_submission(&settings->inputs, job, &s.progress),
                              .queue = fc_queue_source_of(&settings->queue),
                              .recording = settings->record,
                              .recording_pulse = {goes_on_recording, &s},
                              .sink = fc_printer_sink(&s.printer),
                              .begin = begin,
                              .finish = finish,
                              .warn = print_warning};
    execution.submission.out_topic = fc_user_topic_named(settings->outputs.out);
    execution.submission.private_workers = (int)settings->workers;
    status =
        fc_input_settings_add_steps(&settings->inputs, &execution.submission, &step_clients, err);
    const fc_run_files files =
        fc_output_settings_files(&settings->outputs, operands.items[0], settings->record);
    if (status == FC_OK) status = fc_check_files_are_kept(&execution.submission, &files, err);
    if (status == FC_OK)
        status = fc_printer_saving(&s.printer, s.outputs, &s.progress, &execution.saving, err);
    if (status == FC_OK) status = fc_execute(&execution, &failed, err);
    const fc_debug_hint hint = {failed.run, &settings->queue, failed.kept_queue, operands.items[0],
                                execution.submission.db_path};
    if (failed.run[0]) fc_debug_hint_print_after(&hint, err);
    if (failed.was_not_kept)
        fc_cli_print_line(stderr, "fedcast: `debug` needs the run's queue: give --queue, or set "
                                  "FEDCAST_KEEP_FAILED=1");
done:
    fc_failed_run_clear(&failed);
    fc_printer_close(&s.printer);
    fc_progress_free(&s.progress);
    fc_buffer_free(&step_clients);
    fc_job_free(job);
    fc_signals_obey();
    return status;
}

const fc_command fc_command_run = {
    .name = "run",
    .summary = "Run a job from start to end, and print its results",
    .usage = "JOB (--clients FILE | --data NAME) [OPTIONS]",
    .description =
        "Runs every stage in this process. With no queue named, it uses a temporary one,\n"
        "which on a terminal is kept for `debug` if a client fails the run.\n"
        "With a queue and --run-id, the same command resumes a run that was interrupted or\n"
        "killed, and with more --rounds it extends one.",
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
