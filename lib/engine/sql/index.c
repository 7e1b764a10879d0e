#include "engine/sql/index.h"

#include "base/digest.h"

typedef struct entry {
    uint32_t next; /* In the same bucket. */
    uint32_t tag;  /* The half of the hash that did not choose the bucket. */
} entry;

uint64_t fc_sql_hash_integer(int64_t value) {
    return fc_digest((fc_bytes){(const uint8_t *)&value, sizeof value});
}

uint64_t fc_sql_hash_real(double value) {
    if (value >= -0x1p63 && value < 0x1p63 && (double)(int64_t)value == value)
        return fc_sql_hash_integer((int64_t)value);
    return fc_digest((fc_bytes){(const uint8_t *)&value, sizeof value});
}

void fc_sql_index_reset(fc_sql_index *index, uint32_t rows) {
    size_t bucket_count = 1;
    while (bucket_count < rows)
        bucket_count *= 2;
    index->buckets.size = index->entries.size = 0;
    const size_t size = bucket_count * sizeof(uint32_t);
    memset(fc_buffer_extend(&index->buckets, size), 0xff, size);
    fc_buffer_extend(&index->entries, rows * sizeof(entry));
}

static uint32_t *bucket_of(const fc_sql_index *index, uint64_t hash) {
    const size_t mask = FC_ITEM_COUNT(uint32_t, &index->buckets) - 1;
    return &FC_ITEMS(uint32_t, &index->buckets)[hash & mask];
}

void fc_sql_index_add(fc_sql_index *index, uint32_t row, uint64_t hash) {
    uint32_t *bucket = bucket_of(index, hash);
    FC_ITEMS(entry, &index->entries)[row] = (entry){*bucket, (uint32_t)(hash >> 32)};
    *bucket = row;
}

void fc_sql_index_free(fc_sql_index *index) {
    fc_buffer_free(&index->buckets);
    fc_buffer_free(&index->entries);
}

static uint32_t skip_to_tag(const entry *entries, uint32_t row, uint32_t tag) {
    while (row != FC_SQL_NO_ROW && entries[row].tag != tag)
        row = entries[row].next;
    return row;
}

uint32_t fc_sql_index_first(const fc_sql_index *index, uint64_t hash) {
    return skip_to_tag(FC_ITEMS(const entry, &index->entries), *bucket_of(index, hash),
                       (uint32_t)(hash >> 32));
}

uint32_t fc_sql_index_next(const fc_sql_index *index, uint32_t row) {
    const entry *entries = FC_ITEMS(const entry, &index->entries);
    return skip_to_tag(entries, entries[row].next, entries[row].tag);
}
