/* Ordering rows, and finding those that are equal. */
#ifndef FC_ENGINE_SQL_DIRECT_ROWS_H
#define FC_ENGINE_SQL_DIRECT_ROWS_H

#include "engine/sql/direct/cell.h"

typedef struct fc_direct_key {
    const fc_direct_cell *cells;
    unsigned types;
    bool descending;
} fc_direct_key;

/* What a row begins. Peers are rows that are equal in every key. */
enum { FC_DIRECT_NOTHING, FC_DIRECT_NEW_PEERS, FC_DIRECT_NEW_PARTITION };

/* The rows of a stage. */
typedef struct fc_direct_rows {
    size_t count;
    uint32_t *sources; /* Their numbers in the stage before. */
    uint8_t *begins;   /* Once marked; after the last row, a partition begins. */
} fc_direct_rows;

/* `work` has room for this many cells for each row. */
enum { FC_DIRECT_WORK_CELLS = 2 };

/* Sets the sources of `rows->count` rows. Ties keep their order, as in SQLite's sorter. */
void fc_direct_sort(const fc_direct_key *keys, int key_count, void *work, fc_direct_rows *rows);
void fc_direct_mark(const fc_direct_key *keys, int key_count, int partition_key_count,
                    fc_direct_rows *rows);

/* Narrows `rows->count` rows to the first of each that are equal. No key has both integers and
 * reals. False if their hashes collide so often that it would take long. */
bool fc_direct_keep_distinct(const fc_direct_key *keys, int key_count, void *work,
                             fc_direct_rows *rows);

#endif
