#include "stages/map/key_codes.h"

enum { RADIX_BITS = 8, OUT_OF_RANGE = -1 };

fc_key_codes fc_key_codes_new(const fc_select_spec *spec) {
    fc_key_codes codes = {.is_bounded = spec->bound != FC_KEYS_UNBOUNDED};
    if (!codes.is_bounded || spec->key_dtype != FC_INT32)
        codes.numbered.column = fc_key_column_new(spec->key_dtype);
    return codes;
}

void fc_key_codes_free(fc_key_codes *codes) {
    fc_key_set_free(&codes->numbered);
}

void fc_key_codes_clear(fc_key_codes *codes) {
    if (codes->numbered.column) fc_key_set_clear(&codes->numbered);
}

size_t fc_key_codes_bytes(const fc_key_codes *codes) {
    return codes->numbered.column ? fc_key_set_bytes(&codes->numbered) : 0;
}

void fc_key_codes_assign(fc_key_codes *codes, const fc_column *keys, int64_t max_key,
                         fc_buffer *out) {
    const fc_span all = fc_column_spans(keys, 0, keys->rows);
    out->size = 0;
    int32_t *assigned = fc_buffer_extend(out, all.count * sizeof *assigned);
    if (!codes->numbered.column) {
        const int32_t *own = FC_ITEMS(const int32_t, &keys->data);
        for (size_t i = 0; i < all.count; i++)
            assigned[i] = own[i] <= max_key ? own[i] : OUT_OF_RANGE;
        return;
    }
    const size_t *slots = fc_key_set_intern(&codes->numbered, keys, all);
    for (size_t i = 0; i < all.count; i++)
        assigned[i] = (int32_t)slots[i];
    for (size_t i = 0; codes->is_bounded && i < all.count; i++) {
        const int64_t key = FC_ITEMS(const int64_t, &keys->data)[i];
        if (key < 0 || key > max_key) assigned[i] = OUT_OF_RANGE;
    }
}

/* A radix sort: with qsort, this is the larger part of a map worker's time in a sparse job. */
static void sort_keys(uint32_t *keys, size_t count) {
    uint32_t *spare = fc_alloc(count, sizeof *spare), *from = keys, *to = spare;
    for (unsigned shift = 0; shift < 32; shift += RADIX_BITS) {
        const uint32_t mask = (1 << RADIX_BITS) - 1;
        size_t starts[(1 << RADIX_BITS) + 1] = {0};
        for (size_t i = 0; i < count; i++)
            starts[((from[i] >> shift) & mask) + 1]++;
        for (uint32_t digit = 0; digit < mask; digit++)
            starts[digit + 1] += starts[digit];
        for (size_t i = 0; i < count; i++)
            to[starts[(from[i] >> shift) & mask]++] = from[i];
        uint32_t *sorted = to;
        to = from;
        from = sorted;
    }
    free(spare); /* After an even number of passes the keys are back in place. */
}

static void encode_numbered(const fc_key_set *set, int32_t *wanted, size_t count,
                            fc_buffer *encoded) {
    size_t *slots = fc_alloc(count, sizeof *slots);
    for (size_t i = 0; i < count; i++)
        slots[i] = (size_t)wanted[i];
    fc_key_set_sort(set, slots, count);
    for (size_t i = 0; i < count; i++)
        wanted[i] = (int32_t)slots[i];
    fc_column *keys = fc_column_new(set->column->type);
    fc_column_gather(keys, set->column, slots, count);
    fc_keys_encode(keys, encoded);
    fc_column_free(keys);
    free(slots);
}

void fc_key_codes_encode(const fc_key_codes *codes, fc_buffer *wanted, fc_buffer *encoded) {
    const size_t count = FC_ITEM_COUNT(int32_t, wanted);
    encoded->size = 0;
    if (codes->numbered.column) {
        encode_numbered(&codes->numbered, FC_ITEMS(int32_t, wanted), count, encoded);
        return;
    }
    sort_keys(FC_ITEMS(uint32_t, wanted), count);
    fc_buffer_append(encoded, wanted->data, wanted->size);
}
