#include "client_printer.h"
#include "commands.h"
#include "queue_source.h"
#include "replay/debug.h"
#include "stages/stages.h"

enum { EXIT_NOT_RUN = 2 };

typedef struct debug_settings {
    fc_queue_settings queue;
    const char *job, *client, *step, *db;
    int64_t round;
    bool full, isolate, allow_python, allow_tensorflow;
    fc_words plugin_dirs;
} debug_settings;

#define AT(member) offsetof(debug_settings, member)

static const fc_option own_options[] = {
    {"--client", FC_OPTION_TEXT, AT(client), "ID",
     .help = "this client; if not given, the one that failed the run, or one that was skipped"},
    {"--round", FC_OPTION_INTEGER, AT(round), "N", .min = 1, .max = FC_MAX_ROUNDS,
     .help = "its round; if not given, the last that it failed, or its last"},
    {"--step", FC_OPTION_TEXT, AT(step), "NAME",
     .help = "its step; if not given, chosen as the round is"},
    {"--job", FC_OPTION_TEXT, AT(job), "JOB",
     .help = "run this job, as it is now, in place of the one on the queue"},
    {"--db", FC_OPTION_TEXT, AT(db), "FILE", .help = "the run's server database"},
    {"--full", FC_OPTION_FLAG, AT(full),
     .help = "print large tensors and long sequences whole, not as summaries"},
    {"--isolate", FC_OPTION_FLAG, AT(isolate),
     .help = "compute it as a worker does: in a child process, within the run's limits"},
    {0},
};

static const fc_option code_options[] = {
    {"--plugin-dir", FC_OPTION_LIST, AT(plugin_dirs), "DIR",
     .help = "a folder with the job's native libraries"},
    {"--allow-tensorflow", FC_OPTION_FLAG, AT(allow_tensorflow),
     .help = "run the job's TensorFlow graphs, which can touch this host's files"},
    {"--allow-python", FC_OPTION_FLAG, AT(allow_python),
     .help = "run the job's Python code, which has all the rights of this process"},
    {0},
};

static fc_status debug(const void *untyped, fc_words operands, int *exit_status, fc_error *err) {
    const debug_settings *settings = untyped;
    fc_job *job = NULL;
    fc_status status = settings->job ? fc_job_load(settings->job, &job, err) : FC_OK;
    if (status != FC_OK) return status;

    fc_client_printer printer = {.prints_all = settings->full};
    const fc_replay_options options = {.job = job,
                                       .plugin_dirs = settings->plugin_dirs.items,
                                       .plugin_dir_count = settings->plugin_dirs.count,
                                       .client = settings->client,
                                       .round = settings->round,
                                       .step = settings->step,
                                       .isolates = settings->isolate,
                                       .db_path = settings->db,
                                       .allow_python = settings->allow_python,
                                       .allow_tensorflow = settings->allow_tensorflow,
                                       .remarks.hear = fc_cli_print_remark,
                                       .show = fc_client_printer_show,
                                       .context = &printer};
    status = fc_debug_client(fc_stages, fc_queue_source_of(&settings->queue), operands.items[0],
                             &options, err);
    fc_client_printer_end(&printer);
    fc_job_free(job);
    if (status == FC_OK) fc_cli_print_line(stderr, "fedcast: the client succeeds here");
    if (status != FC_ERR_COMPUTE) *exit_status = EXIT_NOT_RUN;
    return status;
}

const fc_command fc_command_debug = {
    .name = "debug",
    .summary = "Run a failed client again here, from what its run left on the queue",
    .usage = "RUN (--brokers ADDRESS | --queue DIR) [OPTIONS]",
    .description =
        "The client gets the context, data, slices, state and seeds that it had, and they are\n"
        "printed with its result. It needs no --keep, and changes nothing on the queue.\n"
        "Exit status: 0 the client succeeds here; 1 it fails; 2 it could not be run.",
    .example = "fedcast debug nightly --job my_job --brokers kafka:9092\n"
               "gdb --args fedcast debug nightly --client ada --plugin-dir lib --queue q",
    .min_operands = 1,
    .max_operands = 1,
    .groups =
        (const fc_option_group[]){
            {"Options", own_options, 0},
            {"Without --job", code_options, 0},
            {"Queue", fc_queue_option_list, AT(queue)},
            {0},
        },
    .settings_size = sizeof(debug_settings),
    .run_with_exit = debug,
};
