/* The arithmetic of running totals. An element's total is one or two lanes, each of which only ever
 * has numbers added to it in the order given, so no bit depends on the width of the CPU's vectors.
 *
 *   float16, bfloat16, float32   a float       complex64    two floats
 *   float64                      a double      complex128   two doubles
 *   integers of up to 32 bits    an int64      of 64 bits   two: the low halves, the high halves
 *
 * Integer totals are exact for up to 2^31 terms. */
#ifndef FC_AGGREGATE_LANES_H
#define FC_AGGREGATE_LANES_H

#include "types/dtype.h"

__extension__ typedef __int128 fc_wide;

/* Adjacent rows of one tensor, and where they go. */
typedef struct fc_terms {
    const void *data;
    size_t rows, row_elements;
    const size_t *slots;   /* Which total each row joins; NULL is the first for all. */
    const double *weights; /* For each row; NULL is 1. Not for integers. */
} fc_terms;

bool fc_lanes_are_integers(fc_dtype dtype);
size_t fc_lanes_size(fc_dtype dtype); /* Bytes in one element's total. */
bool fc_lanes_all_finite(fc_dtype dtype, const void *elements, size_t count);
void fc_lanes_add(fc_dtype dtype, void *totals, const fc_terms *terms);

/* The rows of `other` are totals, which need no alignment, and have no weights. */
void fc_lanes_merge(fc_dtype dtype, void *totals, const fc_terms *other);

fc_wide fc_lanes_integer(fc_dtype dtype, const void *totals, size_t index);

/* Stores each float total over `divisor` as an element of `dtype`. False: one is not finite. */
bool fc_lanes_divide(fc_dtype dtype, const void *totals, size_t count, double divisor, void *out);

#endif
