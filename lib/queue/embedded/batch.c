#include "queue/embedded/batch.h"

#include "base/clock.h"
#include "base/digest.h"
#include "base/file.h"

#include <endian.h>
#include <unistd.h>

enum {
    MIN_BULK_BYTES = 2048,
    MAX_OPEN_LOTS = 64, /* The values of further lots stay in the index. */
    SPILL_BYTES = 1 << 20,
};

/* Followed by its key, its headers and, unless it has a lot, its value. */
typedef struct entry {
    fc_topic topic;
    int32_t partition;
    int64_t lot; /* Its place in the batch's lots, or -1. */
    int64_t position;
    uint64_t digest;
    size_t key_size, headers_size, value_size;
} entry;

static bool keeps_latest_only(fc_topic topic) {
    return topic == FC_TOPIC_RUNS || topic == FC_TOPIC_EVENTS;
}

/* Gives false for a record that nothing frees. */
static bool find_owner(fc_topic topic, fc_bytes key, fc_bytes *run, int64_t *lot) {
    if (topic == FC_TOPIC_RUNS || !fc_key_parse(key, run, lot)) return false;
    if (topic == FC_TOPIC_OUTPUT) *lot = FC_OUTPUT_LOT;
    return true;
}

/* *place is -1 for a value that belongs in the index. */
static fc_status choose_lot(fc_embedded_batch *batch, const fc_record *record, int64_t *place,
                            fc_error *err) {
    fc_bytes run;
    int64_t number;
    *place = -1;
    if (record->value.size < MIN_BULK_BYTES || keeps_latest_only(record->topic) ||
        !find_owner(record->topic, record->key, &run, &number))
        return FC_OK;
    const size_t count = FC_ITEM_COUNT(fc_batch_lot, &batch->lots);
    for (size_t i = 0; i < count; i++) {
        if (!fc_lot_is(&FC_ITEMS(fc_batch_lot, &batch->lots)[i].name, run, number)) continue;
        *place = (int64_t)i;
        return FC_OK;
    }
    fc_batch_lot lot = {0};
    if (count == MAX_OPEN_LOTS || !fc_lot_name(run, number, &lot.name)) return FC_OK;
    fc_status status = fc_lot_open_to_append(&batch->queue->folder, &lot.name, &lot.file, err);
    if (status != FC_OK) return status;
    *FC_PUSH(fc_batch_lot, &batch->lots) = lot;
    *place = (int64_t)count;
    return FC_OK;
}

static void append_sized(fc_buffer *out, fc_bytes bytes) {
    const uint32_t size = htole32((uint32_t)bytes.size);
    fc_buffer_append(out, &size, sizeof size);
    fc_buffer_append(out, bytes.data, bytes.size);
}

static void add_entry(fc_embedded_batch *batch, const fc_record *record, int64_t lot,
                      int64_t position) {
    entry head = {record->topic,
                  record->partition,
                  lot,
                  position,
                  fc_digest(record->value),
                  record->key.size,
                  0,
                  record->value.size};
    for (size_t i = 0; i < record->header_count; i++)
        head.headers_size +=
            2 * sizeof(uint32_t) + record->headers[i].name.size + record->headers[i].value.size;
    fc_buffer_append(&batch->entries, &head, sizeof head);
    fc_buffer_append(&batch->entries, record->key.data, record->key.size);
    for (size_t i = 0; i < record->header_count; i++) {
        append_sized(&batch->entries, record->headers[i].name);
        append_sized(&batch->entries, record->headers[i].value);
    }
    if (lot < 0) fc_buffer_append(&batch->entries, record->value.data, record->value.size);
    batch->topics |= 1U << record->topic;
}

/* Adds the first record, and those after it that can share its write to a bulk file. */
static fc_status add_some(fc_embedded_batch *batch, const fc_record *records, size_t count,
                          size_t *added, fc_error *err) {
    int64_t place;
    fc_status status = choose_lot(batch, records, &place, err);
    *added = 1;
    if (status != FC_OK) return status;
    if (place < 0) {
        add_entry(batch, records, -1, -1);
        return FC_OK;
    }
    struct iovec values[FC_LOT_MAX_APPEND];
    int64_t positions[FC_LOT_MAX_APPEND];
    size_t taken = 0;
    for (int64_t next = place; status == FC_OK && next == place;) {
        values[taken] =
            (struct iovec){(void *)records[taken].value.data, records[taken].value.size};
        if (++taken == count || taken == FC_LOT_MAX_APPEND) break;
        status = choose_lot(batch, &records[taken], &next, err);
    }
    const fc_batch_lot *lot = &FC_ITEMS(fc_batch_lot, &batch->lots)[place];
    if (status == FC_OK)
        status = fc_lot_append(&batch->queue->folder, &lot->name, lot->file, values, taken,
                               positions, err);
    for (size_t i = 0; status == FC_OK && i < taken; i++)
        add_entry(batch, &records[i], place, positions[i]);
    *added = taken;
    return status;
}

/* Entries leave memory as blocks, each after its size. */
static fc_status spill(fc_embedded_batch *batch, fc_error *err) {
    fc_status status = batch->spill ? FC_OK : fc_temp_file(&batch->spill, err);
    if (status != FC_OK) return status;
    fc_buffer *block = &batch->entries;
    if (fwrite(&block->size, sizeof block->size, 1, batch->spill) != 1 ||
        fwrite(block->data, block->size, 1, batch->spill) != 1 || fflush(batch->spill) != 0)
        return fc_fail_errno(err, FC_ERR_SYSTEM, "cannot write a file in %s", fc_temp_root());
    block->size = 0;
    return FC_OK;
}

