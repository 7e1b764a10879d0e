/* Guessing the type of CSV cells that hold lists of numbers. */
#ifndef FC_FORMATS_CSV_LIST_GUESS_H
#define FC_FORMATS_CSV_LIST_GUESS_H

#include "formats/csv/list_cell.h"

/* Starts as {0}. Cells are tried as integers, or as floats. */
typedef struct fc_csv_list_guesser {
    fc_column *columns[2];
    fc_csv_list_reader readers[2];
} fc_csv_list_guesser;

/* Widens *type, which the caller owns, to hold the cell too.
 * Gives false if the cell is no tensor of numbers, has another rank, or would make floats of
 * integers that float64 rounds. *has_long_integer remembers whether there is one. */
bool fc_csv_list_guess(fc_csv_list_guesser *guesser, fc_bytes cell, fc_type **type,
                       bool *has_long_integer);
void fc_csv_list_guesser_free(fc_csv_list_guesser *guesser);

#endif
