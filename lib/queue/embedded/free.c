/* Taking records out of the embedded queue. */
#include "base/clock.h"
#include "base/file.h"
#include "queue/embedded/cursor.h"

#define EVENT_LIFE_MS ((int64_t)24 * 60 * 60 * 1000)

static void remove_files(fc_embedded *queue, fc_index_link *link, const fc_buffer *lots,
                         uint64_t *freed_bytes) {
    for (size_t i = 0; i < FC_ITEM_COUNT(fc_lot, lots); i++) {
        fc_error cause;
        const fc_lot *lot = &FC_ITEMS(fc_lot, lots)[i];
        fc_index_note(link, fc_lot_remove(&queue->folder, lot, freed_bytes, &cause), &cause);
    }
}

/* Files go after the index has durably forgotten them, and before any sender can name them again.
 * They are found by listing, so those that a crash orphaned go too. */
static void free_lots(fc_embedded *queue, fc_index_link *link, fc_bytes run, int64_t first,
                      int64_t last, uint64_t *freed_bytes) {
    const fc_index_arg *range = FC_SQL_ARGS(FC_SQL_BLOB(run), FC_SQL_INT(first), FC_SQL_INT(last));
    /* In steps, because the write-ahead log must hold all that one transaction changes. */
    for (;;) {
        fc_index_run(link,
                     "DELETE FROM records WHERE id IN"
                     " (SELECT id FROM records WHERE run = ? AND lot BETWEEN ? AND ? LIMIT 256)",
                     range);
        if (!fc_index_run(
                link, "SELECT 1 FROM records WHERE run = ? AND lot BETWEEN ? AND ? LIMIT 1", range))
            break;
        fc_index_commit(link, false);
        fc_index_run(link, "BEGIN IMMEDIATE", NULL);
    }
    fc_index_run(link, "DELETE FROM unsynced WHERE run = ? AND lot BETWEEN ? AND ?", range);

    fc_buffer lots = {0};
    fc_bulk_list_lots(&queue->folder, run, first, last, &lots);
    if (fc_index_commit(link, lots.size > 0)) remove_files(queue, link, &lots, freed_bytes);
    fc_buffer_free(&lots);
}

fc_status fc_embedded_release(fc_queue *queue, const char *run, int64_t first, int64_t last,
                              const fc_record *known, size_t known_count, fc_error *err) {
    (void)known, (void)known_count;
    uint64_t freed_bytes = 0;
    fc_index_link *link = fc_index_write(fc_embedded_of(queue)->index);
    free_lots(fc_embedded_of(queue), link, fc_bytes_of(run), first, last, &freed_bytes);
    return fc_index_end(link, err);
}

typedef struct purge {
    fc_embedded *queue;
    fc_run_filter ended;
    void *context;
    uint64_t *freed_bytes;
} purge;

static fc_status free_run(const purge *job, fc_bytes run, fc_error *err) {
    fc_index_link *link = fc_index_write(job->queue->index);
    const int64_t indexed_bytes = fc_index_run(
        link,
        "SELECT sum(length(key) + length(headers) + length(value)) FROM records WHERE run = ?",
        FC_SQL_ARGS(FC_SQL_BLOB(run)));
    free_lots(job->queue, link, run, FC_OUTPUT_LOT, INT64_MAX, job->freed_bytes);
    fc_status status = fc_index_end(link, err);
    if (status == FC_OK) *job->freed_bytes += (uint64_t)indexed_bytes;
    return status;
}

/* On a full disk the index has no room even to forget. Nobody needs an ended run's values, so its
 * files may go first. */
static fc_status make_room(const purge *job, fc_bytes run, fc_error *err) {
    fc_buffer lots = {0};
    fc_index_link *link = fc_index_write(job->queue->index);
    if (fc_index_commit(link, false)) {
        fc_bulk_list_lots(&job->queue->folder, run, FC_OUTPUT_LOT, INT64_MAX, &lots);
        remove_files(job->queue, link, &lots, job->freed_bytes);
        fc_index_shrink(link);
    }
    fc_buffer_free(&lots);
    return fc_index_end(link, err);
}

static fc_status purge_run(const purge *job, fc_bytes run, fc_error *err) {
    fc_status status = free_run(job, run, err);
    if (status == FC_ERR_SYSTEM && make_room(job, run, err) == FC_OK)
        status = free_run(job, run, err);
    if (status == FC_OK) fc_bulk_remove_run_if_empty(&job->queue->folder, run);
    return status;
}

/* Runs that have only files: their sender died, or its transaction is still open. */
static fc_status purge_unindexed_runs(const purge *job, fc_error *err) {
    const fc_queue_folder *folder = &job->queue->folder;
    fc_status status = FC_OK;
    fc_buffer runs = {0};
    fc_bulk_list_runs(folder, &runs);
    for (size_t i = 0; status == FC_OK && i < FC_ITEM_COUNT(fc_lot, &runs); i++) {
        const fc_bytes run = fc_bytes_of(FC_ITEMS(fc_lot, &runs)[i].run);
        fc_index_link *link = fc_index_read(job->queue->index);
        const bool indexed = fc_index_run(link, "SELECT 1 FROM records WHERE run = ? LIMIT 1",
                                          FC_SQL_ARGS(FC_SQL_BLOB(run)));
        status = fc_index_end(link, err);
        if (status != FC_OK || indexed) continue;
        const int64_t newest_ms = fc_bulk_newest_ms(folder, run);
        if (newest_ms == 0)
            fc_bulk_remove_run_if_empty(folder, run);
        else if (job->ended(job->context, run, newest_ms))
            status = purge_run(job, run, err);
    }
    fc_buffer_free(&runs);
    return status;
}

