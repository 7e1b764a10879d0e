/* Between columns of values and arrays of cells. */
#ifndef FC_ENGINE_SQL_DIRECT_COLUMNS_H
#define FC_ENGINE_SQL_DIRECT_COLUMNS_H

#include "engine/sql/direct/cell.h"
#include "engine/sql/table.h"

/* Reads the current call's cells of a column of numbers or texts. False if one is no valid cell, or
 * the texts have more than `most_bytes`. */
bool fc_direct_load(const fc_sql_table *table, size_t column, size_t most_bytes,
                    fc_direct_cell *out);

/* Adds cells as elements of a tensor, and to *bytes what a budget counts for them. Unless the
 * tensor's rows are scalars, the caller ends the row. False, leaving it half-written, if one does
 * not fit. */
bool fc_direct_store(const fc_direct_cell *cells, size_t count, fc_column *tensor, size_t *bytes);

#endif
