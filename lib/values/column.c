#include "values/column.h"

#include "base/pages.h"
#include "types/brief.h"
#include "values/shape.h"

#include <assert.h>
#include <sys/mman.h>

/* A buffer that a node never fills points here, so that readers need not test for NULL. Having no
 * capacity, it is never written or freed. */
static const max_align_t nothing;

static void open_buffer(fc_buffer *buffer, bool used) {
    if (used)
        fc_buffer_reserve(buffer, 0);
    else
        buffer->data = (uint8_t *)&nothing;
}

static void close_buffer(fc_buffer *buffer) {
    if (buffer->capacity > 0) fc_buffer_free(buffer);
}

static bool has_unknown_rank(const fc_column *tensor) {
    return fc_type_rank(tensor->type) == FC_UNKNOWN_RANK;
}

static void init_tensor(fc_column *tensor) {
    tensor->dtype = fc_type_dtype(tensor->type);
    tensor->element_size = fc_dtype_size(tensor->dtype);
    tensor->optional = fc_type_is_optional(tensor->type);
    tensor->ragged = has_unknown_rank(tensor);
    size_t elements = 1;
    for (size_t i = 0; !tensor->ragged && i < fc_type_rank(tensor->type); i++) {
        const int64_t dim = fc_type_dims(tensor->type)[i];
        tensor->ragged = dim == FC_UNKNOWN_DIM;
        elements *= (size_t)dim;
    }
    tensor->row_elements = tensor->ragged ? 0 : elements;
}

static void init(fc_column *column, const fc_type *type) {
    column->type = fc_type_copy(type);
    column->kind = fc_type_kind_of(type);
    const bool is_tensor = column->kind == FC_TYPE_TENSOR;
    if (is_tensor) {
        init_tensor(column);
    } else {
        assert(column->kind == FC_TYPE_STRUCT || column->kind == FC_TYPE_SEQUENCE);
        column->child_count = fc_type_child_count(type);
        column->children = fc_alloc(column->child_count, sizeof *column->children);
        for (size_t i = 0; i < column->child_count; i++)
            init(&column->children[i], fc_type_child(type, i));
    }
    open_buffer(&column->ends, column->ragged || column->kind == FC_TYPE_SEQUENCE);
    open_buffer(&column->data, is_tensor);
    open_buffer(&column->text_ends, column->dtype == FC_STR);
    open_buffer(&column->dims, column->ragged);
    open_buffer(&column->dim_ends, is_tensor && has_unknown_rank(column));
}

fc_column *fc_column_new(const fc_type *type) {
    fc_column *column = fc_alloc(1, sizeof *column);
    init(column, type);
    return column;
}

fc_column *fc_column_new_texts(void) {
    fc_error err;
    fc_type *type;
    if (fc_type_new_tensor(FC_STR, NULL, 0, &type, &err) != FC_OK) abort();
    fc_column *column = fc_column_new(type);
    fc_type_free(type);
    return column;
}

/* A mapped buffer has a size, but no capacity. */
static void unmap(fc_column *tensor) {
    fc_buffer *const buffers[] = {FC_TENSOR_BUFFERS(tensor)};
    for (size_t i = 0; i < FC_COUNT_OF(buffers); i++) {
        if (buffers[i]->size == 0) continue;
        munmap(buffers[i]->data, buffers[i]->size);
        *buffers[i] = (fc_buffer){0};
        open_buffer(buffers[i], true);
    }
    tensor->is_mapped = false;
}

static void release(fc_column *column) {
    if (column->is_mapped) unmap(column);
    for (size_t i = 0; i < column->child_count; i++)
        release(&column->children[i]);
    free(column->children);
    close_buffer(&column->ends);
    close_buffer(&column->data);
    close_buffer(&column->text_ends);
    close_buffer(&column->dims);
    close_buffer(&column->dim_ends);
    close_buffer(&column->missing);
    fc_type_free(column->type);
}

void fc_column_free(fc_column *column) {
    if (column) release(column);
    free(column);
}

