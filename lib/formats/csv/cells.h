/* The cells of a CSV row into a column, as its type directs. */
#ifndef FC_FORMATS_CSV_CELLS_H
#define FC_FORMATS_CSV_CELLS_H

#include "formats/csv/options.h"
#include "formats/csv/splitter.h"
#include "values/column.h"

/* Starts as {0}. */
typedef struct fc_csv_cells {
    const fc_csv_options *options;
    fc_buffer bindings;
    fc_buffer structs;  /* fc_column *, inner ones first. */
    bool takes_empty;   /* Each cell that is read may be empty. */
    bool takes_missing; /* Some may be missing. */
} fc_csv_cells;

/* The leaves of `rows` take, in turn, the cells at `indexes`. It looks at the records ahead of
 * `splitter` for their decimal marks, and borrows `options` and `rows`. */
void fc_csv_cells_bind(const fc_csv_splitter *splitter, const fc_csv_options *options,
                       fc_column *rows, const size_t *indexes, fc_csv_cells *cells);
void fc_csv_cells_free(fc_csv_cells *cells);

/* Adds the record as a row. After FC_ERR_INPUT, *faulty is the cell's index. */
fc_status fc_csv_cells_read(fc_csv_cells *cells, const fc_csv_splitter *record, size_t *faulty,
                            fc_error *err);

/* Whether the cell at `index` is a missing value where text is expected, or where anything else
 * is. */
bool fc_csv_is_missing_text(const fc_csv_options *options, const fc_csv_splitter *record,
                            size_t index);
bool fc_csv_is_missing_value(const fc_csv_options *options, fc_bytes cell);

#endif
