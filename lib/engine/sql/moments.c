#include "engine/sql/moments.h"

#include <math.h>
#include <string.h>

__extension__ typedef unsigned __int128 wide;

enum {
    WORDS = FC_MOMENT_WORDS,
    SQUARE_WORDS = 2 * FC_MOMENT_WORDS,
    UNIT_SHIFT = 1074, /* Of the number 1. */
    FRACTION_BITS = 52,
};

fc_exact fc_exact_of_integer(int64_t value) {
    return (fc_exact){value < 0 ? -(uint64_t)value : (uint64_t)value, UNIT_SHIFT, value < 0};
}

fc_exact fc_exact_of_real(double finite) {
    uint64_t bits;
    memcpy(&bits, &finite, sizeof bits);
    const uint64_t hidden_bit = UINT64_C(1) << FRACTION_BITS, fraction = bits & (hidden_bit - 1);
    const unsigned exponent = (unsigned)(bits >> FRACTION_BITS) & 0x7FF;
    if (exponent == 0) return (fc_exact){fraction, 0, finite < 0};
    return (fc_exact){fraction | hidden_bit, exponent - 1, finite < 0};
}

/* These two carry for as far as needed, which the size of the numbers bounds. */

static void add_at(uint64_t *word, wide amount) {
    for (; amount; word++)
        amount = (amount >> 64) + __builtin_add_overflow(*word, (uint64_t)amount, word);
}

static void subtract_at(uint64_t *word, wide amount) {
    for (; amount; word++)
        amount = (amount >> 64) + __builtin_sub_overflow(*word, (uint64_t)amount, word);
}

static inline void change(fc_moments *moments, fc_exact number, void (*apply)(uint64_t *, wide)) {
    uint64_t *sum = number.negative ? moments->negatives : moments->positives;
    apply(sum + number.shift / 64, (wide)number.magnitude << (number.shift % 64));

    const wide square = (wide)number.magnitude * number.magnitude;
    const unsigned shift = 2 * number.shift;
    apply(moments->squares + shift / 64, (wide)(uint64_t)square << (shift % 64));
    apply(moments->squares + shift / 64 + 1, (square >> 64) << (shift % 64));
}

void fc_moments_add(fc_moments *moments, fc_exact number) {
    moments->count++;
    change(moments, number, add_at);
}

void fc_moments_remove(fc_moments *moments, fc_exact number) {
    moments->count--;
    change(moments, number, subtract_at);
}

static void absolute_sum(const fc_moments *moments, uint64_t sum[WORDS]) {
    size_t top = WORDS - 1;
    while (top > 0 && moments->positives[top] == moments->negatives[top])
        top--;
    const bool is_negative = moments->positives[top] < moments->negatives[top];
    const uint64_t *smaller = is_negative ? moments->positives : moments->negatives;
    memcpy(sum, is_negative ? moments->negatives : moments->positives, WORDS * sizeof *sum);
    for (size_t i = 0; i < WORDS; i++)
        subtract_at(sum + i, smaller[i]);
}

/* count * squares - sum^2, which is never negative. `spread` starts as zeros. */
static void find_spread(const fc_moments *moments, uint64_t spread[SQUARE_WORDS]) {
    uint64_t sum[WORDS];
    absolute_sum(moments, sum);
    for (size_t i = 0; i < SQUARE_WORDS; i++)
        add_at(spread + i, (wide)moments->squares[i] * moments->count);
    for (size_t i = 0; i < WORDS; i++)
        for (size_t j = 0; sum[i] && j < WORDS; j++)
            subtract_at(spread + i + j, (wide)sum[i] * sum[j]);
}

/* The variance is the result times 2^*exponent, so that its root is right where it would overflow.
 */
static double scaled_variance(const fc_moments *moments, int *exponent) {
    uint64_t padded[2 + SQUARE_WORDS] = {0}; /* Any word of the spread has two below it. */
    find_spread(moments, padded + 2);
    size_t top = SQUARE_WORDS + 1;
    while (top >= 2 && padded[top] == 0)
        top--;
    *exponent = 0;
    if (top < 2) return 0;

    /* The leading 128 bits, and whether any other is set, decide the rounding. */
    const int zeros = __builtin_clzll(padded[top]);
    const wide third = (wide)padded[top - 2] << zeros;
    const wide leading = ((wide)padded[top] << 64 | padded[top - 1]) << zeros | third >> 64;
    const wide divisor = (wide)moments->count * (moments->count - 1);
    bool inexact = (uint64_t)third != 0 || leading % divisor != 0;
    for (size_t i = 0; i < top - 2; i++)
        inexact |= padded[i] != 0;
    *exponent = 64 * ((int)top - 3) - zeros - 2 * UNIT_SHIFT;
    return (double)(leading / divisor | inexact);
}

double fc_moments_variance(const fc_moments *moments) {
    int exponent;
    const double scaled = scaled_variance(moments, &exponent);
    return ldexp(scaled, exponent);
}

double fc_moments_deviation(const fc_moments *moments) {
    int exponent;
    const double scaled = scaled_variance(moments, &exponent);
    return ldexp(sqrt(ldexp(scaled, exponent % 2)), exponent / 2);
}
