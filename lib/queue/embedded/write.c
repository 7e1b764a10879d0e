/* Sends and transactions. A send waits for no disk. A commit first syncs the values of everything
 * sent before it, and then the index. */
#include "base/random.h"
#include "base/text.h"
#include "queue/embedded/batch.h"

typedef struct embedded_writer {
    fc_writer base;
    char *name;
    uint64_t token; /* The name is ours while the index has this beside it. */
    fc_embedded_batch batch;
} embedded_writer;

typedef struct unsynced_lot {
    fc_lot name;
    int64_t stamp;
} unsynced_lot;

static void mark_unsynced(const fc_embedded_batch *batch, fc_index_link *link) {
    for (size_t i = 0; i < FC_ITEM_COUNT(fc_batch_lot, &batch->lots); i++) {
        const fc_lot *lot = &FC_ITEMS(fc_batch_lot, &batch->lots)[i].name;
        fc_index_run(link, "INSERT OR REPLACE INTO unsynced VALUES (?, ?, random())",
                     FC_SQL_ARGS(FC_SQL_BLOB(fc_bytes_of(lot->run)), FC_SQL_INT(lot->number)));
    }
}

static fc_status index_sent(fc_embedded_batch *batch, fc_record *records, fc_error *err) {
    fc_index_link *link = fc_index_write(batch->queue->index);
    /* A value that was freed meanwhile counts as sent just before that. */
    fc_embedded_batch_find_removed(batch);
    fc_embedded_batch_insert(batch, link, records);
    if (!batch->queue->folder.temporary) mark_unsynced(batch, link);
    return fc_index_end(link, err);
}

fc_status fc_embedded_send(fc_queue *queue, fc_record *records, size_t count, fc_error *err) {
    fc_embedded_batch batch = {.queue = fc_embedded_of(queue)};
    fc_status status = fc_embedded_batch_add(&batch, records, count, err);
    if (status == FC_OK) status = index_sent(&batch, records, err);
    if (status == FC_ERR_CORRUPT && fc_index_mend(batch.queue->index))
        status = index_sent(&batch, records, err);
    if (status == FC_OK) fc_embedded_batch_announce(&batch, ~0U);
    fc_embedded_batch_clear(&batch);
    return status;
}

fc_status fc_embedded_writer_open(fc_queue *queue, const char *name, fc_writer **out,
                                  fc_error *err) {
    const uint64_t token = fc_random_nonce();
    fc_index_link *link = fc_index_write(fc_embedded_of(queue)->index);
    fc_index_run(link, "INSERT OR REPLACE INTO writers VALUES (?, ?)",
                 FC_SQL_ARGS(FC_SQL_BLOB(fc_bytes_of(name)), FC_SQL_INT(token)));
    fc_status status = fc_index_end(link, err);
    if (status != FC_OK) return status;
    embedded_writer *writer = fc_alloc(1, sizeof *writer);
    *writer = (embedded_writer){{queue}, fc_strdup(name), token, {.queue = fc_embedded_of(queue)}};
    *out = &writer->base;
    return FC_OK;
}

fc_status fc_embedded_writer_send(fc_writer *base, const fc_record *records, size_t count,
                                  fc_error *err) {
    return fc_embedded_batch_add(&((embedded_writer *)base)->batch, records, count, err);
}

static bool lists(const fc_buffer *unsynced, const fc_lot *lot) {
    for (size_t i = 0; i < FC_ITEM_COUNT(unsynced_lot, unsynced); i++) {
        if (fc_lot_is(&FC_ITEMS(unsynced_lot, unsynced)[i].name, fc_bytes_of(lot->run),
                      lot->number))
            return true;
    }
    return false;
}

/* Syncs the batch's lots and those of earlier sends, and lists the latter in `synced`. It takes no
 * lock, so that others go on while the disk works. */
