#include "messages/message.h"

#include "base/memory.h"
#include "messages/exchange.h"
#include "messages/layouts.h"

#include <assert.h>
#include <endian.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>

static const uint8_t single_object_marker[] = {0xC3, 0x01};

bool fc_run_id_is_valid(fc_bytes id) {
    if (id.size == 0 || id.size > FC_MAX_RUN_ID_BYTES || id.data[0] == '.') return false;
    for (size_t i = 0; i < id.size; i++) {
        const uint8_t c = id.data[i], lower = c | 0x20;
        const bool alphanumeric = (lower >= 'a' && lower <= 'z') || (c >= '0' && c <= '9');
        if (!alphanumeric && c != '.' && c != '_' && c != '-') return false;
    }
    return true;
}

fc_message fc_message_of(fc_message_kind kind, const char *run, int64_t round, int64_t shard) {
    fc_message message;
    memset(&message, 0, sizeof message); /* An initializer clears only the union's first member. */
    message.kind = kind;
    message.round = round;
    message.shard = shard;
    snprintf(message.run, sizeof message.run, "%s", run);
    return message;
}

const char *fc_message_name(fc_message_kind kind) {
    return fc_layouts_by_kind[kind].name;
}

/* The oldest that loses nothing, so that older readers understand as much as they can. */
static const fc_layout *layout_for(const fc_message *message) {
    assert(message->kind > FC_MESSAGE_NONE && message->kind < FC_MESSAGE_KIND_COUNT);
    const fc_layout *layout = fc_layouts_by_kind[message->kind].versions;
    while (layout->holds && !layout->holds(message))
        layout++;
    return layout;
}

void fc_message_encode(const fc_message *message, fc_buffer *out) {
    const fc_layout *layout = layout_for(message);
    const uint64_t fingerprint = htole64(layout->fingerprint);
    fc_buffer_append(out, single_object_marker, sizeof single_object_marker);
    fc_buffer_append(out, &fingerprint, sizeof fingerprint);
    layout->walk(&(fc_walk){.out = out}, (fc_message *)message);
}

void fc_message_key(const fc_message *message, fc_buffer *out) {
    const fc_message *m = message;
    if (m->kind == FC_MESSAGE_HEARTBEAT) {
        fc_buffer_append_text(out, "Heartbeat:");
        fc_buffer_append(out, m->heartbeat.worker.data, m->heartbeat.worker.size);
        return;
    }
    if (m->kind == FC_MESSAGE_REJECTION) {
        fc_buffer_append_text(out, "Rejection:");
        fc_buffer_append(out, m->rejection.topic.data, m->rejection.topic.size);
        fc_buffer_printf(out, ":%" PRId64 ":%" PRId64, m->rejection.partition, m->rejection.offset);
        return;
    }
    if (m->kind == FC_MESSAGE_DATASET) {
        fc_buffer_append_text(out, "@");
        fc_buffer_append(out, m->data_set.name.data, m->data_set.name.size);
        fc_buffer_append_text(out, FC_DATA_SET_KEY_END);
        return;
    }

    /* Each checkpoint replaces the one before, whatever its round. */
    const int64_t round = m->kind == FC_MESSAGE_CHECKPOINT ? 0 : m->round;
    fc_buffer_printf(out, "%s/%" PRId64 "/%s", m->run, round, fc_message_name(m->kind));
    if (m->shard != FC_NO_SHARD) fc_buffer_printf(out, "/%" PRId64, m->shard);
    switch (m->kind) {
    case FC_MESSAGE_MARK: fc_buffer_printf(out, "/%d", (int)m->mark.action); break;
    /* Two workers that take one shard ask for different keys, and a recording needs both replies.
     */
    case FC_MESSAGE_REQUEST:
        fc_buffer_printf(out, "/%" PRId64 "/%016" PRIx64, m->request.batch, m->request.keys.digest);
        break;
    case FC_MESSAGE_SLICES:
        fc_buffer_printf(out, "/%" PRId64 "/%016" PRIx64 "%s", m->slices.batch,
                         m->slices.keys_digest, m->slices.refusal.size ? "/refusal" : "");
        break;
    case FC_MESSAGE_NOTICE: fc_buffer_append_text(out, m->fault.size ? "/fault" : ""); break;
    case FC_MESSAGE_OUTPUT:
        fc_buffer_printf(out, "/%" PRId64 "/%" PRId64, m->output.sequence, m->output.chunk);
        break;
    case FC_MESSAGE_TIMING:
        fc_buffer_printf(out, "/%" PRId64 "/", m->timing.serial);
        fc_buffer_append(out, m->timing.worker.data, m->timing.worker.size);
        break;
    default: break;
    }
}