/* Replaces `run` by the next one in the index, or by nothing. */
static fc_status step_run(const purge *job, fc_buffer *run, int64_t *newest_ms, fc_error *err) {
    fc_buffer next = {0};
    fc_index_link *link = fc_index_read(job->queue->index);
    fc_index_rows *rows = fc_index_query(link,
                                         "SELECT run, max(time_ms) FROM records WHERE run ="
                                         " (SELECT min(run) FROM records WHERE run > ?)",
                                         FC_SQL_ARGS(FC_SQL_BLOB(fc_buffer_bytes(run))));
    if (fc_index_next(link, rows)) {
        const fc_bytes name = fc_index_blob(rows, 0);
        fc_buffer_append(&next, name.data, name.size);
        *newest_ms = fc_index_int(rows, 1);
    }
    fc_status status = fc_index_end(link, err);
    fc_buffer_free(run);
    *run = next;
    return status;
}

static fc_status purge_indexed_runs(const purge *job, fc_error *err) {
    fc_buffer run = {0};
    int64_t newest_ms = 0;
    fc_status status = step_run(job, &run, &newest_ms, err);
    while (status == FC_OK && run.size > 0) {
        const fc_bytes name = fc_buffer_bytes(&run);
        const int64_t written_ms = fc_bulk_newest_ms(&job->queue->folder, name);
        if (job->ended(job->context, name, FC_MAX(newest_ms, written_ms)))
            status = purge_run(job, name, err);
        if (status == FC_OK) status = step_run(job, &run, &newest_ms, err);
    }
    fc_buffer_free(&run);
    return status;
}

static fc_status purge_and_erase(const purge *job, fc_error *err) {
    fc_status status = purge_unindexed_runs(job, err);
    if (status == FC_OK) status = purge_indexed_runs(job, err);
    if (status != FC_OK) return status;

    fc_index_link *link = fc_index_write(job->queue->index);
    fc_index_run(
        link, "DELETE FROM records WHERE slot = ? AND time_ms < ?",
        FC_SQL_ARGS(FC_SQL_INT(FC_TOPIC_EVENTS), FC_SQL_INT(fc_wall_ms() - EVENT_LIFE_MS)));
    if (fc_index_commit(link, false)) fc_index_shrink(link);
    fc_index_erase_deleted(link);
    return fc_wrap(err, fc_index_end(link, err), "the freed records are not erased yet");
}

fc_status fc_embedded_purge(fc_queue *queue, const fc_purge *asked, uint64_t *freed_bytes,
                            fc_error *err) {
    const purge job = {fc_embedded_of(queue), asked->ended, asked->context, freed_bytes};
    const fc_status status = purge_and_erase(&job, err);
    if (status != FC_ERR_CORRUPT || !fc_index_mend(job.queue->index)) return status;
    return purge_and_erase(&job, err);
}

fc_status fc_embedded_delete_run_keys(fc_queue *queue, const fc_bytes *keys, size_t count,
                                      fc_error *err) {
    fc_index_link *link = fc_index_write(fc_embedded_of(queue)->index);
    for (size_t i = 0; i < count; i++)
        fc_index_run(link, "DELETE FROM records WHERE slot = ? AND key = ?",
                     FC_SQL_ARGS(FC_SQL_INT(FC_TOPIC_RUNS), FC_SQL_BLOB(keys[i])));
    fc_index_commit(link, false);
    fc_index_erase_deleted(link);
    return fc_index_end(link, err);
}

/* Lists the ids of the records that were never synced and cannot be read. */
static void find_lost(fc_embedded *queue, fc_index_link *link, fc_buffer *lost) {
    fc_embedded_cursor cursor;
    fc_embedded_cursor_init(&cursor, queue);
    fc_index_rows *rows = fc_index_query(
        link, "SELECT id FROM unsynced CROSS JOIN records USING (run, lot) WHERE position >= 0",
        NULL);
    while (fc_index_next(link, rows)) {
        const int64_t id = fc_index_int(rows, 0), log = id / FC_OFFSET_LIMIT;
        if (id < 0 || log >= fc_log_id(FC_TOPIC_COUNT, 0)) continue;
        fc_embedded_cursor_seek(&cursor, (fc_topic)(log / fc_log_id(1, 0)),
                                (int32_t)(log % fc_log_id(1, 0)), id % FC_OFFSET_LIMIT);
        fc_record record;
        fc_error cause;
        bool found;
        const fc_status status = fc_embedded_cursor_next(&cursor, &record, &found, &cause);
        if (status == FC_ERR_CORRUPT)
            *FC_PUSH(int64_t, lost) = id;
        else
            fc_index_note(link, status, &cause);
    }
    fc_embedded_cursor_free(&cursor);
}

fc_status fc_embedded_recover(fc_embedded *queue, fc_error *err) {
    fc_buffer boot = {0}, lost = {0};
    fc_status status = fc_file_read("/proc/sys/kernel/random/boot_id", FC_KIB, &boot, err);
    if (status == FC_OK) {
        fc_index_link *link = fc_index_write(queue->index);
        if (fc_index_run(link, "UPDATE settings SET boot = ?1 WHERE boot IS NOT ?1 RETURNING 1",
                         FC_SQL_ARGS(FC_SQL_BLOB(fc_buffer_bytes(&boot)))))
            find_lost(queue, link, &lost);
        for (size_t i = 0; i < FC_ITEM_COUNT(int64_t, &lost); i++)
            fc_index_run(link, "DELETE FROM records WHERE id = ?",
                         FC_SQL_ARGS(FC_SQL_INT(FC_ITEMS(int64_t, &lost)[i])));
        status = fc_index_end(link, err);
    }
    fc_buffer_free(&boot);
    fc_buffer_free(&lost);
    return status;
}
