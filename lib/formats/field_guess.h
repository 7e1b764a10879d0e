/* What a table's columns hold, found from all its rows. */
#ifndef FC_FORMATS_FIELD_GUESS_H
#define FC_FORMATS_FIELD_GUESS_H

#include "base/buffer.h"

#include <fedcast/type.h>

/* It owns its members. */
typedef struct fc_field_guess {
    char *name; /* As the file spells it. It may be empty, or repeated. */
    /* Holds every value unchanged, with `?` where one is missing. NULL if the column has no value
     * at all, or if no type holds it. */
    fc_type *type;
    bool has_no_value;
    bool is_row_numbers; /* It only counts each file's rows from 0 or 1, or is empty. */
    char *remark; /* Why there is no type, or why it may surprise; or NULL. It names the file. */
} fc_field_guess;

/* Frees a buffer of fc_field_guess. */
void fc_field_guesses_free(fc_buffer *guesses);

/* The narrowest type that holds the values of both, or NULL if there is none. Integers beside
 * floats give float64. If `cells_are_text`, as in CSV, any two scalars give str. The caller owns
 * it.
 */
fc_type *fc_type_widen(const fc_type *a, const fc_type *b, bool cells_are_text);

#endif
