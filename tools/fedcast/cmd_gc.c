#include "client/gc.h"
#include "commands.h"
#include "queue_options.h"

typedef struct gc_settings {
    fc_queue_settings queue;
    fc_gc_options gc;
} gc_settings;

static const fc_option own_options[] = {
    {"--orphan-age", FC_OPTION_DURATION, offsetof(gc_settings, gc.orphan_age_ms), "TIME",
     .fallback = "24h", .help = "free the data of an unfinished submission once it is this old"},
    {0},
};

static fc_status gc(const void *untyped, fc_words operands, fc_error *err) {
    (void)operands;
    const gc_settings *settings = untyped;
    fc_board board = {0};
    fc_gc_report report;
    fc_status status = fc_queue_settings_open(&settings->queue, FC_QUEUE_WRITE, &board.queue, err);
    if (status == FC_OK) status = fc_gc(&board, &settings->gc, &report, err);
    if (status == FC_OK)
        printf("freed %zu ended run%s, %.1f MB\n", report.runs, report.runs == 1 ? "" : "s",
               (double)report.bytes / 1e6);
    if (status == FC_OK && report.held > 0)
        printf("left %zu whose results are being read\n", report.held);
    fc_board_free(&board);
    fc_queue_close(board.queue);
    return status;
}

const fc_command fc_command_gc = {
    .name = "gc",
    .summary = "Free the space of ended runs",
    .usage = "(--brokers ADDRESS | --queue DIR) [OPTIONS]",
    .description =
        "Deletes the inputs, results and state of every run that has succeeded, failed or\n"
        "been cancelled. `status` still lists them. Live runs are left alone, and so is\n"
        "whatever a command is still storing or reading.",
    .example = "fedcast gc --queue /var/lib/fedcast",
    .groups =
        (const fc_option_group[]){
            {"Options", own_options, 0},
            {"Queue", fc_queue_option_list, offsetof(gc_settings, queue)},
            {0},
        },
    .settings_size = sizeof(gc_settings),
    .run = gc,
};
