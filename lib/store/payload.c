#include "store/payload.h"

#include "base/digest.h"
#include "base/headroom.h"
#include "base/pages.h"

#include <inttypes.h>
#include <stdio.h>

#define LATER_CHUNK SIZE_MAX

/* malloc maps so much apart from its arenas, so growing from there leaves no copies behind. */
#define FIRST_ROOM_BYTES (33 * FC_MIB)

typedef struct chunk_key {
    char text[FC_MAX_RUN_ID_BYTES + 96];
} chunk_key;

static chunk_key key_of(const fc_shelf *shelf, const fc_payload *payload, size_t index) {
    chunk_key key;
    snprintf(key.text, sizeof key.text, "%s/%" PRId64 "/%016" PRIx64 "/%zu", shelf->run,
             payload->round, payload->nonce, index);
    return key;
}

bool fc_payload_begins_with(fc_bytes key, uint64_t *nonce) {
    char tail[sizeof "/0123456789abcdef/0"] = {0}, *end;
    if (key.size < sizeof tail) return false;
    memcpy(tail, key.data + key.size - (sizeof tail - 1), sizeof tail - 1);
    *nonce = strtoull(tail + 1, &end, 16);
    return tail[0] == '/' && strcmp(end, "/0") == 0;
}

static void add_chunk(const fc_shelf *shelf, const fc_payload *payload, size_t index, fc_bytes data,
                      fc_outbox *outbox) {
    const chunk_key key = key_of(shelf, payload, index);
    const fc_message message = {.kind = FC_MESSAGE_CHUNK, .chunk = data};
    fc_outbox_add_keyed(outbox, shelf->topic, (int32_t)payload->partition, fc_bytes_of(key.text),
                        &message);
}

void fc_payload_add_chunk(const fc_shelf *shelf, const fc_payload *payload, fc_bytes bytes,
                          size_t index, fc_outbox *records) {
    const size_t at = index * FC_CHUNK_BYTES;
    const fc_bytes data = {bytes.data + at, FC_MIN(FC_CHUNK_BYTES, bytes.size - at)};
    add_chunk(shelf, payload, index, data, records);
}

static fc_status add_pieces(fc_payload_batch *batch, const fc_pieces *pieces, fc_error *err) {
    const size_t size = fc_pieces_size(pieces);
    const fc_shelf *shelf = &batch->shelf;
    const uint64_t nonce = fc_random_next(shelf->nonces);
    /* Neighbours share a partition, so that one fetch brings many of them. */
    if (batch->owners.size == 0)
        batch->partition =
            (int32_t)(nonce % (uint64_t)fc_queue_partitions(shelf->queue, shelf->topic));
    const fc_payload payload = {.size = (int64_t)size,
                                .digest = fc_pieces_digest(pieces),
                                .is_stored = true,
                                .partition = batch->partition,
                                .round = batch->round,
                                .nonce = nonce};
    const size_t owner = FC_ITEM_COUNT(fc_payload, &batch->payloads);
    *FC_PUSH(fc_payload, &batch->payloads) = payload;

    fc_status status = FC_OK;
    fc_piece_reader reader = {.pieces = pieces};
    for (size_t at = 0; status == FC_OK && at < size; at += FC_CHUNK_BYTES) {
        const fc_bytes chunk = fc_pieces_read(&reader, FC_MIN(FC_CHUNK_BYTES, size - at));
        add_chunk(shelf, &payload, at / FC_CHUNK_BYTES, chunk, &batch->outbox);
        *FC_PUSH(size_t, &batch->owners) = at == 0 ? owner : LATER_CHUNK;
        if (batch->outbox.bytes.size >= FC_OUTBOX_BYTES)
            status = fc_payload_batch_flush(batch, err);
    }
    fc_buffer_free(&reader.joined);
    return status;
}

fc_status fc_payload_batch_add(fc_payload_batch *batch, fc_bytes bytes, fc_error *err) {
    const fc_pieces pieces = fc_pieces_over(bytes);
    return add_pieces(batch, &pieces, err);
}

fc_status fc_payload_batch_flush(fc_payload_batch *batch, fc_error *err) {
    size_t count;
    fc_record *records = fc_outbox_records(&batch->outbox, &count);
    fc_status status = fc_queue_send(batch->shelf.queue, records, count, err);
    for (size_t i = 0; i < count; i++) {
        const size_t owner = FC_ITEMS(size_t, &batch->owners)[i];
        if (owner != LATER_CHUNK)
            FC_ITEMS(fc_payload, &batch->payloads)[owner].offset = records[i].offset;
    }
    fc_outbox_clear(&batch->outbox);
    batch->owners.size = 0;
    return status;
}

void fc_payload_batch_free(fc_payload_batch *batch) {
    fc_buffer_free(&batch->payloads);
    fc_outbox_free(&batch->outbox);
    fc_buffer_free(&batch->owners);
}

fc_status fc_payload_store(const fc_shelf *shelf, int64_t round, fc_bytes bytes,
                           size_t inline_limit, fc_payload *payload, fc_error *err) {
    fc_pieces pieces = fc_pieces_over(bytes);
    return fc_payload_store_pieces(shelf, round, &pieces, inline_limit, payload, err);
}

