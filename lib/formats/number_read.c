#include "formats/number.h"

#include "base/memory.h"
#include "formats/number_scale.h"
#include "values/scalar.h"

#include <fenv.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <strings.h>

enum { SAFE_DIGITS = 19, HUGE_EXPONENT = 100000 };

static const double tens[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                              1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                              1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

static inline bool is_digit(uint8_t c) {
    return (uint8_t)(c - '0') < 10;
}

static inline const uint8_t *add_digits(const uint8_t *at, const uint8_t *end, uint64_t *digits) {
    uint64_t sum = *digits;
    for (; at < end && is_digit(*at); at++)
        sum = sum * 10 + (uint8_t)(*at - '0');
    *digits = sum;
    return at;
}

/* For digits that may have overflowed: keeps as many as fit, and moves the rest to the exponent. */
__attribute__((noinline)) static void add_many_digits(const uint8_t *at, const uint8_t *end,
                                                      fc_decimal *decimal) {
    bool full = false;
    decimal->digits = 0;
    for (; at < end; at++) {
        if (*at == '.') continue;
        const unsigned digit = (unsigned)(*at - '0');
        full = full || decimal->digits > (UINT64_MAX - digit) / 10;
        if (full) {
            decimal->exponent++;
            decimal->inexact |= digit != 0;
        } else {
            decimal->digits = decimal->digits * 10 + digit;
        }
    }
}

/* `at` is at the letter e. Gives `at` back if no exponent follows it. */
static const uint8_t *add_exponent(const uint8_t *at, const uint8_t *end, int *exponent) {
    const uint8_t *next = at + 1;
    const bool negative = next < end && *next == '-';
    if (next < end && (*next == '-' || *next == '+')) next++;
    if (next == end || !is_digit(*next)) return at;
    int value = 0;
    for (; next < end && is_digit(*next); next++)
        value = FC_MIN(value * 10 + (*next - '0'), HUGE_EXPONENT);
    *exponent += negative ? -value : value;
    return next;
}

bool fc_decimal_scan(fc_bytes text, fc_decimal *decimal) {
    if (text.size == 0) return false;
    const uint8_t *at = text.data, *end = at + FC_MIN(text.size, FC_MAX_NUMBER_CHARS + 3);
    *decimal = (fc_decimal){.negative = *at == '-'};
    at += *at == '-' || *at == '+';

    const uint8_t *first = at;
    at = add_digits(at, end, &decimal->digits);
    if (at < end && *at == '.') {
        const uint8_t *fraction = at + 1;
        at = add_digits(fraction, end, &decimal->digits);
        decimal->exponent = (int)(fraction - at);
        decimal->has_point = true;
    }
    const size_t count = (size_t)(at - first) - decimal->has_point;
    if (count > SAFE_DIGITS) add_many_digits(first, at, decimal);
    if (at < end && (*at == 'e' || *at == 'E')) at = add_exponent(at, end, &decimal->exponent);
    decimal->text = (fc_bytes){text.data, (size_t)(at - text.data)};
    return count > 0 && decimal->text.size <= FC_MAX_NUMBER_CHARS;
}

static bool store_integer(const fc_decimal *decimal, fc_dtype dtype, void *element) {
    uint64_t whole = decimal->digits;
    if (decimal->inexact) return false;
    for (int exponent = decimal->exponent; whole && exponent < 0; exponent++, whole /= 10) {
        if (whole % 10) return false;
    }
    for (int exponent = decimal->exponent; whole && exponent > 0; exponent--) {
        if (__builtin_mul_overflow(whole, 10, &whole)) return false;
    }
    if (!decimal->negative || whole == 0) return fc_scalar_from_uint64(dtype, whole, element);
    return whole - 1 <= INT64_MAX &&
           fc_scalar_from_int64(dtype, -(int64_t)(whole - 1) - 1, element);
}

/* The next two give the magnitude as the nearest double; or, if `to_odd`, as the neighbour whose
 * last bit is set unless it is exact. A narrower float can be rounded from that one without the
 * error of rounding twice (Boldo and Melquiond, 2008). */

__attribute__((noinline)) static double convert_exactly(const fc_decimal *decimal, bool to_odd) {
    /* 152170 / 2^16 is log2(5), so the scaled value has 61 to 64 bits. */
    const int twos = __builtin_clzll(decimal->digits) - 2 - (decimal->exponent * 152170 >> 16);
    bool exact;
    uint64_t scaled = fc_number_scale(decimal->digits, twos, decimal->exponent, &exact);
    scaled |= !exact;
    if (to_odd && scaled % 2048) scaled = (scaled - scaled % 2048) | 2048;

    const uint64_t power_bits = (uint64_t)(1023 + decimal->exponent - twos) << 52;
    double power;
    memcpy(&power, &power_bits, sizeof power);
    return (double)scaled * power;
}

__attribute__((noinline)) static double convert_with_strtod(const fc_decimal *decimal,
                                                            bool to_odd) {
    /* Spelled without a point, which is the only part that depends on the locale. */
    char text[FC_MAX_NUMBER_CHARS + 16];
    const uint8_t *at = decimal->text.data, *end = at + decimal->text.size;
    size_t size = 0;
    int exponent = 0;
    for (bool in_fraction = false; at < end && *at != 'e' && *at != 'E'; at++) {
        in_fraction |= *at == '.';
        if (!is_digit(*at)) continue;
        text[size++] = (char)*at;
        exponent -= in_fraction;
    }
    if (at < end) add_exponent(at, end, &exponent);
    snprintf(text + size, sizeof text - size, "e%d", exponent);
    if (!to_odd) return strtod(text, NULL);

    const int rounding = fegetround();
    fesetround(FE_DOWNWARD);
    const double below = strtod(text, NULL);
    fesetround(FE_UPWARD);
    const double above = strtod(text, NULL);
    fesetround(rounding);
    uint64_t bits;
    memcpy(&bits, &below, sizeof bits);
    return bits % 2 ? below : above;
}

static double magnitude(const fc_decimal *decimal, fc_dtype dtype) {
    const uint64_t digits = decimal->digits;
    const int places = -decimal->exponent;
    if (digits == 0) return 0;
    /* Where both operands are exact, one division rounds correctly (Clinger, 1990). */
    if (dtype == FC_FLOAT64 && digits >> 53 == 0 && places >= 0 && places <= 22)
        return (double)digits / tens[places];
    if (dtype == FC_FLOAT32 && digits >> 24 == 0 && places >= 0 && places <= 10)
        return (float)digits / (float)tens[places];
    if (!decimal->inexact && abs(places) <= 280)
        return convert_exactly(decimal, dtype != FC_FLOAT64);
    return convert_with_strtod(decimal, dtype != FC_FLOAT64);
}

static bool store_float(const fc_decimal *decimal, fc_dtype dtype, void *element) {
    const double value = copysign(magnitude(decimal, dtype), decimal->negative ? -1 : 1);
    if (dtype == FC_FLOAT64) {
        memcpy(element, &value, sizeof value);
        return isfinite(value);
    }
    return isfinite(value) && fc_scalar_from_double(dtype, value, element);
}

bool fc_decimal_store(const fc_decimal *decimal, fc_dtype dtype, void *element) {
    const bool is_float = dtype >= FC_FLOAT16 && dtype <= FC_BFLOAT16;
    return is_float ? store_float(decimal, dtype, element) : store_integer(decimal, dtype, element);
}

__attribute__((flatten, noinline)) static bool read_any(fc_bytes text, bool may_have_point,
                                                        fc_dtype dtype, void *element) {
    fc_decimal decimal;
    return fc_decimal_scan_whole(text, &decimal) && (may_have_point || !decimal.has_point) &&
           fc_decimal_store(&decimal, dtype, element);
}

/* Most cells are a few digits, perhaps with a point, for the types that are guessed. */
bool fc_number_read(fc_bytes text, bool may_have_point, fc_dtype dtype, void *element) {
    if ((dtype != FC_FLOAT64 && dtype != FC_INT64) || text.size == 0 || text.size > DBL_DIG)
        return read_any(text, may_have_point, dtype, element);
    uint64_t digits = 0;
    const uint8_t *end = text.data + text.size, *at = add_digits(text.data, end, &digits);
    const uint8_t *fraction = end;
    if (end - at > 1 && *at == '.' && may_have_point && dtype == FC_FLOAT64) {
        fraction = at + 1;
        at = add_digits(fraction, end, &digits);
    }
    if (at < end) return read_any(text, may_have_point, dtype, element);
    if (dtype == FC_INT64)
        memcpy(element, &digits, sizeof digits);
    else
        memcpy(element, &(double){(double)(int64_t)digits / tens[end - fraction]}, sizeof(double));
    return true;
}

static bool spells(fc_bytes word, const char *name) {
    return word.size == strlen(name) && strncasecmp((const char *)word.data, name, word.size) == 0;
}

bool fc_number_from_word(fc_bytes word, double *value) {
    if (word.size == 0) return false;
    const bool negative = word.data[0] == '-';
    if (negative || word.data[0] == '+') word = (fc_bytes){word.data + 1, word.size - 1};
    if (spells(word, "nan"))
        *value = NAN;
    else if (spells(word, "inf") || spells(word, "infinity"))
        *value = negative ? -INFINITY : INFINITY;
    else
        return false;
    return true;
}
