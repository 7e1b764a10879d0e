#include "queue/embedded/cursor.h"

#include "base/digest.h"

#include <endian.h>
#include <inttypes.h>
#include <unistd.h>

enum { MAX_FETCH_ROWS = 256, MAX_FETCH_BYTES = 64 << 10 };

/* Followed by its key, its headers, and what the index holds of its value. */
typedef struct row {
    int64_t offset, time_ms, lot, position;
    uint64_t size, digest;
    size_t key_size, headers_size, inline_size;
} row;

void fc_embedded_cursor_init(fc_embedded_cursor *cursor, fc_embedded *queue) {
    *cursor = (fc_embedded_cursor){.queue = queue, .file = -1};
}

void fc_embedded_cursor_rest(fc_embedded_cursor *cursor) {
    if (cursor->file >= 0) close(cursor->file);
    cursor->file = -1;
}

void fc_embedded_cursor_free(fc_embedded_cursor *cursor) {
    fc_embedded_cursor_rest(cursor);
    fc_buffer_free(&cursor->rows);
    fc_buffer_free(&cursor->value);
    fc_buffer_free(&cursor->headers);
}

void fc_embedded_cursor_seek(fc_embedded_cursor *cursor, fc_topic topic, int32_t partition,
                             int64_t offset) {
    cursor->topic = topic;
    cursor->partition = partition;
    cursor->offset = offset;
    cursor->end = FC_OFFSET_LIMIT;
    cursor->rows.size = cursor->rows_read = 0;
    cursor->rows_wanted = 1;
}

static void keep_row(fc_embedded_cursor *cursor, fc_index_rows *rows) {
    const fc_bytes parts[] = {fc_index_blob(rows, 6), fc_index_blob(rows, 7),
                              fc_index_blob(rows, 8)};
    const row head = {
        .offset = fc_index_int(rows, 0) % FC_OFFSET_LIMIT,
        .time_ms = fc_index_int(rows, 1),
        .lot = fc_index_int(rows, 2),
        .position = fc_index_int(rows, 3),
        .size = (uint64_t)fc_index_int(rows, 4),
        .digest = (uint64_t)fc_index_int(rows, 5),
        .key_size = parts[0].size,
        .headers_size = parts[1].size,
        .inline_size = parts[2].size,
    };
    fc_buffer_append(&cursor->rows, &head, sizeof head);
    for (size_t i = 0; i < FC_COUNT_OF(parts); i++)
        fc_buffer_append(&cursor->rows, parts[i].data, parts[i].size);
    cursor->offset = head.offset + 1;
    cursor->end = FC_MIN(cursor->end, fc_index_int(rows, 9));
}

/* Fetches few rows at first, since many scans want only one record. */
static fc_status fetch(fc_embedded_cursor *cursor, fc_error *err) {
    cursor->rows.size = cursor->rows_read = 0;
    if (cursor->offset >= cursor->end) return FC_OK;
    /* The open file may have been removed by now, and another have taken its name. */
    fc_embedded_cursor_rest(cursor);
    const int64_t log = fc_log_id(cursor->topic, cursor->partition);
    fc_index_link *link = fc_index_read(cursor->queue->index);
    fc_index_rows *rows = fc_index_query(
        link,
        "SELECT id, time_ms, lot, position, size, digest, key, headers, value,"
        " (SELECT next FROM logs WHERE id = ?) FROM records WHERE id >= ? AND id < ? ORDER BY id",
        FC_SQL_ARGS(FC_SQL_INT(log), FC_SQL_INT(fc_record_id(log, cursor->offset)),
                    FC_SQL_INT(fc_record_id(log, cursor->end))));
    for (size_t count = 0; count < cursor->rows_wanted && cursor->rows.size < MAX_FETCH_BYTES &&
                           fc_index_next(link, rows);
         count++)
        keep_row(cursor, rows);
    cursor->rows_wanted = FC_MIN(cursor->rows_wanted * 8, MAX_FETCH_ROWS);
    return fc_index_end(link, err);
}

static bool take_sized(fc_bytes *rest, fc_bytes *out) {
    uint32_t size;
    if (rest->size < sizeof size) return false;
    memcpy(&size, rest->data, sizeof size);
    *out = (fc_bytes){rest->data + sizeof size, le32toh(size)};
    if (out->size > rest->size - sizeof size) return false;
    *rest = (fc_bytes){out->data + out->size, rest->size - sizeof size - out->size};
    return true;
}

