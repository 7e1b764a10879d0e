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

/* What else a format can read. */
typedef enum fc_leniency {
    FC_READS_EXACTLY,
    FC_READS_CELLS_AS_TEXT,     /* Any two scalars or tensors give str, as in CSV. */
    FC_READS_ABSENT_AS_MISSING, /* A field that only one struct has gains a `?`, as in JSON. */
} fc_leniency;

/* The narrowest type that holds the values of both, or NULL if there is none. Integers beside
 * floats give float64. The caller owns it. */
fc_type *fc_type_widen(const fc_type *a, const fc_type *b, fc_leniency leniency);

#endif
