/* A dense numeric array somewhere in a file, as safetensors and .npy keep them. Every failure is
 * FC_ERR_INPUT, and leaves naming the file to the caller. */
#ifndef FC_FORMATS_TENSORS_STORED_TENSOR_H
#define FC_FORMATS_TENSORS_STORED_TENSOR_H

#include "values/column.h"

#include <stdio.h>

typedef struct fc_tensor_file {
    FILE *stream;
    uint64_t size;
} fc_tensor_file;

/* Opens a regular file. Closing accepts {0}, and one that failed to open. */
fc_status fc_tensor_file_open(const char *path, fc_tensor_file *file, fc_error *err);
fc_status fc_tensor_file_read(const fc_tensor_file *file, uint64_t offset, size_t size, void *out,
                              fc_error *err);
void fc_tensor_file_close(fc_tensor_file *file);

typedef struct fc_stored_tensor {
    uint64_t offset;
    fc_dtype dtype;
    size_t rank;
    int64_t dims[FC_MAX_RANK];
    bool big_endian, column_major;
} fc_stored_tensor;

/* Describes one tensor of the file at `path`, so that its rows can be streamed. `name` may be NULL
 * if there is only one. The caller closes *file even on failure. */
typedef fc_status fc_tensor_finder(const char *path, const char *name, fc_tensor_file *file,
                                   fc_stored_tensor *tensor, fc_error *err);

/* False if a dimension is negative, or the size overflows. */
bool fc_stored_tensor_bytes(const fc_stored_tensor *tensor, uint64_t *size);

/* Adds the whole tensor as one row. The column's dtype must hold every value of the stored one. */
fc_status fc_stored_tensor_read(const fc_tensor_file *file, const fc_stored_tensor *tensor,
                                fc_column *column, fc_error *err);

/* Adds a row for each of `rows` along the first dimension. The column's dtype may be any real one:
 * floats are rounded, and a value that does not fit is an error. */
fc_status fc_stored_tensor_read_rows(const fc_tensor_file *file, const fc_stored_tensor *tensor,
                                     fc_span rows, fc_column *column, fc_error *err);

#endif
