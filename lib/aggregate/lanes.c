#include "aggregate/lanes.h"

#include "base/memory.h"
#include "values/half.h"

/* The thread sanitizer cannot start a program that chooses among clones as it loads. */
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__) && !defined(__clang__)
#define VECTORISED __attribute__((target_clones("avx2", "default")))
#else
#define VECTORISED
#endif

/* A complex number is treated as two real ones. */
static fc_dtype real_dtype(fc_dtype dtype) {
    return dtype == FC_COMPLEX64 ? FC_FLOAT32 : dtype == FC_COMPLEX128 ? FC_FLOAT64 : dtype;
}

static size_t real_count(fc_dtype dtype, size_t elements) {
    return real_dtype(dtype) == dtype ? elements : 2 * elements;
}

bool fc_lanes_are_integers(fc_dtype dtype) {
    const fc_dtype_class class = fc_dtype_class_of(dtype);
    return class == FC_CLASS_SIGNED || class == FC_CLASS_UNSIGNED;
}

size_t fc_lanes_size(fc_dtype dtype) {
    const size_t size = fc_dtype_size(dtype);
    if (fc_lanes_are_integers(dtype)) return size == 8 ? 16 : 8;
    return FC_MAX(size, sizeof(float));
}

/* NOLINTBEGIN(bugprone-macro-parentheses): these macros take types. */

/* Adding its lowest bit to an exponent of all ones, and to no other, carries into the sign. */
#define DEFINE_FINITE(name, word, exponent)                                                        \
    VECTORISED static bool name(const uint8_t *data, size_t count) {                               \
        word carries = 0;                                                                          \
        for (size_t i = 0; i < count; i++) {                                                       \
            word bits;                                                                             \
            memcpy(&bits, data + i * sizeof bits, sizeof bits);                                    \
            carries |= (word)((bits & (exponent)) + ((exponent) & -(exponent)));                   \
        }                                                                                          \
        return carries >> (8 * sizeof(word) - 1) == 0;                                             \
    }

#define DEFINE_ADD(name, element, lane, lanes, step)                                               \
    VECTORISED static void name(void *totals, const fc_terms *terms) {                             \
        const size_t count = terms->row_elements;                                                  \
        for (size_t row = 0; row < terms->rows; row++) {                                           \
            const element *restrict from = (const element *)terms->data + row * count;             \
            const size_t slot = terms->slots ? terms->slots[row] : 0;                              \
            lane *restrict to = (lane *)totals + slot * count * (lanes);                           \
            const double weight = terms->weights ? terms->weights[row] : 1;                        \
            (void)weight;                                                                          \
            for (size_t i = 0; i < count; i++)                                                     \
                step;                                                                              \
        }                                                                                          \
    }

#define DEFINE_ADD_NARROW(name, element)                                                           \
    DEFINE_ADD(name, element, uint64_t, 1, to[i] += (uint64_t)(int64_t)from[i])

#define DEFINE_ADD_HALVES(name, element)                                                           \
    DEFINE_ADD(name, element, uint64_t, 2,                                                         \
               (to[2 * i] += (uint32_t)from[i], to[2 * i + 1] += (uint64_t)(from[i] >> 32)))

#define DEFINE_MERGE(name, lane)                                                                   \
    VECTORISED static void name(void *totals, const fc_terms *other, size_t size) {                \
        const size_t count = size / sizeof(lane);                                                  \
        for (size_t row = 0; row < other->rows; row++) {                                           \
            const uint8_t *restrict from = (const uint8_t *)other->data + row * size;              \
            lane *restrict to = (lane *)totals + (other->slots ? other->slots[row] : 0) * count;   \
            for (size_t i = 0; i < count; i++) {                                                   \
                lane term;                                                                         \
                memcpy(&term, from + i * sizeof term, sizeof term);                                \
                to[i] += term;                                                                     \
            }                                                                                      \
        }                                                                                          \
    }

/* NOLINTEND(bugprone-macro-parentheses) */

DEFINE_FINITE(finite_float16, uint16_t, 0x7C00U)
DEFINE_FINITE(finite_bfloat16, uint16_t, 0x7F80U)
DEFINE_FINITE(finite_float32, uint32_t, 0x7F800000U)
DEFINE_FINITE(finite_float64, uint64_t, UINT64_C(0x7FF0000000000000))

