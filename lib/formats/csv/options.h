/* What --csv KEY=VALUE says about a file. */
#ifndef FC_FORMATS_CSV_OPTIONS_H
#define FC_FORMATS_CSV_OPTIONS_H

#include "formats/source.h"

enum { FC_CSV_MOST_NULLS = 16 };

typedef enum fc_csv_answer { FC_CSV_UNSAID, FC_CSV_YES, FC_CSV_NO } fc_csv_answer;

/* What was not said is zero. It borrows the texts that it was parsed from. */
typedef struct fc_csv_options {
    const char *columns; /* Names with commas between, for a file with no header. */
    size_t header_line;
    uint8_t separator, escape;
    char decimal;
    fc_csv_answer has_quotes, has_row_names, keeps_empty_rows, keeps_totals;
    fc_bytes nulls[FC_CSV_MOST_NULLS];
    size_t null_count;
} fc_csv_options;

/* A key that begins with `server.` or `clients.` is for that file alone. */
typedef enum fc_csv_role { FC_CSV_CLIENTS, FC_CSV_SERVER } fc_csv_role;

/* FC_ERR_INPUT says what is allowed instead. */
fc_status fc_csv_options_parse(fc_texts texts, fc_csv_role role, fc_csv_options *out,
                               fc_error *err);
fc_status fc_csv_options_check(fc_texts texts, fc_error *err); /* For both roles. */

static inline bool fc_csv_options_is_null(const fc_csv_options *options, fc_bytes cell) {
    for (size_t i = 0; i < options->null_count; i++) {
        if (fc_bytes_equal(cell, options->nulls[i])) return true;
    }
    return false;
}

#endif
