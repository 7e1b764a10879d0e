#include "values/key_set.h"

typedef struct fc_key_bucket {
    uint64_t hash;
    size_t slot_end; /* The slot plus 1, or 0 where the bucket is free. */
} bucket;

void fc_key_set_free(fc_key_set *set) {
    fc_column_free(set->column);
    free(set->buckets);
    fc_buffer_free(&set->slots);
    *set = (fc_key_set){0};
}

void fc_key_set_clear(fc_key_set *set) {
    fc_column_truncate(set->column, 0);
    free(set->buckets);
    set->buckets = NULL;
    set->bucket_count = 0;
    set->is_closed = false;
}

size_t fc_key_set_bytes(const fc_key_set *set) {
    return fc_column_bytes(set->column) + set->bucket_count * sizeof(bucket);
}

static void grow(fc_key_set *set) {
    const size_t count = FC_MAX(2 * set->bucket_count, 64);
    bucket *buckets = fc_alloc(count, sizeof *buckets);
    for (size_t i = 0; i < set->bucket_count; i++) {
        if (!set->buckets[i].slot_end) continue;
        size_t at = set->buckets[i].hash & (count - 1);
        while (buckets[at].slot_end)
            at = (at + 1) & (count - 1);
        buckets[at] = set->buckets[i];
    }
    free(set->buckets);
    set->buckets = buckets;
    set->bucket_count = count;
}

static bool is_in_slot(const fc_key_set *set, const fc_column *fields, size_t element,
                       size_t slot) {
    const fc_column *own = fc_key_fields(set->column);
    for (size_t i = 0; i < fc_key_field_count(set->column); i++) {
        if (!fc_bytes_equal(fc_key_bytes(&fields[i], element), fc_key_bytes(&own[i], slot)))
            return false;
    }
    return true;
}

static void add_key(fc_column *keys, const fc_column *fields, size_t element) {
    for (size_t i = 0; i < fc_key_field_count(keys); i++)
        fc_key_add(&fc_key_fields(keys)[i], fc_key_bytes(&fields[i], element));
    if (keys->kind == FC_TYPE_STRUCT) fc_column_end_row(keys);
}

static size_t intern(fc_key_set *set, const fc_column *fields, size_t element) {
    if (set->column->rows >= set->bucket_count / 2 && !set->is_closed) grow(set);
    uint64_t hash = 0;
    for (size_t i = 0; i < fc_key_field_count(set->column); i++)
        hash = fc_key_hash(hash, fc_key_bytes(&fields[i], element));
    for (size_t at = hash;; at++) {
        bucket *found = &set->buckets[at & (set->bucket_count - 1)];
        if (!found->slot_end) {
            add_key(set->column, fields, element);
            if (set->is_closed) return set->column->rows - 1;
            *found = (bucket){hash, set->column->rows};
        }
        const size_t slot = found->slot_end - 1;
        if (found->hash == hash && is_in_slot(set, fields, element, slot)) return slot;
    }
}

static size_t *new_slots(fc_key_set *set, size_t count) {
    set->slots.size = 0;
    return fc_buffer_extend(&set->slots, count * sizeof(size_t));
}

const size_t *fc_key_set_intern(fc_key_set *set, const fc_column *fields, fc_span elements) {
    size_t *slots = new_slots(set, elements.count);
    for (size_t i = 0; i < elements.count; i++)
        slots[i] = intern(set, fields, elements.first + i);
    return slots;
}

static int compare_slots(const void *a, const void *b, void *keys) {
    const size_t left = *(const size_t *)a, right = *(const size_t *)b;
    int order = 0;
    for (size_t i = 0; order == 0 && i < fc_key_field_count(keys); i++)
        order = fc_key_compare(&fc_key_fields(keys)[i], left, right);
    return order ? order : (left > right) - (left < right);
}

void fc_key_set_sort(const fc_key_set *set, size_t *slots, size_t count) {
    if (count > 1) qsort_r(slots, count, sizeof *slots, compare_slots, set->column);
}

const size_t *fc_key_set_sorted(fc_key_set *set) {
    size_t *slots = new_slots(set, set->column->rows);
    for (size_t i = 0; i < set->column->rows; i++)
        slots[i] = i;
    fc_key_set_sort(set, slots, set->column->rows);
    return slots;
}
