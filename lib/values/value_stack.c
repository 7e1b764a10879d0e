/* fedcast/value.h: a sequence as one tensor for each of its leaves, and back. */
#include "values/value_column.h"

static fc_status check_leaf(const fc_column *column, fc_error *err) {
    if (!column->ragged && fc_type_rank(column->type) < FC_MAX_RANK) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT, "values of %s do not make one tensor",
                   fc_type_compact(column->type));
}

static fc_status stack_tensors(const fc_column *column, fc_value **out, fc_error *err) {
    if (check_leaf(column, err) != FC_OK) return FC_ERR_INPUT;
    if (fc_column_any_missing(column, 0, column->rows))
        return fc_fail(err, FC_ERR_INPUT, "a tensor cannot hold the missing values");
    const size_t rank = fc_type_rank(column->type);
    int64_t dims[FC_MAX_RANK] = {(int64_t)column->rows};
    for (size_t i = 0; i < rank; i++)
        dims[i + 1] = fc_type_dims(column->type)[i];
    fc_tensor *tensor;
    fc_status status = fc_tensor_new(column->dtype, dims, rank + 1, &tensor, err);
    if (status == FC_OK) status = fc_tensor_copy_elements(column, 0, tensor, err);
    if (status == FC_OK) status = fc_value_take_tensor(&tensor, out, err);
    fc_tensor_free(tensor);
    return status;
}

static fc_status stack_field(const fc_column *field, size_t row, fc_value **out, fc_error *err) {
    (void)row;
    return fc_value_stack_column(field, out, err);
}

fc_status fc_value_stack_column(const fc_column *column, fc_value **out, fc_error *err) {
    *out = NULL;
    if (column->kind == FC_TYPE_TENSOR) return stack_tensors(column, out, err);
    if (column->kind == FC_TYPE_SEQUENCE)
        return fc_fail(err, FC_ERR_INPUT, "sequences do not make one tensor");
    return fc_value_from_fields(column, 0, stack_field, out, err);
}

fc_status fc_value_stack(const fc_value *sequence, fc_value **out, fc_error *err) {
    *out = NULL;
    fc_status status = fc_type_check_kind(fc_value_type(sequence), FC_TYPE_SEQUENCE, err);
    if (status != FC_OK) return status;
    fc_column *column = fc_column_new(fc_value_type(sequence));
    status = fc_value_to_column(sequence, column, err);
    if (status == FC_OK) status = fc_value_stack_column(column->children, out, err);
    fc_column_free(column);
    return status;
}

static fc_status unstack_tensor(const fc_tensor *tensor, fc_column *column, size_t rows,
                                fc_error *err) {
    if (!tensor || fc_tensor_rank(tensor) == 0 || (size_t)fc_tensor_shape(tensor)[0] != rows)
        return fc_fail(err, FC_ERR_INPUT, "expected a tensor of %zu rows", rows);
    const int64_t *dims = fc_tensor_shape(tensor) + 1;
    const size_t rank = fc_tensor_rank(tensor) - 1;
    size_t each;
    fc_status status = fc_tensor_check_dtype(tensor, column->dtype, err);
    if (status == FC_OK) status = fc_column_check_shape(column, dims, rank, &each, err);
    for (size_t row = 0; status == FC_OK && row < rows; row++) {
        fc_tensor_append_elements(tensor, (fc_span){row * each, each}, column);
        fc_column_end_tensor(column, dims, rank);
    }
    return status;
}

static fc_status unstack(const fc_value *value, fc_column *column, size_t rows, fc_error *err) {
    if (column->kind == FC_TYPE_TENSOR)
        return unstack_tensor(fc_value_tensor(value), column, rows, err);
    const fc_type *given = fc_value_type(value);
    if (fc_type_kind_of(given) != FC_TYPE_STRUCT ||
        fc_value_child_count(value) != column->child_count)
        return fc_fail(err, FC_ERR_INPUT, "expected the columns of %s, not %s",
                       fc_type_compact(column->type), fc_type_compact(given));
    for (size_t i = 0; i < column->child_count; i++) {
        const char *name = fc_type_field_name(column->type, i);
        const char *given_name = fc_type_field_name(given, i);
        if (given_name && (!name || strcmp(name, given_name) != 0))
            return fc_fail(err, FC_ERR_INPUT, "field %zu of %s is not %s", i,
                           fc_type_compact(column->type), given_name);
        const fc_status status = unstack(fc_value_child(value, i), &column->children[i], rows, err);
        if (status != FC_OK) return name ? fc_wrap(err, status, "%s", name) : status;
    }
    for (size_t row = 0; row < rows; row++)
        fc_column_end_row(column);
    return FC_OK;
}

fc_status fc_value_unstack(const fc_value *columns, const fc_type *element_type, size_t count,
                           fc_value **out, fc_error *err) {
    *out = NULL;
    fc_type *type = NULL;
    fc_column *column = NULL;
    fc_status status = fc_type_new_sequence(element_type, &type, err);
    if (status == FC_OK) status = fc_column_check_type(type, err);
    if (status != FC_OK) goto done;
    column = fc_column_new(type);
    status = unstack(columns, column->children, count, err);
    if (status != FC_OK) goto done;
    fc_column_end_row(column);
    status = fc_value_from_column(column, 0, out, err);
done:
    fc_column_free(column);
    fc_type_free(type);
    return status;
}
