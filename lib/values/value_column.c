#include "values/value_column.h"

void fc_tensor_append_elements(const fc_tensor *tensor, fc_span elements, fc_column *column) {
    if (elements.count == 0) return;
    if (column->dtype == FC_STR) {
        const fc_str *texts = (const fc_str *)fc_tensor_data(tensor) + elements.first;
        for (size_t i = 0; i < elements.count; i++)
            fc_column_add_text(column, (fc_bytes){(const uint8_t *)texts[i].data, texts[i].size});
        return;
    }
    const uint8_t *from =
        (const uint8_t *)fc_tensor_data(tensor) + elements.first * column->element_size;
    uint8_t *to = fc_column_add_elements(column, elements.count);
    memcpy(to, from, elements.count * column->element_size);
    /* The caller may have written any byte through fc_tensor_mutable_data. */
    for (size_t i = 0; column->dtype == FC_BOOL && i < elements.count; i++)
        to[i] = to[i] != 0;
}

static fc_status write_tensor(const fc_tensor *tensor, fc_column *column, fc_error *err) {
    const int64_t *dims = fc_tensor_shape(tensor);
    size_t count;
    const fc_status status =
        fc_column_check_shape(column, dims, fc_tensor_rank(tensor), &count, err);
    if (status != FC_OK) return status;
    fc_tensor_append_elements(tensor, (fc_span){0, count}, column);
    fc_column_end_tensor(column, dims, fc_tensor_rank(tensor));
    return FC_OK;
}

static fc_status write_value(const fc_value *value, fc_column *column, fc_error *err) {
    if (fc_value_is_missing(value)) {
        fc_column_add_missing(column);
        return FC_OK;
    }
    if (column->kind == FC_TYPE_TENSOR) return write_tensor(fc_value_tensor(value), column, err);
    for (size_t i = 0; i < fc_value_child_count(value); i++) {
        fc_column *child = &column->children[column->kind == FC_TYPE_STRUCT ? i : 0];
        const fc_status status = write_value(fc_value_child(value, i), child, err);
        if (status != FC_OK) return status;
    }
    fc_column_end_row(column);
    return FC_OK;
}

static fc_status add_row(const fc_value *value, size_t limit, fc_column *column, fc_error *err) {
    const size_t rows = column->rows, bytes = fc_column_bytes(column);
    fc_status status = fc_type_check_assignable(column->type, fc_value_type(value), err);
    if (status == FC_OK) status = write_value(value, column, err);
    if (status == FC_OK && fc_column_bytes(column) - bytes > limit)
        status = fc_fail(err, FC_ERR_INPUT, "one value may take %zu GiB, but this takes more",
                         limit / FC_GIB);
    if (status != FC_OK) fc_column_truncate(column, rows);
    return status;
}

fc_status fc_value_to_column(const fc_value *value, fc_column *column, fc_error *err) {
    return add_row(value, FC_MAX_VALUE_BYTES, column, err);
}

fc_status fc_server_value_to_column(const fc_value *value, fc_column *column, fc_error *err) {
    return add_row(value, fc_column_server_limit(column->type), column, err);
}

fc_status fc_tensor_copy_elements(const fc_column *column, size_t first, fc_tensor *tensor,
                                  fc_error *err) {
    if (column->dtype != FC_STR) {
        memcpy(fc_tensor_mutable_data(tensor), column->data.data + first * column->element_size,
               fc_tensor_size_bytes(tensor));
        return FC_OK;
    }
    fc_status status = FC_OK;
    for (size_t i = 0; status == FC_OK && i < fc_tensor_count(tensor); i++) {
        const fc_bytes text = fc_column_text(column, first + i);
        status = fc_tensor_set_str(tensor, i, (const char *)text.data, text.size, err);
    }
    return status;
}

static fc_status read_tensor(const fc_column *column, size_t row, fc_value **out, fc_error *err) {
    size_t rank;
    const int64_t *dims = fc_column_shape(column, row, &rank);
    fc_tensor *tensor;
    fc_status status = fc_tensor_new(column->dtype, dims, rank, &tensor, err);
    if (status == FC_OK)
        status = fc_tensor_copy_elements(column, fc_column_span(column, row).first, tensor, err);
    if (status == FC_OK) status = fc_value_take_tensor(&tensor, out, err);
    fc_tensor_free(tensor);
    return status;
}

fc_status fc_value_from_fields(const fc_column *column, size_t row, fc_field_reader *read,
                               fc_value **out, fc_error *err) {
    const size_t count = column->child_count;
    const char **names = fc_alloc(count, sizeof *names);
    fc_value **fields = fc_alloc(count, sizeof *fields);
    fc_status status = FC_OK;
    for (size_t i = 0; status == FC_OK && i < count; i++) {
        names[i] = fc_type_field_name(column->type, i);
        status = read(&column->children[i], row, &fields[i], err);
    }
    if (status == FC_OK) status = fc_value_take_fields(names, fields, count, out, err);
    for (size_t i = 0; i < count; i++)
        fc_value_free(fields[i]);
    free(fields);
    free(names);
    return status;
}

static fc_status read_sequence(const fc_column *column, size_t row, fc_value **out, fc_error *err) {
    const fc_span span = fc_column_span(column, row);
    fc_value *sequence, *element;
    fc_status status = fc_value_new_sequence(column->children[0].type, &sequence, err);
    for (size_t i = 0; status == FC_OK && i < span.count; i++) {
        status = fc_value_from_column(&column->children[0], span.first + i, &element, err);
        if (status == FC_OK) status = fc_value_take_element(sequence, &element, err);
    }
    if (status == FC_OK)
        *out = sequence;
    else
        fc_value_free(sequence);
    return status;
}

fc_status fc_value_from_column(const fc_column *column, size_t row, fc_value **out, fc_error *err) {
    *out = NULL;
    if (fc_column_is_missing(column, row)) return fc_value_new_missing(column->type, out, err);
    if (column->kind == FC_TYPE_TENSOR) return read_tensor(column, row, out, err);
    if (column->kind == FC_TYPE_STRUCT)
        return fc_value_from_fields(column, row, fc_value_from_column, out, err);
    return read_sequence(column, row, out, err);
}
