/* For each column of the tree, parents first: a header, then its buffers, each on a cache line. */
#include "values/image.h"

#include "base/pages.h"
#include "values/column_view.h"

#define ALIGNMENT ((size_t)64)

enum { ENDS, DIM_ENDS, DIMS, TEXT_ENDS, DATA, MISSING, BUFFER_COUNT };

typedef struct header {
    size_t rows;
    size_t sizes[BUFFER_COUNT];
} header;

typedef struct writer {
    uint8_t *image;
    size_t size;
} writer;

static size_t padded(size_t size) {
    return (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

/* NULL while only measuring. */
static void *claim(writer *out, size_t size) {
    void *start = out->image ? out->image + out->size : NULL;
    out->size += padded(size);
    return start;
}

static size_t put_items(writer *out, const fc_buffer *items, fc_span span, size_t item_size) {
    const size_t size = span.count * item_size;
    void *copy = claim(out, size);
    if (copy && size) memcpy(copy, items->data + span.first * item_size, size);
    return size;
}

/* Writes the ends in *span, counted from its start, and turns it into the span that they cover. */
static size_t put_ends(writer *out, const fc_buffer *buffer, fc_span *span) {
    if (span->count == 0) return 0;
    const size_t *ends = FC_ITEMS(const size_t, buffer);
    const size_t start = span->first ? ends[span->first - 1] : 0;
    const size_t size = span->count * sizeof *ends;
    size_t *copy = claim(out, size);
    for (size_t i = 0; copy && i < span->count; i++)
        copy[i] = ends[span->first + i] - start;
    *span = (fc_span){start, ends[span->first + span->count - 1] - start};
    return size;
}

static fc_span scaled(fc_span span, size_t factor) {
    return (fc_span){span.first * factor, span.count * factor};
}

static void put_tensors(writer *out, const fc_column *column, fc_span rows, size_t *sizes) {
    fc_span elements = rows;
    if (column->ragged) {
        sizes[ENDS] = put_ends(out, &column->ends, &elements);
        const size_t rank = fc_type_rank(column->type);
        fc_span dims = rank == FC_UNKNOWN_RANK ? rows : scaled(rows, rank);
        if (rank == FC_UNKNOWN_RANK) sizes[DIM_ENDS] = put_ends(out, &column->dim_ends, &dims);
        sizes[DIMS] = put_items(out, &column->dims, dims, sizeof(int64_t));
    } else {
        elements = scaled(rows, column->row_elements);
    }
    const bool text = column->dtype == FC_STR;
    if (text) sizes[TEXT_ENDS] = put_ends(out, &column->text_ends, &elements);
    sizes[DATA] = put_items(out, &column->data, elements, text ? 1 : fc_dtype_size(column->dtype));
    if (!fc_column_any_missing(column, rows.first, rows.count)) return;
    rows.count = FC_MIN(rows.count, column->missing.size - rows.first);
    sizes[MISSING] = put_items(out, &column->missing, rows, 1);
}

static void put_column(writer *out, const fc_column *column, fc_span rows) {
    header *slot = claim(out, sizeof *slot);
    header head = {.rows = rows.count};
    if (column->kind == FC_TYPE_TENSOR) put_tensors(out, column, rows, head.sizes);
    if (column->kind == FC_TYPE_SEQUENCE) head.sizes[ENDS] = put_ends(out, &column->ends, &rows);
    if (slot) *slot = head;
    for (size_t i = 0; i < column->child_count; i++)
        put_column(out, &column->children[i], rows);
}

size_t fc_image_write(const fc_column *column, size_t first, size_t count, uint8_t *image) {
    writer out = {.image = image};
    put_column(&out, column, (fc_span){first, count});
    return out.size;
}

static fc_buffer *buffer_of(fc_column *column, size_t index) {
    fc_buffer *const buffers[BUFFER_COUNT] = {&column->ends, &column->dim_ends,
                                              &column->dims, &column->text_ends,
                                              &column->data, &column->missing};
    return buffers[index];
}

static bool move_column(fc_column *column, int file, size_t *at) {
    header head = {.rows = column->rows};
    for (size_t i = 0; i < BUFFER_COUNT; i++)
        head.sizes[i] = buffer_of(column, i)->size;
    if (!fc_pages_write((fc_bytes){(const uint8_t *)&head, sizeof head}, file, *at)) return false;
    *at += padded(sizeof head);
    for (size_t i = 0; i < BUFFER_COUNT; i++) {
        if (!fc_pages_move_to_file(fc_buffer_bytes(buffer_of(column, i)), file, *at)) return false;
        *at += padded(head.sizes[i]);
    }
    for (size_t i = 0; i < column->child_count; i++) {
        if (!move_column(&column->children[i], file, at)) return false;
    }
    return true;
}

bool fc_image_move_to_file(fc_column *column, int file, size_t *size) {
    *size = 0;
    return move_column(column, file, size);
}

static const uint8_t *point(fc_column *view, const uint8_t *at) {
    const header *head = (const header *)at;
    at += padded(sizeof *head);
    view->rows = head->rows;
    for (size_t i = 0; i < BUFFER_COUNT; i++) {
        fc_column_borrow(buffer_of(view, i), (fc_bytes){at, head->sizes[i]});
        at += padded(head->sizes[i]);
    }
    for (size_t i = 0; i < view->child_count; i++)
        at = point(&view->children[i], at);
    return at;
}

void fc_image_borrow(fc_column *view, const uint8_t *image) {
    point(view, image);
}
