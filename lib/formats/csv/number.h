/* Numbers and truth values as spreadsheets and people write them. */
#ifndef FC_FORMATS_CSV_NUMBER_H
#define FC_FORMATS_CSV_NUMBER_H

#include "formats/number.h"

/* What is known of a column's decimal mark. It decides whether 1.234 and 1,234 are fractions or
 * thousands; each cell that is read may add to it. */
typedef struct fc_csv_notation {
    char mark;           /* '.', ',' or 0. */
    bool assumed;        /* No cell has proved `mark`. */
    bool is_given;       /* By --csv decimal. */
    bool point_is_usual; /* With no proof either way, 1.234 is a fraction. */
} fc_csv_notation;

/* The decimal mark that `cell` proves, or 0. */
char fc_csv_proved_mark(fc_bytes cell);

/* Whether a cell without padding is a number, with either decimal mark. Gives one reading of it,
 * which borrows `plain`, of FC_MAX_NUMBER_CHARS + 1 bytes. */
bool fc_csv_scan_number(fc_bytes cell, char *plain, fc_decimal *decimal, char *proved_mark);

/* Stores a cell as a bool, integer or float dtype, in any spelling; fc_number_read is faster for
 * the plain one. FC_ERR_INPUT shows the cell. */
fc_status fc_csv_read_number(fc_bytes cell, fc_dtype dtype, fc_csv_notation *notation,
                             void *element, fc_error *err);

#endif
