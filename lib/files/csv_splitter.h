/* CSV text into records of cells: RFC 4180, with any separator and any line ending. */
#ifndef FC_FILES_CSV_SPLITTER_H
#define FC_FILES_CSV_SPLITTER_H

#include "files/input.h"

#define FC_MAX_CSV_COLUMNS 1000000

/* Starts as {.input, .separator, .next_line}. */
typedef struct fc_csv_splitter {
    fc_input *input;
    uint8_t separator;
    bool skip_spaces; /* Before each cell, as in "a, b, c". */
    size_t next_line;

    /* The record last given, borrowed until the next. */
    size_t line;
    const fc_bytes *cells;
    size_t count;

    fc_buffer cell_room, escaped, unescaped;
} fc_csv_splitter;

/* Splits the next record that is not blank. *found is false after the last. FC_ERR_INPUT names
 * neither the file nor `line`. */
fc_status fc_csv_split(fc_csv_splitter *splitter, bool *found, fc_error *err);
void fc_csv_splitter_free(fc_csv_splitter *splitter);

/* Without the spaces, tabs and no-break spaces around it. */
fc_bytes fc_csv_trim(fc_bytes cell);

#endif
