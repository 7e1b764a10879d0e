#include "values/half.h"

#include <math.h>

/* Straight from double, because going through float would round twice. */
static uint16_t narrow(double value, int fraction_bits, int bias) {
    const unsigned sign = signbit(value) ? 0x8000 : 0;
    const unsigned infinity = (2U * (unsigned)bias + 1) << fraction_bits;
    if (isnan(value)) return (uint16_t)(sign | infinity | 1U << (fraction_bits - 1));
    int exponent = ilogb(value);
    if (exponent > bias) return (uint16_t)(sign | infinity);
    if (exponent < 1 - bias) exponent = 1 - bias;
    /* The significand's leading 1 completes the exponent field, as does a carry from rounding. */
    const unsigned significand = (unsigned)rint(ldexp(fabs(value), fraction_bits - exponent));
    return (uint16_t)(sign | (((unsigned)(exponent + bias - 1) << fraction_bits) + significand));
}

uint16_t fc_float16_narrow(double value) {
    return narrow(value, 10, 15);
}

uint16_t fc_bfloat16_narrow(double value) {
    return narrow(value, 7, 127);
}
