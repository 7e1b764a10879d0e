#include "messages/walk.h"

#include "base/memory.h"
#include "base/text.h"

#include <jansson.h>
#include <math.h>

/* The encoding of the largest value, which can be a little over twice its size in memory. */
#define MAX_PAYLOAD_BYTES ((int64_t)(5 * FC_GIB))

/* Bounds what a record of one-byte items can make us allocate. */
#define MAX_ARRAY_BYTES (16 * FC_MIB)

static void show(fc_walk *walk, const char *name, json_t *value) {
    if (json_is_array(walk->json))
        json_array_append_new(walk->json, value);
    else
        json_object_set_new(walk->json, name, value);
}

void fc_walk_long(fc_walk *walk, const char *name, int64_t *value, int64_t least, int64_t most) {
    if (walk->out) fc_wire_put_long(walk->out, *value);
    if (walk->json) show(walk, name, json_integer(*value));
    if (!walk->in) return;
    *value = fc_wire_get_long(walk->in);
    if (*value < least || *value > most) {
        fc_wire_break(walk->in);
        *value = least;
    }
}

void fc_walk_count(fc_walk *walk, const char *name, int64_t *value) {
    fc_walk_long(walk, name, value, 0, FC_MAX_COUNT);
}

void fc_walk_bits(fc_walk *walk, const char *name, uint64_t *value) {
    fc_walk_long(walk, name, (int64_t *)value, INT64_MIN, INT64_MAX);
}

void fc_walk_double(fc_walk *walk, const char *name, double *value) {
    if (walk->out) fc_buffer_append(walk->out, value, sizeof *value);
    if (walk->json) show(walk, name, json_real(*value));
    if (!walk->in) return;
    const fc_bytes stored = fc_wire_get_fixed(walk->in, sizeof *value);
    if (stored.size) memcpy(value, stored.data, sizeof *value);
    if (!isfinite(*value)) fc_wire_break(walk->in);
}

void fc_walk_boolean(fc_walk *walk, const char *name, bool *value) {
    if (walk->out) *FC_PUSH(uint8_t, walk->out) = *value;
    if (walk->json) show(walk, name, json_boolean(*value));
    if (!walk->in) return;
    const fc_bytes byte = fc_wire_get_fixed(walk->in, 1);
    if (byte.size && byte.data[0] > 1) fc_wire_break(walk->in);
    *value = byte.size && byte.data[0];
}

void fc_walk_bytes(fc_walk *walk, const char *name, fc_bytes *value) {
    if (walk->out) fc_wire_put_bytes(walk->out, *value);
    if (walk->json) show(walk, name, json_pack("{sI}", "bytes", (json_int_t)value->size));
    if (walk->in) *value = fc_wire_get_bytes(walk->in);
}

void fc_walk_string(fc_walk *walk, const char *name, fc_bytes *value) {
    if (walk->json)
        show(walk, name, json_stringn(value->size ? (const char *)value->data : "", value->size));
    else
        fc_walk_bytes(walk, name, value);
    if (walk->in && !fc_text_is_utf8(*value)) fc_wire_break(walk->in);
}

void fc_walk_run_id(fc_walk *walk, fc_message *message, bool may_be_empty) {
    fc_bytes id = fc_bytes_of(message->run);
    fc_walk_string(walk, "run", &id);
    if (!walk->in || (id.size == 0 && may_be_empty)) return;
    if (id.size > 0 && fc_run_id_is_valid(id))
        memcpy(message->run, id.data, id.size);
    else
        fc_wire_break(walk->in);
}

int fc_walk_enum(fc_walk *walk, const char *name, const char *const *symbols, int value) {
    int64_t index = value, count = 0;
    while (symbols[count])
        count++;
    if (walk->json)
        show(walk, name, json_string(symbols[value]));
    else
        fc_walk_long(walk, name, &index, 0, count - 1);
    return (int)index;
}

void fc_walk_record(fc_walk *walk, const char *name, fc_walker walker, void *item) {
    fc_walk inner = *walk;
    if (walk->json) inner.json = json_object();
    walker(&inner, item);
    if (walk->json) show(walk, name, inner.json);
}

static void walk_item(fc_walk *walk, fc_walker walker, void *item) {
    if (walker)
        fc_walk_record(walk, NULL, walker, item);
    else
        fc_walk_count(walk, NULL, item);
}

static const void *decode_array(fc_walk *walk, fc_walker walker, size_t item_size, size_t *count) {
    fc_buffer items = {0};
    for (size_t block; (block = fc_wire_get_block(walk->in)) > 0;) {
        for (; block > 0 && !walk->in->broken; block--) {
            walk_item(walk, walker, memset(fc_buffer_extend(&items, item_size), 0, item_size));
            if (items.size > MAX_ARRAY_BYTES) fc_wire_break(walk->in);
        }
    }
    *count = items.size / item_size;
    if (items.data) *FC_PUSH(void *, walk->arrays) = items.data;
    return items.data;
}

const void *fc_walk_array(fc_walk *walk, const char *name, fc_walker walker, size_t item_size,
                          const void *items, size_t *count) {
    if (walk->in) return decode_array(walk, walker, item_size, count);
    fc_walk inner = *walk;
    if (walk->json) inner.json = json_array();
    if (walk->out) fc_wire_begin_array(walk->out, *count);
    for (size_t i = 0; i < *count; i++)
        walk_item(&inner, walker, (char *)items + i * item_size);
    if (walk->out) fc_wire_end_array(walk->out);
    if (walk->json) show(walk, name, inner.json);
    return items;
}

static void walk_reference(fc_walk *walk, void *item) {
    fc_payload *payload = item;
    fc_walk_long(walk, "partition", &payload->partition, 0, INT32_MAX);
    fc_walk_count(walk, "offset", &payload->offset);
    fc_walk_count(walk, "round", &payload->round);
    fc_walk_bits(walk, "nonce", &payload->nonce);
}

void fc_walk_payload(fc_walk *walk, void *payload) {
    fc_payload *p = payload;
    fc_walk_long(walk, "size", &p->size, 0, MAX_PAYLOAD_BYTES);
    fc_walk_bits(walk, "digest", &p->digest);
    int64_t branch = p->is_stored;
    if (!walk->json) fc_walk_long(walk, NULL, &branch, 0, 1);
    if (walk->in) p->is_stored = branch;
    if (p->is_stored) {
        fc_walk_record(walk, "content", walk_reference, p);
        return;
    }
    fc_walk_bytes(walk, "content", &p->bytes);
    if (walk->in && p->bytes.size != (size_t)p->size) fc_wire_break(walk->in);
}

void fc_walk_free_arrays(fc_buffer *arrays) {
    for (size_t i = 0; i < FC_ITEM_COUNT(void *, arrays); i++)
        free(FC_ITEMS(void *, arrays)[i]);
    fc_buffer_free(arrays);
}
