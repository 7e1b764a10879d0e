/* CSV text into records of cells: RFC 4180, with any separator and any line ending. */
#ifndef FC_FORMATS_CSV_SPLITTER_H
#define FC_FORMATS_CSV_SPLITTER_H

#include "formats/input.h"

#define FC_MAX_CSV_COLUMNS 1000000

/* Starts as {.input, .separator, .next_line}. */
typedef struct fc_csv_splitter {
    fc_input *input;
    uint8_t separator;
    uint8_t escape; /* A backslash, or 0. */
    bool has_no_quotes;
    bool skip_spaces; /* Before each cell, as in "a, b, c". */
    size_t next_line;

    /* The record last given, borrowed until the next. */
    size_t line;
    const fc_bytes *cells;
    size_t count;
    const uint8_t *start; /* Of its text in the input. */

    /* size_t, rising: the cells that go on after a closing quote, as "5" disk does. Where they end
     * is clear, but not what they mean. */
    fc_buffer misquoted;

    size_t room; /* For cells. */
    fc_buffer cell_room, escaped, unescaped;
} fc_csv_splitter;

/* Splits the next record. *found is false after the last. FC_ERR_INPUT names neither the file nor
 * `line`. */
fc_status fc_csv_split(fc_csv_splitter *splitter, bool *found, fc_error *err);
fc_status fc_csv_split_filled(fc_csv_splitter *splitter, bool *found,
                              fc_error *err); /* Not blank. */
void fc_csv_splitter_free(fc_csv_splitter *splitter);

/* FC_ERR_INPUT, for a cell in `misquoted`. */
fc_status fc_csv_refuse_misquoted(fc_error *err);
bool fc_csv_is_misquoted(const fc_csv_splitter *splitter, size_t index);

/* The record as the file has it, with its line ending. */
static inline fc_bytes fc_csv_record_text(const fc_csv_splitter *record) {
    return (fc_bytes){record->start, (size_t)(record->input->at - record->start)};
}

/* Empty if the record ends before it. */
static inline fc_bytes fc_csv_cell(const fc_csv_splitter *record, size_t index) {
    return index < record->count ? record->cells[index] : fc_bytes_of("");
}

/* Whether the file has the cell with neither quotes around it nor escapes in it. */
bool fc_csv_is_bare(const fc_csv_splitter *record, size_t index);

static inline bool fc_csv_begins_with_quote(const fc_csv_splitter *record) {
    return *record->start == '"' && !record->has_no_quotes;
}

/* Whether the record has nothing but spaces and separators. */
bool fc_csv_is_blank(const fc_csv_splitter *splitter);

/* The number of cells up to the last that has more than spaces. */
size_t fc_csv_filled_width(const fc_csv_splitter *splitter);

/* Without the spaces, tabs and no-break spaces around it. */
fc_bytes fc_csv_trim(fc_bytes cell);

/* In any letter case. `words` ends with NULL. */
bool fc_csv_is_one_of(fc_bytes cell, const char *const *words);

#endif