static fc_status read_header(fc_wire *in, fc_message_kind *kind, const fc_layout **layout,
                             fc_error *err) {
    const fc_bytes marker = fc_wire_get_fixed(in, sizeof single_object_marker);
    uint64_t fingerprint;
    const fc_bytes schema = fc_wire_get_fixed(in, sizeof fingerprint);
    if (schema.size == 0 ||
        !fc_bytes_equal(marker, (fc_bytes){single_object_marker, sizeof single_object_marker}))
        return fc_fail(err, FC_ERR_CORRUPT, "not a fedcast message");
    memcpy(&fingerprint, schema.data, sizeof fingerprint);
    for (*kind = FC_MESSAGE_NONE + 1; *kind < FC_MESSAGE_KIND_COUNT; ++*kind) {
        const fc_layouts *known = &fc_layouts_by_kind[*kind];
        for (*layout = known->versions; *layout < known->versions + known->count; ++*layout) {
            if ((*layout)->fingerprint == le64toh(fingerprint)) return FC_OK;
        }
    }
    return fc_fail(err, FC_ERR_CORRUPT,
                   "the schema %016" PRIx64 " is unknown: it is foreign, or from a newer fedcast",
                   le64toh(fingerprint));
}

bool fc_message_has_unknown_schema(fc_bytes bytes) {
    fc_wire in = fc_wire_over(bytes);
    fc_message_kind kind = FC_MESSAGE_NONE;
    const fc_layout *layout;
    fc_error unknown;
    return read_header(&in, &kind, &layout, &unknown) != FC_OK && kind == FC_MESSAGE_KIND_COUNT;
}

fc_status fc_message_decode(fc_bytes bytes, fc_message *message, fc_error *err) {
    fc_message_free(message);
    fc_wire in = fc_wire_over(bytes);
    fc_message_kind kind;
    const fc_layout *layout;
    fc_status status = read_header(&in, &kind, &layout, err);
    if (status != FC_OK) return status;

    *message = fc_message_of(kind, "", 0, FC_NO_SHARD);
    layout->walk(&(fc_walk){.in = &in, .arrays = &message->arrays}, message);
    if (fc_wire_finished(&in)) return FC_OK;
    fc_message_free(message);
    return fc_fail(err, FC_ERR_CORRUPT, "a damaged %s message", fc_message_name(kind));
}

void fc_message_copy(const fc_message *message, fc_message *copy) {
    fc_buffer encoding = {0};
    fc_error err;
    fc_message_encode(message, &encoding);
    if (fc_message_decode(fc_buffer_bytes(&encoding), copy, &err) != FC_OK) abort();
    copy->encoding = encoding;
}

void fc_message_free(fc_message *message) {
    fc_walk_free_arrays(&message->arrays);
    fc_buffer_free(&message->encoding);
    memset(message, 0, sizeof *message);
}

static int append_json(const char *text, size_t size, void *out) {
    fc_buffer_append(out, text, size);
    return 0;
}

void fc_message_describe(const fc_message *message, fc_buffer *out) {
    fc_walk walk = {.json = json_object()};
    layout_for(message)->walk(&walk, (fc_message *)message);
    json_dump_callback(walk.json, append_json, out, JSON_COMPACT | JSON_ENSURE_ASCII);
    json_decref(walk.json);
}

const char *fc_run_form_name(const fc_run_record *run) {
    return !run->has_fold ? "broadcast" : run->step_count ? "steps" : "mapreduce";
}

int64_t fc_run_shard_count(const fc_run_record *run) {
    return FC_MAX(1, (run->cohort + run->shard_size - 1) / run->shard_size);
}

int64_t fc_run_lead(const fc_run_record *run) {
    return run->window - run->window / 4;
}

bool fc_checkpoint_covers(const fc_message *checkpoint, int64_t round, int64_t shard) {
    if (checkpoint->round != round) return checkpoint->round > round;
    if (shard == FC_NO_SHARD) return false;
    const fc_checkpoint *progress = &checkpoint->checkpoint;
    size_t low = 0, high = progress->held_count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (progress->held[middle] == shard) return true;
        if (progress->held[middle] < shard)
            low = middle + 1;
        else
            high = middle;
    }
    return shard < progress->next_shard;
}

bool fc_checkpoint_lost_its_round(const fc_message *checkpoint, const fc_run_record *run) {
    const fc_checkpoint *at = &checkpoint->checkpoint;
    return at->state == FC_RUN_FAILED && fc_exchange_has_fold(run, checkpoint->round) &&
           at->next_shard > 0 && (at->accumulator.size == 0 || !fc_run_has_key(run));
}

bool fc_lanes_have(const int64_t *lanes, size_t count, int64_t lane) {
    for (size_t i = 0; i < count; i++) {
        if (lanes[i] == lane) return true;
    }
    return false;
}
