#include "engine/sql/direct/rows.h"

#include "values/key_sort.h"

#define SIGN_BIT (UINT64_C(1) << 63)

enum { MAX_COLLISIONS_FOR_A_ROW = 16 };

_Static_assert(2 * sizeof(fc_ranked_row) <= FC_DIRECT_WORK_CELLS * sizeof(fc_direct_cell),
               "room to sort");

typedef struct ordering {
    const fc_direct_key *keys;
    int key_count;
} ordering;

static uint64_t rank_of(const fc_direct_cell *cell, unsigned types) {
    if (!cell->type) return 0;
    if (types == FC_DIRECT_INTEGER) return fc_rank_of_integer(cell->integer);
    if (types == FC_DIRECT_TEXT) return fc_rank_of_text(fc_direct_text(cell));
    const uint64_t bits = (uint64_t)fc_direct_real(fc_direct_as_real(cell)).integer;
    return bits & SIGN_BIT ? ~bits : bits | SIGN_BIT;
}

static int compare_rows(const void *context, size_t a, size_t b) {
    const ordering *by = context;
    for (const fc_direct_key *key = by->keys; key < by->keys + by->key_count; key++) {
        const int order = fc_direct_compare(&key->cells[a], &key->cells[b]);
        if (order != 0) return (order < 0) != key->descending ? -1 : 1;
    }
    return 0;
}

void fc_direct_sort(const fc_direct_key *keys, int key_count, void *work, fc_direct_rows *rows) {
    fc_ranked_row *ranked = work;
    const size_t count = rows->count;
    const fc_direct_key first = key_count ? keys[0] : (fc_direct_key){0};
    for (size_t row = 0; row < count; row++) {
        const uint64_t rank = first.cells ? rank_of(&first.cells[row], first.types) : 0;
        ranked[row] = (fc_ranked_row){first.descending ? ~rank : rank, row};
    }
    const fc_ranked_row *sorted =
        fc_sort_ranked(ranked, count, compare_rows, &(ordering){keys, key_count});
    for (size_t i = 0; i < count; i++)
        rows->sources[i] = (uint32_t)sorted[i].row;
}

static inline int count_equal_keys(const fc_direct_key *keys, int key_count, size_t a, size_t b) {
    int equal = 0;
    while (equal < key_count && fc_direct_equals(&keys[equal].cells[a], &keys[equal].cells[b]))
        equal++;
    return equal;
}

void fc_direct_mark(const fc_direct_key *keys, int key_count, int partition_key_count,
                    fc_direct_rows *rows) {
    const size_t count = rows->count;
    const uint32_t *sources = rows->sources;
    uint8_t *begins = rows->begins;
    begins[0] = begins[count] = FC_DIRECT_NEW_PARTITION;
    for (size_t i = 1; i < count; i++) {
        const int equal = count_equal_keys(keys, key_count, sources[i - 1], sources[i]);
        begins[i] = (uint8_t)((equal < key_count) + (equal < partition_key_count));
    }
}

static uint64_t hash_row(const fc_direct_key *keys, int key_count, size_t row) {
    uint64_t hash = 0;
    for (int i = 0; i < key_count; i++) {
        const fc_direct_cell *cell = &keys[i].cells[row];
        const bool is_text = cell->type == FC_DIRECT_TEXT;
        hash = fc_random_mix(hash + cell->type +
                             (is_text ? fc_digest(fc_direct_text(cell)) : (uint64_t)cell->integer));
    }
    return hash;
}

bool fc_direct_keep_distinct(const fc_direct_key *keys, int key_count, void *work,
                             fc_direct_rows *rows) {
    const size_t count = rows->count;
    if (count == 0) return true;
    size_t bucket_count = 4;
    while (bucket_count < 4 * count)
        bucket_count *= 2;
    uint32_t *buckets = memset(work, 0, bucket_count * sizeof *buckets); /* A row plus 1. */
    size_t kept = 0, collisions = 0;
    for (uint32_t row = 0; row < count; row++) {
        size_t at = hash_row(keys, key_count, row) & (bucket_count - 1);
        while (buckets[at] && count_equal_keys(keys, key_count, buckets[at] - 1, row) < key_count) {
            if (++collisions > MAX_COLLISIONS_FOR_A_ROW * count) return false;
            at = (at + 1) & (bucket_count - 1);
        }
        if (buckets[at]) continue;
        buckets[at] = row + 1;
        rows->sources[kept++] = row;
    }
    rows->count = kept;
    return true;
}