static fc_status decode_headers(fc_embedded_cursor *cursor, fc_bytes encoded, fc_record *record,
                                fc_error *err) {
    for (cursor->headers.size = 0; encoded.size > 0;) {
        fc_header *header = FC_PUSH(fc_header, &cursor->headers);
        if (!take_sized(&encoded, &header->name) || !take_sized(&encoded, &header->value))
            return fc_fail(err, FC_ERR_CORRUPT, "its headers are cut short");
    }
    record->headers = FC_ITEMS(fc_header, &cursor->headers);
    record->header_count = FC_ITEM_COUNT(fc_header, &cursor->headers);
    return FC_OK;
}

static fc_status read_bulk_value(fc_embedded_cursor *cursor, const row *head, fc_record *record,
                                 fc_error *err) {
    fc_bytes run;
    int64_t round;
    if (head->size > FC_MAX_RECORD_BYTES || !fc_key_parse(record->key, &run, &round))
        return fc_fail(err, FC_ERR_CORRUPT, "the index has an impossible size or key for it");
    if (cursor->file < 0 || !fc_lot_is(&cursor->lot, run, head->lot)) {
        fc_embedded_cursor_rest(cursor);
        if (!fc_lot_name(run, head->lot, &cursor->lot))
            return fc_fail(err, FC_ERR_CORRUPT, "the index has an impossible key for it");
    }
    fc_buffer *room = cursor->room ? cursor->room : &cursor->value;
    room->size = 0;
    const struct iovec value = {fc_buffer_extend(room, head->size), head->size};
    record->value = fc_buffer_bytes(room);
    return fc_lot_read(&cursor->queue->folder, &cursor->lot, &cursor->file, head->position, value,
                       err);
}

static fc_status read_row(fc_embedded_cursor *cursor, fc_record *record, fc_error *err) {
    row head;
    memcpy(&head, cursor->rows.data + cursor->rows_read, sizeof head);
    const fc_bytes key = {cursor->rows.data + cursor->rows_read + sizeof head, head.key_size};
    const fc_bytes headers = {key.data + key.size, head.headers_size};
    cursor->rows_read += sizeof head + key.size + headers.size + head.inline_size;
    *record = (fc_record){cursor->topic, cursor->partition,
                          head.offset,   head.time_ms,
                          key,           .value = {headers.data + headers.size, head.inline_size}};

    fc_status status = decode_headers(cursor, headers, record, err);
    if (status == FC_OK && head.position >= 0) status = read_bulk_value(cursor, &head, record, err);
    if (status == FC_OK && fc_digest(record->value) != head.digest)
        return fc_fail(err, FC_ERR_CORRUPT, "its bytes are not those that were sent");
    return status;
}

/* A value may be freed between our reading the index and reading its file. */
static bool was_freed(const fc_embedded_cursor *cursor, int64_t offset) {
    fc_error ignored;
    const int64_t id = fc_record_id(fc_log_id(cursor->topic, cursor->partition), offset);
    fc_index_link *link = fc_index_read(cursor->queue->index);
    const bool present =
        fc_index_run(link, "SELECT 1 FROM records WHERE id = ?", FC_SQL_ARGS(FC_SQL_INT(id)));
    return fc_index_end(link, &ignored) == FC_OK && !present;
}

fc_status fc_embedded_cursor_next(fc_embedded_cursor *cursor, fc_record *record, bool *found,
                                  fc_error *err) {
    *found = false;
    for (;;) {
        record->offset = -1;
        fc_status status = cursor->rows_read == cursor->rows.size ? fetch(cursor, err) : FC_OK;
        if (status != FC_OK || cursor->rows.size == 0) return status;
        status = read_row(cursor, record, err);
        if (status == FC_ERR_CORRUPT && was_freed(cursor, record->offset)) continue;
        *found = status == FC_OK;
        return fc_wrap(err, status,
                       "the queue in %s cannot read record %" PRId64 " of %s, partition %" PRId32,
                       cursor->queue->folder.path, record->offset, fc_topic_name(cursor->topic),
                       cursor->partition);
    }
}
