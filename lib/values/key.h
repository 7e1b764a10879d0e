/* Keys, of lookups and of sums by key: the elements of an integer, bool or str tensor column. */
#ifndef FC_VALUES_KEY_H
#define FC_VALUES_KEY_H

#include "base/digest.h"
#include "base/random.h"
#include "base/text.h"
#include "values/column.h"

fc_column *fc_key_column_new(fc_dtype dtype); /* Of scalars, so that each key is a row. */

/* Keys of one dtype are equal if these bytes are. */
static inline fc_bytes fc_key_bytes(const fc_column *keys, size_t index) {
    if (keys->dtype == FC_STR) return fc_column_text(keys, index);
    return (fc_bytes){keys->data.data + index * keys->element_size, keys->element_size};
}

static inline void fc_key_add(fc_column *keys, fc_bytes key) {
    if (keys->dtype == FC_STR)
        fc_column_add_text(keys, key);
    else
        fc_buffer_append(&keys->data, key.data, key.size);
    fc_column_end_row(keys);
}

/* For tables in memory; it may change between releases. */
static inline uint64_t fc_key_hash(uint64_t seed, fc_bytes key) {
    uint32_t word;
    if (key.size != sizeof word) return fc_random_mix(seed ^ fc_digest(key));
    memcpy(&word, key.data, sizeof word);
    return fc_random_mix(seed ^ word);
}

/* Below 0 if key `a` comes first. Texts are ordered by their bytes. */
int fc_key_compare(const fc_column *keys, size_t a, size_t b);
int fc_key_compare_fields(const fc_column *fields, size_t count, size_t a, size_t b);
int fc_key_order(fc_dtype dtype, fc_bytes x, fc_bytes y); /* Of fc_key_bytes. */

/* For messages: the digits of an integer, or a text in quotes. */
fc_quoted fc_key_quote(const fc_column *keys, size_t index);

/* The keys of a Request (schemas/v2/request.avsc): int32, int64 or str scalars. Decoding replaces
 * the content, and gives FC_ERR_CORRUPT unless the keys are whole, distinct and rising. */
void fc_keys_encode(const fc_column *keys, fc_buffer *out);
fc_status fc_keys_decode(fc_bytes bytes, fc_column *keys, fc_error *err);

#endif
