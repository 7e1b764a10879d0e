#include "values/scalar.h"

#include "values/half.h"

#include <math.h>
#include <stdlib.h>

#define STORE(type, element, value) (memcpy(element, &(type){(type)(value)}, sizeof(type)), true)
#define LOAD(type, element) (*(const type *)memcpy(&(type){0}, element, sizeof(type)))

/* Drops low bits but remembers whether any was set, so that the result is an exact double which
 * every narrower float rounds as it would round `value`. */
static double round_to_odd(uint64_t value) {
    const uint64_t low = 0x7FF;
    if (value >> 53 && (value & low)) value = (value & ~low) | (low + 1);
    return (double)value;
}

bool fc_scalar_from_uint64(fc_dtype dtype, uint64_t value, void *element) {
    switch (dtype) {
    case FC_BOOL: return value <= 1 && STORE(uint8_t, element, value);
    case FC_INT8: return value <= INT8_MAX && STORE(int8_t, element, value);
    case FC_INT16: return value <= INT16_MAX && STORE(int16_t, element, value);
    case FC_INT32: return value <= INT32_MAX && STORE(int32_t, element, value);
    case FC_INT64: return value <= INT64_MAX && STORE(int64_t, element, value);
    case FC_UINT8: return value <= UINT8_MAX && STORE(uint8_t, element, value);
    case FC_UINT16: return value <= UINT16_MAX && STORE(uint16_t, element, value);
    case FC_UINT32: return value <= UINT32_MAX && STORE(uint32_t, element, value);
    case FC_UINT64: return STORE(uint64_t, element, value);
    case FC_FLOAT64: return STORE(double, element, value);
    case FC_FLOAT16:
    case FC_BFLOAT16:
    case FC_FLOAT32: return fc_scalar_from_double(dtype, round_to_odd(value), element);
    default: return false;
    }
}

bool fc_scalar_from_int64(fc_dtype dtype, int64_t value, void *element) {
    if (value >= 0) return fc_scalar_from_uint64(dtype, (uint64_t)value, element);
    switch (dtype) {
    case FC_INT8: return value >= INT8_MIN && STORE(int8_t, element, value);
    case FC_INT16: return value >= INT16_MIN && STORE(int16_t, element, value);
    case FC_INT32: return value >= INT32_MIN && STORE(int32_t, element, value);
    case FC_INT64: return STORE(int64_t, element, value);
    case FC_FLOAT64: return STORE(double, element, value);
    case FC_FLOAT16:
    case FC_BFLOAT16:
    case FC_FLOAT32: return fc_scalar_from_double(dtype, -round_to_odd(-(uint64_t)value), element);
    default: return false;
    }
}

static bool overflowed(double value, float narrowed) {
    return isinf(narrowed) && !isinf(value);
}

bool fc_scalar_from_double(fc_dtype dtype, double value, void *element) {
    uint16_t half;
    switch (dtype) {
    case FC_FLOAT64: return STORE(double, element, value);
    case FC_FLOAT32: return !overflowed(value, (float)value) && STORE(float, element, value);
    case FC_FLOAT16:
        half = fc_float16_narrow(value);
        return !overflowed(value, fc_float16_widen(half)) && STORE(uint16_t, element, half);
    case FC_BFLOAT16:
        half = fc_bfloat16_narrow(value);
        return !overflowed(value, fc_bfloat16_widen(half)) && STORE(uint16_t, element, half);
    default:
        if (!(value >= -0x1p63 && value < 0x1p64) || value != trunc(value)) return false;
        return value < 0 ? fc_scalar_from_int64(dtype, (int64_t)value, element)
                         : fc_scalar_from_uint64(dtype, (uint64_t)value, element);
    }
}

int64_t fc_scalar_to_int64(fc_dtype dtype, const void *element) {
    switch (dtype) {
    case FC_BOOL:
    case FC_INT8: return LOAD(int8_t, element);
    case FC_INT16: return LOAD(int16_t, element);
    case FC_INT32: return LOAD(int32_t, element);
    case FC_INT64: return LOAD(int64_t, element);
    default: abort();
    }
}

uint64_t fc_scalar_to_uint64(fc_dtype dtype, const void *element) {
    switch (dtype) {
    case FC_BOOL:
    case FC_UINT8: return LOAD(uint8_t, element);
    case FC_UINT16: return LOAD(uint16_t, element);
    case FC_UINT32: return LOAD(uint32_t, element);
    case FC_UINT64: return LOAD(uint64_t, element);
    default: abort();
    }
}

double fc_scalar_to_double(fc_dtype dtype, const void *element) {
    switch (dtype) {
    case FC_FLOAT16: return fc_float16_widen(LOAD(uint16_t, element));
    case FC_BFLOAT16: return fc_bfloat16_widen(LOAD(uint16_t, element));
    case FC_FLOAT32: return LOAD(float, element);
    case FC_FLOAT64: return LOAD(double, element);
    default:
        return fc_dtype_class_of(dtype) == FC_CLASS_SIGNED
                   ? (double)fc_scalar_to_int64(dtype, element)
                   : (double)fc_scalar_to_uint64(dtype, element);
    }
}

bool fc_scalar_convert(fc_dtype from, const void *source, fc_dtype to, void *target) {
    switch (fc_dtype_class_of(from)) {
    case FC_CLASS_FLOAT:
        return fc_scalar_from_double(to, fc_scalar_to_double(from, source), target);
    case FC_CLASS_SIGNED: return fc_scalar_from_int64(to, fc_scalar_to_int64(from, source), target);
    default: return fc_scalar_from_uint64(to, fc_scalar_to_uint64(from, source), target);
    }
}
