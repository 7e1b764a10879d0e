#include "layout.h"

#include "job/job.h"
#include "replay/recording.h"
#include "support/support.h"
#include "thresholds.h"

typedef struct reading {
    layout found;
    bool has_steps;
    int64_t joined; /* The chunks so far of a page or an output. */
} reading;

static void note_size(reading *r, plan_item value, int64_t size) {
    r->found.sizes[value] = FC_MAX(r->found.sizes[value], size);
}

static void note_payload(reading *r, plan_item value, layout_count stored,
                         const fc_payload *payload) {
    note_size(r, value, payload->size);
    r->found.counts[stored] += payload->is_stored;
}

static void note_chunk(reading *r, plan_item value, bool is_first, fc_bytes chunk) {
    r->joined = (is_first ? 0 : r->joined) + (int64_t)chunk.size;
    note_size(r, value, r->joined);
}

static void note_partial(reading *r, const fc_partial *partial) {
    const bool aggregates = partial->accumulator.size > 0;
    note_payload(r, RESULT, STORED_RESULTS, aggregates ? &partial->accumulator : partial->parts);
    r->found.counts[PARTS] += (int64_t)partial->part_count;
}

static void note_pages(reading *r, const fc_changes *link) {
    for (const fc_changed_page *page = link->pages; page < link->pages + link->page_count; page++) {
        if (page->is_original) continue;
        const bool has_states = page->table == FC_CLIENT_STATE_TABLE;
        note_payload(r, has_states ? KEPT : SLICE, has_states ? STORED_KEPT : STORED_ROWS,
                     &page->rows);
        r->found.counts[has_states ? KEPT_PAGES : ROW_PAGES]++;
        r->found.counts[STORED_ROW_KEYS] += !has_states && page->keys.is_stored;
    }
}

/* No link here is longer than a chunk. */
static void note_link(reading *r, fc_bytes chunk) {
    fc_message link = {0};
    fc_error other;
    if (fc_message_decode(chunk, &link, &other) == FC_OK && link.kind == FC_MESSAGE_CHANGES)
        note_pages(r, &link.changes);
    fc_message_free(&link);
}

static void note_message(reading *r, const fc_record *record, const fc_message *message) {
    int64_t *counts = r->found.counts;
    switch (message->kind) {
    case FC_MESSAGE_ROUND:
        counts[BULK_ROUNDS] += record->value.size >= LIMIT_MIN_BULK_BYTES;
        note_payload(r, STATE, STORED_STATES, &message->task.server_state);
        break;
    case FC_MESSAGE_CONTEXT:
        note_payload(r, CONTEXT, STORED_CONTEXTS, &message->task.context);
        break;
    case FC_MESSAGE_REQUEST:
        counts[REQUESTS]++;
        counts[STORED_KEYS] += message->request.keys.is_stored;
        break;
    case FC_MESSAGE_SLICES:
        if (!r->has_steps) note_payload(r, SLICE, STORED_REPLIES, &message->slices.slices);
        break;
    case FC_MESSAGE_CHECKPOINT:
        note_payload(r, OUTPUT, STORED_STEP_OUTPUTS, &message->checkpoint.step_outputs);
        break;
    case FC_MESSAGE_PARTIAL: note_partial(r, &message->partial); break;
    case FC_MESSAGE_OUTPUT:
        counts[OUTPUT_RECORDS]++;
        if (!r->has_steps) note_chunk(r, OUTPUT, message->output.chunk == 0, message->output.data);
        break;
    case FC_MESSAGE_CHUNK:
        counts[record->topic == FC_TOPIC_BLOBS ? BLOB_RECORDS : CLIENT_RECORDS]++;
        if (record->topic == FC_TOPIC_BLOBS) note_link(r, message->chunk);
        if (record->topic == FC_TOPIC_CLIENTS)
            note_chunk(r, CLIENT, memcmp(record->key.data + record->key.size - 2, "/0", 2) == 0,
                       message->chunk);
        break;
    default: break;
    }
}

static fc_status note_records(void *context, fc_record *records, size_t count, fc_error *err) {
    fc_message message = {0};
    fc_status status = FC_OK;
    for (size_t i = 0; status == FC_OK && i < count; i++) {
        status = fc_message_decode(records[i].value, &message, err);
        if (status == FC_OK) note_message(context, &records[i], &message);
    }
    fc_message_free(&message);
    return status;
}

layout layout_read(const char *recording_folder) {
    fc_error err;
    fc_recording recording;
    reading r = {0};
    assert_ok(fc_recording_open(recording_folder, &recording, &err));
    r.has_steps = recording.entry.run.record.step_count > 0;
    for (fc_topic topic = FC_TOPIC_CLIENTS; topic < FC_TOPIC_COUNT; topic++)
        assert_ok(fc_recording_read(&recording, topic, note_records, &r, &err));
    r.found.counts[UNLISTED_OUTPUTS] =
        recording.entry.checkpoint.checkpoint.latest_output.size == 0;
    fc_recording_close(&recording);
    return r.found;
}