fc_status fc_embedded_batch_add(fc_embedded_batch *batch, const fc_record *records, size_t count,
                                fc_error *err) {
    if (batch->queue->folder.read_only)
        return fc_fail(err, FC_ERR_INPUT, "the queue was opened read-only");
    fc_status status = FC_OK;
    for (size_t done = 0, added = 0; status == FC_OK && done < count; done += added) {
        if (batch->entries.size >= SPILL_BYTES) status = spill(batch, err);
        if (status == FC_OK) status = add_some(batch, records + done, count - done, &added, err);
    }
    return status;
}

bool fc_embedded_batch_find_removed(fc_embedded_batch *batch) {
    bool any = false;
    for (size_t i = 0; i < FC_ITEM_COUNT(fc_batch_lot, &batch->lots); i++) {
        fc_batch_lot *lot = &FC_ITEMS(fc_batch_lot, &batch->lots)[i];
        lot->removed = fc_lot_was_removed(lot->file);
        any |= lot->removed;
    }
    return any;
}

typedef struct insertion {
    const fc_embedded_batch *batch;
    fc_index_link *link;
    fc_record *placed;
    int64_t time_ms;
    int64_t log, next; /* The counter in use, stored when the log changes; -1 at first. */
} insertion;

static void switch_log(insertion *job, int64_t log) {
    if (log == job->log) return;
    if (job->log >= 0)
        fc_index_run(job->link,
                     "INSERT INTO logs(id, next) VALUES (?1, ?2)"
                     " ON CONFLICT(id) DO UPDATE SET next = ?2",
                     FC_SQL_ARGS(FC_SQL_INT(job->log), FC_SQL_INT(job->next)));
    job->log = log;
    if (log >= 0)
        job->next = fc_index_run(job->link, "SELECT next FROM logs WHERE id = ?",
                                 FC_SQL_ARGS(FC_SQL_INT(log)));
}

static void insert_row(insertion *job, const entry *head, fc_bytes key, fc_bytes headers,
                       fc_bytes value) {
    fc_bytes run = {0};
    int64_t lot = 0;
    const bool owned = find_owner(head->topic, key, &run, &lot);
    fc_index_run(job->link, "INSERT OR REPLACE INTO records VALUES (?,?,?,?,?,?,?,?,?,?,?)",
                 FC_SQL_ARGS(FC_SQL_INT(fc_record_id(job->log, job->next)),
                             FC_SQL_INT(job->time_ms), owned ? FC_SQL_BLOB(run) : FC_SQL_NULL,
                             FC_SQL_INT(lot),
                             keeps_latest_only(head->topic) ? FC_SQL_INT(head->topic) : FC_SQL_NULL,
                             FC_SQL_INT(head->position), FC_SQL_INT(head->value_size),
                             FC_SQL_INT(head->digest), FC_SQL_BLOB(key), FC_SQL_BLOB(headers),
                             FC_SQL_BLOB(value)));
}

static void insert_block(insertion *job, const fc_buffer *block) {
    for (size_t at = 0; at < block->size; job->next++) {
        entry head;
        memcpy(&head, block->data + at, sizeof head);
        const fc_bytes key = {block->data + at + sizeof head, head.key_size};
        const fc_bytes headers = {key.data + key.size, head.headers_size};
        const fc_bytes value = {headers.data + headers.size, head.lot < 0 ? head.value_size : 0};
        at += sizeof head + key.size + headers.size + value.size;

        switch_log(job, fc_log_id(head.topic, head.partition));
        if (head.lot < 0 || !FC_ITEMS(fc_batch_lot, &job->batch->lots)[head.lot].removed)
            insert_row(job, &head, key, headers, value);
        if (!job->placed) continue;
        job->placed->offset = job->next;
        job->placed->timestamp_ms = job->time_ms;
        job->placed++;
    }
}

static void insert_spilled(insertion *job, FILE *spilled) {
    fc_buffer block = {0};
    rewind(spilled);
    for (size_t size; fread(&size, sizeof size, 1, spilled) == 1; block.size = 0) {
        if (fread(fc_buffer_extend(&block, size), size, 1, spilled) != 1) break;
        insert_block(job, &block);
    }
    if (ferror(spilled)) {
        fc_error cause;
        fc_error_set_errno(&cause, "cannot read a file in %s", fc_temp_root());
        fc_index_note(job->link, FC_ERR_SYSTEM, &cause);
    }
    fc_buffer_free(&block);
}

void fc_embedded_batch_insert(fc_embedded_batch *batch, fc_index_link *link, fc_record *placed) {
    insertion job = {batch, link, placed, .time_ms = fc_wall_ms(), .log = -1};
    if (batch->spill) insert_spilled(&job, batch->spill);
    insert_block(&job, &batch->entries);
    switch_log(&job, -1);
}

void fc_embedded_batch_announce(const fc_embedded_batch *batch, unsigned topics) {
    for (fc_topic topic = 0; topic < FC_TOPIC_COUNT; topic++)
        if ((batch->topics & topics) >> topic & 1)
            fc_signal_raise(&batch->queue->folder.signals->topic[topic]);
}

void fc_embedded_batch_clear(fc_embedded_batch *batch) {
    for (size_t i = 0; i < FC_ITEM_COUNT(fc_batch_lot, &batch->lots); i++)
        close(FC_ITEMS(fc_batch_lot, &batch->lots)[i].file);
    if (batch->spill) fclose(batch->spill);
    fc_buffer_free(&batch->lots);
    fc_buffer_free(&batch->entries);
    *batch = (fc_embedded_batch){.queue = batch->queue};
}
