/* A row is its leaves in turn. One that may be missing begins with a byte that says so; a sequence
 * with its length, a ragged tensor with its rank and shape, and a text with its size. */
#include "formats/packed_rows.h"

#include "base/short_bytes.h"

static size_t leaf_size(const fc_column *leaf) {
    return leaf->row_elements * leaf->element_size;
}

static void add_nodes(fc_packer *packer, fc_column *column, bool *is_fixed) {
    if (column->kind == FC_TYPE_STRUCT) {
        for (size_t i = 0; i < column->child_count; i++)
            add_nodes(packer, &column->children[i], is_fixed);
        *FC_PUSH(fc_column *, &packer->structs) = column;
        return;
    }
    *FC_PUSH(fc_column *, &packer->leaves) = column;
    *is_fixed &= column->kind == FC_TYPE_TENSOR && column->dtype != FC_STR && !column->ragged &&
                 !column->optional;
    if (*is_fixed) packer->row_size += leaf_size(column);
}

fc_packer fc_packer_over(fc_column *column) {
    fc_packer packer = {.column = column};
    bool is_fixed = true;
    add_nodes(&packer, column, &is_fixed);
    if (!is_fixed) packer.row_size = 0;
    return packer;
}

void fc_packer_free(fc_packer *packer) {
    fc_buffer_free(&packer->leaves);
    fc_buffer_free(&packer->structs);
}

static inline void put_size(fc_buffer *out, size_t size) {
    for (; size >= 0x80; size >>= 7)
        *FC_PUSH(uint8_t, out) = (uint8_t)(size | 0x80);
    *FC_PUSH(uint8_t, out) = (uint8_t)size;
}

static inline size_t get_size(const uint8_t **at) {
    size_t size = 0;
    for (unsigned shift = 0;; shift += 7) {
        const uint8_t byte = *(*at)++;
        size |= (size_t)(byte & 0x7f) << shift;
        if (byte < 0x80) return size;
    }
}

static void pack_tensor(const fc_column *tensor, size_t row, fc_buffer *out) {
    if (tensor->optional) {
        const bool is_missing = fc_column_is_missing(tensor, row);
        *FC_PUSH(uint8_t, out) = is_missing;
        if (is_missing) return;
    }
    if (tensor->ragged) {
        size_t rank;
        const int64_t *dims = fc_column_shape(tensor, row, &rank);
        put_size(out, rank);
        for (size_t i = 0; i < rank; i++)
            put_size(out, (size_t)dims[i]);
    }
    const fc_span span = fc_column_span(tensor, row);
    if (span.count == 0) return;
    if (tensor->dtype != FC_STR) {
        const size_t size = span.count * tensor->element_size;
        fc_copy_short(fc_buffer_extend(out, size), fc_column_elements(tensor, row), size);
        return;
    }
    for (size_t i = 0; i < span.count; i++) {
        const fc_bytes text = fc_column_text(tensor, span.first + i);
        put_size(out, text.size);
        fc_copy_short(fc_buffer_extend(out, text.size), text.data, text.size);
    }
}

static void unpack_tensor(fc_column *tensor, const uint8_t **at) {
    if (tensor->optional && *(*at)++) {
        fc_column_add_missing(tensor);
        return;
    }
    int64_t dims[FC_MAX_RANK];
    const size_t rank = tensor->ragged ? get_size(at) : 0;
    size_t count = tensor->ragged ? 1 : tensor->row_elements;
    for (size_t i = 0; i < rank; i++) {
        dims[i] = (int64_t)get_size(at);
        count *= (size_t)dims[i];
    }
    if (tensor->dtype != FC_STR) {
        fc_copy_short(fc_column_add_elements(tensor, count), *at, count * tensor->element_size);
        *at += count * tensor->element_size;
    }
    for (size_t i = 0; tensor->dtype == FC_STR && i < count; i++) {
        const size_t size = get_size(at);
        fc_column_add_text(tensor, (fc_bytes){*at, size});
        *at += size;
    }
    if (tensor->ragged)
        fc_column_end_tensor(tensor, dims, rank);
    else
        fc_column_end_row(tensor);
}

static void pack_row(const fc_column *column, size_t row, fc_buffer *out) {
    if (column->kind == FC_TYPE_TENSOR) {
        pack_tensor(column, row, out);
    } else if (column->kind == FC_TYPE_STRUCT) {
        for (size_t i = 0; i < column->child_count; i++)
            pack_row(&column->children[i], row, out);
    } else {
        const fc_span span = fc_column_span(column, row);
        put_size(out, span.count);
        for (size_t i = 0; i < span.count; i++)
            pack_row(column->children, span.first + i, out);
    }
}

static void unpack_row(fc_column *column, const uint8_t **at) {
    if (column->kind == FC_TYPE_TENSOR) {
        unpack_tensor(column, at);
        return;
    }
    const bool is_struct = column->kind == FC_TYPE_STRUCT;
    const size_t count = is_struct ? column->child_count : get_size(at);
    for (size_t i = 0; i < count; i++)
        unpack_row(&column->children[is_struct ? i : 0], at);
    fc_column_end_row(column);
}

/* Most leaves are one number or one text in each row, and are spared the general case. */
static inline bool is_plain(const fc_column *leaf) {
    return leaf->row_elements == 1 && !leaf->optional;
}

