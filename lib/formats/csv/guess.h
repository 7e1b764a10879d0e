/* Guessing the types of a CSV file's columns, so that no cell changes. */
#ifndef FC_FORMATS_CSV_GUESS_H
#define FC_FORMATS_CSV_GUESS_H

#include "formats/column_names.h"
#include "formats/csv/options.h"
#include "formats/csv/splitter.h"

/* What has been seen of each column. */
typedef struct fc_csv_tally fc_csv_tally;

/* Borrows `options`. */
fc_csv_tally *fc_csv_tally_new(size_t width, uint8_t separator, const fc_csv_options *options);
void fc_csv_tally_free(fc_csv_tally *tally);
void fc_csv_tally_add(fc_csv_tally *tally, const fc_csv_splitter *row);

/* Adds an fc_field_guess for each column, unless there was no row. `file` is for remarks. */
void fc_csv_tally_fields(const fc_csv_tally *tally, const char *file,
                         const fc_column_names *columns, fc_buffer *guesses);

/* The first row's line, if it is all words and some column has only numbers below it; or else 0. */
size_t fc_csv_tally_line_of_names(const fc_csv_tally *tally);

#endif
