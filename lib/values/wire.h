/* Avro's binary encoding, with every read bounds-checked. Avro C trusts the lengths that it reads,
 * and copies every value, so messages and bulk data go through this instead. */
#ifndef FC_VALUES_WIRE_H
#define FC_VALUES_WIRE_H

#include "base/short_bytes.h"

#define FC_WIRE_MAX_LONG_BYTES 10

/* Gives the end of what it wrote. */
static inline uint8_t *fc_wire_write_long(uint8_t *at, int64_t value) {
    uint64_t zigzag = ((uint64_t)value << 1) ^ (value < 0 ? UINT64_MAX : 0);
    for (; zigzag >= 0x80; zigzag >>= 7)
        *at++ = (uint8_t)(zigzag | 0x80);
    *at++ = (uint8_t)zigzag;
    return at;
}

static inline void fc_wire_put_long(fc_buffer *out, int64_t value) {
    const uint8_t *end = fc_wire_write_long(fc_buffer_extend(out, FC_WIRE_MAX_LONG_BYTES), value);
    out->size = (size_t)(end - out->data);
}

/* Avro `bytes` or `string`. */
static inline void fc_wire_put_bytes(fc_buffer *out, fc_bytes bytes) {
    fc_wire_put_long(out, (int64_t)bytes.size);
    fc_copy_short(fc_buffer_extend(out, bytes.size), bytes.data, bytes.size);
}

/* An array is written as one block: fc_wire_begin_array, the items, fc_wire_end_array. */
static inline void fc_wire_begin_array(fc_buffer *out, size_t count) {
    if (count) fc_wire_put_long(out, (int64_t)count);
}

static inline void fc_wire_end_array(fc_buffer *out) {
    fc_wire_put_long(out, 0);
}

/* After a read that does not fit, `broken` stays set and every read gives zero or nothing. */
typedef struct fc_wire {
    const uint8_t *at;
    size_t left;
    bool broken;
} fc_wire;

static inline fc_wire fc_wire_over(fc_bytes bytes) {
    return (fc_wire){.at = bytes.data, .left = bytes.size};
}

static inline void fc_wire_break(fc_wire *in) {
    in->broken = true;
    in->left = 0;
}

static inline bool fc_wire_finished(const fc_wire *in) {
    return !in->broken && in->left == 0;
}

static inline int64_t fc_wire_get_long(fc_wire *in) {
    if (in->left > 0 && *in->at < 0x80) { /* Most are small lengths and counts. */
        const uint8_t byte = *in->at++;
        in->left--;
        return (byte >> 1) ^ -(byte & 1);
    }
    uint64_t zigzag = 0;
    for (unsigned shift = 0; shift < 64 && in->left > 0; shift += 7) {
        const uint8_t byte = *in->at++;
        in->left--;
        if (shift == 63 && byte > 1) break;
        zigzag |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80) return (int64_t)((zigzag >> 1) ^ -(zigzag & 1));
    }
    fc_wire_break(in);
    return 0;
}

/* Avro `fixed`, borrowed from the input. */
static inline fc_bytes fc_wire_get_fixed(fc_wire *in, size_t size) {
    if (size > in->left) fc_wire_break(in);
    if (in->broken || size == 0) return (fc_bytes){0};
    in->at += size;
    in->left -= size;
    return (fc_bytes){in->at - size, size};
}

static inline fc_bytes fc_wire_get_bytes(fc_wire *in) {
    return fc_wire_get_fixed(in, (size_t)fc_wire_get_long(in));
}

/* How many items an array's next block has; 0 ends the array. Each item must take a byte or more.
 */
static inline size_t fc_wire_get_block(fc_wire *in) {
    const int64_t count = fc_wire_get_long(in);
    if (count < 0) fc_wire_get_long(in); /* The block's size in bytes. */
    const uint64_t items = count < 0 ? -(uint64_t)count : (uint64_t)count;
    if (items > in->left) fc_wire_break(in);
    return in->broken ? 0 : (size_t)items;
}

#endif
