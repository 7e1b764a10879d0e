/* A tensor as one cell of the server database, in the form that lookups read. */
#ifndef FC_DB_CELL_H
#define FC_DB_CELL_H

#include "values/column.h"

#include <sqlite3.h>

/* The statement borrows from `cell`. A scalar NaN becomes NULL.
 * FC_ERR_INPUT: SQLite cannot hold the value. */
fc_status fc_db_bind_cell(sqlite3_stmt *statement, int parameter, const fc_column *cell, size_t row,
                          fc_error *err);

#endif
