/* A column holds any number of values ("rows") of one type, leaf by leaf. A shard's clients, their
 * results and a lone context are all columns, so nothing is allocated for each client or row.
 * Types here are data types: tensors, structs and sequences. One thread writes; any may then read.
 */
#ifndef FC_VALUES_COLUMN_H
#define FC_VALUES_COLUMN_H

#include "base/buffer.h"
#include "base/memory.h"

#include <fedcast/type.h>

/* The limit on one tensor, one client's data or one result. */
#define FC_MAX_VALUE_BYTES (2 * FC_GIB)

/* The limit on a server's value: a context, a state or server data. */
#define FC_MAX_SERVER_VALUE_BYTES (64 * FC_GIB)

/* The limit on the empty arrays that spell an empty tensor: 6 for the shape [2,3,0]. */
#define FC_MAX_EMPTY_ARRAYS ((size_t)1 << 24)

typedef struct fc_column fc_column;
struct fc_column {
    fc_type *type;
    fc_type_kind kind;
    size_t rows;

    /* A struct has a child for each field, each with `rows` rows. A sequence has one child, which
     * holds the elements of all its rows. */
    fc_column *children;
    size_t child_count;

    /* size_t for each row: where it ends, in a sequence's child or a ragged tensor's elements. */
    fc_buffer ends;

    fc_dtype dtype;
    size_t element_size; /* fc_dtype_size(dtype) */
    bool ragged;         /* The type leaves the shape open, so each row has its own. */
    size_t row_elements; /* Unless ragged. */
    fc_buffer data;      /* Row-major elements, a bool being 0 or 1; for str, the texts' bytes. */
    fc_buffer text_ends; /* str: size_t for each element, where it ends in `data`. */
    fc_buffer dims;      /* Ragged: int64_t dimensions of every row. */
    fc_buffer dim_ends;  /* Unknown rank: size_t for each row, where it ends in `dims`. */

    /* A tensor type with `?`. A missing row takes its place in the buffers above like any other,
     * with the least shape that the type admits, and zeros or empty texts. */
    bool optional;
    bool is_mapped;    /* A tensor whose FC_TENSOR_BUFFERS lie in a file: see mapped_rows.h. */
    fc_buffer missing; /* A byte for each row, 1 if it is missing. Rows past its end are present. */
};

#define FC_TENSOR_BUFFERS(c) &(c)->ends, &(c)->data, &(c)->text_ends, &(c)->dims, &(c)->dim_ends

/* FC_ERR_INPUT unless `type` is a data type whose smallest value fits FC_MAX_VALUE_BYTES. */
fc_status fc_column_check_type(const fc_type *type, fc_error *err);

/* The same for a server's value, of which only each tensor and sequence has to fit that. */
fc_status fc_column_check_server_type(const fc_type *type, fc_error *err);

/* What a server's value of `type` may take: FC_MAX_VALUE_BYTES for each tensor and sequence, up to
 * FC_MAX_SERVER_VALUE_BYTES. */
size_t fc_column_server_limit(const fc_type *type);

/* The bytes of the smallest value of `type`, and whether all its values have that size. */
size_t fc_column_least_bytes(const fc_type *type, bool *exact);

fc_column *fc_column_new(const fc_type *type); /* `type` has passed one of those checks. */
fc_column *fc_column_new_texts(void);          /* Of the type `str`. */
void fc_column_free(fc_column *column);        /* Accepts NULL. */

/* Keeps the first `rows` rows and the memory. It also drops any half-written row. */
void fc_column_truncate(fc_column *column, size_t rows);
void fc_column_give_back(fc_column *column);     /* Keeps no rows, and gives their pages back. */
size_t fc_column_bytes(const fc_column *column); /* In use; costs one step for each type node. */

/* Reading. Everything is borrowed until the column changes. */

typedef struct fc_span {
    size_t first, count;
} fc_span;

/* Where item `index` starts, given a buffer of size_t that says where each item ends. */
static inline size_t fc_ends_start(const fc_buffer *ends, size_t index) {
    return index ? FC_ITEMS(const size_t, ends)[index - 1] : 0;
}

