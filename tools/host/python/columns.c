/* Columns as Python reads and writes them. */
#include "bridge.h"

void fc_bridge_get_layout(const fc_column *column, fc_bridge_layout *out) {
    *out = (fc_bridge_layout){.kind = fc_type_kind_name(column->kind),
                              .type = fc_type_compact(column->type),
                              .child_count = column->child_count,
                              .optional = column->optional};
    if (column->kind != FC_TYPE_TENSOR) return;
    const size_t rank = fc_type_rank(column->type);
    out->dtype = fc_dtype_name(column->dtype);
    out->shape = fc_type_dims(column->type);
    out->rank = rank == FC_UNKNOWN_RANK ? -1 : (int64_t)rank;
}

void fc_bridge_get_content(const fc_column *column, fc_bridge_content *out) {
    *out = (fc_bridge_content){column->rows,
                               fc_buffer_bytes(&column->data),
                               fc_buffer_bytes(&column->ends),
                               fc_buffer_bytes(&column->text_ends),
                               fc_buffer_bytes(&column->dims),
                               fc_buffer_bytes(&column->dim_ends),
                               fc_buffer_bytes(&column->missing)};
}

const fc_column *fc_bridge_child(const fc_column *column, size_t index) {
    return &column->children[index];
}

const char *fc_bridge_field_name(const fc_column *column, size_t index) {
    return fc_type_field_name(column->type, index);
}

bool fc_bridge_add_fixed(fc_bridge *bridge, fc_column *tensor, const void *data, size_t size,
                         size_t rows) {
    if (!fc_budget_take_result(&bridge->budget, size)) return false;
    fc_buffer_append(&tensor->data, data, size);
    tensor->rows += rows;
    return true;
}

bool fc_bridge_add_shaped(fc_bridge *bridge, fc_column *tensor, const void *data, size_t size,
                          const int64_t *dims, size_t rank) {
    size_t elements;
    if (fc_column_check_shape(tensor, dims, rank, &elements, &bridge->cause) != FC_OK ||
        !fc_budget_take_result(&bridge->budget, size))
        return false;
    fc_buffer_append(&tensor->data, data, size);
    fc_column_end_tensor(tensor, dims, rank);
    return true;
}

bool fc_bridge_add_texts(fc_bridge *bridge, fc_column *tensor, const uint8_t *data,
                         const int64_t *sizes, size_t count) {
    for (size_t i = 0; i < count; data += sizes[i++]) {
        if (!fc_budget_take_result(&bridge->budget, (size_t)sizes[i] + sizeof(size_t)))
            return false;
        fc_column_add_text(tensor, (fc_bytes){data, (size_t)sizes[i]});
    }
    return true;
}

void fc_bridge_add_missing(fc_column *tensor) {
    fc_column_add_missing(tensor);
}

void fc_bridge_end_structs(fc_column *column, size_t count) {
    if (column->kind != FC_TYPE_STRUCT) return;
    column->rows += count;
    for (size_t i = 0; i < column->child_count; i++)
        fc_bridge_end_structs(&column->children[i], count);
}

void fc_bridge_end_sequence(fc_column *sequence, size_t count) {
    fc_bridge_end_structs(&sequence->children[0], count);
    fc_column_end_row(sequence);
}
