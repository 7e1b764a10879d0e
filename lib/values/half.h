/* The two 16-bit float formats. Widening is exact and has no branches, so its loops vectorise. */
#ifndef FC_VALUES_HALF_H
#define FC_VALUES_HALF_H

#include <stdint.h>
#include <string.h>

static inline float fc_float_from_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline float fc_bfloat16_widen(uint16_t bits) {
    return fc_float_from_bits((uint32_t)bits << 16);
}

static inline float fc_float16_widen(uint16_t bits) {
    /* The product moves the exponent to float's bias, and normalises a subnormal. */
    const float magnitude = fc_float_from_bits((uint32_t)(bits & 0x7FFF) << 13) * 0x1p112F;
    uint32_t wide;
    memcpy(&wide, &magnitude, sizeof wide);
    const uint32_t non_finite = (bits & 0x7C00) == 0x7C00 ? 0x7F800000 : 0;
    return fc_float_from_bits(wide | non_finite | (uint32_t)(bits & 0x8000) << 16);
}

/* To the nearest value, ties to even; too large a number becomes infinite. */
uint16_t fc_float16_narrow(double value);
uint16_t fc_bfloat16_narrow(double value);

#endif