fc_status fc_payload_store_pieces(const fc_shelf *shelf, int64_t round, fc_pieces *pieces,
                                  size_t inline_limit, fc_payload *payload, fc_error *err) {
    if (fc_pieces_size(pieces) <= inline_limit) {
        const fc_bytes bytes = fc_pieces_join(pieces);
        *payload =
            (fc_payload){.size = (int64_t)bytes.size, .digest = fc_digest(bytes), .bytes = bytes};
        return FC_OK;
    }
    fc_payload_batch batch = {.shelf = *shelf, .round = round};
    fc_status status = add_pieces(&batch, pieces, err);
    if (status == FC_OK) status = fc_payload_batch_flush(&batch, err);
    if (status == FC_OK) *payload = FC_ITEMS(fc_payload, &batch.payloads)[0];
    fc_payload_batch_free(&batch);
    return status;
}

typedef struct assembly {
    const fc_shelf *shelf;
    const fc_payload *payload;
    fc_buffer *bytes;
    size_t chunks;
    chunk_key wanted;
    bool searching;   /* Look beyond the offset for the first chunk. */
    bool was_deleted; /* The log has a gap where the first chunk was. */
} assembly;

/* Sets *chunk, which borrows from the record, only if the record holds one. */
static bool read_chunk(const fc_record *record, fc_bytes *chunk) {
    fc_message message = {0};
    fc_error damage;
    const bool is_chunk = fc_message_decode(record->value, &message, &damage) == FC_OK &&
                          message.kind == FC_MESSAGE_CHUNK;
    if (is_chunk) *chunk = message.chunk;
    fc_message_free(&message);
    return is_chunk;
}

/* Room follows the bytes that have come, since the payload's size is only a claim. */
static void append_chunk(fc_buffer *bytes, fc_bytes chunk, size_t claimed) {
    const size_t needed = bytes->size + chunk.size;
    if (needed > bytes->capacity) {
        bytes->capacity = FC_MAX(needed, FC_MIN(claimed, FC_MAX(FIRST_ROOM_BYTES, 2 * needed)));
        bytes->data = fc_realloc(bytes->data, bytes->capacity, 1);
    }
    fc_buffer_append(bytes, chunk.data, chunk.size);
}

static bool take_chunk(void *context, const fc_record *record) {
    assembly *a = context;
    if (!fc_bytes_equal(record->key, fc_bytes_of(a->wanted.text))) {
        a->was_deleted = record->offset > a->payload->offset;
        return a->searching || a->chunks > 0;
    }
    fc_bytes chunk;
    if (read_chunk(record, &chunk)) {
        append_chunk(a->bytes, chunk, (size_t)a->payload->size);
        a->wanted = key_of(a->shelf, a->payload, ++a->chunks);
    }
    return a->bytes->size < (size_t)a->payload->size;
}

static fc_scan scan_at(const fc_shelf *shelf, const fc_payload *payload, int64_t offset,
                       const chunk_key *key) {
    return (fc_scan){.topic = shelf->topic,
                     .partition = (int32_t)payload->partition,
                     .offset = offset,
                     .reach = FC_SCAN_VISIBLE,
                     .sought_key = fc_bytes_of(key->text)};
}

static fc_status scan_for_chunks(assembly *a, int64_t offset, fc_error *err) {
    fc_scan scan = scan_at(a->shelf, a->payload, offset, &a->wanted);
    return fc_queue_scan(a->shelf->queue, &scan, take_chunk, a, err);
}

static fc_status assemble(const fc_shelf *shelf, const fc_payload *payload, fc_buffer *bytes,
                          fc_error *err) {
    assembly a = {
        .shelf = shelf, .payload = payload, .bytes = bytes, .wanted = key_of(shelf, payload, 0)};
    bytes->size = 0;
    fc_status status = scan_for_chunks(&a, payload->offset, err);
    /* In a copy of the topic, such as a loaded recording, records have other offsets. A gap there
     * tells only for a round's payload, which may well have been freed. */
    if (status == FC_OK && a.chunks == 0 && !(a.was_deleted && payload->round > 0)) {
        a.searching = true;
        status = scan_for_chunks(&a, 0, err);
    }
    if (status != FC_OK || bytes->size >= (size_t)payload->size) return status;
    return fc_fail(err, FC_ERR_GONE,
                   "data is missing from the topic %s (partition %" PRId64 ", offset %" PRId64
                   "): it was freed, or lost to the topic's retention",
                   fc_topic_name(shelf->topic), payload->partition, payload->offset);
}

/* Most payloads are one chunk, which can be used where the queue has read it. *bytes is left empty
 * if it is not at its offset. */
static fc_status load_lone_chunk(const fc_shelf *shelf, const fc_payload *payload,
                                 fc_buffer *scratch, fc_bytes *bytes, fc_error *err) {
    const chunk_key key = key_of(shelf, payload, 0);
    fc_scan scan = scan_at(shelf, payload, payload->offset, &key);
    fc_record record;
    bool found;
    const fc_status status = fc_queue_next(shelf->queue, &scan, scratch, &record, &found, err);
    if (status == FC_OK && found && fc_bytes_equal(record.key, scan.sought_key))
        read_chunk(&record, bytes);
    return status;
}

