#include "base/fail.h"
#include "types/dtype.h"
#include "values/scalar.h"
#include "values/shape.h"

#include <fedcast/tensor.h>

#include <stdlib.h>

/* Sizes here come straight from the caller, so running out of memory is a status, not an abort. */
struct fc_tensor {
    fc_dtype dtype;
    size_t rank, count, size_bytes;
    void *data; /* For str, an array of fc_str, each of which owns its bytes unless it is empty. */
    int64_t dims[];
};

static size_t element_size(fc_dtype dtype) {
    return dtype == FC_STR ? sizeof(fc_str) : fc_dtype_size(dtype);
}

static fc_status count_elements(fc_dtype dtype, const int64_t *dims, size_t rank, size_t *count,
                                fc_error *err) {
    if ((unsigned)dtype >= FC_DTYPE_COUNT)
        return fc_fail(err, FC_ERR_INPUT, "%d is not a dtype", (int)dtype);
    if (rank > FC_MAX_RANK)
        return fc_fail(err, FC_ERR_INPUT, "a tensor has %zu dimensions, but the limit is %d", rank,
                       FC_MAX_RANK);
    int64_t bytes = (int64_t)element_size(dtype);
    *count = 1;
    for (size_t i = 0; i < rank; i++) {
        if (dims[i] < 0)
            return fc_fail(err, FC_ERR_INPUT, "dimension %zu of a shape is negative", i);
        if (dims[i] > 0 && __builtin_mul_overflow(bytes, dims[i], &bytes))
            return fc_fail(err, FC_ERR_INPUT, "the size of %s%s overflows", fc_dtype_name(dtype),
                           fc_shape_format(dims, rank).text);
        *count *= (size_t)dims[i];
    }
    return FC_OK;
}

fc_status fc_tensor_new(fc_dtype dtype, const int64_t *dims, size_t rank, fc_tensor **out,
                        fc_error *err) {
    *out = NULL;
    size_t count;
    const fc_status status = count_elements(dtype, dims, rank, &count, err);
    if (status != FC_OK) return status;

    fc_tensor *tensor = malloc(sizeof *tensor + rank * sizeof *dims);
    void *data = calloc(count ? count : 1, element_size(dtype));
    if (!tensor || !data) {
        free(tensor);
        free(data);
        return fc_fail(err, FC_ERR_SYSTEM, "there is not enough memory for %s%s",
                       fc_dtype_name(dtype), fc_shape_format(dims, rank).text);
    }
    *tensor = (fc_tensor){dtype, rank, count, count * fc_dtype_size(dtype), data};
    if (rank > 0) memcpy(tensor->dims, dims, rank * sizeof *dims);
    for (size_t i = 0; dtype == FC_STR && i < count; i++)
        ((fc_str *)data)[i].data = "";
    *out = tensor;
    return FC_OK;
}

static void free_text(fc_str text) {
    if (text.size > 0) free((char *)text.data);
}

void fc_tensor_free(fc_tensor *tensor) {
    if (!tensor) return;
    for (size_t i = 0; tensor->dtype == FC_STR && i < tensor->count; i++)
        free_text(((fc_str *)tensor->data)[i]);
    free(tensor->data);
    free(tensor);
}

fc_dtype fc_tensor_dtype(const fc_tensor *tensor) {
    return tensor->dtype;
}

size_t fc_tensor_rank(const fc_tensor *tensor) {
    return tensor->rank;
}

const int64_t *fc_tensor_shape(const fc_tensor *tensor) {
    return tensor->dims;
}

size_t fc_tensor_count(const fc_tensor *tensor) {
    return tensor->count;
}

size_t fc_tensor_size_bytes(const fc_tensor *tensor) {
    return tensor->size_bytes;
}

fc_tensor_backend fc_tensor_backend_of(const fc_tensor *tensor) {
    (void)tensor;
    return FC_TENSOR_HOST;
}

const void *fc_tensor_data(const fc_tensor *tensor) {
    return tensor->data;
}

void *fc_tensor_mutable_data(fc_tensor *tensor) {
    return tensor->dtype == FC_STR ? NULL : tensor->data;
}

fc_status fc_tensor_check_dtype(const fc_tensor *tensor, fc_dtype dtype, fc_error *err) {
    if (tensor->dtype == dtype) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT, "the tensor holds %s, not %s", fc_dtype_name(tensor->dtype),
                   fc_dtype_name(dtype));
}

fc_status fc_tensor_set_str(fc_tensor *tensor, size_t index, const char *text, size_t size,
                            fc_error *err) {
    const fc_status status = fc_tensor_check_dtype(tensor, FC_STR, err);
    if (status != FC_OK) return status;
    if (index >= tensor->count)
        return fc_fail(err, FC_ERR_INPUT, "there is no element %zu in a tensor of %zu", index,
                       tensor->count);
    fc_str copy = {"", size};
    if (size > 0) {
        char *bytes = malloc(size);
        if (!bytes)
            return fc_fail(err, FC_ERR_SYSTEM, "there is not enough memory for %zu bytes", size);
        copy.data = memcpy(bytes, text, size);
    }
    fc_str *element = (fc_str *)tensor->data + index;
    tensor->size_bytes += size - element->size;
    free_text(*element);
    *element = copy;
    return FC_OK;
}

static bool floats_equal(fc_dtype dtype, const fc_tensor *a, const fc_tensor *b) {
    const uint8_t *x = a->data, *y = b->data;
    for (size_t at = 0; at < a->size_bytes; at += fc_dtype_size(dtype))
        if (fc_scalar_to_double(dtype, x + at) != fc_scalar_to_double(dtype, y + at)) return false;
    return true;
}

static bool texts_equal(const fc_str *a, const fc_str *b, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (a[i].size != b[i].size || memcmp(a[i].data, b[i].data, a[i].size) != 0) return false;
    return true;
}

bool fc_tensor_equal(const fc_tensor *a, const fc_tensor *b) {
    if (a->dtype != b->dtype || !fc_shapes_equal(a->dims, a->rank, b->dims, b->rank)) return false;
    switch (fc_dtype_class_of(a->dtype)) {
    case FC_CLASS_TEXT: return texts_equal(a->data, b->data, a->count);
    case FC_CLASS_FLOAT: return floats_equal(a->dtype, a, b);
    case FC_CLASS_COMPLEX:
        return floats_equal(a->dtype == FC_COMPLEX64 ? FC_FLOAT32 : FC_FLOAT64, a, b);
    default: return memcmp(a->data, b->data, a->size_bytes) == 0;
    }
}
