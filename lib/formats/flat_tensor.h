/* Tensors that arrive as a flat run of elements, so that only their type tells their shape. */
#ifndef FC_FORMATS_FLAT_TENSOR_H
#define FC_FORMATS_FLAT_TENSOR_H

#include "values/column.h"

/* How many dimensions the type leaves open. An unknown rank counts as one. */
size_t fc_flat_tensor_open_dims(const fc_type *tensor);

/* Ends a row to which `count` elements were added. The last open dimension follows from `count`,
 * and any others are 1. FC_ERR_INPUT: no such shape has that many elements. */
fc_status fc_flat_tensor_end(fc_column *tensor, size_t count, fc_error *err);

/* Adds a whole row from its little-endian elements. Not for str. */
fc_status fc_flat_tensor_unpack(fc_column *tensor, fc_bytes bytes, fc_error *err);

#endif
