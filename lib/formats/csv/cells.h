/* The cells of a CSV row into a column, as its type directs. */
#ifndef FC_FORMATS_CSV_CELLS_H
#define FC_FORMATS_CSV_CELLS_H

#include "formats/csv/block.h"
#include "formats/csv/options.h"
#include "formats/csv/splitter.h"
#include "formats/field_notes.h"

/* Starts as {0}. */
typedef struct fc_csv_cells {
    const fc_csv_options *options;
    fc_buffer bindings;
    fc_buffer structs; /* fc_column *, inner ones first. */
    fc_buffer absent;  /* fc_column *, which the file lacks. */
    uint8_t separator;
    bool takes_empty;   /* Each cell that is read may be empty. */
    bool takes_missing; /* Some may be missing. */
    bool has_texts, block_is_utf8;
} fc_csv_cells;

/* One of the leaves of a column of rows. */
typedef struct fc_csv_leaf {
    fc_column *column;
    fc_field_notes *notes;
    size_t index; /* Of its cell, or FC_NO_COLUMN if the file has none. */
} fc_csv_leaf;

/* Adds an fc_csv_leaf for each, without its index, in the order of fc_csv_names_add_cells. */
void fc_csv_leaves_list(fc_column *rows, fc_field_notes *notes, fc_buffer *leaves);

/* Takes decimal marks from the leaves' notes and from the records ahead of `splitter`. It borrows
 * `options`, `rows` and the notes. */
void fc_csv_cells_bind(const fc_csv_splitter *splitter, const fc_csv_options *options,
                       fc_column *rows, const fc_buffer *leaves, fc_csv_cells *cells);

/* After the last row, notes the decimal marks for later parts. FC_ERR_INPUT: an earlier part was
 * read with a mark that this one casts doubt on. */
fc_status fc_csv_cells_note_marks(const fc_csv_cells *cells, fc_error *err);
void fc_csv_cells_free(fc_csv_cells *cells);

/* Adds the record as a row. After FC_ERR_INPUT, *faulty is the cell's index. */
fc_status fc_csv_cells_read(fc_csv_cells *cells, const fc_csv_splitter *record, size_t *faulty,
                            fc_error *err);

/* The same for all the rows of a block, with the same first fault, which is in *row. */
fc_status fc_csv_cells_read_block(fc_csv_cells *cells, const fc_csv_block *block, size_t *row,
                                  size_t *faulty, fc_error *err);

/* Whether a cell is a missing value where text is expected, or where anything else is. */
bool fc_csv_is_missing_text(const fc_csv_options *options, fc_bytes cell, bool is_bare);
bool fc_csv_is_missing_value(const fc_csv_options *options, fc_bytes cell);

#endif
