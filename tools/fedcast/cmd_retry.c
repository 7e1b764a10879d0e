#include "client/lifecycle.h"
#include "commands.h"
#include "queue_options.h"

static void tell_what_follows(const fc_run_entry *entry, bool was_live) {
    if (was_live)
        fc_cli_print_line(stderr, "fedcast: the run %s has not ended, so there is nothing to retry",
                          entry->run.run);
    if (entry->run.record.is_private)
        fc_cli_print_line(stderr,
                          "fedcast: no standing worker serves the run %s: it goes on when its "
                          "`fedcast run` command is repeated, with --run-id %s",
                          entry->run.run, entry->run.run);
}

static fc_status retry(const void *settings, fc_words operands, fc_error *err) {
    const char *run = operands.items[0];
    fc_board board = {0};
    bool was_live = false;
    fc_status status = fc_queue_settings_open(settings, FC_QUEUE_WRITE, &board.queue, err);
    if (status == FC_OK) status = fc_retry_run(&board, run, &was_live, err);
    const fc_run_entry *entry = fc_board_find(&board, fc_bytes_of(run));
    if (status == FC_OK && entry) tell_what_follows(entry, was_live);
    fc_board_free(&board);
    fc_queue_close(board.queue);
    return status;
}

const fc_command fc_command_retry = {
    .name = "retry",
    .summary = "Go on with a failed or cancelled run, from its checkpoint",
    .usage = "RUN (--brokers ADDRESS | --queue DIR)",
    .description =
        "The run keeps its job, input and options, and gives the results of an unbroken run.\n"
        "One that was begun with `run --run-id` goes on when that command is repeated.",
    .example = "fedcast retry nightly --brokers kafka:9092",
    .min_operands = 1,
    .max_operands = 1,
    .groups = (const fc_option_group[]){{"Queue", fc_queue_option_list, 0}, {0}},
    .settings_size = sizeof(fc_queue_settings),
    .run = retry,
};