static fc_status load(const fc_shelf *shelf, const fc_payload *payload, fc_buffer *scratch,
                      fc_bytes *bytes, fc_error *err) {
    *bytes = payload->is_stored ? (fc_bytes){0} : payload->bytes;
    fc_status status = FC_OK;
    if (payload->is_stored && (size_t)payload->size <= FC_CHUNK_BYTES)
        status = load_lone_chunk(shelf, payload, scratch, bytes, err);
    if (status == FC_OK && payload->is_stored && bytes->size != (size_t)payload->size) {
        status = assemble(shelf, payload, scratch, err);
        *bytes = fc_buffer_bytes(scratch);
    }
    if (status != FC_OK) return status;
    if (fc_digest(*bytes) == payload->digest) return FC_OK;
    return fc_fail(err, FC_ERR_CORRUPT, "%" PRId64 " queued bytes do not match their digest",
                   payload->size);
}

/* A partition beyond those known may have been added since. Only if the queue denies that, the
 * payload is a recording's, loaded into a topic with fewer partitions. */
static fc_status load_from_any_partition(const fc_shelf *shelf, const fc_payload *payload,
                                         fc_buffer *scratch, fc_bytes *bytes, fc_error *err) {
    const fc_status status = load(shelf, payload, scratch, bytes, err);
    if (status != FC_ERR_CORRUPT || !payload->is_stored) return status;
    fc_payload moved = *payload;
    moved.partition %= fc_queue_partitions(shelf->queue, shelf->topic);
    if (moved.partition == payload->partition) return status;
    return load(shelf, &moved, scratch, bytes, err);
}

static fc_status check_room(const fc_payload *payload, size_t bytes, fc_error *err) {
    if (!payload->is_stored) return FC_OK;
    return fc_wrap(err, fc_headroom_check(bytes, err),
                   "a value of %zu MiB is too large for this worker",
                   (size_t)payload->size / FC_MIB);
}

/* The bytes are held as they came, and again decoded, in arrays that grow by half. What has been
 * loaded before had that room, and has kept it. */
fc_status fc_payload_load(const fc_shelf *shelf, const fc_payload *payload, fc_buffer *scratch,
                          fc_bytes *bytes, fc_error *err) {
    const size_t size = FC_MIN((size_t)payload->size, SIZE_MAX / 3);
    *bytes = (fc_bytes){0};
    const fc_status status = check_room(payload, 3 * (size - FC_MIN(size, scratch->capacity)), err);
    return status == FC_OK ? load_from_any_partition(shelf, payload, scratch, bytes, err) : status;
}

fc_status fc_payload_load_value(const fc_shelf *shelf, const fc_payload *payload,
                                const fc_type *type, fc_shared_value **out, fc_error *err) {
    _Static_assert(FC_MAX_RECORD_BYTES < FC_LARGE_VALUE_BYTES, "a large value lies in `scratch`");
    *out = NULL;
    /* The encoding adds names and shapes, but never as much again. */
    if ((size_t)payload->size > 2 * fc_column_server_limit(type))
        return fc_fail(err, FC_ERR_CORRUPT, "%" PRId64 " queued bytes are too many for one value",
                       payload->size);
    fc_buffer scratch = {0};
    fc_bytes bytes;
    fc_status status = check_room(payload, (size_t)payload->size, err);
    if (status == FC_OK) status = load_from_any_partition(shelf, payload, &scratch, &bytes, err);
    if (status == FC_OK) status = fc_shared_value_decode(type, bytes, out, err);
    if (scratch.size >= FC_LARGE_VALUE_BYTES) fc_pages_give_back(fc_buffer_bytes(&scratch));
    fc_buffer_free(&scratch);
    return status;
}

void fc_payload_list_records(const fc_shelf *shelf, const fc_payload *payload, fc_outbox *records) {
    if (!payload->is_stored ||
        payload->partition >= fc_queue_partitions(shelf->queue, shelf->topic))
        return;
    for (size_t index = 0; index * FC_CHUNK_BYTES < (size_t)payload->size; index++)
        add_chunk(shelf, payload, index, (fc_bytes){0}, records);
}

fc_stretch fc_payload_stretch(const fc_shelf *shelf, const fc_payload *payload) {
    const size_t last_chunk = (size_t)FC_MAX(payload->size - 1, 0) / FC_CHUNK_BYTES;
    fc_stretch stretch = {.topic = shelf->topic,
                          .partition = (int32_t)payload->partition,
                          .first = payload->offset,
                          .last = payload->offset + (int64_t)last_chunk};
    const chunk_key key = key_of(shelf, payload, last_chunk);
    _Static_assert(sizeof key.text <= sizeof stretch.last_key, "a stretch holds any key");
    snprintf(stretch.last_key, sizeof stretch.last_key, "%s", key.text);
    return stretch;
}
