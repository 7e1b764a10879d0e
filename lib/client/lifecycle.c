#include "client/lifecycle.h"

#include "store/outbox.h"

static fc_status send_mark(fc_board *board, const fc_run_entry *entry, fc_mark mark,
                           fc_error *err) {
    fc_message message = fc_message_of(FC_MESSAGE_MARK, entry->run.run, 0, FC_NO_SHARD);
    message.mark = mark;
    const fc_status status = fc_message_send(board->queue, FC_TOPIC_RUNS, 0, &message, err);
    return status == FC_OK ? fc_board_refresh(board, FC_SCAN_SETTLED, err) : status;
}

fc_status fc_run_cancel(fc_board *board, const char *run, fc_run_state *state, fc_error *err) {
    const fc_run_entry *entry;
    fc_status status = fc_board_require(board, run, &entry, err);
    if (status != FC_OK) return status;
    if (!fc_run_entry_has_ended(entry))
        status = send_mark(board, entry, (fc_mark){.action = FC_MARK_CANCELLED}, err);
    *state = fc_run_entry_state(entry);
    return status;
}
