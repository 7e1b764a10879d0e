/* The distinct keys of a sum by key. Each has a slot: its place in the order of first appearance.
 */
#ifndef FC_AGGREGATE_KEYS_H
#define FC_AGGREGATE_KEYS_H

#include "values/column.h"

/* Starts with `column` set, to an empty one of integer, bool or str scalars, which it then owns. */
typedef struct fc_keys {
    fc_column *column;
    struct fc_key_bucket *buckets;
    size_t bucket_count;
    fc_buffer slots;
} fc_keys;

void fc_keys_free(fc_keys *keys);
void fc_keys_clear(fc_keys *keys);

/* Both results are borrowed until the next call. */
const size_t *fc_keys_intern(fc_keys *keys, const fc_column *source, fc_span rows); /* By row. */
const size_t *fc_keys_sort(fc_keys *keys); /* Every slot, by rising key; texts by their bytes. */

#endif
