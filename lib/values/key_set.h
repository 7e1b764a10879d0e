/* Distinct keys. Each has a slot: its place in the order of first appearance. */
#ifndef FC_VALUES_KEY_SET_H
#define FC_VALUES_KEY_SET_H

#include "values/key.h"

/* Starts with `column` set to an empty one, which it then owns: of integer, bool or str scalars, or
 * of structs of those for keys of several fields. A key's row in it is its slot. */
typedef struct fc_key_set {
    fc_column *column;
    struct fc_key_bucket *buckets;
    size_t bucket_count;
    fc_buffer slots, hashes;

    /* If set, a key that it lacks gets a new slot each time, which truncating `column` takes back.
     * Only one that has a key may be closed. Clearing opens it. */
    bool is_closed;
} fc_key_set;

void fc_key_set_free(fc_key_set *set); /* Accepts {0}. */
void fc_key_set_clear(fc_key_set *set);
size_t fc_key_set_bytes(const fc_key_set *set);

/* Frees as much as sorting every key takes. No key may be interned until the set is cleared. */
void fc_key_set_free_buckets(fc_key_set *set);

/* A column of such keys as an array, with a tensor column for each field. */
static inline fc_column *fc_key_fields(fc_column *keys) {
    return keys->kind == FC_TYPE_STRUCT ? keys->children : keys;
}

static inline size_t fc_key_field_count(const fc_column *keys) {
    return keys->kind == FC_TYPE_STRUCT ? keys->child_count : 1;
}

/* The slot of each of the `elements` of `fields`, an array with a tensor column for each field of
 * the key. Borrowed until the next call. */
const size_t *fc_key_set_intern(fc_key_set *set, const fc_column *fields, fc_span elements);

/* Orders slots by rising key, field by field. Those of equal keys rise too. */
void fc_key_set_sort(const fc_key_set *set, size_t *slots, size_t count);

/* Every slot, so ordered. Borrowed until the next call. */
const size_t *fc_key_set_sorted(fc_key_set *set);

#endif
