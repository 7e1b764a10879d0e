/* Rows of CSV, cell by cell. */
#ifndef FC_FORMATS_CSV_WRITER_H
#define FC_FORMATS_CSV_WRITER_H

#include "formats/csv/layout.h"
#include "values/column.h"

/* Starts as {.out, .separator, .is_exact}. */
typedef struct fc_csv_writer {
    fc_buffer *out;
    char separator;
    bool is_exact; /* No text is guarded. */
    int64_t guarded_cells;
    bool in_row;
    fc_buffer json;
} fc_csv_writer;

char fc_csv_separator_for(const char *path); /* A tab for .tsv, otherwise a comma. */

/* Whether a spreadsheet would run the text as a formula. A number, such as -5, is none. */
bool fc_csv_is_formula(fc_bytes text);

/* A formula is guarded by an apostrophe in front, unless the writer is exact. Empty text is "",
 * which tells it from a cell with no value. */
void fc_csv_write_text(fc_csv_writer *writer, fc_bytes text);
void fc_csv_write_blanks(fc_csv_writer *writer, size_t count);

/* Writes a whole row. FC_ERR_INPUT: two columns would have one name. */
fc_status fc_csv_write_header(fc_csv_writer *writer, const fc_csv_names *names, fc_error *err);

/* The cells of a value, as layout.h names them. A missing one is blank. */
void fc_csv_write_cells(fc_csv_writer *writer, const fc_column *column, size_t row);

void fc_csv_end_row(fc_csv_writer *writer);
void fc_csv_writer_free(fc_csv_writer *writer);

#endif