/* Keeps `count` ends, and gives the last. */
static size_t truncate_ends(fc_buffer *ends, size_t count) {
    ends->size = count * sizeof(size_t);
    return fc_ends_start(ends, count);
}

static void truncate_tensor(fc_column *tensor, size_t rows) {
    if (tensor->is_mapped) {
        assert(rows == 0);
        unmap(tensor);
    }
    tensor->missing.size = FC_MIN(tensor->missing.size, rows);
    size_t elements = rows * tensor->row_elements;
    if (tensor->ragged) {
        elements = truncate_ends(&tensor->ends, rows);
        const size_t dims = has_unknown_rank(tensor) ? truncate_ends(&tensor->dim_ends, rows)
                                                     : rows * fc_type_rank(tensor->type);
        tensor->dims.size = dims * sizeof(int64_t);
    }
    tensor->data.size = tensor->dtype == FC_STR ? truncate_ends(&tensor->text_ends, elements)
                                                : elements * tensor->element_size;
}

void fc_column_truncate(fc_column *column, size_t rows) {
    assert(rows <= column->rows);
    column->rows = rows;
    if (column->kind == FC_TYPE_TENSOR) truncate_tensor(column, rows);
    if (column->kind == FC_TYPE_SEQUENCE) rows = truncate_ends(&column->ends, rows);
    for (size_t i = 0; i < column->child_count; i++)
        fc_column_truncate(&column->children[i], rows);
}

static void give_back_pages(const fc_column *column) {
    const fc_buffer *const buffers[] = {FC_TENSOR_BUFFERS(column), &column->missing};
    for (size_t i = 0; i < FC_COUNT_OF(buffers); i++)
        fc_pages_give_back((fc_bytes){buffers[i]->data, buffers[i]->capacity});
    for (size_t i = 0; i < column->child_count; i++)
        give_back_pages(&column->children[i]);
}

void fc_column_give_back(fc_column *column) {
    fc_column_truncate(column, 0);
    give_back_pages(column);
}

/* An optional tensor has a byte for each row, whichever of them `missing` happens to cover. */
static inline size_t tensor_bytes(const fc_column *tensor) {
    return tensor->ends.size + tensor->data.size + tensor->text_ends.size + tensor->dims.size +
           tensor->dim_ends.size + (tensor->optional ? tensor->rows : 0);
}

size_t fc_column_bytes(const fc_column *column) {
    if (column->kind == FC_TYPE_TENSOR) return tensor_bytes(column);
    size_t bytes = column->ends.size;
    for (size_t i = 0; i < column->child_count; i++) {
        const fc_column *child = &column->children[i];
        bytes += child->kind == FC_TYPE_TENSOR ? tensor_bytes(child) : fc_column_bytes(child);
    }
    return bytes;
}

const int64_t *fc_column_shape(const fc_column *tensor, size_t row, size_t *rank) {
    *rank = fc_type_rank(tensor->type);
    if (!tensor->ragged) return fc_type_dims(tensor->type);
    const int64_t *dims = FC_ITEMS(const int64_t, &tensor->dims);
    if (*rank != FC_UNKNOWN_RANK) return dims + row * *rank;
    const size_t first = fc_ends_start(&tensor->dim_ends, row);
    *rank = fc_ends_start(&tensor->dim_ends, row + 1) - first;
    return dims + first;
}

static bool tensors_equal(const fc_column *a, size_t a_row, const fc_column *b, size_t b_row) {
    const bool a_missing = fc_column_is_missing(a, a_row),
               b_missing = fc_column_is_missing(b, b_row);
    if (a_missing || b_missing) return a_missing == b_missing && a->dtype == b->dtype;
    size_t a_rank, b_rank;
    const int64_t *a_dims = fc_column_shape(a, a_row, &a_rank);
    const int64_t *b_dims = fc_column_shape(b, b_row, &b_rank);
    if (a->dtype != b->dtype || !fc_shapes_equal(a_dims, a_rank, b_dims, b_rank)) return false;
    const fc_span a_span = fc_column_span(a, a_row), b_span = fc_column_span(b, b_row);
    if (a->dtype != FC_STR)
        return memcmp(fc_column_elements(a, a_row), fc_column_elements(b, b_row),
                      a_span.count * a->element_size) == 0;
    for (size_t i = 0; i < a_span.count; i++)
        if (!fc_bytes_equal(fc_column_text(a, a_span.first + i),
                            fc_column_text(b, b_span.first + i)))
            return false;
    return true;
}

