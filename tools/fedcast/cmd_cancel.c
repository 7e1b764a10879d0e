#include "client/lifecycle.h"
#include "commands.h"
#include "queue_options.h"

static fc_status cancel(const void *settings, fc_words operands, fc_error *err) {
    fc_board board = {0};
    fc_run_state state;
    fc_status status = fc_queue_settings_open(settings, FC_QUEUE_WRITE, &board.queue, err);
    if (status == FC_OK) status = fc_cancel_run(&board, operands.items[0], &state, err);
    if (status == FC_OK && state != FC_RUN_CANCELLED)
        fc_cli_print_line(stderr, "fedcast: the run %s had already %s", operands.items[0],
                          fc_run_state_name(state));
    fc_board_free(&board);
    fc_queue_close(board.queue);
    return status;
}

const fc_command fc_command_cancel = {
    .name = "cancel",
    .summary = "Stop a run",
    .usage = "RUN (--brokers ADDRESS | --queue DIR)",
    .description = "Workers drop the run's work, even in the middle of a client.",
    .example = "fedcast cancel nightly --brokers kafka:9092",
    .min_operands = 1,
    .max_operands = 1,
    .groups = (const fc_option_group[]){{"Queue", fc_queue_option_list, 0}, {0}},
    .settings_size = sizeof(fc_queue_settings),
    .run = cancel,
};
