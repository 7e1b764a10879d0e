/* Numbers as decimal text: exact in both directions, and the same in every locale. */
#ifndef FC_FORMATS_NUMBER_H
#define FC_FORMATS_NUMBER_H

#include "types/dtype.h"

#define FC_MAX_NUMBER_CHARS 2000

/* digits * 10^exponent, unless `inexact`: then `text` has more digits than `digits` can hold. */
typedef struct fc_decimal {
    uint64_t digits;
    int exponent;
    bool negative, inexact, has_point;
    fc_bytes text;
} fc_decimal;

/* Reads the number that `text` begins with, such as -1.5e3, +2, 007 or .5. Gives false if there is
 * none, or it has more than FC_MAX_NUMBER_CHARS. */
bool fc_decimal_scan(fc_bytes text, fc_decimal *decimal);

/* Whether the text is a number and nothing else. */
static inline bool fc_decimal_scan_whole(fc_bytes text, fc_decimal *decimal) {
    return fc_decimal_scan(text, decimal) && decimal->text.size == text.size;
}

/* Stores it as a bool, integer or float dtype, or gives false if it does not fit: see scalar.h. */
bool fc_decimal_store(const fc_decimal *decimal, fc_dtype dtype, void *element);

/* Both steps at once, for a text that is nothing but a number, and has no point unless
 * `may_have_point`. */
bool fc_number_read(fc_bytes text, bool may_have_point, fc_dtype dtype, void *element);

/* Reads NaN, Inf or Infinity, with any sign and letter case. */
bool fc_number_from_word(fc_bytes word, double *value);

/* Appends an element of a bool, integer or float dtype. A float has the fewest digits that read
 * back as the same value of its dtype, and a point or an exponent; or it is NaN, Infinity or
 * -Infinity, in double quotes if `quote_words`. */
void fc_number_write(fc_dtype dtype, const void *element, bool quote_words, fc_buffer *out);

#endif