bool fc_column_rows_equal(const fc_column *a, size_t a_row, const fc_column *b, size_t b_row) {
    if (a->kind != b->kind || a->child_count != b->child_count) return false;
    if (a->kind == FC_TYPE_TENSOR) return tensors_equal(a, a_row, b, b_row);
    if (a->kind == FC_TYPE_STRUCT) {
        for (size_t i = 0; i < a->child_count; i++)
            if (!fc_column_rows_equal(&a->children[i], a_row, &b->children[i], b_row)) return false;
        return true;
    }
    const fc_span a_span = fc_column_span(a, a_row), b_span = fc_column_span(b, b_row);
    if (a_span.count != b_span.count) return false;
    for (size_t i = 0; i < a_span.count; i++)
        if (!fc_column_rows_equal(a->children, a_span.first + i, b->children, b_span.first + i))
            return false;
    return true;
}

void fc_column_end_tensor(fc_column *tensor, const int64_t *dims, size_t rank) {
    if (tensor->ragged) {
        size_t elements = 1;
        for (size_t i = 0; i < rank; i++)
            elements *= (size_t)dims[i];
        const size_t end = fc_ends_start(&tensor->ends, tensor->rows) + elements;
        *FC_PUSH(size_t, &tensor->ends) = end;
        fc_buffer_append(&tensor->dims, dims, rank * sizeof *dims);
        if (has_unknown_rank(tensor))
            *FC_PUSH(size_t, &tensor->dim_ends) = FC_ITEM_COUNT(int64_t, &tensor->dims);
    }
    tensor->rows++;
}

void fc_column_mark_missing(fc_column *tensor, size_t row) {
    assert(tensor->optional && row < tensor->rows);
    if (row >= tensor->missing.size) {
        const size_t more = row + 1 - tensor->missing.size;
        memset(fc_buffer_extend(&tensor->missing, more), 0, more);
    }
    tensor->missing.data[row] = 1;
}

void fc_column_add_missing(fc_column *tensor) {
    /* The least shape of a ragged tensor has no elements. */
    const size_t elements = tensor->row_elements;
    if (tensor->dtype == FC_STR) {
        for (size_t i = 0; i < elements; i++)
            fc_column_add_text(tensor, (fc_bytes){0});
    } else {
        memset(fc_column_add_elements(tensor, elements), 0, elements * tensor->element_size);
    }
    int64_t dims[FC_MAX_RANK];
    fc_column_end_tensor(tensor, dims, tensor->ragged ? fc_shape_least(tensor->type, dims) : 0);
    fc_column_mark_missing(tensor, tensor->rows - 1);
}

fc_status fc_column_fail_missing(const fc_column *column, fc_error *err) {
    const fc_brief type = fc_type_brief(column->type);
    if (column->kind != FC_TYPE_TENSOR)
        return fc_fail(err, FC_ERR_INPUT,
                       "the value is missing, but the type is %s, and a %s cannot be missing",
                       type.text, fc_type_kind_name(column->kind));
    return fc_fail(err, FC_ERR_INPUT,
                   "the value is missing, but the type is %s; declare it as %s? to allow that",
                   type.text, type.text);
}

/* Copies some of the ends in `source`, moved so that their first item starts at `start`. Gives what
 * they covered. */
static fc_span append_ends(fc_buffer *ends, size_t start, const fc_buffer *source, fc_span items) {
    const size_t first = fc_ends_start(source, items.first);
    const size_t *from = FC_ITEMS(const size_t, source) + items.first;
    size_t *to = fc_buffer_extend(ends, items.count * sizeof *to);
    for (size_t i = 0; i < items.count; i++)
        to[i] = from[i] - first + start;
    return (fc_span){first, fc_ends_start(source, items.first + items.count) - first};
}

