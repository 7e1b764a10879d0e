#include "engine/sql/direct/rows.h"

#define SIGN_BIT (UINT64_C(1) << 63)

enum { INSERTION_ROWS = 32, MAX_COLLISIONS_FOR_A_ROW = 16 };

typedef struct entry {
    uint64_t prefix; /* Rises with the first key, but may be the same for unequal ones. */
    uint32_t row;
} entry;

_Static_assert(2 * sizeof(entry) <= FC_DIRECT_WORK_CELLS * sizeof(fc_direct_cell), "two arrays");

typedef struct ordering {
    const fc_direct_key *keys;
    int key_count;
} ordering;

static uint64_t rising_prefix(const fc_direct_cell *cell, unsigned types) {
    if (!cell->type) return 0;
    if (types == FC_DIRECT_INTEGER) return (uint64_t)cell->integer ^ SIGN_BIT;
    if (types == FC_DIRECT_TEXT) {
        uint64_t prefix = 0;
        for (size_t i = 0; i < FC_MIN(cell->size, sizeof prefix); i++)
            prefix |= (uint64_t)cell->text[i] << (56 - 8 * i);
        return prefix;
    }
    const uint64_t bits = (uint64_t)fc_direct_real(fc_direct_as_real(cell)).integer;
    return bits & SIGN_BIT ? ~bits : bits | SIGN_BIT;
}

static bool row_precedes(ordering by, uint32_t a, uint32_t b) {
    for (const fc_direct_key *key = by.keys; key < by.keys + by.key_count; key++) {
        const int order = fc_direct_compare(&key->cells[a], &key->cells[b]);
        if (order != 0) return (order < 0) != key->descending;
    }
    return false;
}

static inline bool precedes(ordering by, const entry *a, const entry *b) {
    return a->prefix != b->prefix ? a->prefix < b->prefix : row_precedes(by, a->row, b->row);
}

static void sort_by_insertion(ordering by, entry *entries, size_t count) {
    for (size_t i = 1; i < count; i++) {
        const entry moved = entries[i];
        size_t at = i;
        for (; at > 0 && precedes(by, &moved, &entries[at - 1]); at--)
            entries[at] = entries[at - 1];
        entries[at] = moved;
    }
}

static void sort_entries(ordering by, entry *entries, size_t count, entry *spare) {
    if (count <= INSERTION_ROWS) {
        sort_by_insertion(by, entries, count);
        return;
    }
    const size_t half = count / 2;
    sort_entries(by, entries, half, spare);
    sort_entries(by, entries + half, count - half, spare);
    const entry *left = memcpy(spare, entries, half * sizeof *spare), *right = entries + half;
    for (entry *out = entries; left < spare + half; out++) {
        const bool takes_right = right < entries + count && precedes(by, right, left);
        *out = takes_right ? *right++ : *left++;
    }
}

void fc_direct_sort(const fc_direct_key *keys, int key_count, void *work, fc_direct_rows *rows) {
    entry *entries = work;
    const size_t count = rows->count;
    for (uint32_t row = 0; row < count; row++) {
        const uint64_t prefix = key_count ? rising_prefix(&keys->cells[row], keys->types) : 0;
        entries[row] = (entry){key_count && keys->descending ? ~prefix : prefix, row};
    }
    sort_entries((ordering){keys, key_count}, entries, count, entries + count);
    for (size_t i = 0; i < count; i++)
        rows->sources[i] = entries[i].row;
}

static inline int count_equal_keys(const fc_direct_key *keys, int key_count, size_t a, size_t b) {
    int equal = 0;
    while (equal < key_count &&
           fc_direct_compare(&keys[equal].cells[a], &keys[equal].cells[b]) == 0)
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
