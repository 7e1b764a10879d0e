#include "commands.h"
#include "formats/json/value.h"
#include "replay/replay.h"
#include "stages/stages.h"

#include <inttypes.h>

typedef struct replay_settings {
    const char *stage, *job, *client, *step;
    int64_t round;
    double tolerance;
    fc_words plugin_dirs;
} replay_settings;

#define AT(member) offsetof(replay_settings, member)

static const fc_option own_options[] = {
    {"--stage", FC_OPTION_TEXT, AT(stage), "STAGE",
     .help = "run only context, fanout, select, map or collect, on its recorded input"},
    {"--job", FC_OPTION_TEXT, AT(job), "JOB", .help = "run this job's computations instead"},
    {"--client", FC_OPTION_TEXT, AT(client), "ID",
     .help = "compute only this client, for a debugger, and print its inputs and result"},
    {"--round", FC_OPTION_INTEGER, AT(round), "N", .min = 1, .max = FC_MAX_ROUNDS,
     .help = "the client's round; if not given, the first that it failed, or its first"},
    {"--step", FC_OPTION_TEXT, AT(step), "NAME",
     .help = "the client's step; if not given, chosen as the round is"},
    {"--tolerance", FC_OPTION_NUMBER, AT(tolerance), "X",
     .help = "floats agree if |a - b| <= X * max(1, |a|, |b|); bit for bit if not given"},
    {"--plugin-dir", FC_OPTION_LIST, AT(plugin_dirs), "DIR",
     .help = "where the recorded job's native libraries are"},
    {0},
};

typedef struct console {
    const char *client;
    bool has_begun; /* The client's JSON object is open. */
} console;

/* With --client, stdout is that client's JSON. */
static void print_difference(const fc_difference *difference, void *context) {
    const console *to = context;
    fc_cli_print_line(to->client ? stderr : stdout, "%s", difference->text);
}

/* A member at a time, so that the inputs are out before the client's code can crash. */
static void print_value(void *context, int64_t round, const char *name, const fc_column *values,
                        size_t row) {
    console *to = context;
    fc_buffer line = {0};
    if (!to->has_begun) {
        fc_buffer_append_text(&line, "{\"client_id\":");
        fc_json_write_string(fc_bytes_of(to->client), &line);
        fc_buffer_printf(&line, ",\"round\":%" PRId64 "\n", round);
        to->has_begun = true;
    }
    fc_buffer_printf(&line, ",\"%s\":", name);
    fc_json_write_value(values, row, &line);
    fc_buffer_append_text(&line, "\n");
    fwrite(line.data, 1, line.size, stdout);
    fflush(stdout);
    fc_buffer_free(&line);
}

static void print_verdict(const fc_replay_summary *summary) {
    fc_cli_print_line(stderr, "fedcast: %s",
                      summary->compared > 0 ? "the replay gives what was recorded"
                                            : "the job has no select, so nothing was compared");
}

static fc_status replay(const void *untyped, fc_words operands, fc_error *err) {
    const replay_settings *settings = untyped;
    fc_job *job = NULL;
    fc_status status = settings->job ? fc_job_load(settings->job, &job, err) : FC_OK;
    if (status != FC_OK) return status;

    console to = {.client = settings->client};
    const fc_replay_options options = {.folder = operands.items[0],
                                       .job = job,
                                       .plugin_dirs = settings->plugin_dirs.items,
                                       .plugin_dir_count = settings->plugin_dirs.count,
                                       .tolerance = settings->tolerance,
                                       .stage = settings->stage,
                                       .client = settings->client,
                                       .round = settings->round,
                                       .step = settings->step,
                                       .on_difference = print_difference,
                                       .show = print_value,
                                       .context = &to};
    fc_replay_summary summary;
    status = fc_replay_recording(fc_stages, &options, &summary, err);
    if (to.has_begun) puts("}");
    fflush(stdout);
    fc_job_free(job);
    if (summary.other_versions.message[0])
        fc_cli_print_line(stderr, "fedcast: %s", summary.other_versions.message);
    if (status == FC_OK) print_verdict(&summary);
    if (summary.differences == 0) return status;
    return fc_fail(err, status, "the replay differs from the recording%s",
                   summary.differences >= FC_MAX_DIFFERENCES ? "; these are the first places" : "");
}

const fc_command fc_command_replay = {
    .name = "replay",
    .summary = "Run a recording again, and compare with what was recorded",
    .usage = "DIR [OPTIONS]",
    .description = "It needs no broker and no server database. Exit status: 0 the same;\n"
                   "1 different, with the first differences by round, step, client and field.",
    .example = "fedcast replay nightly.recording --job my_job --tolerance 1e-6\n"
               "gdb --args fedcast replay nightly.recording --client ada",
    .min_operands = 1,
    .max_operands = 1,
    .groups = (const fc_option_group[]){{"Options", own_options, 0}, {0}},
    .settings_size = sizeof(replay_settings),
    .run = replay,
};
