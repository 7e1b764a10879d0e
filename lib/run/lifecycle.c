#include "run/lifecycle.h"

#include "base/clock.h"
#include "store/outbox.h"

static void add_mark(fc_outbox *outbox, const fc_run_entry *entry, fc_mark mark) {
    fc_message message = fc_message_of(FC_MESSAGE_MARK, entry->run.run, 0, FC_NO_SHARD);
    message.mark = mark;
    fc_outbox_add(outbox, FC_TOPIC_RUNS, 0, &message);
}

fc_status fc_run_cancel(fc_board *board, const char *run, fc_run_state *state, fc_error *err) {
    const fc_run_entry *entry;
    fc_status status = fc_board_require(board, run, &entry, err);
    if (status != FC_OK) return status;
    if (!fc_run_entry_has_ended(entry)) {
        fc_outbox outbox = {0};
        add_mark(&outbox, entry, FC_MARK_CANCELLED);
        status = fc_outbox_send(&outbox, board->queue, err);
        fc_outbox_free(&outbox);
        if (status == FC_OK) status = fc_board_refresh(board, FC_SCAN_SETTLED, err);
    }
    *state = fc_run_entry_state(entry);
    return status;
}

typedef struct sweep {
    fc_board *board;
    int64_t orphaned_before_ms;
} sweep;

static bool may_go(void *context, fc_bytes run, int64_t newest_ms) {
    const sweep *s = context;
    const fc_run_entry *entry = fc_board_find(s->board, run);
    if (entry) return fc_run_entry_has_ended(entry);
    return fc_run_id_is_valid(run) && newest_ms < s->orphaned_before_ms;
}

fc_status fc_runs_gc(fc_board *board, int64_t orphan_age_ms, fc_gc_report *report, fc_error *err) {
    *report = (fc_gc_report){0};
    sweep s = {board, fc_wall_ms() - orphan_age_ms};
    fc_status status = fc_board_refresh(board, FC_SCAN_SETTLED, err);
    if (status != FC_OK) return status;

    /* Marking comes first, so that readers are told why the data is gone. */
    fc_outbox marks = {0};
    for (size_t i = 0; i < fc_board_count(board); i++) {
        const fc_run_entry *entry = fc_board_entry(board, i);
        if (!fc_run_entry_has_ended(entry) || entry->is_freed) continue;
        add_mark(&marks, entry, FC_MARK_FREED);
        report->runs++;
    }
    status = fc_outbox_send(&marks, board->queue, err);
    fc_outbox_free(&marks);
    return status == FC_OK ? fc_queue_purge(board->queue, may_go, &s, &report->bytes, err) : status;
}
