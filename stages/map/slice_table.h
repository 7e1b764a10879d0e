/* The slices of the shard in hand, as a column to gather from. Keys here are the codes of
 * key_codes.h. */
#ifndef FC_STAGES_MAP_SLICE_TABLE_H
#define FC_STAGES_MAP_SLICE_TABLE_H

#include "messages/results.h"

typedef struct fc_slice_table {
    fc_column *values;
    fc_failures failures;
    struct fc_slice_cell *cells;
    size_t used;
    unsigned bits; /* There are 2^bits cells. */
} fc_slice_table;

fc_slice_table fc_slice_table_new(const fc_type *type);
void fc_slice_table_free(fc_slice_table *table); /* Accepts {0}. */
void fc_slice_table_clear(fc_slice_table *table);
size_t fc_slice_table_bytes(const fc_slice_table *table);

/* Notes a key, which is not negative. True if it is new, and so has to be asked for. */
bool fc_slice_table_want(fc_slice_table *table, int32_t key);

/* Gives `count` wanted keys their answers: a failure for some, and for the others the rows that
 * have just been added to `values`. */
void fc_slice_table_fill(fc_slice_table *table, const int32_t *keys, size_t count,
                         const fc_failures *failures);

/* For a key that has been filled: NULL and its row in `values`, or why it has no slice. */
const char *fc_slice_table_find(const fc_slice_table *table, int32_t key, size_t *row);

#endif