/* Copies shapes and content, and leaves all the new rows present. */
__attribute__((always_inline)) static inline void
copy_tensors(fc_column *tensor, const fc_column *source, size_t first, size_t count) {
    assert(tensor->dtype == source->dtype);
    const fc_span elements = fc_column_spans(source, first, count);
    fc_span bytes = {elements.first * source->element_size, elements.count * source->element_size};
    if (tensor->dtype == FC_STR)
        bytes = append_ends(&tensor->text_ends, tensor->data.size, &source->text_ends, elements);
    fc_buffer_append(&tensor->data, source->data.data + bytes.first, bytes.count);
    if (!tensor->ragged) {
        assert(elements.count == count * tensor->row_elements);
        tensor->rows += count;
        return;
    }
    for (size_t row = first; row < first + count; row++) {
        size_t rank;
        const int64_t *dims = fc_column_shape(source, row, &rank);
        fc_column_end_tensor(tensor, dims, rank);
    }
}

/* A ragged tensor writes its missing rows anew, since the source's type may give them another
 * shape. */
__attribute__((noinline)) static void
append_with_missing(fc_column *tensor, const fc_column *source, size_t first, size_t count) {
    const size_t start = tensor->rows;
    if (!tensor->ragged) copy_tensors(tensor, source, first, count);
    for (size_t i = 0; i < count; i++) {
        const bool missing = fc_column_is_missing(source, first + i);
        if (tensor->ragged && missing)
            fc_column_add_missing(tensor);
        else if (tensor->ragged)
            copy_tensors(tensor, source, first + i, 1);
        else if (missing)
            fc_column_mark_missing(tensor, start + i);
    }
}

void fc_column_append(fc_column *column, const fc_column *source, size_t first, size_t count) {
    assert(column != source && column->kind == source->kind);
    assert(column->child_count == source->child_count && first + count <= source->rows);
    if (column->kind == FC_TYPE_TENSOR) {
        if (fc_column_any_missing(source, first, count))
            append_with_missing(column, source, first, count);
        else
            copy_tensors(column, source, first, count);
        return;
    }
    fc_span rows = {first, count};
    if (column->kind == FC_TYPE_SEQUENCE)
        rows = append_ends(&column->ends, column->children[0].rows, &source->ends, rows);
    for (size_t i = 0; i < column->child_count; i++)
        fc_column_append(&column->children[i], &source->children[i], rows.first, rows.count);
    column->rows += count;
}

static inline void gather_bytes(uint8_t *to, const uint8_t *from, size_t size, const size_t *rows,
                                size_t count) {
    for (size_t i = 0; i < count; i++)
        memcpy(to + i * size, from + rows[i] * size, size);
}

static void gather_fixed(fc_column *tensor, const fc_column *source, const size_t *rows,
                         size_t count) {
    const size_t size = tensor->row_elements * tensor->element_size;
    uint8_t *to = fc_buffer_extend(&tensor->data, count * size);
    /* With a constant size, each copy is one instruction instead of a call. */
    if (size == 4)
        gather_bytes(to, source->data.data, 4, rows, count);
    else if (size == 8)
        gather_bytes(to, source->data.data, 8, rows, count);
    else
        gather_bytes(to, source->data.data, size, rows, count);
    tensor->rows += count;
    if (source->missing.size == 0) return;
    for (size_t i = 0; i < count; i++)
        if (fc_column_is_missing(source, rows[i]))
            fc_column_mark_missing(tensor, tensor->rows - count + i);
}

void fc_column_gather(fc_column *column, const fc_column *source, const size_t *rows,
                      size_t count) {
    if (column->kind == FC_TYPE_STRUCT) {
        for (size_t i = 0; i < column->child_count; i++)
            fc_column_gather(&column->children[i], &source->children[i], rows, count);
        column->rows += count;
    } else if (column->kind == FC_TYPE_TENSOR && !column->ragged && column->dtype != FC_STR) {
        gather_fixed(column, source, rows, count);
    } else {
        for (size_t i = 0; i < count; i++)
            fc_column_append(column, source, rows[i], 1);
    }
}
