/* Decoding walks the column's own type, so the input decides neither depth nor width. Every row
 * takes a byte or more of input at each leaf, which bounds memory and time by the input's size. */
#include "values/column_codec.h"
#include "values/column_format.h"
#include "values/shape.h"

#include <inttypes.h>

#define ANY_ROWS SIZE_MAX

/* An Avro array that is being read, in however many blocks it was written. */
typedef struct array {
    fc_wire *in;
    size_t left; /* In this block; 0 once the array has ended. */
} array;

static array open_array(fc_wire *in) {
    return (array){in, fc_wire_get_block(in)};
}

static void finish_item(array *items) {
    if (--items->left == 0) items->left = fc_wire_get_block(items->in);
}

static int64_t next_long(array *items) {
    if (items->left == 0) {
        fc_wire_break(items->in);
        return 0;
    }
    const int64_t value = fc_wire_get_long(items->in);
    finish_item(items);
    return value;
}

/* Damage breaks the wire, which is tested once for each node. */
static void require(fc_wire *in, bool sound) {
    if (!sound) fc_wire_break(in);
}

static bool get_presence(fc_wire *in) {
    const int64_t branch = fc_wire_get_long(in);
    require(in, branch == FC_BRANCH_NULL || branch == FC_BRANCH_PRESENT);
    return branch == FC_BRANCH_PRESENT;
}

/* A count of things that are still to come, each of which takes a byte or more. */
static size_t checked_count(fc_wire *in, int64_t count) {
    require(in, (uint64_t)count <= in->left);
    return in->broken ? 0 : (size_t)count;
}

static void get_zeros(fc_wire *in, size_t count) {
    array items = open_array(in);
    for (size_t i = 0; i < count && !in->broken; i++)
        require(in, next_long(&items) == 0);
    require(in, items.left == 0);
}

/* Appends `count` lengths as ends that follow `start`, and gives their total. */
static size_t get_lengths(fc_wire *in, size_t count, size_t start, fc_buffer *ends) {
    count = checked_count(in, (int64_t)count);
    size_t *to = fc_buffer_extend(ends, count * sizeof *to);
    array items = open_array(in);
    size_t total = 0;
    for (size_t i = 0; i < count && !in->broken; i++) {
        total += checked_count(in, next_long(&items));
        require(in, total <= in->left);
        to[i] = start + total;
    }
    require(in, items.left == 0);
    return in->broken ? 0 : total;
}

typedef struct shape {
    size_t rank;
    int64_t dims[FC_MAX_RANK];
    bool ragged;
} shape;

static void get_type_shape(fc_wire *in, shape *out) {
    out->ragged = !get_presence(in);
    out->rank = out->ragged ? FC_UNKNOWN_RANK : 0;
    if (out->ragged) return;
    array items = open_array(in);
    while (items.left > 0 && out->rank < FC_MAX_RANK) {
        const int64_t dim = out->dims[out->rank++] = next_long(&items);
        require(in, dim >= FC_UNKNOWN_DIM);
        out->ragged |= dim == FC_UNKNOWN_DIM;
    }
    require(in, items.left == 0);
}

static void get_row_shape(array *items, const shape *declared, shape *row) {
    row->rank = (size_t)next_long(items);
    const bool known = declared->rank != FC_UNKNOWN_RANK;
    require(items->in, known ? row->rank == declared->rank : row->rank <= FC_MAX_RANK);
    for (size_t i = 0; i < row->rank && !items->in->broken; i++) {
        row->dims[i] = next_long(items);
        require(items->in,
                !known || declared->dims[i] == FC_UNKNOWN_DIM || declared->dims[i] == row->dims[i]);
    }
}

static size_t count_elements(fc_wire *in, const fc_column *tensor, const shape *row) {
    fc_error ignored;
    size_t elements = 0;
    if (in->broken) return 0;
    require(in, fc_column_check_shape(tensor, row->dims, row->rank, &elements, &ignored) == FC_OK);
    return checked_count(in, (int64_t)elements);
}

/* These two end `rows` rows, whose elements follow, and give the number of those. */

static size_t end_ragged_rows(fc_wire *in, fc_column *tensor, const shape *declared, size_t rows) {
    array items = open_array(in);
    size_t elements = 0;
    shape row;
    for (size_t i = 0; i < rows && !in->broken; i++) {
        get_row_shape(&items, declared, &row);
        elements += count_elements(in, tensor, &row);
        require(in, elements <= in->left);
        if (!in->broken) fc_column_end_tensor(tensor, row.dims, row.rank);
    }
    require(in, items.left == 0);
    return elements;
}

