#include "values/key_set.h"

#include "base/short_bytes.h"
#include "values/key_sort.h"
#include "values/scalar.h"

/* How many keys ahead a bucket is fetched, since most are not in the cache. */
enum { LOOKAHEAD = 16 };

typedef struct fc_key_bucket {
    uint64_t hash;
    size_t slot_end; /* The slot plus 1, or 0 where the bucket is free. */
} bucket;

void fc_key_set_free(fc_key_set *set) {
    fc_column_free(set->column);
    free(set->buckets);
    fc_buffer_free(&set->slots);
    fc_buffer_free(&set->hashes);
    *set = (fc_key_set){0};
}

void fc_key_set_free_buckets(fc_key_set *set) {
    free(set->buckets);
    set->buckets = NULL;
    set->bucket_count = 0;
}

void fc_key_set_clear(fc_key_set *set) {
    fc_column_truncate(set->column, 0);
    fc_key_set_free_buckets(set);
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
        if (!fc_equal_short(fc_key_bytes(&fields[i], element), fc_key_bytes(&own[i], slot)))
            return false;
    }
    return true;
}

static void add_key(fc_column *keys, const fc_column *fields, size_t element) {
    for (size_t i = 0; i < fc_key_field_count(keys); i++) {
        fc_column *own = &fc_key_fields(keys)[i];
        const fc_bytes key = fc_key_bytes(&fields[i], element);
        fc_copy_short(fc_buffer_extend(&own->data, key.size), key.data, key.size);
        if (own->dtype == FC_STR) *FC_PUSH(size_t, &own->text_ends) = own->data.size;
        own->rows++;
    }
    if (keys->kind == FC_TYPE_STRUCT) fc_column_end_row(keys);
}

/* A number's bits, or a text's digest. Copies of a fixed size need no call. */
static inline uint64_t word_of(const fc_column *field, size_t element) {
    const fc_bytes key = fc_key_bytes(field, element);
    if (field->dtype == FC_STR) return fc_digest(key);
    uint64_t word = 0;
    switch (key.size) {
    case 8: memcpy(&word, key.data, 8); break;
    case 4: memcpy(&word, key.data, 4); break;
    default: memcpy(&word, key.data, key.size);
    }
    return word;
}

/* No two words have the same hash, so a key that is one number need not be compared. */
static void hash_field(const fc_column *field, fc_span elements, uint64_t *restrict hashes) {
    for (size_t i = 0; i < elements.count; i++)
        hashes[i] = fc_random_mix(hashes[i] ^ word_of(field, elements.first + i));
}

static inline size_t intern(fc_key_set *set, const fc_column *fields, size_t element, uint64_t hash,
                            bool is_one_number) {
    if (set->column->rows >= set->bucket_count / 2 && !set->is_closed) grow(set);
    for (size_t at = hash;; at++) {
        bucket *found = &set->buckets[at & (set->bucket_count - 1)];
        if (!found->slot_end) {
            add_key(set->column, fields, element);
            if (!set->is_closed) *found = (bucket){hash, set->column->rows};
            return set->column->rows - 1;
        }
        const size_t slot = found->slot_end - 1;
        if (found->hash == hash && (is_one_number || is_in_slot(set, fields, element, slot)))
            return slot;
    }
}

static size_t *new_slots(fc_key_set *set, size_t count) {
    set->slots.size = 0;
    return fc_buffer_extend(&set->slots, count * sizeof(size_t));
}

const size_t *fc_key_set_intern(fc_key_set *set, const fc_column *fields, fc_span elements) {
    const size_t field_count = fc_key_field_count(set->column);
    const bool is_one_number = field_count == 1 && fields->dtype != FC_STR;
    const size_t hash_bytes = (elements.count + LOOKAHEAD) * sizeof(uint64_t);
    set->hashes.size = 0;
    uint64_t *hashes = memset(fc_buffer_extend(&set->hashes, hash_bytes), 0, hash_bytes);
    for (size_t i = 0; i < field_count; i++)
        hash_field(&fields[i], elements, hashes);

    size_t *slots = new_slots(set, elements.count);
    for (size_t i = 0; i < elements.count; i++) {
        slots[i] = intern(set, fields, elements.first + i, hashes[i], is_one_number);
        __builtin_prefetch(&set->buckets[hashes[i + LOOKAHEAD] & (set->bucket_count - 1)]);
    }
    return slots;
}

static uint64_t rank_of(const fc_column *field, size_t slot) {
    const fc_bytes key = fc_key_bytes(field, slot);
    switch (fc_dtype_class_of(field->dtype)) {
    case FC_CLASS_TEXT: return fc_rank_of_text(key);
    case FC_CLASS_SIGNED: return fc_rank_of_integer(fc_scalar_to_int64(field->dtype, key.data));
    default: return fc_scalar_to_uint64(field->dtype, key.data);
    }
}

static int compare_slots(const void *set, size_t a, size_t b) {
    fc_column *keys = ((const fc_key_set *)set)->column;
    return fc_key_compare_fields(fc_key_fields(keys), fc_key_field_count(keys), a, b);
}

void fc_key_set_sort(const fc_key_set *set, size_t *slots, size_t count) {
    fc_ranked_row *ranked = fc_alloc(2 * count, sizeof *ranked);
    for (size_t i = 0; i < count; i++)
        ranked[i] = (fc_ranked_row){rank_of(fc_key_fields(set->column), slots[i]), slots[i]};
    const fc_ranked_row *sorted = fc_sort_ranked(ranked, count, compare_slots, set);
    for (size_t i = 0; i < count; i++)
        slots[i] = sorted[i].row;
    free(ranked);
}

const size_t *fc_key_set_sorted(fc_key_set *set) {
    size_t *slots = new_slots(set, set->column->rows);
    for (size_t i = 0; i < set->column->rows; i++)
        slots[i] = i;
    fc_key_set_sort(set, slots, set->column->rows);
    return slots;
}
