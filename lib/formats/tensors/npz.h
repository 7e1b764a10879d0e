/* NumPy's .npz files: ZIP archives of .npy files, stored or deflated. Values are made up as
 * tensor_set.h says, and unnamed fields also find np.savez's arr_0, arr_1 and so on. */
#ifndef FC_FORMATS_TENSORS_NPZ_H
#define FC_FORMATS_TENSORS_NPZ_H

#include "formats/tensors/stored_tensor.h"

/* Adds one row to `value`. Errors name the file. */
fc_status fc_npz_read(const char *path, fc_column *value, fc_error *err);

fc_tensor_finder fc_npz_find;

/* As check_state and write_state of format.h. The members are stored, not deflated. */
fc_status fc_npz_check(const char *path, const fc_type *type, fc_error *err);
fc_status fc_npz_write(const char *path, const fc_column *value, size_t row, fc_error *err);

#endif
