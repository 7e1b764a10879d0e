#include "client/lifecycle.h"
#include "commands.h"
#include "queue_options.h"

#include <inttypes.h>

typedef struct retry_settings {
    fc_queue_settings queue;
    int64_t rounds;
} retry_settings;

static const fc_option own_options[] = {
    {"--rounds", FC_OPTION_INTEGER, offsetof(retry_settings, rounds), "N", .min = 1,
     .max = FC_MAX_ROUNDS,
     .help = "extend the run to so many rounds in all, even if it has succeeded"},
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
                      "fedcast: no standing worker serves the run %s: it goes on when its "
                      "`fedcast run` command is repeated, with --run-id %s --rounds %" PRId64,
                      run, run, fc_run_entry_rounds(entry));
}

static fc_status retry(const void *untyped, fc_words operands, fc_error *err) {
    const retry_settings *settings = untyped;
    const char *run = operands.items[0];
    fc_board board = {0};
    bool is_unchanged = false;
    fc_status status = fc_queue_settings_open(&settings->queue, FC_QUEUE_WRITE, &board.queue, err);
    if (status == FC_OK)
        status = fc_retry_run(&board, run, settings->rounds, (fc_pulse){0}, &is_unchanged, err);
    const fc_run_entry *entry = fc_board_find(&board, fc_bytes_of(run));
    if (status == FC_OK && entry) tell_what_follows(entry, is_unchanged);
    fc_board_free(&board);
    fc_queue_close(board.queue);
    return status;
}

const fc_command fc_command_retry = {
    .name = "retry",
    .summary = "Go on with a failed or cancelled run, or give a run more rounds",
    .usage = "RUN (--brokers ADDRESS | --queue DIR) [--rounds N]",
    .description =
        "The run keeps its job, input and options, and gives the results of an unbroken run.\n"
        "One that was begun with `run --run-id` goes on when that command is repeated.",
    .example = "fedcast retry nightly --brokers kafka:9092\n"
               "fedcast retry fedavg --rounds 200 --brokers kafka:9092",
    .min_operands = 1,
    .max_operands = 1,
    .groups =
        (const fc_option_group[]){
            {"Options", own_options, 0},
            {"Queue", fc_queue_option_list, offsetof(retry_settings, queue)},
            {0},
        },
    .settings_size = sizeof(retry_settings),
    .run = retry,
};
