#include "fetches.h"

#include "tensors.h"

enum { FETCHES_FOR_COMPONENT = 3 };

/* What is left to read of one tensor's elements. */
typedef struct elements {
    const uint8_t *at;
    size_t left;
} elements;

static fc_status misfit(fc_error *err) {
    return fc_fail(err, FC_ERR_COMPUTE, "the graph's result is not of the declared type");
}

static bool open_elements(const TF_Tensor *tensor, fc_dtype dtype, elements *out) {
    *out = (elements){TF_TensorData(tensor), (size_t)TF_TensorElementCount(tensor)};
    return TF_TensorType(tensor) == fc_tensors_dtype(dtype);
}

/* Gives false if there are too few. */
static bool take_int64s(elements *from, size_t count, int64_t *out) {
    if (count > from->left) return false;
    if (count == 0) return true;
    memcpy(out, from->at, count * sizeof *out);
    from->at += count * sizeof *out;
    from->left -= count;
    return true;
}

static fc_status take_tensor(elements *from, const int64_t *dims, size_t rank, fc_column *column,
                             fc_error *err) {
    size_t count;
    if (fc_column_check_shape(column, dims, rank, &count, err) != FC_OK) return FC_ERR_COMPUTE;
    if (count > from->left) return misfit(err);
    if (column->dtype == FC_STR) {
        for (size_t i = 0; i < count; i++, from->at += sizeof(TF_TString)) {
            const TF_TString *text = (const TF_TString *)from->at;
            fc_column_add_text(column, (fc_bytes){(const uint8_t *)TF_StringGetDataPointer(text),
                                                  TF_StringGetSize(text)});
        }
    } else if (count) {
        memcpy(fc_column_add_elements(column, count), from->at, count * column->element_size);
        from->at += count * column->element_size;
    }
    from->left -= count;
    fc_column_end_tensor(column, dims, rank);
    return FC_OK;
}

static fc_status read_tensor(const TF_Tensor *tensor, fc_column *column, fc_error *err) {
    const int rank = TF_NumDims(tensor);
    elements values;
    if (!open_elements(tensor, column->dtype, &values) || rank > FC_MAX_RANK) return misfit(err);
    int64_t dims[FC_MAX_RANK];
    for (int i = 0; i < rank; i++)
        dims[i] = TF_Dim(tensor, i);
    return take_tensor(&values, dims, (size_t)rank, column, err);
}

static fc_status read_ragged(TF_Tensor *const *tensors, size_t rows, fc_column *column,
                             fc_error *err) {
    elements values, all_dims, ranks;
    if (!open_elements(tensors[0], column->dtype, &values) ||
        !open_elements(tensors[1], FC_INT64, &all_dims) ||
        !open_elements(tensors[2], FC_INT64, &ranks))
        return misfit(err);
    fc_status status = FC_OK;
    for (size_t i = 0; status == FC_OK && i < rows; i++) {
        int64_t rank, dims[FC_MAX_RANK];
        if (!take_int64s(&ranks, 1, &rank) || rank < 0 || rank > FC_MAX_RANK ||
            !take_int64s(&all_dims, (size_t)rank, dims))
            return misfit(err);
        status = take_tensor(&values, dims, (size_t)rank, column, err);
    }
    return status;
}

static fc_status read_components(TF_Tensor *const **next, size_t rows, fc_column *column,
                                 fc_error *err) {
    if (column->kind == FC_TYPE_TENSOR) {
        *next += FETCHES_FOR_COMPONENT;
        return read_ragged(*next - FETCHES_FOR_COMPONENT, rows, column, err);
    }
    fc_status status = FC_OK;
    for (size_t i = 0; status == FC_OK && i < column->child_count; i++)
        status = read_components(next, rows, &column->children[i], err);
    for (size_t i = 0; status == FC_OK && i < rows; i++)
        fc_column_end_row(column);
    return status;
}

static fc_status read_value(TF_Tensor *const **next, fc_column *column, fc_error *err) {
    if (column->kind == FC_TYPE_TENSOR) return read_tensor(*(*next)++, column, err);
    fc_status status = FC_OK;
    if (column->kind == FC_TYPE_SEQUENCE) {
        elements length;
        int64_t rows;
        if (!open_elements(*(*next)++, FC_INT64, &length) || !take_int64s(&length, 1, &rows) ||
            (size_t)rows > FC_MAX_VALUE_BYTES)
            return misfit(err);
        status = read_components(next, (size_t)rows, column->children, err);
    } else {
        for (size_t i = 0; status == FC_OK && i < column->child_count; i++)
            status = read_value(next, &column->children[i], err);
    }
    if (status == FC_OK) fc_column_end_row(column);
    return status;
}

fc_status fc_fetches_read(const fc_buffer *tensors, fc_column *column, fc_error *err) {
    TF_Tensor *const *next = FC_ITEMS(TF_Tensor *const, tensors);
    const size_t rows = column->rows;
    const fc_status status = read_value(&next, column, err);
    if (status != FC_OK) fc_column_truncate(column, rows);
    return status;
}

static size_t count_fetches(const fc_type *type, size_t for_tensor) {
    if (fc_type_kind_of(type) == FC_TYPE_TENSOR) return for_tensor;
    if (fc_type_kind_of(type) == FC_TYPE_SEQUENCE)
        return 1 + count_fetches(fc_type_child(type, 0), FETCHES_FOR_COMPONENT);
    size_t count = 0;
    for (size_t i = 0; i < fc_type_child_count(type); i++)
        count += count_fetches(fc_type_child(type, i), for_tensor);
    return count;
}

size_t fc_fetches_count(const fc_type *type) {
    return count_fetches(type, 1);
}
