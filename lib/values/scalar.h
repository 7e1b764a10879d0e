/* Single elements of the real dtypes, converted without silent loss. Elements need no alignment. */
#ifndef FC_VALUES_SCALAR_H
#define FC_VALUES_SCALAR_H

#include "types/dtype.h"

/* Each stores a number as a bool, integer or float dtype, and gives false if it does not fit. A
 * bool takes 0 and 1, an integer takes whole numbers in its range, and a float takes the nearest
 * value, unless that would turn a finite number infinite. */
bool fc_scalar_from_int64(fc_dtype dtype, int64_t value, void *element);
bool fc_scalar_from_uint64(fc_dtype dtype, uint64_t value, void *element);
bool fc_scalar_from_double(fc_dtype dtype, double value, void *element);
bool fc_scalar_convert(fc_dtype from, const void *source, fc_dtype to, void *target);

int64_t fc_scalar_to_int64(fc_dtype dtype, const void *element);   /* Bool or signed. */
uint64_t fc_scalar_to_uint64(fc_dtype dtype, const void *element); /* Bool or unsigned. */
double fc_scalar_to_double(fc_dtype dtype, const void *element);   /* Bool, integer or float. */

#endif
