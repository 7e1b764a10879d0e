/* The choice between code for a processor's vector instructions, and portable code that gives the
 * same results. */
#ifndef FC_FORMATS_VECTORS_H
#define FC_FORMATS_VECTORS_H

#include <stdbool.h>

#ifdef __x86_64__
/* Marks a function that may be called only if fc_has_vectors. */
#define FC_WITH_VECTORS __attribute__((target("avx2,bmi,popcnt")))

static inline bool fc_has_vectors(void) {
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
           __builtin_cpu_supports("popcnt");
}
#else
static inline bool fc_has_vectors(void) {
    return false;
}
#endif

#endif
