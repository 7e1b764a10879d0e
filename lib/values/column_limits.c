/* Which types and shapes a column can hold. */
#include "values/column.h"
#include "values/shape.h"

static size_t saturating_add(size_t a, size_t b) {
    return a > SIZE_MAX - b ? SIZE_MAX : a + b;
}

static size_t saturating_multiply(size_t a, size_t b) {
    size_t product;
    return __builtin_mul_overflow(a, b, &product) ? SIZE_MAX : product;
}

static size_t least_element_bytes(fc_dtype dtype) {
    return dtype == FC_STR ? sizeof(size_t) : fc_dtype_size(dtype);
}

/* An empty tensor takes no memory, but its other dimensions are bounded all the same, so that
 * neither multiplying them nor walking over them can run away. */
static bool shape_fits(fc_dtype dtype, const int64_t *dims, size_t rank, size_t *elements) {
    size_t product = 1;
    bool empty = false;
    for (size_t i = 0; i < rank; i++) {
        if (dims[i] == 0 && !empty && product > FC_MAX_EMPTY_ARRAYS) return false;
        if (dims[i] == 0)
            empty = true;
        else
            product = saturating_multiply(product, (size_t)dims[i]);
    }
    *elements = empty ? 0 : product;
    return saturating_multiply(product, least_element_bytes(dtype)) <= FC_MAX_VALUE_BYTES;
}

fc_status fc_column_check_shape(const fc_column *tensor, const int64_t *dims, size_t rank,
                                size_t *elements, fc_error *err) {
    if (rank > FC_MAX_RANK)
        return fc_fail(err, FC_ERR_INPUT, "a tensor has %zu dimensions, but the limit is %d", rank,
                       FC_MAX_RANK);
    for (size_t i = 0; i < rank; i++)
        if (dims[i] < 0)
            return fc_fail(err, FC_ERR_INPUT, "dimension %zu of a shape is negative", i);
    if (!fc_shape_is_admitted(tensor->type, dims, rank))
        return fc_fail(err, FC_ERR_INPUT, "expected %s, but the shape is %s",
                       fc_type_compact(tensor->type), fc_shape_format(dims, rank).text);
    if (!shape_fits(tensor->dtype, dims, rank, elements))
        return fc_fail(err, FC_ERR_INPUT, "the shape %s is too large: one tensor may take %zu GiB",
                       fc_shape_format(dims, rank).text, FC_MAX_VALUE_BYTES / FC_GIB);
    return FC_OK;
}

static size_t least_tensor_bytes(const fc_type *type, bool *exact) {
    const size_t rank = fc_type_rank(type);
    if (rank == FC_UNKNOWN_RANK) {
        *exact = false;
        return 2 * sizeof(size_t);
    }
    size_t bytes = least_element_bytes(fc_type_dtype(type));
    for (size_t i = 0; i < rank; i++) {
        const int64_t dim = fc_type_dims(type)[i];
        if (dim == FC_UNKNOWN_DIM) {
            *exact = false;
            return sizeof(size_t) + rank * sizeof(int64_t);
        }
        bytes = saturating_multiply(bytes, (size_t)dim);
    }
    if (fc_type_dtype(type) == FC_STR && bytes > 0) *exact = false;
    return bytes;
}

static size_t least_bytes(const fc_type *type, bool *exact) {
    if (fc_type_kind_of(type) == FC_TYPE_TENSOR)
        return saturating_add(least_tensor_bytes(type, exact), fc_type_is_optional(type));
    if (fc_type_kind_of(type) == FC_TYPE_SEQUENCE) {
        *exact = false;
        return sizeof(size_t);
    }
    size_t bytes = 0;
    for (size_t i = 0; i < fc_type_child_count(type); i++)
        bytes = saturating_add(bytes, least_bytes(fc_type_child(type, i), exact));
    return bytes;
}

size_t fc_column_least_bytes(const fc_type *type, bool *exact) {
    bool all_alike = true;
    const size_t bytes = least_bytes(type, &all_alike);
    if (exact) *exact = all_alike;
    return bytes;
}

static fc_status check_type(const fc_type *type, size_t limit, fc_error *err) {
    const fc_type_kind kind = fc_type_kind_of(type);
    if (kind == FC_TYPE_TENSOR) {
        int64_t dims[FC_MAX_RANK];
        size_t elements;
        const size_t rank = fc_shape_least(type, dims);
        if (shape_fits(fc_type_dtype(type), dims, rank, &elements)) return FC_OK;
        return fc_fail(err, FC_ERR_INPUT,
                       "one tensor may take %zu GiB, so this type is too large: %s",
                       FC_MAX_VALUE_BYTES / FC_GIB, fc_type_compact(type));
    }
    if (kind != FC_TYPE_STRUCT && kind != FC_TYPE_SEQUENCE)
        return fc_fail(err, FC_ERR_INPUT, "expected a tensor, struct or sequence type, but got %s",
                       fc_type_compact(type));
    for (size_t i = 0; i < fc_type_child_count(type); i++) {
        const fc_status status = check_type(
            fc_type_child(type, i), kind == FC_TYPE_STRUCT ? limit : FC_MAX_VALUE_BYTES, err);
        if (status != FC_OK) return status;
    }
    if (fc_column_least_bytes(type, NULL) <= limit) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT, "%s may take %zu GiB, so this type is too large: %s",
                   limit > FC_MAX_VALUE_BYTES ? "a context or state" : "one value", limit / FC_GIB,
                   fc_type_compact(type));
}

fc_status fc_column_check_type(const fc_type *type, fc_error *err) {
    return check_type(type, FC_MAX_VALUE_BYTES, err);
}

fc_status fc_column_check_server_type(const fc_type *type, fc_error *err) {
    return check_type(type, FC_MAX_SERVER_VALUE_BYTES, err);
}

static size_t count_fields(const fc_type *type) {
    if (fc_type_kind_of(type) != FC_TYPE_STRUCT) return 1;
    size_t count = 0;
    for (size_t i = 0; i < fc_type_child_count(type); i++)
        count += count_fields(fc_type_child(type, i));
    return count;
}

size_t fc_column_server_limit(const fc_type *type) {
    const size_t fields = count_fields(type);
    return FC_MIN(FC_MAX(fields, 1) * FC_MAX_VALUE_BYTES, FC_MAX_SERVER_VALUE_BYTES);
}