static size_t end_fixed_rows(fc_wire *in, fc_column *tensor, const shape *declared, size_t rows) {
    get_zeros(in, 0);
    if (rows == 0) return 0;
    const size_t row_elements = count_elements(in, tensor, declared);
    require(in, row_elements <= in->left / rows);
    if (in->broken) return 0;
    if (tensor->ragged) {
        for (size_t i = 0; i < rows; i++)
            fc_column_end_tensor(tensor, declared->dims, declared->rank);
    } else {
        tensor->rows += rows;
    }
    return rows * row_elements;
}

static bool all_bools(fc_bytes data) {
    uint8_t seen = 0;
    for (size_t i = 0; i < data.size; i++)
        seen |= data.data[i];
    return seen <= 1;
}

/* These give false if the input is of a type that the column does not accept. */

static bool get_tensor(fc_wire *in, const fc_element_taker *taker, fc_column *tensor, size_t rows) {
    const fc_bytes dtype = fc_wire_get_bytes(in);
    shape declared;
    get_type_shape(in, &declared);
    if (!fc_bytes_equal(dtype, fc_bytes_of(fc_dtype_name(tensor->dtype))) ||
        !fc_shape_is_admitted(tensor->type, declared.dims, declared.rank))
        return false;

    const size_t elements = declared.ragged ? end_ragged_rows(in, tensor, &declared, rows)
                                            : end_fixed_rows(in, tensor, &declared, rows);
    size_t size = elements * tensor->element_size;
    if (!declared.ragged && elements == 0)
        get_zeros(in, rows);
    else if (tensor->dtype == FC_STR)
        size = get_lengths(in, elements, tensor->data.size, &tensor->text_ends);
    else
        get_zeros(in, 0);

    const fc_bytes data = fc_wire_get_bytes(in);
    require(in, data.size == size && (tensor->dtype != FC_BOOL || all_bools(data)));
    if (in->broken) return true;
    if (taker)
        taker->take(taker->context, &tensor->data, data);
    else
        fc_buffer_append(&tensor->data, data.data, data.size);
    return true;
}

/* Gives the number of rows that each child must have. */
static size_t get_container(fc_wire *in, fc_column *column, size_t rows) {
    require(in, fc_wire_get_bytes(in).size == 0); /* dtype */
    require(in, !get_presence(in));               /* shape */
    get_zeros(in, 0);                             /* dims */
    column->rows += rows;
    if (column->kind == FC_TYPE_SEQUENCE)
        rows = get_lengths(in, rows, column->children[0].rows, &column->ends);
    else
        get_zeros(in, column->child_count == 0 ? rows : 0);
    require(in, fc_wire_get_bytes(in).size == 0); /* data */
    return rows;
}

static bool get_name(fc_wire *in, const char *wanted) {
    if (!get_presence(in)) return true;
    const fc_bytes name = fc_wire_get_bytes(in);
    return wanted && fc_bytes_equal(name, fc_bytes_of(wanted));
}

/* Gives a byte for each row, borrowed from the input. */
static fc_bytes get_missing_flags(array *nodes, size_t rows) {
    fc_wire *in = nodes->in;
    require(in, nodes->left > 0);
    require(in, fc_wire_get_long(in) == FC_TYPE_TENSOR && !get_presence(in));
    require(in, fc_wire_get_long(in) == 0); /* children */
    require(in, fc_wire_get_long(in) == (int64_t)rows);
    require(in, fc_bytes_equal(fc_wire_get_bytes(in), fc_bytes_of(fc_dtype_name(FC_BOOL))));
    require(in, get_presence(in));
    get_zeros(in, 0); /* shape */
    get_zeros(in, 0); /* dims */
    get_zeros(in, 0); /* lengths */
    const fc_bytes flags = fc_wire_get_bytes(in);
    require(in, flags.size == rows && all_bools(flags));
    if (in->broken) return (fc_bytes){0};
    finish_item(nodes);
    return flags;
}

static bool is_blank(const fc_column *tensor, size_t row) {
    const fc_span span = fc_column_span(tensor, row);
    if (tensor->dtype == FC_STR)
        return fc_ends_start(&tensor->text_ends, span.first) ==
               fc_ends_start(&tensor->text_ends, span.first + span.count);
    const uint8_t *bytes = fc_column_elements(tensor, row);
    uint8_t seen = 0;
    for (size_t i = 0; i < span.count * tensor->element_size; i++)
        seen |= bytes[i];
    return seen == 0;
}