static fc_status sync_lots(const fc_embedded_batch *batch, fc_buffer *synced, fc_error *err) {
    const fc_queue_folder *folder = &batch->queue->folder;
    fc_index_link *link = fc_index_read(batch->queue->index);
    fc_index_rows *rows = fc_index_query(link, "SELECT run, lot, stamp FROM unsynced", NULL);
    while (fc_index_next(link, rows)) {
        unsynced_lot lot = {.stamp = fc_index_int(rows, 2)};
        if (fc_lot_name(fc_index_blob(rows, 0), fc_index_int(rows, 1), &lot.name))
            *FC_PUSH(unsynced_lot, synced) = lot;
    }
    fc_status status = fc_index_end(link, err);
    if (status != FC_OK) return status;
    fc_buffer lots = {0};
    for (size_t i = 0; i < FC_ITEM_COUNT(unsynced_lot, synced); i++)
        *FC_PUSH(fc_lot, &lots) = FC_ITEMS(unsynced_lot, synced)[i].name;
    for (size_t i = 0; i < FC_ITEM_COUNT(fc_batch_lot, &batch->lots); i++) {
        const fc_lot *lot = &FC_ITEMS(fc_batch_lot, &batch->lots)[i].name;
        if (!lists(synced, lot)) *FC_PUSH(fc_lot, &lots) = *lot;
    }
    status = fc_lots_sync(folder, FC_ITEMS(fc_lot, &lots), FC_ITEM_COUNT(fc_lot, &lots), err);
    fc_buffer_free(&lots);
    return status;
}

static void mark_synced(const fc_buffer *synced, fc_index_link *link) {
    for (size_t i = 0; i < FC_ITEM_COUNT(unsynced_lot, synced); i++) {
        const unsynced_lot *lot = &FC_ITEMS(unsynced_lot, synced)[i];
        fc_index_run(link, "DELETE FROM unsynced WHERE run = ? AND lot = ? AND stamp = ?",
                     FC_SQL_ARGS(FC_SQL_BLOB(fc_bytes_of(lot->name.run)),
                                 FC_SQL_INT(lot->name.number), FC_SQL_INT(lot->stamp)));
    }
}

static fc_status check_may_commit(embedded_writer *writer, fc_index_link *link, fc_error *err) {
    const fc_bytes name = fc_bytes_of(writer->name);
    if (!fc_index_run(link, "SELECT 1 FROM writers WHERE name = ? AND token = ?",
                      FC_SQL_ARGS(FC_SQL_BLOB(name), FC_SQL_INT(writer->token))))
        return fc_fail(err, FC_ERR_FENCED, "another writer has taken over %s", fc_quote(name).text);
    if (fc_embedded_batch_find_removed(&writer->batch))
        return fc_fail(err, FC_ERR_GONE, "records of the writer %s were freed before its commit",
                       fc_quote(name).text);
    return FC_OK;
}

static fc_status index_committed(embedded_writer *writer, const fc_buffer *synced, fc_error *err) {
    fc_error refusal;
    fc_index_link *link = fc_index_write(writer->batch.queue->index);
    fc_index_note(link, check_may_commit(writer, link, &refusal), &refusal);
    fc_embedded_batch_insert(&writer->batch, link, NULL);
    mark_synced(synced, link);
    return fc_index_end(link, err);
}

fc_status fc_embedded_writer_commit(fc_writer *base, fc_error *err) {
    embedded_writer *writer = (embedded_writer *)base;
    fc_embedded *queue = writer->batch.queue;
    fc_buffer synced = {0};
    fc_status status = queue->folder.temporary ? FC_OK : sync_lots(&writer->batch, &synced, err);
    if (status == FC_OK) {
        status = index_committed(writer, &synced, err);
        if (status == FC_ERR_CORRUPT && fc_index_mend(queue->index))
            status = index_committed(writer, &synced, err);
    }
    /* The stages may work on while the disk does: whatever they write follows this commit in the
     * log, and cannot outlast it. Readers of results are woken only once it is safe. */
    const unsigned results = 1U << FC_TOPIC_RUNS | 1U << FC_TOPIC_OUTPUT;
    if (status == FC_OK) fc_embedded_batch_announce(&writer->batch, ~results);
    if (status == FC_OK) status = fc_index_sync(queue->index, err);
    if (status == FC_OK) fc_embedded_batch_announce(&writer->batch, results);
    fc_embedded_batch_clear(&writer->batch);
    fc_buffer_free(&synced);
    return status;
}

void fc_embedded_writer_close(fc_writer *base) {
    embedded_writer *writer = (embedded_writer *)base;
    fc_error ignored; /* A name that stays behind harms nobody. */
    fc_index_link *link = fc_index_write(writer->batch.queue->index);
    fc_index_run(link, "DELETE FROM writers WHERE name = ? AND token = ?",
                 FC_SQL_ARGS(FC_SQL_BLOB(fc_bytes_of(writer->name)), FC_SQL_INT(writer->token)));
    fc_index_end(link, &ignored);
    fc_embedded_batch_clear(&writer->batch);
    free(writer->name);
    free(writer);
}
