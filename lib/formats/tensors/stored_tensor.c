#include "formats/tensors/stored_tensor.h"

#include "values/scalar.h"

#include <assert.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

fc_status fc_tensor_file_open(const char *path, fc_tensor_file *file, fc_error *err) {
    struct stat about;
    *file = (fc_tensor_file){0};
    /* Asked first, since opening a pipe would wait for its writer. */
    if (stat(path, &about) == 0 && !S_ISREG(about.st_mode))
        return fc_fail(err, FC_ERR_INPUT, "not a regular file");
    file->stream = fopen(path, "rbe");
    if (!file->stream || fstat(fileno(file->stream), &about) != 0)
        return fc_fail_errno(err, FC_ERR_INPUT, "cannot be opened");
    file->size = (uint64_t)about.st_size;
    return FC_OK;
}

fc_status fc_tensor_file_read(const fc_tensor_file *file, uint64_t offset, size_t size, void *out,
                              fc_error *err) {
    for (size_t done = 0; done < size;) {
        const ssize_t got =
            pread(fileno(file->stream), (uint8_t *)out + done, size - done, (off_t)(offset + done));
        if (got == 0) return fc_fail(err, FC_ERR_INPUT, "the file is cut short");
        if (got < 0 && errno != EINTR) return fc_fail_errno(err, FC_ERR_INPUT, "cannot be read");
        if (got > 0) done += (size_t)got;
    }
    return FC_OK;
}

void fc_tensor_file_close(fc_tensor_file *file) {
    if (file->stream) fclose(file->stream);
    *file = (fc_tensor_file){0};
}

bool fc_stored_tensor_bytes(const fc_stored_tensor *tensor, uint64_t *size) {
    int64_t product = (int64_t)fc_dtype_size(tensor->dtype);
    bool empty = false;
    for (size_t i = 0; i < tensor->rank; i++) {
        const int64_t dim = tensor->dims[i];
        empty |= dim == 0;
        if (dim < 0 || __builtin_mul_overflow(product, FC_MAX(dim, 1), &product)) return false;
    }
    *size = empty ? 0 : (uint64_t)product;
    return true;
}

static size_t elements_per_row(const fc_stored_tensor *tensor) {
    size_t elements = 1;
    for (size_t i = 1; i < tensor->rank; i++)
        elements *= (size_t)tensor->dims[i];
    return elements;
}

/* Where a column-major file keeps the element that is at `position` within each row. */
static uint64_t strand_of(const fc_stored_tensor *tensor, size_t position) {
    uint64_t strand = 0;
    for (size_t i = tensor->rank - 1; i > 0; i--) {
        const size_t dim = (size_t)tensor->dims[i];
        strand = strand * dim + position % dim;
        position /= dim;
    }
    return strand;
}

static fc_status read_transposed(const fc_tensor_file *file, const fc_stored_tensor *tensor,
                                 fc_span rows, uint8_t *out, fc_error *err) {
    const size_t size = fc_dtype_size(tensor->dtype), width = elements_per_row(tensor);
    uint8_t *strand = fc_alloc(rows.count, size);
    fc_status status = FC_OK;
    for (size_t i = 0; i < width && status == FC_OK; i++) {
        const uint64_t first = strand_of(tensor, i) * (uint64_t)tensor->dims[0] + rows.first;
        status = fc_tensor_file_read(file, tensor->offset + first * size, rows.count * size, strand,
                                     err);
        for (size_t row = 0; row < rows.count; row++)
            memcpy(out + (row * width + i) * size, strand + row * size, size);
    }
    free(strand);
    return status;
}

static void swap_bytes(fc_dtype dtype, uint8_t *data, size_t size) {
    const bool complex = fc_dtype_class_of(dtype) == FC_CLASS_COMPLEX;
    const size_t word = fc_dtype_size(dtype) / (complex ? 2 : 1);
    for (uint8_t *at = data; at < data + size; at += word) {
        for (size_t low = 0, high = word - 1; low < high; low++, high--) {
            const uint8_t byte = at[low];
            at[low] = at[high];
            at[high] = byte;
        }
    }
}

