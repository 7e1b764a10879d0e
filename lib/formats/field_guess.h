/* What a table's columns hold, found from all its rows. */
#ifndef FC_FORMATS_FIELD_GUESS_H
#define FC_FORMATS_FIELD_GUESS_H

#include "formats/column_names.h"

#include <fedcast/type.h>

#include <float.h>

/* It owns its members. */
typedef struct fc_field_guess {
    char *name; /* As the file spells it. It may be empty, or repeated. */
    /* Holds every value unchanged, with `?` where one is missing or NaN. NULL if no type holds the
     * column, or if it has no value at all and no schema gives it a type. */
    fc_type *type;
    /* Just those parts of `type` that have an integer which float64 would round; or NULL. */
    fc_type *long_integers;
    bool has_no_value;
    bool is_row_numbers; /* It only counts each file's rows from 0 or 1, or is empty. */
    bool fits_text;      /* Every part so far could give it as str. */
    char *remark; /* Why there is no type, or why it may surprise; or NULL. It names the file. */
} fc_field_guess;

void fc_field_guess_free(fc_field_guess *guess); /* Frees its members, and zeroes it. */
void fc_field_guesses_free(fc_buffer *guesses);  /* A buffer of fc_field_guess. */

/* The names of a buffer of fc_field_guess. The caller frees them. */
fc_column_names *fc_field_guesses_names(const fc_buffer *guesses);

static inline bool fc_is_long_integer(int64_t value) {
    const uint64_t size = value < 0 ? -(uint64_t)value : (uint64_t)value;
    return size >> DBL_MANT_DIG && size >> __builtin_ctzll(size) >> DBL_MANT_DIG;
}

/* The caller owns what these give, which is NULL if there is no such type. */

/* With `?`, or for a struct with `?` on each field. */
fc_type *fc_type_allow_missing(const fc_type *type);

/* The narrowest type for the values of both. Fields are paired by the rule of column_names.h, and
 * one that only one struct has may be missing. Integers beside floats give float64, so ask
 * fc_type_rounds. */
fc_type *fc_type_widen(const fc_type *a, const fc_type *b);

/* The same, but a field that only one has stays as it is. For two `long_integers`. */
fc_type *fc_type_unite(const fc_type *a, const fc_type *b);

/* Whether `type` has a float where `long_integers`, which may be NULL, has an integer. */
bool fc_type_rounds(const fc_type *type, const fc_type *long_integers);

#endif