static inline void pack_leaves(const fc_packer *packer, size_t row, fc_buffer *out) {
    fc_column *const *leaves = FC_ITEMS(fc_column *, &packer->leaves);
    const size_t before = out->size;
    for (size_t i = 0, count = FC_ITEM_COUNT(fc_column *, &packer->leaves); i < count; i++) {
        const fc_column *leaf = leaves[i];
        if (!is_plain(leaf)) {
            pack_row(leaf, row, out);
        } else if (leaf->dtype == FC_STR) {
            const fc_bytes text = fc_column_text(leaf, row);
            put_size(out, text.size);
            fc_copy_short(fc_buffer_extend(out, text.size), text.data, text.size);
        } else {
            const size_t size = leaf->element_size;
            fc_copy_short(fc_buffer_extend(out, size), leaf->data.data + row * size, size);
        }
    }
    if (out->size == before) *FC_PUSH(uint8_t, out) = 0;
}

/* Gives the end of the row. It leaves the structs to the caller. */
static inline const uint8_t *unpack_leaves(const fc_packer *packer, const uint8_t *row) {
    fc_column *const *leaves = FC_ITEMS(fc_column *, &packer->leaves);
    const uint8_t *at = row;
    for (size_t i = 0, count = FC_ITEM_COUNT(fc_column *, &packer->leaves); i < count; i++) {
        fc_column *leaf = leaves[i];
        if (!is_plain(leaf)) {
            const uint8_t *next = at; /* A copy, so that `at` can stay in a register. */
            unpack_row(leaf, &next);
            at = next;
            continue;
        }
        const bool is_text = leaf->dtype == FC_STR;
        const size_t size = is_text ? get_size(&at) : leaf->element_size;
        uint8_t *to = fc_buffer_extend(&leaf->data, size);
        if (is_text) *FC_PUSH(size_t, &leaf->text_ends) = leaf->data.size;
        leaf->rows++;
        fc_copy_short(to, at, size);
        at += size;
    }
    return at + (at == row);
}

static void end_structs(const fc_packer *packer, size_t count) {
    for (size_t i = 0; i < FC_ITEM_COUNT(fc_column *, &packer->structs); i++)
        FC_ITEMS(fc_column *, &packer->structs)[i]->rows += count;
}

static inline void copy_each(uint8_t *to, size_t to_step, const uint8_t *from, size_t from_step,
                             size_t size, size_t count) {
    for (size_t i = 0; i < count; i++)
        fc_copy_short(to + i * to_step, from + i * from_step, size);
}

/* Copies `count` items of `size` bytes. A constant size makes each copy one instruction. */
static inline void copy_items(uint8_t *to, size_t to_step, const uint8_t *from, size_t from_step,
                              size_t size, size_t count) {
    if (to_step == from_step)
        memcpy(to, from, count * size);
    else if (size == 8)
        copy_each(to, to_step, from, from_step, 8, count);
    else if (size == 4)
        copy_each(to, to_step, from, from_step, 4, count);
    else
        copy_each(to, to_step, from, from_step, size, count);
}

/* Rows of one size are copied a leaf at a time. */
static void pack_fixed(const fc_packer *packer, size_t first, size_t count, fc_buffer *out) {
    uint8_t *to = fc_buffer_extend(out, count * packer->row_size);
    for (size_t i = 0; i < FC_ITEM_COUNT(fc_column *, &packer->leaves); i++) {
        const fc_column *leaf = FC_ITEMS(fc_column *, &packer->leaves)[i];
        const size_t size = leaf_size(leaf);
        copy_items(to, packer->row_size, leaf->data.data + first * size, size, size, count);
        to += size;
    }
}

static void unpack_fixed(const fc_packer *packer, fc_bytes rows) {
    const size_t count = rows.size / packer->row_size;
    const uint8_t *from = rows.data;
    for (size_t i = 0; i < FC_ITEM_COUNT(fc_column *, &packer->leaves); i++) {
        fc_column *leaf = FC_ITEMS(fc_column *, &packer->leaves)[i];
        const size_t size = leaf_size(leaf);
        uint8_t *to = fc_buffer_extend(&leaf->data, count * size);
        copy_items(to, size, from, packer->row_size, size, count);
        leaf->rows += count;
        from += size;
    }
    end_structs(packer, count);
}

void fc_packer_pack(const fc_packer *packer, size_t first, size_t *ends, size_t count,
                    fc_buffer *out) {
    const size_t start = out->size, row_size = packer->row_size;
    if (row_size) {
        pack_fixed(packer, first, ends[count - 1], out);
        for (size_t i = 0; i < count; i++)
            ends[i] = start + ends[i] * row_size;
        return;
    }
    for (size_t i = 0, row = first; i < count; i++) {
        for (const size_t end = first + ends[i]; row < end; row++)
            pack_leaves(packer, row, out);
        ends[i] = out->size;
    }
}

size_t fc_packer_unpack(const fc_packer *packer, fc_bytes rows) {
    if (packer->row_size) {
        unpack_fixed(packer, rows);
        return rows.size;
    }
    const size_t first_bytes = fc_column_bytes(packer->column);
    size_t count = 0;
    for (const uint8_t *at = rows.data; at < rows.data + rows.size; count++)
        at = unpack_leaves(packer, at);
    end_structs(packer, count);
    return fc_column_bytes(packer->column) - first_bytes;
}
