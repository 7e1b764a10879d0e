#include "client_printer.h"
#include "commands.h"
#include "stages/stages.h"

typedef struct replay_settings {
    const char *stage, *job, *client, *step, *server;
    fc_result_output out;
    int64_t round;
    double tolerance;
    bool full, isolate;
    fc_words plugin_dirs, csv;
} replay_settings;

#define AT(member) offsetof(replay_settings, member)

static const fc_option own_options[] = {
    {"--stage", FC_OPTION_TEXT, AT(stage), "STAGE",
     .help = "run only context, fanout, select, map or collect, on its recorded input"},
    {"--job", FC_OPTION_TEXT, AT(job), "JOB", .help = "run this job's computations instead"},
    {"--server", FC_OPTION_TEXT, AT(server), "FILE",
     .help = "start from this server data or state instead, such as another model"},
    {"--csv", FC_OPTION_LIST, AT(csv), "KEY=VALUE",
     .help = "says what is not guessed of a --server in CSV, as for `run`"},
    {"--out", FC_OPTION_TEXT, AT(out.path), "FILE",
     .help = "write the replayed results here, as `run` does"},
    {"--out-format", FC_OPTION_TEXT, AT(out.format), "NAME", .help = "as for `run`"},
    {"--csv-text", FC_OPTION_TEXT, AT(out.csv_text), "exact|guarded", .help = "as for `run`"},
    {"--client", FC_OPTION_TEXT, AT(client), "ID",
     .help = "compute only this client, for a debugger, and print its inputs and result"},
    {"--round", FC_OPTION_INTEGER, AT(round), "N", .min = 1, .max = FC_MAX_ROUNDS,
     .help = "the client's round; if not given, the first that it failed, or its first"},
    {"--step", FC_OPTION_TEXT, AT(step), "NAME",
     .help = "the client's step; if not given, chosen as the round is"},
    {"--full", FC_OPTION_FLAG, AT(full),
     .help = "print the client's large tensors and long sequences whole, not as summaries"},
    {"--isolate", FC_OPTION_FLAG, AT(isolate),
     .help = "compute the client as a worker does: in a child process, within the run's limits"},
    {"--tolerance", FC_OPTION_NUMBER, AT(tolerance), "X",
     .help = "floats agree if |a - b| <= X * max(1, |a|, |b|); bit for bit if not given"},
    {"--plugin-dir", FC_OPTION_LIST, AT(plugin_dirs), "DIR",
     .help = "where the recorded job's native libraries are"},
    {0},
};

/* The printer comes first, so that it is also the context of its own function. */
typedef struct console {
    fc_client_printer printer;
    const char *client;
} console;

/* With --client, stdout is that client's JSON. */
static void print_difference(const fc_difference *difference, void *context) {
    const console *to = context;
    fc_cli_print_line(to->client ? stderr : stdout, "%s", difference->text);
}

static void print_verdict(const fc_replay_summary *summary) {
    fc_cli_print_line(stderr, "fedcast: %s",
                      summary->compared > 0 ? "the replay gives what was recorded"
                                            : "the job has no select, so nothing was compared");
}

static fc_status replay(const void *untyped, fc_words operands, fc_error *err) {
    const replay_settings *settings = untyped;
    if (settings->full && !settings->client)
        return fc_fail(err, FC_ERR_INPUT, "--full needs --client");
    if ((settings->csv.count && !settings->server) ||
        ((settings->out.format || settings->out.csv_text) && !settings->out.path))
        return fc_fail(err, FC_ERR_INPUT,
                       "--csv is for --server, and --out-format and --csv-text are for --out");
    fc_job *job = NULL;
    fc_status status = settings->job ? fc_job_load(settings->job, &job, err) : FC_OK;
    if (status != FC_OK) return status;

    console to = {.printer.prints_all = settings->full, .client = settings->client};
    const fc_replay_options options = {.folder = operands.items[0],
                                       .job = job,
                                       .plugin_dirs = settings->plugin_dirs.items,
                                       .plugin_dir_count = settings->plugin_dirs.count,
                                       .tolerance = settings->tolerance,
                                       .stage = settings->stage,
                                       .client = settings->client,
                                       .round = settings->round,
                                       .step = settings->step,
                                       .isolates = settings->isolate,
                                       .server_path = settings->server,
                                       .csv = {settings->csv.items, settings->csv.count},
                                       .out = settings->out,
                                       .job_path = settings->job,
                                       .remarks.hear = fc_cli_print_remark,
                                       .on_difference = print_difference,
                                       .show = fc_client_printer_show,
                                       .context = &to};
    fc_replay_summary summary;
    status = fc_replay_recording(fc_stages, &options, &summary, err);
    fc_client_printer_end(&to.printer);
    fc_job_free(job);
    if (summary.other_versions.message[0])
        fc_cli_print_line(stderr, "fedcast: %s", summary.other_versions.message);
    if (status == FC_OK) print_verdict(&summary);
    if (summary.differences == 0) return status;
    return fc_fail(err, status, "the replay differs from the recording%s",
                   summary.is_cut_short ? "; these are the first places" : "");
}

const fc_command fc_command_replay = {
    .name = "replay",
    .summary = "Run a recording again, and compare with what was recorded",
    .usage = "DIR [OPTIONS]",
    .description = "It needs no broker and no server database. Exit status: 0 the same;\n"
                   "1 different, with the first differences by round, step, client and field.",
    .example = "fedcast replay nightly.recording --job my_job --tolerance 1e-6\n"
               "fedcast replay nightly.recording --server new.safetensors --out scores.csv\n"
               "gdb --args fedcast replay nightly.recording --client ada",
    .min_operands = 1,
    .max_operands = 1,
    .groups = (const fc_option_group[]){{"Options", own_options, 0}, {0}},
    .settings_size = sizeof(replay_settings),
    .run = replay,
};
