/* The benchmarks' own computations, shared by their native library and their floors. */
#ifndef BENCH_MATHS_H
#define BENCH_MATHS_H

#include <stddef.h>

#define EMBEDDING_WIDTH ((size_t)64)

static inline float tiny_result(float context, float data) {
    return context + data;
}

static inline void embedding_add(const float *restrict row, float *restrict sum) {
    for (size_t i = 0; i < EMBEDDING_WIDTH; i++)
        sum[i] += row[i];
}

#endif
