#include "formats/number.h"

#include "base/memory.h"
#include "formats/number_scale.h"
#include "values/scalar.h"

#include <math.h>

enum { MOST_DIGITS = 20, MOST_CHARS = 32 };

/* Fills backwards from `end`, and gives the first digit. */
static char *spell_digits(uint64_t value, char *end) {
    do {
        *--end = (char)('0' + value % 10);
        value /= 10;
    } while (value);
    return end;
}

static void write_integer(bool negative, uint64_t magnitude, fc_buffer *out) {
    char text[MOST_CHARS], *end = text + sizeof text, *first = spell_digits(magnitude, end);
    if (negative) *--first = '-';
    fc_buffer_append(out, first, (size_t)(end - first));
}

/* significand * 2^exponent, in the precision of its own dtype. */
typedef struct binary_float {
    uint64_t significand;
    int exponent;
    bool closer_below; /* At a power of two, the float below is half as far as the one above. */
} binary_float;

static binary_float take_apart(fc_dtype dtype, double positive) {
    const int precision = dtype == FC_FLOAT64   ? 53
                          : dtype == FC_FLOAT32 ? 24
                          : dtype == FC_FLOAT16 ? 11
                                                : 8;
    const int least = dtype == FC_FLOAT64   ? -1074
                      : dtype == FC_FLOAT32 ? -149
                      : dtype == FC_FLOAT16 ? -24
                                            : -133;
    uint64_t bits;
    memcpy(&bits, &positive, sizeof bits);
    const uint64_t top_bit = UINT64_C(1) << 52, fraction = bits % top_bit;
    const int biased = (int)(bits >> 52), wide_exponent = FC_MAX(biased, 1) - 1075;
    const int exponent = FC_MAX(wide_exponent + 53 - precision, least);
    return (binary_float){(biased ? top_bit + fraction : fraction) >> (exponent - wide_exponent),
                          exponent, fraction == 0 && exponent > least};
}

/* The decimals low..high, times 10^exponent, all read back as one float. */
typedef struct candidates {
    uint64_t low, high, dropped; /* `dropped` is the power of ten that has been divided out. */
    int exponent;
} candidates;

static inline void drop_digits(candidates *range, uint64_t power, int count) {
    while ((range->low + power - 1) / power <= range->high / power) {
        range->low = (range->low + power - 1) / power;
        range->high /= power;
        range->dropped *= power;
        range->exponent += count;
    }
}

/* The shortest decimal between the midpoints to the neighbouring floats, and of those the nearest.
 * The method is Ryu's (Adams, 2018), with exact arithmetic in place of its tables. */
static uint64_t shortest_digits(binary_float value, int *exponent) {
    /* 78913 / 2^18 is log10(2): in this unit, neighbouring floats are 10 to 100 apart. */
    const int unit = (value.exponent * 78913 >> 18) - 1, twos = value.exponent - 2 - unit;
    const uint64_t quarters = 4 * value.significand;
    const bool owns_midpoints = value.significand % 2 == 0;
    candidates range = {.dropped = 1, .exponent = unit};
    bool exact;
    range.low = fc_number_scale(quarters - 2 + value.closer_below, twos, -unit, &exact);
    range.low += !(exact && owns_midpoints);
    range.high = fc_number_scale(quarters + 2, twos, -unit, &exact);
    range.high -= exact && !owns_midpoints;
    drop_digits(&range, 10000, 4);
    drop_digits(&range, 10, 1);
    *exponent = range.exponent;
    if (range.low == range.high) return range.low;

    const uint64_t doubled = fc_number_scale(2 * quarters, twos, -unit, &exact);
    uint64_t digits = doubled / (2 * range.dropped);
    const uint64_t rest = doubled % (2 * range.dropped);
    digits += rest > range.dropped || (rest == range.dropped && (!exact || digits % 2));
    return FC_MIN(FC_MAX(digits, range.low), range.high);
}

static char *put(char *at, const char *text, int count) {
    memcpy(at, text, (size_t)count);
    return at + count;
}

/* Laid out as by Python's repr(). Gives the end of the text. */
static char *spell_decimal(uint64_t digits, int exponent, char *at) {
    static const char zeros[] = "0000000000000000";
    char room[MOST_DIGITS];
    const char *text = spell_digits(digits, room + sizeof room);
    const int count = (int)(room + sizeof room - text), point = count + exponent;
    if (point > 16 || point < -3) {
        *at++ = text[0];
        if (count > 1) at = put(put(at, ".", 1), text + 1, count - 1);
        at = put(at, point > 0 ? "e+0" : "e-0", abs(point - 1) < 10 ? 3 : 2);
        text = spell_digits((uint64_t)abs(point - 1), room + sizeof room);
        return put(at, text, (int)(room + sizeof room - text));
    }
    if (point <= 0) return put(put(at, "0.000", 2 - point), text, count);
    if (exponent >= 0) return put(put(put(at, text, count), zeros, exponent), ".0", 2);
    return put(put(put(at, text, point), ".", 1), text + point, count - point);
}

static void write_float(fc_dtype dtype, double value, bool quote_words, fc_buffer *out) {
    if (!isfinite(value)) {
        if (quote_words) fc_buffer_append_text(out, "\"");
        fc_buffer_append_text(out, isnan(value) ? "NaN" : value < 0 ? "-Infinity" : "Infinity");
        if (quote_words) fc_buffer_append_text(out, "\"");
        return;
    }
    int exponent = 0;
    const uint64_t digits =
        value == 0 ? 0 : shortest_digits(take_apart(dtype, fabs(value)), &exponent);
    char *at = fc_buffer_extend(out, MOST_CHARS);
    if (signbit(value)) *at++ = '-';
    out->size = (size_t)((uint8_t *)spell_decimal(digits, exponent, at) - out->data);
}

void fc_number_write(fc_dtype dtype, const void *element, bool quote_words, fc_buffer *out) {
    switch (fc_dtype_class_of(dtype)) {
    case FC_CLASS_BOOL:
        fc_buffer_append_text(out, *(const uint8_t *)element ? "true" : "false");
        break;
    case FC_CLASS_SIGNED: {
        const int64_t value = fc_scalar_to_int64(dtype, element);
        write_integer(value < 0, value < 0 ? -(uint64_t)value : (uint64_t)value, out);
        break;
    }
    case FC_CLASS_UNSIGNED: write_integer(false, fc_scalar_to_uint64(dtype, element), out); break;
    default: write_float(dtype, fc_scalar_to_double(dtype, element), quote_words, out);
    }
}
