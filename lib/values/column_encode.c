#include "types/optional.h"
#include "values/column_codec.h"
#include "values/column_format.h"

#include <assert.h>

static size_t count_nodes(const fc_column *column) {
    size_t count = column->optional ? 2 : 1;
    for (size_t i = 0; i < column->child_count; i++)
        count += count_nodes(&column->children[i]);
    return count;
}

static void put_longs(fc_buffer *out, const int64_t *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        fc_wire_put_long(out, values[i]);
}

/* Writes the lengths of some items, and gives what they cover. */
static fc_span put_lengths(fc_buffer *out, const fc_buffer *ends, fc_span items) {
    const size_t first = fc_ends_start(ends, items.first);
    size_t start = first;
    fc_wire_begin_array(out, items.count);
    for (size_t i = 0; i < items.count; i++) {
        const size_t end = FC_ITEMS(const size_t, ends)[items.first + i];
        fc_wire_put_long(out, (int64_t)(end - start));
        start = end;
    }
    fc_wire_end_array(out);
    return (fc_span){first, start - first};
}

static void put_zeros(fc_buffer *out, size_t count) {
    fc_wire_begin_array(out, count);
    memset(fc_buffer_extend(out, count), 0, count);
    fc_wire_end_array(out);
}

static void put_type_shape(fc_buffer *out, const fc_type *type) {
    const size_t rank = fc_type_rank(type);
    fc_wire_put_long(out, rank == FC_UNKNOWN_RANK ? FC_BRANCH_NULL : FC_BRANCH_PRESENT);
    if (rank == FC_UNKNOWN_RANK) return;
    fc_wire_begin_array(out, rank);
    put_longs(out, fc_type_dims(type), rank);
    fc_wire_end_array(out);
}

static void put_row_shapes(fc_buffer *out, const fc_column *tensor, fc_span rows) {
    size_t longs = rows.count, rank;
    for (size_t i = 0; i < rows.count; i++) {
        fc_column_shape(tensor, rows.first + i, &rank);
        longs += rank;
    }
    fc_wire_begin_array(out, longs);
    for (size_t i = 0; i < rows.count; i++) {
        const int64_t *dims = fc_column_shape(tensor, rows.first + i, &rank);
        fc_wire_put_long(out, (int64_t)rank);
        put_longs(out, dims, rank);
    }
    fc_wire_end_array(out);
}

/* Gives the elements, which are to follow. */
static fc_bytes begin_tensor(fc_buffer *out, const fc_column *tensor, fc_span rows) {
    fc_wire_put_bytes(out, fc_bytes_of(fc_dtype_name(tensor->dtype)));
    put_type_shape(out, tensor->type);
    put_row_shapes(out, tensor, tensor->ragged ? rows : (fc_span){0});

    const fc_span elements = fc_column_spans(tensor, rows.first, rows.count);
    fc_span bytes = {elements.first * tensor->element_size, elements.count * tensor->element_size};
    if (!tensor->ragged && tensor->row_elements == 0)
        put_zeros(out, rows.count);
    else if (tensor->dtype == FC_STR)
        bytes = put_lengths(out, &tensor->text_ends, elements);
    else
        fc_wire_end_array(out);
    fc_wire_put_long(out, (int64_t)bytes.count);
    return (fc_bytes){tensor->data.data + bytes.first, bytes.count};
}

/* Gives the rows of the children that belong to `rows`. */
static fc_span put_container(fc_buffer *out, const fc_column *column, fc_span rows) {
    fc_wire_put_bytes(out, (fc_bytes){0}); /* dtype */
    fc_wire_put_long(out, FC_BRANCH_NULL); /* shape */
    fc_wire_end_array(out);                /* dims */
    if (column->kind == FC_TYPE_SEQUENCE)
        rows = put_lengths(out, &column->ends, rows);
    else
        put_zeros(out, column->child_count == 0 ? rows.count : 0);
    fc_wire_put_bytes(out, (fc_bytes){0}); /* data */
    return rows;
}

static void put_head(fc_buffer *out, fc_type_kind kind, const char *name, size_t children,
                     size_t rows) {
    fc_wire_put_long(out, kind);
    fc_wire_put_long(out, name ? FC_BRANCH_PRESENT : FC_BRANCH_NULL);
    if (name) fc_wire_put_bytes(out, fc_bytes_of(name));
    fc_wire_put_long(out, (int64_t)children);
    fc_wire_put_long(out, (int64_t)rows);
}

/* The child of an optional tensor: a node of the type `bool`. */
static void put_missing(fc_buffer *out, const fc_column *tensor, fc_span rows) {
    put_head(out, FC_TYPE_TENSOR, NULL, 0, rows.count);
    fc_wire_put_bytes(out, fc_bytes_of(fc_dtype_name(FC_BOOL)));
    fc_wire_put_long(out, FC_BRANCH_PRESENT);
    fc_wire_end_array(out); /* shape */
    fc_wire_end_array(out); /* dims */
    fc_wire_end_array(out); /* lengths */
    fc_wire_put_long(out, (int64_t)rows.count);
    uint8_t *flags = fc_buffer_extend(out, rows.count);
    for (size_t i = 0; i < rows.count; i++)
        flags[i] = fc_column_is_missing(tensor, rows.first + i);
}

/* `pieces` is NULL, or has `out` as its own bytes. */
static void put_node(fc_buffer *out, fc_pieces *pieces, const fc_column *column, const char *name,
                     fc_span rows) {
    put_head(out, column->kind, name, column->optional ? 1 : column->child_count, rows.count);
    if (column->kind == FC_TYPE_TENSOR) {
        const fc_bytes elements = begin_tensor(out, column, rows);
        if (pieces)
            fc_pieces_add(pieces, elements);
        else
            fc_copy_short(fc_buffer_extend(out, elements.size), elements.data, elements.size);
        if (column->optional) put_missing(out, column, rows);
        return;
    }
    const fc_span child_rows = put_container(out, column, rows);
    for (size_t i = 0; i < column->child_count; i++)
        put_node(out, pieces, &column->children[i], fc_column_child_name(column, i), child_rows);
}

static void put_column(fc_buffer *out, fc_pieces *pieces, const fc_column *column, fc_span rows) {
    assert(rows.first + rows.count <= column->rows);
    fc_wire_put_long(out, fc_type_has_optional(column->type) ? FC_COLUMN_VERSION_OPTIONAL
                                                             : FC_COLUMN_VERSION);
    fc_wire_begin_array(out, count_nodes(column));
    put_node(out, pieces, column, NULL, rows);
    fc_wire_end_array(out);
}

void fc_column_encode(const fc_column *column, size_t first, size_t count, fc_buffer *out) {
    put_column(out, NULL, column, (fc_span){first, count});
}

void fc_column_encode_pieces(const fc_column *column, size_t first, size_t count, fc_pieces *out) {
    put_column(&out->own, out, column, (fc_span){first, count});
}
