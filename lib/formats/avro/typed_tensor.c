#include "formats/avro/typed_tensor.h"

#include "formats/missing.h"
#include "values/scalar.h"

#include <inttypes.h>
#include <math.h>

enum { VERSION = 1 };
enum { DTYPE, SHAPE, NUMBERS, TEXTS, FIELD_COUNT };

static bool is_array_of(const fc_avro_type *type, fc_avro_kind kind) {
    return type->kind == FC_AVRO_ARRAY && type->children[0]->kind == kind;
}

fc_status fc_avro_typed_tensor_check(const fc_avro_type *record, int64_t version, fc_error *err) {
    if (version != VERSION)
        return fc_fail(err, FC_ERR_INPUT,
                       "its tensors have version %" PRId64 ", and this fedcast reads version %d",
                       version, VERSION);
    const fc_avro_type *const *fields = record->children;
    if (record->count == FIELD_COUNT && fields[DTYPE]->kind == FC_AVRO_ENUM &&
        is_array_of(fields[SHAPE], FC_AVRO_LONG) && fields[NUMBERS]->kind == FC_AVRO_BYTES &&
        is_array_of(fields[TEXTS], FC_AVRO_BYTES))
        return FC_OK;
    return fc_fail(err, FC_ERR_INPUT, "not valid: a %s must be {dtype, shape, numbers, texts}",
                   FC_AVRO_TYPED_TENSOR_KEY);
}

static fc_status get_shape(fc_wire *in, fc_avro_typed_tensor *tensor, fc_error *err) {
    for (size_t count; (count = fc_wire_get_block(in)) != 0;) {
        if (count > FC_MAX_RANK - tensor->rank)
            return fc_fail(err, FC_ERR_INPUT, "has more than %d dimensions", FC_MAX_RANK);
        for (; count > 0; count--) {
            const int64_t dim = tensor->dims[tensor->rank++] = fc_wire_get_long(in);
            if (dim < 0 || __builtin_mul_overflow(tensor->elements, dim, &tensor->elements))
                return fc_fail(err, FC_ERR_INPUT, "has a dimension of %" PRId64, dim);
        }
    }
    return FC_OK;
}

static size_t skip_texts(fc_wire *in) {
    size_t total = 0;
    for (size_t count; (count = fc_wire_get_block(in)) != 0; total += count)
        for (size_t i = 0; i < count; i++)
            fc_wire_get_bytes(in);
    return total;
}

fc_status fc_avro_typed_tensor_get(const fc_avro_type *record, fc_wire *in,
                                   fc_avro_typed_tensor *out, fc_error *err) {
    *out = (fc_avro_typed_tensor){.elements = 1};
    const fc_avro_type *dtypes = record->children[DTYPE];
    const uint64_t symbol = (uint64_t)fc_wire_get_long(in);
    if (symbol >= dtypes->count || !fc_dtype_from_name(dtypes->names[symbol], &out->dtype))
        return fc_fail(err, FC_ERR_INPUT, "has an unknown dtype");
    const fc_status status = get_shape(in, out, err);
    if (status != FC_OK) return status;
    out->numbers = fc_wire_over(fc_wire_get_bytes(in));
    out->texts = *in;
    const size_t texts = skip_texts(in), bytes = out->numbers.left;
    const size_t size = out->dtype == FC_STR ? 1 : fc_dtype_size(out->dtype);
    const size_t count = out->dtype == FC_STR ? texts : bytes / size;
    if (!in->broken && count == out->elements && count * size == texts + bytes) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT, "does not have the %zu values of %s that its shape needs",
                   out->elements, fc_dtype_name(out->dtype));
}

/* A tensor, and how much of it has been added to a column. */
typedef struct cursor {
    fc_avro_typed_tensor tensor;
    size_t texts_left_in_block, empty_slices;
} cursor;

static void add_texts(cursor *from, size_t count, fc_column *column) {
    fc_wire *texts = &from->tensor.texts;
    for (; count > 0; count--, from->texts_left_in_block--) {
        if (from->texts_left_in_block == 0) from->texts_left_in_block = fc_wire_get_block(texts);
        fc_column_add_text(column, fc_wire_get_bytes(texts));
    }
}

/* A complex number is converted as its two parts. */
static fc_dtype real_dtype(fc_dtype dtype) {
    if (dtype == FC_COMPLEX64) return FC_FLOAT32;
    return dtype == FC_COMPLEX128 ? FC_FLOAT64 : dtype;
}

static fc_status add_numbers(fc_avro_typed_tensor *tensor, size_t count, fc_column *column,
                             fc_error *err) {
    const fc_bytes bytes =
        fc_wire_get_fixed(&tensor->numbers, count * fc_dtype_size(tensor->dtype));
    uint8_t *target = fc_column_add_elements(column, count);
    if (tensor->dtype == column->dtype && column->dtype != FC_BOOL) {
        if (bytes.data) memcpy(target, bytes.data, bytes.size);
        return FC_OK;
    }
    const fc_dtype from = tensor->dtype == FC_BOOL ? FC_UINT8 : real_dtype(tensor->dtype);
    const fc_dtype to = real_dtype(column->dtype);
    const size_t from_size = fc_dtype_size(from), to_size = fc_dtype_size(to);
    for (size_t at = 0; at < bytes.size; at += from_size, target += to_size)
        if (!fc_scalar_convert(from, bytes.data + at, to, target))
            return fc_fail(err, FC_ERR_INPUT, "%.17g does not fit %s",
                           fc_scalar_to_double(from, bytes.data + at),
                           fc_dtype_name(column->dtype));
    return FC_OK;
}

