#include "aggregate/keys.h"

#include "aggregate/sums.h"
#include "base/digest.h"

typedef struct fc_key_bucket {
    uint64_t hash;
    size_t slot_end; /* The slot plus 1, or 0 where the bucket is free. */
} bucket;

void fc_keys_free(fc_keys *keys) {
    fc_column_free(keys->column);
    free(keys->buckets);
    fc_buffer_free(&keys->slots);
    *keys = (fc_keys){0};
}

void fc_keys_clear(fc_keys *keys) {
    fc_column_truncate(keys->column, 0);
    free(keys->buckets);
    keys->buckets = NULL;
    keys->bucket_count = 0;
}

static fc_bytes key_bytes(const fc_column *column, size_t row) {
    if (column->dtype == FC_STR) return fc_column_text(column, row);
    return (fc_bytes){column->data.data + row * column->element_size, column->element_size};
}

static void grow(fc_keys *keys) {
    const size_t count = FC_MAX(2 * keys->bucket_count, 64);
    bucket *buckets = fc_alloc(count, sizeof *buckets);
    for (size_t i = 0; i < keys->bucket_count; i++) {
        if (!keys->buckets[i].slot_end) continue;
        size_t at = keys->buckets[i].hash & (count - 1);
        while (buckets[at].slot_end)
            at = (at + 1) & (count - 1);
        buckets[at] = keys->buckets[i];
    }
    free(keys->buckets);
    keys->buckets = buckets;
    keys->bucket_count = count;
}

static size_t intern(fc_keys *keys, const fc_column *source, size_t row) {
    if (keys->column->rows >= keys->bucket_count / 2) grow(keys);
    const fc_bytes key = key_bytes(source, row);
    const uint64_t hash = fc_digest(key);
    for (size_t at = hash;; at++) {
        bucket *found = &keys->buckets[at & (keys->bucket_count - 1)];
        if (!found->slot_end) {
            fc_column_append(keys->column, source, row, 1);
            *found = (bucket){hash, keys->column->rows};
        }
        const size_t slot = found->slot_end - 1;
        if (found->hash == hash && fc_bytes_equal(key, key_bytes(keys->column, slot))) return slot;
    }
}

static size_t *new_slots(fc_keys *keys, size_t count) {
    keys->slots.size = 0;
    return fc_buffer_extend(&keys->slots, count * sizeof(size_t));
}

const size_t *fc_keys_intern(fc_keys *keys, const fc_column *source, fc_span rows) {
    size_t *slots = new_slots(keys, rows.count);
    for (size_t i = 0; i < rows.count; i++)
        slots[i] = intern(keys, source, rows.first + i);
    return slots;
}

static int compare_slots(const void *a_slot, const void *b_slot, void *context) {
    const fc_column *column = context;
    const size_t a = *(const size_t *)a_slot, b = *(const size_t *)b_slot;
    if (column->dtype != FC_STR) {
        const fc_wide x = fc_integer_at(column, a), y = fc_integer_at(column, b);
        return (x > y) - (x < y);
    }
    const fc_bytes x = fc_column_text(column, a), y = fc_column_text(column, b);
    const int order = memcmp(x.data, y.data, FC_MIN(x.size, y.size));
    return order ? order : (x.size > y.size) - (x.size < y.size);
}

const size_t *fc_keys_sort(fc_keys *keys) {
    size_t *slots = new_slots(keys, keys->column->rows);
    for (size_t i = 0; i < keys->column->rows; i++)
        slots[i] = i;
    qsort_r(slots, keys->column->rows, sizeof *slots, compare_slots, keys->column);
    return slots;
}
