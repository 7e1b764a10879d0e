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

static size_t *new_slots(const fc_buffer *wanted) {
    const size_t count = FC_ITEM_COUNT(int32_t, wanted);
    size_t *slots = fc_alloc(count, sizeof *slots);
    for (size_t i = 0; i < count; i++)
        slots[i] = (size_t)FC_ITEMS(int32_t, wanted)[i];
    return slots;
}

void fc_key_codes_sort(const fc_key_codes *codes, fc_buffer *wanted) {
    const size_t count = FC_ITEM_COUNT(int32_t, wanted);
    if (!codes->numbered.column) {
        sort_keys(FC_ITEMS(uint32_t, wanted), count);
        return;
    }
    size_t *slots = new_slots(wanted);
    fc_key_set_sort(&codes->numbered, slots, count);
    for (size_t i = 0; i < count; i++)
        FC_ITEMS(int32_t, wanted)[i] = (int32_t)slots[i];
    free(slots);
}

void fc_key_codes_to_keys(const fc_key_codes *codes, const fc_buffer *wanted, fc_column *keys) {
    const size_t count = FC_ITEM_COUNT(int32_t, wanted);
    fc_column_truncate(keys, 0);
    if (!codes->numbered.column) {
        fc_buffer_append(&keys->data, wanted->data, wanted->size);
        keys->rows = count;
        return;
    }
    size_t *slots = new_slots(wanted);
    fc_column_gather(keys, codes->numbered.column, slots, count);
    free(slots);
}
