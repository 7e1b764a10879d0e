/* A hash index that lists the rows of a table that may hold a key, in rising order. */
#ifndef FC_ENGINE_SQL_INDEX_H
#define FC_ENGINE_SQL_INDEX_H

#include "base/buffer.h"

#define FC_SQL_NO_ROW UINT32_MAX

/* Starts as {0}. */
typedef struct fc_sql_index {
    fc_buffer buckets, entries;
} fc_sql_index;

/* Equal for an integer and a real that SQLite takes as equal. */
uint64_t fc_sql_hash_integer(int64_t value);
uint64_t fc_sql_hash_real(double value);

/* Empties the index, keeping its memory. Then add each of the rows, from the last to the first. */
void fc_sql_index_reset(fc_sql_index *index, uint32_t rows);
void fc_sql_index_add(fc_sql_index *index, uint32_t row, uint64_t hash);
void fc_sql_index_free(fc_sql_index *index);

/* Rows with this hash, and now and then another; FC_SQL_NO_ROW after the last. */
uint32_t fc_sql_index_first(const fc_sql_index *index, uint64_t hash);
uint32_t fc_sql_index_next(const fc_sql_index *index, uint32_t row);

#endif
