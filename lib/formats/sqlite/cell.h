/* The cells of an SQLite table, each of which may be of any storage class. */
#ifndef FC_FORMATS_SQLITE_CELL_H
#define FC_FORMATS_SQLITE_CELL_H

#include "formats/field_guess.h"
#include "values/column.h"

#include <sqlite3.h>

/* Each adds one row to the column. */
fc_status fc_sqlite_cell_read(sqlite3_stmt *row, int index, fc_column *column, fc_error *err);
fc_status fc_sqlite_cell_read_id(sqlite3_stmt *row, int index, fc_column *ids, fc_error *err);

/* What a column's cells have held. Starts as {0}. */
typedef struct fc_sqlite_cells {
    bool has_null, has_integer, has_real, has_empty_text, has_text, has_blob;
    bool has_long_integer; /* float64 would round it. */
} fc_sqlite_cells;

void fc_sqlite_cells_add(fc_sqlite_cells *cells, sqlite3_stmt *row, int index);

/* The remark, if any, begins with `place`. */
fc_field_guess fc_sqlite_cells_guess(const fc_sqlite_cells *cells, const char *name,
                                     const char *place);

#endif
