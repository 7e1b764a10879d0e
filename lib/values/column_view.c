#include "values/column_view.h"

/* A column frees only buffers that have capacity. */
void fc_column_borrow(fc_buffer *buffer, fc_bytes bytes) {
    if (buffer->capacity) fc_buffer_free(buffer);
    *buffer = (fc_buffer){.data = (uint8_t *)bytes.data, .size = bytes.size};
}

bool fc_column_can_show(const fc_type *type, const fc_column *source) {
    for (size_t i = 0; i < source->child_count; i++) {
        if (!fc_column_can_show(fc_type_child(type, i), &source->children[i])) return false;
    }
    return source->missing.size == 0 || fc_type_is_equivalent(type, source->type);
}

static bool keep_shapes_alike(const fc_column *a, const fc_column *b) {
    if (a->kind != FC_TYPE_TENSOR) return true;
    return a->ragged == b->ragged && fc_type_rank(a->type) == fc_type_rank(b->type);
}

static void make_own(fc_buffer *buffer) {
    if (!buffer->capacity) *buffer = (fc_buffer){0};
    buffer->size = 0;
    fc_buffer_reserve(buffer, 0);
}

/* The view's type leaves more open than the source's, so it must note what that one implies. */
static void copy_shapes(fc_column *view, const fc_column *source) {
    make_own(&view->ends);
    make_own(&view->dims);
    make_own(&view->dim_ends);
    for (view->rows = 0; view->rows < source->rows;) {
        size_t rank;
        const int64_t *dims = fc_column_shape(source, view->rows, &rank);
        fc_column_end_tensor(view, dims, rank);
    }
}

void fc_column_show(fc_column *view, const fc_column *source) {
    if (keep_shapes_alike(view, source)) {
        fc_column_borrow(&view->ends, fc_buffer_bytes(&source->ends));
        fc_column_borrow(&view->dims, fc_buffer_bytes(&source->dims));
        fc_column_borrow(&view->dim_ends, fc_buffer_bytes(&source->dim_ends));
    } else {
        copy_shapes(view, source);
    }
    view->rows = source->rows;
    fc_column_borrow(&view->data, fc_buffer_bytes(&source->data));
    fc_column_borrow(&view->text_ends, fc_buffer_bytes(&source->text_ends));
    fc_column_borrow(&view->missing, fc_buffer_bytes(&source->missing));
    for (size_t i = 0; i < view->child_count; i++)
        fc_column_show(&view->children[i], &source->children[i]);
}