/* A tensor row's elements among all the column's, or a sequence row's rows in children[0]. */
static inline fc_span fc_column_span(const fc_column *column, size_t row) {
    if (column->kind == FC_TYPE_TENSOR && !column->ragged)
        return (fc_span){row * column->row_elements, column->row_elements};
    const size_t *ends = FC_ITEMS(const size_t, &column->ends);
    const size_t first = row ? ends[row - 1] : 0;
    return (fc_span){first, ends[row] - first};
}

/* The same for `count` adjacent rows, which may be none. */
static inline fc_span fc_column_spans(const fc_column *column, size_t first, size_t count) {
    if (column->kind == FC_TYPE_TENSOR && !column->ragged)
        return (fc_span){first * column->row_elements, count * column->row_elements};
    const size_t start = fc_ends_start(&column->ends, first);
    return (fc_span){start, fc_ends_start(&column->ends, first + count) - start};
}

/* A str column's text, by element; in a column of scalars that is the row. */
static inline fc_bytes fc_column_text(const fc_column *column, size_t element) {
    const size_t *ends = FC_ITEMS(const size_t, &column->text_ends);
    const size_t first = element ? ends[element - 1] : 0;
    return (fc_bytes){column->data.data + first, ends[element] - first};
}

const int64_t *fc_column_shape(const fc_column *tensor, size_t row, size_t *rank);

/* Not for str. */
static inline const void *fc_column_elements(const fc_column *tensor, size_t row) {
    return tensor->data.data + fc_column_span(tensor, row).first * tensor->element_size;
}

/* For a column of any kind. */
static inline bool fc_column_is_missing(const fc_column *column, size_t row) {
    return row < column->missing.size && column->missing.data[row];
}

/* Whether any of `count` adjacent rows of a tensor is missing. */
static inline bool fc_column_any_missing(const fc_column *tensor, size_t first, size_t count) {
    return first < tensor->missing.size &&
           memchr(tensor->missing.data + first, 1, FC_MIN(count, tensor->missing.size - first));
}

/* Whether two rows hold equal shapes and bits, and are missing in the same places. */
bool fc_column_rows_equal(const fc_column *a, size_t a_row, const fc_column *b, size_t b_row);

/* Writing a row: add its content, then end it.
 *   tensor    fc_column_add_elements or fc_column_add_text, any number of times
 *   struct    write one row to each child
 *   sequence  write any number of rows to children[0] */

/* For the caller to fill. Not for str. */
static inline void *fc_column_add_elements(fc_column *tensor, size_t count) {
    return fc_buffer_extend(&tensor->data, count * tensor->element_size);
}

static inline void fc_column_add_text(fc_column *tensor, fc_bytes text) {
    fc_buffer_append(&tensor->data, text.data, text.size);
    *FC_PUSH(size_t, &tensor->text_ends) = tensor->data.size;
}

/* Ends a row of a struct, a sequence, or a tensor that is not ragged. */
static inline void fc_column_end_row(fc_column *column) {
    if (column->kind == FC_TYPE_SEQUENCE)
        *FC_PUSH(size_t, &column->ends) = column->children[0].rows;
    column->rows++;
}

/* FC_ERR_INPUT, naming both shapes, unless the column's type admits this one and it fits
 * FC_MAX_VALUE_BYTES. Gives the number of elements. */
fc_status fc_column_check_shape(const fc_column *tensor, const int64_t *dims, size_t rank,
                                size_t *elements, fc_error *err);

/* Ends a row of any tensor, whose shape would pass fc_column_check_shape. */
void fc_column_end_tensor(fc_column *tensor, const int64_t *dims, size_t rank);

/* Writes and ends a missing row of an optional tensor. Rows written in any other way are present.
 */
void fc_column_add_missing(fc_column *tensor);

/* Marks a row as missing that already has a missing row's shape and content. */
void fc_column_mark_missing(fc_column *tensor, size_t row);

/* FC_ERR_INPUT, for a missing value where the column is not optional. It suggests the type with
 * `?`. The caller adds the place. */
fc_status fc_column_fail_missing(const fc_column *column, fc_error *err);

/* Copies rows from another column, whose type must be assignable to this one's. */
void fc_column_append(fc_column *column, const fc_column *source, size_t first, size_t count);
void fc_column_gather(fc_column *column, const fc_column *source, const size_t *rows, size_t count);

#endif
