#include "formats/number.h"

#include "base/memory.h"
#include "formats/digits.h"
#include "formats/number_scale.h"
#include "values/scalar.h"

#include <math.h>

/* Texts are copied in pieces of a fixed size, which may reach past their end. */
enum { ROOM = 64 };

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

/* Without a branch, which could not be predicted. */
static inline uint64_t choose(bool first, uint64_t a, uint64_t b) {
    return b ^ ((a ^ b) & -(uint64_t)first);
}

/* The multiple of `step` that is nearest to half of `doubled`, in steps. */
static inline uint64_t round_to(uint64_t step, uint64_t doubled, bool is_exact) {
    const uint64_t steps = doubled / (2 * step), rest = doubled % (2 * step);
    return steps + (rest + ((uint64_t)!is_exact | steps % 2) > step);
}

static inline uint64_t clamp(uint64_t value, uint64_t least, uint64_t most) {
    value = FC_MAX(value, least);
    return FC_MIN(value, most);
}

/* The shortest decimal between the midpoints to the neighbouring floats, and of those the nearest.
 * The method is Ryu's (Adams, 2018), with exact arithmetic in place of its tables. The digits may
 * end in zeros. */
static uint64_t shortest_digits(binary_float value, int *exponent) {
    /* 78913 / 2^18 is log10(2): in this unit, neighbouring floats are 10 to 100 apart. */
    const int unit = (value.exponent * 78913 >> 18) - 1, twos = value.exponent - 2 - unit;
    const uint64_t quarters = 4 * value.significand;
    const bool owns_midpoints = value.significand % 2 == 0;
    bool exact;
    uint64_t low = fc_number_scale(quarters - 2 + value.closer_below, twos, -unit, &exact);
    low += !(exact & owns_midpoints);
    uint64_t high = fc_number_scale(quarters + 2, twos, -unit, &exact);
    high -= exact & !owns_midpoints;

    const uint64_t doubled = fc_number_scale(2 * quarters, twos, -unit, &exact);

    /* So from low to high, which all read back as this float, is at most one multiple of 100. */
    const uint64_t hundreds = high / 100 * 100;
    const uint64_t tens = 10 * clamp(round_to(10, doubled, exact), (low + 9) / 10, high / 10);
    const uint64_t ones = clamp(round_to(1, doubled, exact), low, high);
    *exponent = unit;
    return choose(hundreds >= low, hundreds, choose(tens >= low, tens, ones));
}

/* Of eight digits from fc_digits_of. */
static inline int count_last_zeros(uint64_t digits) {
    return __builtin_clzll(digits | 1) / 8 + (digits == 0);
}

/* Writes 24 digits. Gives the first that is not 0, and counts those up to the last that is not. */
static inline const char *spell_significant(uint64_t value, char *text, int *count, int *zeros) {
    const uint64_t unit = 100000000, high = fc_digits_of((uint32_t)(value / unit / unit));
    const uint64_t middle = fc_digits_of((uint32_t)(value / unit % unit));
    const uint64_t low = fc_digits_of((uint32_t)(value % unit));
    fc_digits_put(low, 0, fc_digits_put(middle, 0, fc_digits_put(high, 0, text)));
    const int first = (int)(high     ? fc_digits_first_zeros(high)
                            : middle ? 8 + fc_digits_first_zeros(middle)
                                     : 16 + fc_digits_first_zeros(low));
    *zeros = count_last_zeros(low) +
             !low * (count_last_zeros(middle) + !middle * count_last_zeros(high));
    *zeros = FC_MIN(*zeros, 23 - first); /* The number 0 keeps a digit. */
    *count = 24 - first - *zeros;
    return text + first;
}

/* `text` has FC_DIGITS_ROOM bytes, of which `count` matter. */
static inline char *put(char *at, const char *text, int count) {
    memcpy(at, text, FC_DIGITS_ROOM);
    return at + count;
}

/* Laid out as by Python's repr(). Gives the end of the text. */
static char *spell_decimal(uint64_t digits, int exponent, char *at) {
    static const char zeros[2 + FC_DIGITS_ROOM] = "0.0000000000000000";
    char room[2 * FC_DIGITS_ROOM] = "";
    int count, dropped;
    const char *text = spell_significant(digits, room, &count, &dropped);
    exponent += dropped;
    const int point = count + exponent;
    if (point > 16 || point < -3) {
        at[0] = text[0];
        at[1] = '.';
        at = put(at + 1 + (count > 1), text + 1, count - 1);
        *at++ = 'e';
        *at++ = point > 0 ? '+' : '-';
        *at = '0';
        return fc_digits_write((uint64_t)abs(point - 1), at + (abs(point - 1) < 10));
    }
    if (point <= 0) return put(put(at, zeros, 2 - point), text, count);
    if (exponent >= 0) return put(put(put(at, text, count), zeros + 2, exponent), zeros + 1, 2);
    at = put(at, text, point);
    *at++ = '.';
    return put(at, text + point, count - point);
}

static inline char *begin_text(fc_buffer *out) {
    return fc_buffer_extend(out, ROOM);
}

static inline void end_text(const char *end, fc_buffer *out) {
    out->size = (size_t)((const uint8_t *)end - out->data);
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
    char *at = begin_text(out);
    *at = '-';
    end_text(spell_decimal(digits, exponent, at + (signbit(value) != 0)), out);
}

void fc_number_write(fc_dtype dtype, const void *element, bool quote_words, fc_buffer *out) {
    if (dtype == FC_INT64) {
        int64_t value;
        memcpy(&value, element, sizeof value);
        end_text(fc_digits_write_signed(value, begin_text(out)), out);
        return;
    }
    switch (fc_dtype_class_of(dtype)) {
    case FC_CLASS_BOOL:
        fc_buffer_append_text(out, *(const uint8_t *)element ? "true" : "false");
        break;
    case FC_CLASS_SIGNED:
        end_text(fc_digits_write_signed(fc_scalar_to_int64(dtype, element), begin_text(out)), out);
        break;
    case FC_CLASS_UNSIGNED:
        end_text(fc_digits_write(fc_scalar_to_uint64(dtype, element), begin_text(out)), out);
        break;
    default: write_float(dtype, fc_scalar_to_double(dtype, element), quote_words, out);
    }
}
