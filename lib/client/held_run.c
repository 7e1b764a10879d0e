#include "client/held_run.h"

fc_status fc_held_run_open(fc_queue_source source, const char *run, fc_held_run *held,
                           fc_error *err) {
    *held = (fc_held_run){0};
    fc_queue **queue = &held->board.queue;
    fc_status status = source.open(source.settings, FC_ACCESS_WRITE_EXISTING, queue, err);
    if (status == FC_OK && fc_run_id_is_valid(fc_bytes_of(run)))
        fc_hold_take(*queue, run, &held->hold, err);
    if (status != FC_OK && status != FC_ERR_UNAVAILABLE)
        status = source.open(source.settings, FC_ACCESS_READ, queue, err);
    return status == FC_OK ? fc_board_require(&held->board, run, &held->entry, err) : status;
}

void fc_held_run_close(fc_held_run *held) {
    fc_hold_release(held->hold);
    fc_board_free(&held->board);
    fc_queue_close(held->board.queue);
}
