/* A value as the tensors that a graph is fed, in the order of its type.
 *
 * A sequence of n elements is the int64 n, then for each tensor in the element's type:
 *   fixed shape  all n, stacked
 *   open shape   all values, flat; int64[n + 1] offsets into them; all dimensions, flat;
 *                int64[n + 1] offsets into those */
#ifndef FC_TENSORFLOW_FEEDS_H
#define FC_TENSORFLOW_FEEDS_H

#include "values/column.h"

/* Appends to a list of tensors (tensors.h), which may borrow the column's memory. The column's type
 * is assignable to `type`. */
void fc_feeds_add(fc_buffer *tensors, const fc_type *type, const fc_column *column, size_t row);
void fc_feeds_stop_borrowing(fc_buffer *tensors); /* Replaces those that may borrow with copies. */
void fc_feeds_add_int64(fc_buffer *tensors, int64_t value);
int64_t *fc_feeds_add_int64s(fc_buffer *tensors,
                             size_t count); /* A vector, for the caller to fill. */

size_t fc_feeds_count(const fc_type *type);

#endif