/* Reads rows in their stored dtype, but row-major and little-endian. */
static fc_status read_unconverted(const fc_tensor_file *file, const fc_stored_tensor *tensor,
                                  fc_span rows, uint8_t *out, fc_error *err) {
    const size_t row_bytes = elements_per_row(tensor) * fc_dtype_size(tensor->dtype);
    const size_t size = rows.count * row_bytes;
    fc_status status =
        tensor->column_major && tensor->rank > 1
            ? read_transposed(file, tensor, rows, out, err)
            : fc_tensor_file_read(file, tensor->offset + rows.first * row_bytes, size, out, err);
    if (status != FC_OK) return status;
    if (tensor->big_endian) swap_bytes(tensor->dtype, out, size);
    for (size_t i = 0; tensor->dtype == FC_BOOL && i < size; i++)
        out[i] = out[i] != 0;
    return FC_OK;
}

static fc_status add_elements(const fc_tensor_file *file, const fc_stored_tensor *tensor,
                              fc_span rows, fc_column *column, fc_error *err) {
    const size_t width = elements_per_row(tensor), count = rows.count * width;
    if (count == 0) return FC_OK;
    uint8_t *target = fc_column_add_elements(column, count);
    if (tensor->dtype == column->dtype) return read_unconverted(file, tensor, rows, target, err);

    const size_t from = fc_dtype_size(tensor->dtype), to = fc_dtype_size(column->dtype);
    uint8_t *source = fc_alloc(count, from);
    fc_status status = read_unconverted(file, tensor, rows, source, err);
    for (size_t i = 0; i < count && status == FC_OK; i++) {
        if (fc_scalar_convert(tensor->dtype, source + i * from, column->dtype, target + i * to))
            continue;
        status = fc_fail(
            err, FC_ERR_INPUT, "row %zu: %.17g does not fit %s", rows.first + i / width,
            fc_scalar_to_double(tensor->dtype, source + i * from), fc_dtype_name(column->dtype));
    }
    free(source);
    return status;
}

static bool is_real(fc_dtype dtype) {
    return dtype != FC_STR && fc_dtype_class_of(dtype) != FC_CLASS_COMPLEX;
}

static bool widens(fc_dtype from, fc_dtype to) {
    if (from == FC_BOOL || !is_real(from) || fc_dtype_size(to) <= fc_dtype_size(from)) return false;
    const fc_dtype_class source = fc_dtype_class_of(from), target = fc_dtype_class_of(to);
    return source == target || target == FC_CLASS_FLOAT ||
           (source == FC_CLASS_UNSIGNED && target == FC_CLASS_SIGNED);
}

static fc_status wrong_dtype(const fc_stored_tensor *tensor, const fc_column *column,
                             fc_error *err) {
    return fc_fail(err, FC_ERR_INPUT, "holds %s, which cannot be read as %s without loss",
                   fc_dtype_name(tensor->dtype), fc_type_compact(column->type));
}

fc_status fc_stored_tensor_read(const fc_tensor_file *file, const fc_stored_tensor *tensor,
                                fc_column *column, fc_error *err) {
    if (column->kind != FC_TYPE_TENSOR ||
        (tensor->dtype != column->dtype && !widens(tensor->dtype, column->dtype)))
        return wrong_dtype(tensor, column, err);
    size_t elements;
    const fc_span rows = {0, tensor->rank ? (size_t)tensor->dims[0] : 1};
    fc_status status = fc_column_check_shape(column, tensor->dims, tensor->rank, &elements, err);
    if (status == FC_OK) status = add_elements(file, tensor, rows, column, err);
    if (status == FC_OK) fc_column_end_tensor(column, tensor->dims, tensor->rank);
    return status;
}

fc_status fc_stored_tensor_read_rows(const fc_tensor_file *file, const fc_stored_tensor *tensor,
                                     fc_span rows, fc_column *column, fc_error *err) {
    assert(tensor->rank > 0 && rows.first + rows.count <= (size_t)tensor->dims[0]);
    if (column->kind != FC_TYPE_TENSOR ||
        (tensor->dtype != column->dtype && !(is_real(tensor->dtype) && is_real(column->dtype))))
        return wrong_dtype(tensor, column, err);
    size_t elements;
    const int64_t *dims = tensor->dims + 1;
    fc_status status = fc_column_check_shape(column, dims, tensor->rank - 1, &elements, err);
    if (status == FC_OK) status = add_elements(file, tensor, rows, column, err);
    for (size_t i = 0; i < rows.count && status == FC_OK; i++)
        fc_column_end_tensor(column, dims, tensor->rank - 1);
    return status;
}
