#include "client/lifecycle.h"

#include "client/data_set.h"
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

fc_status fc_run_mark_delivery(fc_queue *queue, const fc_run_entry *entry, bool is_complete,
                               const char *cause, fc_error *err) {
    fc_message message = fc_message_of(FC_MESSAGE_MARK, entry->run.run, 0, FC_NO_SHARD);
    message.nonce = entry->run.nonce;
    message.mark = (fc_mark){FC_MARK_DELIVERY, entry->retries, is_complete, fc_bytes_of(cause), 0};
    return fc_message_send(queue, FC_TOPIC_RUNS, 0, &message, err);
}

static fc_status check_may_go_on(const fc_run_entry *entry, fc_error *err) {
    const char *run = entry->run.run;
    const fc_run_record *record = &entry->run.record;
    if (entry->is_freed)
        return fc_fail(err, FC_ERR_GONE,
                       "the run %s has been freed by gc: submit it under another id", run);
    if (fc_run_entry_state(entry) == FC_RUN_SUCCEEDED)
        return fc_fail(err, FC_ERR_INPUT, "the run %s has succeeded: there is nothing to retry",
                       run);
    if (fc_run_entry_has_ended(entry) && record->skips_failures &&
        fc_checkpoint_lost_its_round(&entry->checkpoint, record))
        return fc_fail(err, FC_ERR_INPUT,
                       "the run %s lost the sum of its last round, which cannot be redone without "
                       "listing skipped clients twice: save its state with `results --state-out`, "
                       "and begin another run from that",
                       run);
    return FC_OK;
}

fc_status fc_retry_run(fc_board *board, const char *run, bool *was_live, fc_error *err) {
    const fc_run_entry *entry;
    fc_hold *hold = NULL;
    fc_held_data_set data = {0};

    fc_status status = fc_board_require(board, run, &entry, err);
    if (status != FC_OK) goto done;
    /* A gc that has already chosen the run would free it just after it became live. */
    status = fc_hold_take(board->queue, run, &hold, err);
    if (status != FC_OK) goto done;
    status = fc_holds_await_gc(board->queue, (fc_pulse){0}, err);
    if (status != FC_OK) goto done;
    status = fc_board_refresh(board, FC_SCAN_SETTLED, err);
    if (status != FC_OK) goto done;
    status = check_may_go_on(entry, err);
    *was_live = !fc_run_entry_has_ended(entry);
    if (status != FC_OK || *was_live) goto done;
    status = fc_wrap(err, fc_data_set_hold_for_run(board->queue, &entry->run, &data, err),
                     "the run %s cannot go on", run);
    if (status != FC_OK) goto done;
    status = send_mark(board, entry,
                       (fc_mark){.action = FC_MARK_RETRIED, .retries = entry->retries + 1}, err);
done:
    fc_data_set_release(&data);
    fc_hold_release(hold);
    return status;
}

fc_status fc_check_resubmission(const char *run, fc_run_state state, bool is_freed, fc_error *err) {
    if (is_freed)
        return fc_fail(err, FC_ERR_GONE, "the run %s has been freed by gc: choose another id", run);
    if (state != FC_RUN_FAILED && state != FC_RUN_CANCELLED) return FC_OK;
    const bool has_failed = state == FC_RUN_FAILED;
    return fc_fail(
        err, has_failed ? FC_ERR_COMPUTE : FC_ERR_STOPPED,
        "the run %s %s earlier, and was not started again (`fedcast retry %s` goes on with it)",
        run, has_failed ? "failed" : "was cancelled", run);
}