static bool has_least_shape(const fc_column *tensor, size_t row) {
    int64_t least[FC_MAX_RANK];
    size_t rank;
    const int64_t *dims = fc_column_shape(tensor, row, &rank);
    return fc_shapes_equal(dims, rank, least, fc_shape_least(tensor->type, least));
}

/* Appending gives missing rows the shape that this column's type wants for them. */
static void rewrite_rows(fc_column *tensor, size_t first) {
    fc_column *copy = fc_column_new(tensor->type);
    fc_column_append(copy, tensor, first, tensor->rows - first);
    fc_column_truncate(tensor, first);
    if (tensor->data.capacity == 0) { /* It was borrowed from the input. */
        tensor->data = (fc_buffer){0};
        fc_buffer_reserve(&tensor->data, 0);
    }
    fc_column_append(tensor, copy, 0, copy->rows);
    fc_column_free(copy);
}

/* Reads which of the tensor's last `rows` rows are missing. */
static void get_missing(array *nodes, fc_column *tensor, size_t rows) {
    const fc_bytes flags = get_missing_flags(nodes, rows);
    const size_t first = tensor->rows - flags.size;
    bool misshapen = false;
    for (size_t i = 0; i < flags.size; i++) {
        if (!flags.data[i]) continue;
        require(nodes->in, is_blank(tensor, first + i));
        misshapen |= tensor->ragged && !has_least_shape(tensor, first + i);
        fc_column_mark_missing(tensor, first + i);
    }
    if (misshapen) rewrite_rows(tensor, first);
}

static bool get_node(array *nodes, int64_t version, const fc_element_taker *taker,
                     fc_column *column, const char *name, size_t wanted_rows) {
    fc_wire *in = nodes->in;
    require(in, nodes->left > 0);
    if (fc_wire_get_long(in) != column->kind || !get_name(in, name)) return false;
    const int64_t children = fc_wire_get_long(in);
    const bool optional =
        column->optional && children == 1 && version == FC_COLUMN_VERSION_OPTIONAL;
    if (!optional && children != (int64_t)column->child_count) return false;
    size_t rows = checked_count(in, fc_wire_get_long(in));
    require(in, wanted_rows == ANY_ROWS || rows == wanted_rows);
    if (in->broken) return false;

    if (column->kind != FC_TYPE_TENSOR)
        rows = get_container(in, column, rows);
    else if (!get_tensor(in, taker, column, rows))
        return false;
    finish_item(nodes);
    if (optional) get_missing(nodes, column, rows);
    for (size_t i = 0; i < column->child_count; i++)
        if (!get_node(nodes, version, taker, &column->children[i], fc_column_child_name(column, i),
                      rows))
            return false;
    return true;
}

fc_status fc_column_decode(fc_wire *in, fc_column *column, fc_error *err) {
    return fc_column_decode_with(in, NULL, column, err);
}

fc_status fc_column_decode_with(fc_wire *in, const fc_element_taker *taker, fc_column *column,
                                fc_error *err) {
    const int64_t version = fc_wire_get_long(in);
    if (!in->broken && version != FC_COLUMN_VERSION && version != FC_COLUMN_VERSION_OPTIONAL)
        return fc_fail(err, FC_ERR_CORRUPT,
                       "values are stored in version %" PRId64 ", not %d or %d", version,
                       FC_COLUMN_VERSION, FC_COLUMN_VERSION_OPTIONAL);
    const size_t rows = column->rows;
    array nodes = open_array(in);
    const bool accepted = get_node(&nodes, version, taker, column, NULL, ANY_ROWS);
    if (accepted) require(in, nodes.left == 0);
    if (accepted && !in->broken) return FC_OK;

    fc_column_truncate(column, rows);
    return fc_fail(err, FC_ERR_CORRUPT, "stored values are %s %s",
                   in->broken ? "damaged or cut short; expected" : "not of the type",
                   fc_type_compact(column->type));
}

fc_status fc_column_decode_one(fc_bytes bytes, fc_column *column, fc_error *err) {
    return fc_column_decode_one_with(bytes, NULL, column, err);
}

fc_status fc_column_decode_one_with(fc_bytes bytes, const fc_element_taker *taker,
                                    fc_column *column, fc_error *err) {
    fc_wire in = fc_wire_over(bytes);
    fc_column_truncate(column, 0);
    const fc_status status = fc_column_decode_with(&in, taker, column, err);
    if (status != FC_OK || (column->rows == 1 && fc_wire_finished(&in))) return status;
    const size_t rows = column->rows;
    fc_column_truncate(column, 0);
    return fc_fail(err, FC_ERR_CORRUPT,
                   "expected one stored value, but found %zu and %zu more bytes", rows, in.left);
}
