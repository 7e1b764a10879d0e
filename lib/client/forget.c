/* A Mark tells live readers that the run is forgotten, and then its other records are deleted. The
 * Mark stays for a day, since readers are not told of deletions. */
#include "client/forget.h"

#include "client/hold.h"
#include "store/collector.h"
#include "store/outbox.h"

#define MARK_LIFE_MS ((int64_t)24 * 60 * 60 * 1000)

static bool is_any(void *unused, fc_bytes run) {
    (void)unused;
    return run.size > 0;
}

static void add_mark(fc_outbox *outbox, const char *run, fc_action action) {
    fc_message mark = fc_message_of(FC_MESSAGE_MARK, run, 0, FC_NO_SHARD);
    mark.mark.action = action;
    fc_outbox_add(outbox, FC_TOPIC_RUNS, 0, &mark);
}

/* Adds one of each record that the run may have. The Mark comes last, so that the rest never stays
 * without it. */
static void add_records(fc_outbox *outbox, const fc_forgetting *forgetting) {
    const fc_message run = fc_message_of(FC_MESSAGE_RUN, forgetting->run, 0, FC_NO_SHARD);
    const fc_message checkpoint =
        fc_message_of(FC_MESSAGE_CHECKPOINT, forgetting->run, 1, FC_NO_SHARD);
    fc_outbox_add(outbox, FC_TOPIC_RUNS, 0, &run);
    fc_outbox_add(outbox, FC_TOPIC_RUNS, 0, &checkpoint);
    add_mark(outbox, forgetting->run, FC_MARK_CANCELLED);
    add_mark(outbox, forgetting->run, FC_MARK_RETRIED);
    add_mark(outbox, forgetting->run, FC_MARK_DELIVERY);
    add_mark(outbox, forgetting->run, FC_MARK_FREED);
    if (fc_wall_ms() - forgetting->time_ms > MARK_LIFE_MS)
        add_mark(outbox, forgetting->run, FC_MARK_FORGOTTEN);
}

static int by_run_and_latest_first(const void *left, const void *right) {
    const fc_forgetting *a = left, *b = right;
    const int order = strcmp(a->run, b->run);
    return order ? order : (a->time_ms < b->time_ms) - (a->time_ms > b->time_ms);
}

/* Of every forgotten run, since an earlier gc may have died between its two steps. */
static fc_status delete_records(fc_board *board, const fc_holds *holds, fc_error *err) {
    fc_forgetting *all = FC_ITEMS(fc_forgetting, &board->forgettings);
    const size_t count = FC_ITEM_COUNT(fc_forgetting, &board->forgettings);
    if (count == 0) return FC_OK;
    qsort(all, count, sizeof *all, by_run_and_latest_first);
    fc_outbox outbox = {0};
    for (size_t i = 0; i < count; i++) {
        const fc_bytes run = fc_bytes_of(all[i].run);
        const bool is_in_use = fc_board_find(board, run) || fc_board_is_too_new(board, run) ||
                               fc_holds_include(holds, run);
        if (!is_in_use && (i == 0 || strcmp(all[i - 1].run, all[i].run) != 0))
            add_records(&outbox, &all[i]);
    }
    size_t key_count;
    const fc_record *records = fc_outbox_records(&outbox, &key_count);
    fc_buffer keys = {0};
    for (size_t i = 0; i < key_count; i++)
        *FC_PUSH(fc_bytes, &keys) = records[i].key;
    const fc_status status =
        fc_queue_delete_run_keys(board->queue, FC_ITEMS(fc_bytes, &keys), key_count, err);
    fc_buffer_free(&keys);
    fc_outbox_free(&outbox);
    return status;
}

/* A submitter who took gc for dead may be using one of the ids again. */
static fc_status refresh_while_heard(fc_board *board, fc_hold *own, fc_error *err) {
    const fc_status status = fc_board_refresh(board, FC_SCAN_SETTLED, err);
    if (status != FC_OK || !fc_hold_has_lapsed(own)) return status;
    return fc_fail(err, FC_ERR_UNAVAILABLE,
                   "gc was stalled before it had forgotten the runs: run it again");
}

/* A collector that did not end the run itself may be paused before a commit, which would pass for
 * that of the id's next run. */
static fc_status fence_collector(fc_queue *queue, const fc_run_entry *entry, fc_error *err) {
    if (!entry->is_cancelled && entry->damaged == FC_MESSAGE_NONE) return FC_OK;
    fc_writer *writer = NULL;
    const fc_status status =
        fc_writer_open(queue, fc_collector_writer_name(queue, entry).text, &writer, err);
    fc_writer_close(writer);
    return status;
}

fc_status fc_forget_runs(fc_board *board, const fc_run_entry *const *runs, size_t run_count,
                         size_t *count, fc_error *err) {
    *count = 0;
    if (run_count == 0 && board->forgettings.size == 0) return FC_OK;
    fc_holds holds = {.queue = board->queue};
    fc_outbox marks = {0};
    fc_hold *own = NULL; /* A fresh one, since a long purge may have let gc's own lapse. */

    fc_status status = FC_OK;
    for (size_t i = 0; status == FC_OK && i < run_count; i++)
        status = fence_collector(board->queue, runs[i], err);
    if (status == FC_OK) status = fc_hold_take(board->queue, "", &own, err);
    if (status != FC_OK) goto done;
    status = fc_holds_refresh(&holds, is_any, NULL, err);
    if (status != FC_OK) goto done;
    status = refresh_while_heard(board, own, err);
    if (status != FC_OK) goto done;
    for (size_t i = 0; i < run_count; i++) {
        const fc_bytes run = fc_bytes_of(runs[i]->run.run);
        if (fc_board_find(board, run) != runs[i] || fc_holds_include(&holds, run)) continue;
        add_mark(&marks, runs[i]->run.run, FC_MARK_FORGOTTEN);
        ++*count;
    }
    status = fc_outbox_send(&marks, board->queue, err);
    if (status != FC_OK) goto done;
    status = refresh_while_heard(board, own, err);
    if (status != FC_OK) goto done;
    status = delete_records(board, &holds, err);
done:
    fc_hold_release(own);
    fc_outbox_free(&marks);
    fc_holds_free(&holds);
    return status;
}

fc_status fc_forget_await(fc_board *board, const char *run, fc_pulse pulse, fc_error *err) {
    bool was_forgotten = false;
    for (size_t i = 0; i < FC_ITEM_COUNT(fc_forgetting, &board->forgettings); i++)
        was_forgotten |= strcmp(FC_ITEMS(fc_forgetting, &board->forgettings)[i].run, run) == 0;
    if (!was_forgotten || fc_board_find(board, fc_bytes_of(run))) return FC_OK;
    const fc_status status = fc_holds_await_gc(board->queue, pulse, err);
    return status == FC_OK ? fc_board_refresh(board, FC_SCAN_VISIBLE, err) : status;
}
