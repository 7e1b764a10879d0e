/* Guessing the types of a CSV file's columns, so that no cell changes. */
#ifndef FC_FORMATS_CSV_GUESS_H
#define FC_FORMATS_CSV_GUESS_H

#include "base/text.h"
#include "formats/column_names.h"
#include "formats/csv/options.h"
#include "formats/csv/splitter.h"
#include "types/dtype.h"

/* Why a column that looks like numbers or bools is text. */
typedef enum fc_csv_doubt {
    FC_CSV_NO_DOUBT,
    FC_CSV_GAP,      /* A cell such as NA is no value of the type. */
    FC_CSV_SPELLING, /* All are numbers, but "3,7" may be a list, or a float would lose digits. */
} fc_csv_doubt;

typedef struct fc_csv_guess {
    fc_dtype dtype;      /* FC_INT64, FC_FLOAT64, FC_BOOL or FC_STR: what holds every cell. */
    bool is_row_numbers; /* The cells are empty, or count each part's rows from 0 or 1. */

    fc_csv_doubt doubt;
    fc_dtype likely_dtype; /* Were it not for the doubt. */
    size_t line;           /* The first cell that causes the doubt. */
    fc_quoted cell;
} fc_csv_guess;

/* What has been seen of each column. */
typedef struct fc_csv_tally fc_csv_tally;

/* Borrows `options`. */
fc_csv_tally *fc_csv_tally_new(size_t width, uint8_t separator, const fc_csv_options *options);
void fc_csv_tally_free(fc_csv_tally *tally);
void fc_csv_tally_add(fc_csv_tally *tally, const fc_csv_splitter *row);
void fc_csv_tally_guess(const fc_csv_tally *tally,
                        fc_csv_guess *guesses); /* One for each column. */

/* Adds an fc_field_guess for each column, unless there was no row. `file` is for remarks. */
void fc_csv_tally_fields(const fc_csv_tally *tally, const char *file,
                         const fc_column_names *columns, fc_buffer *guesses);

/* The first row's line, if it is all words and some column has only numbers below it; or else 0. */
size_t fc_csv_tally_line_of_names(const fc_csv_tally *tally);

#endif
