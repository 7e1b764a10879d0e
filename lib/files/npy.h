/* NumPy's .npy files, versions 1 to 3. */
#ifndef FC_FILES_NPY_H
#define FC_FILES_NPY_H

#include "values/column.h"

/* Adds one row to `value`, a column of tensors. Errors name the file. */
fc_status fc_npy_read(const char *path, fc_column *value, fc_error *err);

#endif