static bool converts(fc_dtype from, fc_dtype to) {
    return (from == FC_STR) == (to == FC_STR) &&
           (real_dtype(from) == from) == (real_dtype(to) == to);
}

/* Reads past it if so. */
static bool take_nan(fc_avro_typed_tensor *tensor) {
    if (fc_dtype_class_of(tensor->dtype) != FC_CLASS_FLOAT ||
        !isnan(fc_scalar_to_double(tensor->dtype, tensor->numbers.at)))
        return false;
    fc_wire_get_fixed(&tensor->numbers, fc_dtype_size(tensor->dtype));
    return true;
}

/* What is left of a tensor's shape, once it has been taken apart along its first dimensions. */
typedef struct slice {
    const int64_t *dims;
    size_t rank;
} slice;

static fc_status add_tensor(cursor *from, slice part, fc_column *column, fc_error *err) {
    /* Nested lists do not show the dimensions inside an empty one. */
    int64_t dims[FC_MAX_RANK];
    const size_t rank = fc_type_rank(column->type);
    if (rank != FC_UNKNOWN_RANK && part.rank < rank && part.rank && !part.dims[part.rank - 1]) {
        for (size_t i = 0; i < rank; i++)
            dims[i] = i < part.rank ? part.dims[i] : FC_MAX(fc_type_dims(column->type)[i], 0);
        part = (slice){dims, rank};
    }
    size_t count;
    fc_status status = fc_column_check_shape(column, part.dims, part.rank, &count, err);
    if (status != FC_OK) return status;
    if (column->dtype == FC_STR)
        add_texts(from, count, column);
    else if (count > 0)
        status = add_numbers(&from->tensor, count, column, err);
    if (status == FC_OK) fc_column_end_tensor(column, part.dims, part.rank);
    return status;
}

static fc_status add_row(cursor *from, slice part, fc_column *column, fc_error *err);

/* Slice i goes to columns[i * step]. */
static fc_status add_slices(cursor *from, slice part, fc_column *columns, size_t step,
                            fc_error *err) {
    if (part.rank == 0)
        return fc_fail(err, FC_ERR_INPUT, "a scalar cannot be read as a sequence of %s",
                       fc_type_compact(columns->type));
    if (from->tensor.elements == 0) {
        if ((size_t)part.dims[0] > FC_MAX_EMPTY_ARRAYS - from->empty_slices)
            return fc_fail(err, FC_ERR_INPUT, "has more than %zu empty items", FC_MAX_EMPTY_ARRAYS);
        from->empty_slices += (size_t)part.dims[0];
    }
    for (size_t i = 0; i < (size_t)part.dims[0]; i++) {
        const fc_status status =
            add_row(from, (slice){part.dims + 1, part.rank - 1}, &columns[i * step], err);
        if (status != FC_OK) return fc_wrap(err, status, "index %zu", i);
    }
    return FC_OK;
}

static fc_status add_row(cursor *from, slice part, fc_column *column, fc_error *err) {
    fc_avro_typed_tensor *tensor = &from->tensor;
    if (part.rank == 0 && fc_missing_is_meant_by_nan(column) && take_nan(tensor))
        return fc_missing_add(column, err);
    if (column->kind == FC_TYPE_TENSOR &&
        (!tensor->elements || converts(tensor->dtype, column->dtype)))
        return add_tensor(from, part, column, err);
    const bool has_fields = fc_avro_is_by_position(column->type) && part.rank > 0 &&
                            (size_t)part.dims[0] == column->child_count;
    if (!has_fields && column->kind != FC_TYPE_SEQUENCE)
        return fc_fail(err, FC_ERR_INPUT, "a tensor of %s cannot be read as %s",
                       fc_dtype_name(tensor->dtype), fc_type_compact(column->type));
    const fc_status status = add_slices(from, part, column->children, has_fields, err);
    if (status == FC_OK) fc_column_end_row(column);
    return status;
}

fc_status fc_avro_typed_tensor_read(const fc_avro_type *record, fc_wire *in, fc_column *column,
                                    fc_error *err) {
    cursor from = {0};
    const fc_status status = fc_avro_typed_tensor_get(record, in, &from.tensor, err);
    if (status != FC_OK) return status;
    return add_row(&from, (slice){from.tensor.dims, from.tensor.rank}, column, err);
}

fc_status fc_avro_typed_tensor_read_slices(const fc_avro_type *record, fc_wire *in,
                                           fc_column *column, fc_error *err) {
    cursor from = {0};
    const fc_status status = fc_avro_typed_tensor_get(record, in, &from.tensor, err);
    if (status != FC_OK) return status;
    return add_slices(&from, (slice){from.tensor.dims, from.tensor.rank}, column, 0, err);
}
