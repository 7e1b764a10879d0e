#include "formats/flat_tensor.h"

#include <inttypes.h>

size_t fc_flat_tensor_open_dims(const fc_type *tensor) {
    const size_t rank = fc_type_rank(tensor);
    if (rank == FC_UNKNOWN_RANK) return 1;
    size_t open = 0;
    for (size_t i = 0; i < rank; i++)
        open += fc_type_dims(tensor)[i] == FC_UNKNOWN_DIM;
    return open;
}

static fc_status wrong_count(const fc_column *tensor, size_t count, fc_error *err) {
    return fc_fail(err, FC_ERR_INPUT, "%zu values do not fit %s", count,
                   fc_type_compact(tensor->type));
}

fc_status fc_flat_tensor_end(fc_column *tensor, size_t count, fc_error *err) {
    if (!tensor->ragged) {
        if (count != tensor->row_elements) return wrong_count(tensor, count, err);
        fc_column_end_row(tensor);
        return FC_OK;
    }
    static const int64_t any_length = FC_UNKNOWN_DIM;
    const bool any_rank = fc_type_rank(tensor->type) == FC_UNKNOWN_RANK;
    const int64_t *declared = any_rank ? &any_length : fc_type_dims(tensor->type);
    const size_t rank = any_rank ? 1 : fc_type_rank(tensor->type);

    int64_t dims[FC_MAX_RANK];
    size_t open = 0, rest = count, elements;
    for (size_t i = 0; i < rank; i++) {
        if (declared[i] == FC_UNKNOWN_DIM) open = i;
        dims[i] = declared[i] == FC_UNKNOWN_DIM ? 1 : declared[i];
        rest = dims[i] ? rest / (size_t)dims[i] : 0;
    }
    dims[open] = (int64_t)rest;
    fc_status status = fc_column_check_shape(tensor, dims, rank, &elements, err);
    if (status != FC_OK) return status;
    if (elements != count) return wrong_count(tensor, count, err);
    fc_column_end_tensor(tensor, dims, rank);
    return FC_OK;
}

fc_status fc_flat_tensor_unpack(fc_column *tensor, fc_bytes bytes, fc_error *err) {
    const size_t size = fc_dtype_size(tensor->dtype);
    if (bytes.size % size != 0)
        return fc_fail(err, FC_ERR_INPUT, "%zu bytes are not a whole number of %s values",
                       bytes.size, fc_dtype_name(tensor->dtype));
    for (size_t i = 0; tensor->dtype == FC_BOOL && i < bytes.size; i++)
        if (bytes.data[i] > 1)
            return fc_fail(err, FC_ERR_INPUT, "index %zu: %d does not fit bool", i, bytes.data[i]);
    if (bytes.size)
        memcpy(fc_column_add_elements(tensor, bytes.size / size), bytes.data, bytes.size);
    return fc_flat_tensor_end(tensor, bytes.size / size, err);
}

fc_status fc_flat_tensor_note_length(size_t length, const char *noun, int64_t *dim, fc_error *err) {
    if (*dim != FC_UNKNOWN_DIM && *dim != (int64_t)length)
        return fc_fail(err, FC_ERR_INPUT, "has %zu items, but the %s before it has %" PRId64,
                       length, noun, *dim);
    *dim = (int64_t)length;
    return FC_OK;
}
