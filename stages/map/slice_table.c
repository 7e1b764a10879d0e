#include "stages/map/slice_table.h"

enum { FIRST_BITS = 8 };

typedef struct fc_slice_cell {
    uint32_t key_plus_one; /* 0 in a free cell. */
    int32_t place;         /* A row of `values`, or the complement of an index in `failures`. */
} cell;

static size_t cell_count(const fc_slice_table *table) {
    return (size_t)1 << table->bits;
}

fc_slice_table fc_slice_table_new(const fc_type *type) {
    return (fc_slice_table){.values = fc_column_new(type),
                            .cells = fc_alloc(1 << FIRST_BITS, sizeof(cell)),
                            .bits = FIRST_BITS};
}

void fc_slice_table_free(fc_slice_table *table) {
    fc_column_free(table->values);
    fc_failures_free(&table->failures);
    free(table->cells);
}

void fc_slice_table_clear(fc_slice_table *table) {
    fc_column_truncate(table->values, 0);
    fc_failures_clear(&table->failures);
    memset(table->cells, 0, cell_count(table) * sizeof(cell));
    table->used = 0;
}

size_t fc_slice_table_bytes(const fc_slice_table *table) {
    return fc_column_bytes(table->values) + table->failures.causes.size +
           2 * table->used * sizeof(cell);
}

/* The key's cell, or the free one that it would take. */
static cell *probe(const fc_slice_table *table, uint32_t key_plus_one) {
    uint64_t hash = key_plus_one * UINT64_C(0x9E3779B97F4A7C15);
    hash = (hash ^ (hash >> 32)) * UINT64_C(0x9E3779B97F4A7C15);
    size_t at = hash >> (64 - table->bits);
    while (table->cells[at].key_plus_one && table->cells[at].key_plus_one != key_plus_one)
        at = (at + 1) & (cell_count(table) - 1);
    return &table->cells[at];
}

static void grow(fc_slice_table *table) {
    cell *old = table->cells;
    const size_t old_count = cell_count(table);
    table->bits++;
    table->cells = fc_alloc(cell_count(table), sizeof(cell));
    for (size_t i = 0; i < old_count; i++) {
        if (old[i].key_plus_one) *probe(table, old[i].key_plus_one) = old[i];
    }
    free(old);
}

bool fc_slice_table_want(fc_slice_table *table, int32_t key) {
    cell *found = probe(table, (uint32_t)key + 1);
    if (found->key_plus_one) return false;
    found->key_plus_one = (uint32_t)key + 1;
    if (2 * ++table->used > cell_count(table)) grow(table);
    return true;
}

void fc_slice_table_fill(fc_slice_table *table, const int32_t *keys, size_t count,
                         const fc_failures *failures) {
    size_t row = table->values->rows - (count - failures->count), failure = 0;
    for (size_t i = 0; i < count; i++) {
        cell *found = probe(table, (uint32_t)keys[i] + 1);
        if (failure < failures->count && fc_failures_position(failures, failure) == i) {
            found->place = ~(int32_t)table->failures.count;
            fc_failures_add(&table->failures, table->failures.count,
                            fc_failures_cause(failures, failure++));
        } else {
            found->place = (int32_t)row++;
        }
    }
}

const char *fc_slice_table_find(const fc_slice_table *table, int32_t key, size_t *row) {
    const int32_t place = probe(table, (uint32_t)key + 1)->place;
    if (place < 0) return fc_failures_cause(&table->failures, ~(size_t)place);
    *row = (size_t)place;
    return NULL;
}
