/* Tensors that arrive as a flat run of elements, whose shape follows from their type, or from the
 * lists that held them. */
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

/* For a tensor that arrives as lists of lists: notes the length of one, where *dim is that of the
 * others at its depth, or FC_UNKNOWN_DIM. FC_ERR_INPUT: they differ. `noun` is what the format
 * calls a list. */
fc_status fc_flat_tensor_note_length(size_t length, const char *noun, int64_t *dim, fc_error *err);

#endif
