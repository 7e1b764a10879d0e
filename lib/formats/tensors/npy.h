/* NumPy's .npy files, versions 1 to 3. */
#ifndef FC_FORMATS_TENSORS_NPY_H
#define FC_FORMATS_TENSORS_NPY_H

#include "formats/tensors/stored_tensor.h"

/* Adds one row to `value`, a column of tensors. Errors name the file. */
fc_status fc_npy_read(const char *path, fc_column *value, fc_error *err);

/* Describes the file's array, so that its rows can be streamed. Errors do not name the file. */
fc_status fc_npy_locate(const fc_tensor_file *file, fc_stored_tensor *tensor, fc_error *err);

fc_tensor_finder fc_npy_find; /* Its array has no name. */

bool fc_npy_has_dtype(fc_dtype dtype);

/* Fills an empty buffer with all that comes before the row's elements, which are of such a dtype.
 */
void fc_npy_write_header(const fc_column *tensor, size_t row, fc_buffer *out);

#endif
