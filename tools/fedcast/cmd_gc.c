#include "client/gc.h"
#include "commands.h"
#include "option_value.h"
#include "queue_options.h"

typedef struct gc_settings {
    fc_queue_settings queue;
    int64_t orphan_age_ms;
    const char *older_than;
} gc_settings;

static const fc_option own_options[] = {
    {"--older-than", FC_OPTION_TEXT, offsetof(gc_settings, older_than), "TIME",
     .help = "only runs that ended at least this long ago; forget them too, which frees their ids"},
    {"--orphan-age", FC_OPTION_DURATION, offsetof(gc_settings, orphan_age_ms), "TIME",
     .fallback = "24h",
     .help = "free the data of an unfinished submission or `data add` once it is this old"},
    {0},
};

/* An FC_OPTION_DURATION could not tell 0 from none. */
static fc_status parse_age(const char *text, int64_t *age_ms, fc_error *err) {
    static const fc_option age = {.name = "--older-than", .kind = FC_OPTION_DURATION};
    return text ? fc_option_store(&age, text, age_ms, err) : FC_OK;
}

static fc_status gc(const void *untyped, fc_words operands, fc_error *err) {
    const gc_settings *settings = untyped;
    fc_board board = {0};
    fc_gc_report report;
    fc_gc_options options = {.orphan_age_ms = settings->orphan_age_ms,
                             .runs = operands.items,
                             .run_count = operands.count,
                             .forgets = settings->older_than != NULL};
    fc_status status = parse_age(settings->older_than, &options.age_ms, err);
    if (status == FC_OK)
        status = fc_queue_settings_open(&settings->queue, FC_QUEUE_WRITE, &board.queue, err);
    if (status == FC_OK) status = fc_gc(&board, &options, &report, err);
    if (status == FC_OK)
        printf("freed %zu ended run%s, %.1f MB\n", report.runs, report.runs == 1 ? "" : "s",
               (double)report.bytes / 1e6);
    if (status == FC_OK && options.forgets) printf("forgot %zu\n", report.forgotten);
    if (status == FC_OK && report.held > 0)
        printf("left %zu whose results are being read\n", report.held);
    if (status == FC_OK && report.undelivered > 0)
        printf("left %zu whose results are yet to reach their topic\n", report.undelivered);
    fc_board_free(&board);
    fc_queue_close(board.queue);
    return status;
}

const fc_command fc_command_gc = {
    .name = "gc",
    .summary = "Free the space of ended runs",
    .usage = "[RUN...] (--brokers ADDRESS | --queue DIR) [OPTIONS]",
    .description =
        "Deletes the inputs, results and state of the named runs, or else of every run that\n"
        "has succeeded, failed or been cancelled. Without --older-than, `status` still lists\n"
        "them. Live runs and data sets are left alone, and so is whatever a command is storing\n"
        "or reading.",
    .example = "fedcast gc nightly --queue /var/lib/fedcast\n"
               "fedcast gc --older-than 30d --brokers kafka:9092",
    .max_operands = SIZE_MAX,
    .groups =
        (const fc_option_group[]){
            {"Options", own_options, 0},
            {"Queue", fc_queue_option_list, offsetof(gc_settings, queue)},
            {0},
        },
    .settings_size = sizeof(gc_settings),
    .run = gc,
};