DEFINE_ADD(add_float16, uint16_t, float, 1, to[i] += fc_float16_widen(from[i]) * (float)weight)
DEFINE_ADD(add_bfloat16, uint16_t, float, 1, to[i] += fc_bfloat16_widen(from[i]) * (float)weight)
DEFINE_ADD(add_float32, float, float, 1, to[i] += from[i] * (float)weight)
DEFINE_ADD(add_float64, double, double, 1, to[i] += from[i] * weight)
DEFINE_ADD_NARROW(add_int8, int8_t)
DEFINE_ADD_NARROW(add_int16, int16_t)
DEFINE_ADD_NARROW(add_int32, int32_t)
DEFINE_ADD_NARROW(add_uint8, uint8_t)
DEFINE_ADD_NARROW(add_uint16, uint16_t)
DEFINE_ADD_NARROW(add_uint32, uint32_t)
DEFINE_ADD_HALVES(add_int64, int64_t)
DEFINE_ADD_HALVES(add_uint64, uint64_t)

DEFINE_MERGE(merge_floats, float)
DEFINE_MERGE(merge_doubles, double)
DEFINE_MERGE(merge_integers, uint64_t)

bool fc_lanes_all_finite(fc_dtype dtype, const void *elements, size_t count) {
    count = real_count(dtype, count);
    switch (real_dtype(dtype)) {
    case FC_FLOAT16: return finite_float16(elements, count);
    case FC_BFLOAT16: return finite_bfloat16(elements, count);
    case FC_FLOAT32: return finite_float32(elements, count);
    case FC_FLOAT64: return finite_float64(elements, count);
    default: return true;
    }
}

void fc_lanes_add(fc_dtype dtype, void *totals, const fc_terms *terms) {
    static void (*const adders[FC_DTYPE_COUNT])(void *, const fc_terms *) = {
        [FC_INT8] = add_int8,       [FC_INT16] = add_int16,     [FC_INT32] = add_int32,
        [FC_INT64] = add_int64,     [FC_UINT8] = add_uint8,     [FC_UINT16] = add_uint16,
        [FC_UINT32] = add_uint32,   [FC_UINT64] = add_uint64,   [FC_FLOAT16] = add_float16,
        [FC_FLOAT32] = add_float32, [FC_FLOAT64] = add_float64, [FC_BFLOAT16] = add_bfloat16,
    };
    fc_terms reals = *terms;
    reals.row_elements = real_count(dtype, terms->row_elements);
    adders[real_dtype(dtype)](totals, &reals);
}

void fc_lanes_merge(fc_dtype dtype, void *totals, const fc_terms *other) {
    const size_t size = other->row_elements * fc_lanes_size(dtype);
    if (fc_lanes_are_integers(dtype))
        merge_integers(totals, other, size);
    else if (real_dtype(dtype) == FC_FLOAT64)
        merge_doubles(totals, other, size);
    else
        merge_floats(totals, other, size);
}

fc_wide fc_lanes_integer(fc_dtype dtype, const void *totals, size_t index) {
    const int64_t *lanes = totals;
    if (fc_dtype_size(dtype) < 8) return lanes[index];
    return (fc_wide)lanes[2 * index + 1] * (INT64_C(1) << 32) + lanes[2 * index];
}

bool fc_lanes_divide(fc_dtype dtype, const void *totals, size_t count, double divisor, void *out) {
    const fc_dtype real = real_dtype(dtype);
    const size_t reals = real_count(dtype, count);
    const float *floats = totals;
    if (real == FC_FLOAT64) {
        for (size_t i = 0; i < reals; i++)
            ((double *)out)[i] = ((const double *)totals)[i] / divisor;
    } else if (real == FC_FLOAT32) {
        for (size_t i = 0; i < reals; i++)
            ((float *)out)[i] = (float)(floats[i] / divisor);
    } else {
        uint16_t (*narrow)(double) = real == FC_FLOAT16 ? fc_float16_narrow : fc_bfloat16_narrow;
        for (size_t i = 0; i < reals; i++)
            ((uint16_t *)out)[i] = narrow(floats[i] / divisor);
    }
    return fc_lanes_all_finite(dtype, out, count);
}
