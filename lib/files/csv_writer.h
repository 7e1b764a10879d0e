/* Rows of CSV, cell by cell. */
#ifndef FC_FILES_CSV_WRITER_H
#define FC_FILES_CSV_WRITER_H

#include "values/column.h"

/* Starts as {.out, .separator}. */
typedef struct fc_csv_writer {
    fc_buffer *out;
    char separator;
    bool in_row;
    fc_buffer json;
} fc_csv_writer;

char fc_csv_separator_for(const char *path); /* A tab for .tsv, otherwise a comma. */

/* Text that a spreadsheet would take for a formula gets an apostrophe in front. Empty text is "",
 * which tells it from a cell with no value. */
void fc_csv_write_text(fc_csv_writer *writer, fc_bytes text);
void fc_csv_write_blanks(fc_csv_writer *writer, size_t count);

/* The cells of a value, as csv_layout.h names them. */
void fc_csv_write_cells(fc_csv_writer *writer, const fc_column *column, size_t row);

void fc_csv_end_row(fc_csv_writer *writer);
void fc_csv_writer_free(fc_csv_writer *writer);

#endif
