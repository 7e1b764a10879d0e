/* Which of the records below a CSV header are rows, and whether their cells line up with it. */
#ifndef FC_FORMATS_CSV_ROWS_H
#define FC_FORMATS_CSV_ROWS_H

#include "formats/csv/header.h"

/* What tells whose a row is. */
typedef enum fc_csv_key {
    FC_CSV_BY_COLUMN,
    FC_CSV_BY_FILE,
    FC_CSV_BY_POSITION, /* So nothing that may be a row is skipped. */
} fc_csv_key;

/* What becomes of a record that has a cell for each column, and nothing in any. */
typedef enum fc_csv_empty_rows {
    FC_CSV_EMPTY_SKIPPED,
    FC_CSV_EMPTY_REFUSED, /* Unless no row follows. */
    FC_CSV_EMPTY_TEXTS,   /* A row, unless it is an empty line; that is refused. */
    FC_CSV_EMPTY_KEPT,
} fc_csv_empty_rows;

/* It owns nothing. */
typedef struct fc_csv_rows {
    fc_csv_splitter *splitter;
    const fc_csv_header *header;
    const fc_csv_options *options;
    fc_csv_key key;
    fc_csv_empty_rows empty_rows;

    bool has_row_names; /* The file's header lacks the first of `header`'s columns. */
    bool has_numbers;   /* In the first row. */
    size_t row_width;   /* Of the first row; 0 until then. */
    size_t plain_width; /* A record of this width needs no check of it. 0 while all need a look. */
    size_t empty_line;  /* An empty row that no other may follow, or 0. */
    bool has_total;     /* Some row began with the word Total. */
    /* Why the latest row may not be the file's last, or NULL; and its line. */
    const char *fault_if_last;
    size_t latest_line;
    /* By a first cell's first byte, a bit for each size modulo 64 that calls for a closer look. */
    uint64_t unusual_sizes[256];
} fc_csv_rows;

/* Borrows `splitter`, which has just passed `header`. If the rows begin with R's row names, the
 * header gains an unnamed column for them. As from fc_csv_split, FC_ERR_INPUT here leaves naming
 * the file and splitter->line to the caller. */
fc_status fc_csv_rows_begin(fc_csv_splitter *splitter, fc_csv_header *header,
                            const fc_csv_options *options, fc_csv_key key, fc_csv_rows *rows,
                            fc_error *err);

/* Settles what becomes of empty rows, by whether each cell that is read may be empty, and whether
 * some may be missing. */
void fc_csv_rows_expect(fc_csv_rows *rows, bool takes_empty, bool takes_missing);

/* Goes on from the record just split, if *found, to the first that is a row. */
fc_status fc_csv_rows_next_slowly(fc_csv_rows *rows, bool *found, fc_error *err);

/* Whether a record with this first cell may be blank, a header or a total. */
static inline bool fc_csv_rows_is_unusual(const fc_csv_rows *rows, fc_bytes first) {
    return first.size == 0 || rows->unusual_sizes[first.data[0]] >> first.size % 64 & 1 ||
           first.data[first.size - 1] == ' ';
}

/* Leaves the next row in the splitter. *found is false after the last. */
static inline fc_status fc_csv_rows_next(fc_csv_rows *rows, bool *found, fc_error *err) {
    fc_csv_splitter *record = rows->splitter;
    const fc_status status = fc_csv_split(record, found, err);
    if (status != FC_OK) return status;
    if (*found && record->count == rows->plain_width && record->next_line == record->line + 1 &&
        !fc_csv_rows_is_unusual(rows, record->cells[0]))
        return FC_OK;
    return fc_csv_rows_next_slowly(rows, found, err);
}

#endif
