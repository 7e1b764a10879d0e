/* A value as the tensors that a graph returns, in the order of its type.
 *
 * A sequence of n elements is the int64 n, then for each tensor in the element's type: all values,
 * flat; all dimensions, flat and int64; and the int64[n] ranks. */
#ifndef FC_TENSORFLOW_FETCHES_H
#define FC_TENSORFLOW_FETCHES_H

#include "values/column.h"

size_t fc_fetches_count(const fc_type *type);

/* Adds a row from a list of fc_fetches_count tensors (tensors.h).
 * FC_ERR_COMPUTE: they do not fit the column's type, and nothing is added. */
fc_status fc_fetches_read(const fc_buffer *tensors, fc_column *column, fc_error *err);

#endif
