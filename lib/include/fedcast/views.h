/* Typed views straight onto a tensor's elements, in row-major order. Each dtype has C types of its
 * own, so mixing two fails to compile. This header needs no library.
 *
 *     typedef struct fc_view_float32 { const float *data; size_t count; } fc_view_float32;
 *     typedef struct fc_mutable_view_float32 { float *data; size_t count; } ...;
 *
 * and so on for bool, int8 to int64, uint8 to uint64, float16, float64, bfloat16, complex64 and
 * complex128. Texts vary in size, so there is an fc_view_str but no mutable one. */
#ifndef FEDCAST_VIEWS_H
#define FEDCAST_VIEWS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* IEEE 754 binary16. */
typedef struct fc_float16 {
    uint16_t bits;
} fc_float16;

/* The upper half of a float. */
typedef struct fc_bfloat16 {
    uint16_t bits;
} fc_bfloat16;

typedef struct fc_complex64 {
    float real, imag;
} fc_complex64;

typedef struct fc_complex128 {
    double real, imag;
} fc_complex128;

/* Any bytes; they need not end in a NUL. */
typedef struct fc_str {
    const char *data;
    size_t size;
} fc_str;

/* Calls X(name, element type, fc_dtype constant) for every dtype but str. */
#define FC_FOR_EACH_FIXED_DTYPE(X)                                                                 \
    X(bool, bool, FC_BOOL)                                                                         \
    X(int8, int8_t, FC_INT8)                                                                       \
    X(int16, int16_t, FC_INT16)                                                                    \
    X(int32, int32_t, FC_INT32)                                                                    \
    X(int64, int64_t, FC_INT64)                                                                    \
    X(uint8, uint8_t, FC_UINT8)                                                                    \
    X(uint16, uint16_t, FC_UINT16)                                                                 \
    X(uint32, uint32_t, FC_UINT32)                                                                 \
    X(uint64, uint64_t, FC_UINT64)                                                                 \
    X(float16, fc_float16, FC_FLOAT16)                                                             \
    X(float32, float, FC_FLOAT32)                                                                  \
    X(float64, double, FC_FLOAT64)                                                                 \
    X(bfloat16, fc_bfloat16, FC_BFLOAT16)                                                          \
    X(complex64, fc_complex64, FC_COMPLEX64)                                                       \
    X(complex128, fc_complex128, FC_COMPLEX128)

/* NOLINTBEGIN(bugprone-macro-parentheses): `element` is a type. */
#define FC_DEFINE_VIEWS(name, element, dtype)                                                      \
    typedef struct fc_view_##name {                                                                \
        const element *data;                                                                       \
        size_t count;                                                                              \
    } fc_view_##name;                                                                              \
    typedef struct fc_mutable_view_##name {                                                        \
        element *data;                                                                             \
        size_t count;                                                                              \
    } fc_mutable_view_##name;
/* NOLINTEND(bugprone-macro-parentheses) */
FC_FOR_EACH_FIXED_DTYPE(FC_DEFINE_VIEWS)
#undef FC_DEFINE_VIEWS

typedef struct fc_view_str {
    const fc_str *data;
    size_t count;
} fc_view_str;

#endif
