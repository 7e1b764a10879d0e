#include "client/held_run.h"
#include "commands.h"
#include "queue_source.h"
#include "replay/record.h"
#include "signals.h"

typedef struct record_settings {
    fc_queue_settings queue;
    const char *out;
} record_settings;

static const fc_option own_options[] = {
    {"--out", FC_OPTION_TEXT, offsetof(record_settings, out), "DIR", .required = true,
     .help = "a new or empty folder, or an earlier recording to replace"},
    {0},
};

static bool goes_on(void *unused) {
    (void)unused;
    return !fc_signal_caught();
}

static fc_status record(const void *untyped, fc_words operands, fc_error *err) {
    const record_settings *settings = untyped;
    const fc_record_options options = {.folder = settings->out, .pulse.beat = goes_on};
    fc_held_run run;
    fc_status status =
        fc_held_run_open(fc_queue_source_of(&settings->queue), operands.items[0], &run, err);
    fc_signals_catch();
    if (status == FC_OK) status = fc_record_run(&run.board, run.entry, &options, err);
    fc_held_run_close(&run);
    fc_signals_obey();
    return status;
}

const fc_command fc_command_record = {
    .name = "record",
    .summary = "Write a run's topics to a folder of Avro files, for `replay`",
    .usage = "RUN --out DIR (--brokers ADDRESS | --queue DIR) [OPTIONS]",
    .description = "The run must have ended, in any way. One of several rounds must have been\n"
                   "started with --keep.",
    .example = "fedcast record nightly --out nightly.recording --brokers kafka:9092",
    .min_operands = 1,
    .max_operands = 1,
    .groups =
        (const fc_option_group[]){
            {"Options", own_options, 0},
            {"Queue", fc_queue_option_list, offsetof(record_settings, queue)},
            {0},
        },
    .settings_size = sizeof(record_settings),
    .run = record,
};
