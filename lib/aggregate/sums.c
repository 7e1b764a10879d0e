#include "aggregate/sums.h"

#include "base/text.h"
#include "values/scalar.h"
#include "values/shape.h"

#include <inttypes.h>

const fc_column *fc_leaf_tensor(const fc_leaf *leaf, const fc_column *column) {
    for (size_t i = 0; i < leaf->depth; i++)
        column = &column->children[leaf->path[i]];
    return column;
}

static char *name_leaf(const fc_leaf *leaf, const fc_column *column, const char *name) {
    if (leaf->depth == 0) return fc_strdup(name);
    fc_buffer path = {0};
    for (size_t i = 0; i < leaf->depth; column = &column->children[leaf->path[i++]]) {
        const char *field = fc_type_field_name(column->type, leaf->path[i]);
        if (i > 0) fc_buffer_append_text(&path, ".");
        if (field)
            fc_buffer_append_text(&path, field);
        else
            fc_buffer_printf(&path, "_%zu", leaf->path[i]);
    }
    char *text = fc_format("field %s of %s", fc_quote(fc_buffer_bytes(&path)).text, name);
    fc_buffer_free(&path);
    return text;
}

static void list_leaves(const fc_column *column, size_t first_field, fc_leaf *at, fc_buffer *out) {
    if (column->kind != FC_TYPE_STRUCT) {
        at->prototype = column;
        *FC_PUSH(fc_leaf, out) = *at;
        return;
    }
    for (size_t i = first_field; i < column->child_count; i++) {
        at->path[at->depth++] = i;
        list_leaves(&column->children[i], 0, at, out);
        at->depth--;
    }
}

fc_status fc_sums_open(fc_sums *sums, const fc_type *type, size_t skipped_fields, const char *name,
                       fc_error *err) {
    fc_buffer leaves = {0};
    sums->prototype = fc_column_new(type);
    list_leaves(sums->prototype, skipped_fields, &(fc_leaf){.max = -1}, &leaves);
    sums->leaves = FC_ITEMS(fc_leaf, &leaves);
    sums->leaf_count = FC_ITEM_COUNT(fc_leaf, &leaves);
    for (size_t i = 0; i < sums->leaf_count; i++) {
        fc_leaf *leaf = &sums->leaves[i];
        const fc_column *tensor = leaf->prototype;
        leaf->name = name_leaf(leaf, sums->prototype, name);
        if (tensor->kind != FC_TYPE_TENSOR || tensor->dtype == FC_BOOL || tensor->dtype == FC_STR)
            return fc_fail(err, FC_ERR_INPUT, "%s is %s, which cannot be summed", leaf->name,
                           fc_type_compact(tensor->type));
    }
    fc_sums_clear(sums);
    return FC_OK;
}

void fc_sums_close(fc_sums *sums) {
    for (size_t i = 0; i < sums->leaf_count; i++) {
        free(sums->leaves[i].name);
        fc_buffer_free(&sums->leaves[i].totals);
    }
    free(sums->leaves);
    fc_column_free(sums->prototype);
    *sums = (fc_sums){0};
}

void fc_sums_clear(fc_sums *sums) {
    for (size_t i = 0; i < sums->leaf_count; i++) {
        fc_leaf *leaf = &sums->leaves[i];
        leaf->shaped = !leaf->prototype->ragged;
        leaf->rank = fc_shape_least(leaf->prototype->type, leaf->dims);
        leaf->elements = leaf->prototype->row_elements;
        leaf->totals.size = 0;
    }
}

fc_wide fc_integer_at(const fc_column *tensor, size_t element) {
    const uint8_t *at = tensor->data.data + element * tensor->element_size;
    if (fc_dtype_class_of(tensor->dtype) == FC_CLASS_SIGNED)
        return fc_scalar_to_int64(tensor->dtype, at);
    return fc_scalar_to_uint64(tensor->dtype, at);
}

static fc_status check_range(const fc_leaf *leaf, const fc_column *tensor, fc_span elements,
                             fc_error *err) {
    for (size_t i = 0; i < elements.count; i++) {
        const fc_wide value = fc_integer_at(tensor, elements.first + i);
        if (value < 0 || value > leaf->max)
            return fc_fail(err, FC_ERR_COMPUTE,
                           "%s holds %s%" PRIu64 ", which is not in [0, %" PRIu64 "]", leaf->name,
                           value < 0 ? "-" : "", (uint64_t)(value < 0 ? -value : value),
                           (uint64_t)leaf->max);
    }
    return FC_OK;
}

fc_status fc_sums_check(const fc_sums *sums, const fc_column *values, fc_span rows, fc_error *err) {
    if (sums->is_unchecked) return FC_OK;
    for (size_t i = 0; i < sums->leaf_count; i++) {
        const fc_leaf *leaf = &sums->leaves[i];
        const fc_column *tensor = fc_leaf_tensor(leaf, values);
        const fc_span elements = fc_column_spans(tensor, rows.first, rows.count);
        const uint8_t *data = tensor->data.data + elements.first * tensor->element_size;
        if (!fc_lanes_all_finite(tensor->dtype, data, elements.count))
            return fc_fail(err, FC_ERR_COMPUTE, "%s is not finite", leaf->name);
        if (leaf->max >= 0 && check_range(leaf, tensor, elements, err) != FC_OK)
            return FC_ERR_COMPUTE;
    }
    return FC_OK;
}

/* Neither client can be blamed for a disagreement: who came first depends on the shards. */
static fc_status agree_on_shape(fc_leaf *leaf, const int64_t *dims, size_t rank, size_t elements,
                                fc_error *err) {
    if (!leaf->shaped) {
        memcpy(leaf->dims, dims, rank * sizeof *dims);
        leaf->rank = rank;
        leaf->elements = elements;
        leaf->shaped = true;
    }
    if (fc_shapes_equal(leaf->dims, leaf->rank, dims, rank)) return FC_OK;
    return fc_fail(err, FC_ERR_COMPUTE, "clients disagree on the shape of %s: %s and %s",
                   leaf->name, fc_shape_format(leaf->dims, leaf->rank).text,
                   fc_shape_format(dims, rank).text);
}

static size_t slot_size(const fc_leaf *leaf) {
    return leaf->elements * fc_lanes_size(leaf->prototype->dtype);
}

static void make_slots(fc_leaf *leaf, size_t count) {
    const size_t more = count * slot_size(leaf) - leaf->totals.size;
    memset(fc_buffer_extend(&leaf->totals, more), 0, more);
}

static uint8_t *row_totals(const fc_leaf *leaf, fc_slots slots, size_t row) {
    return leaf->totals.data + (slots.of_row ? slots.of_row[row] * slot_size(leaf) : 0);
}

fc_status fc_leaf_agree_on_shapes(fc_leaf *leaf, const fc_column *tensor, fc_span rows,
                                  fc_error *err) {
    const size_t distinct = tensor->ragged ? rows.count : !leaf->shaped;
    fc_status status = FC_OK;
    for (size_t row = rows.first; status == FC_OK && row < rows.first + distinct; row++) {
        size_t rank;
        const int64_t *dims = fc_column_shape(tensor, row, &rank);
        status = agree_on_shape(leaf, dims, rank, fc_column_span(tensor, row).count, err);
    }
    return status;
}

fc_status fc_sums_add(fc_sums *sums, const fc_column *values, fc_span rows, fc_slots slots,
                      const double *weights, fc_error *err) {
    for (size_t i = 0; i < sums->leaf_count && rows.count > 0; i++) {
        fc_leaf *leaf = &sums->leaves[i];
        const fc_column *tensor = fc_leaf_tensor(leaf, values);
        const fc_status status = fc_leaf_agree_on_shapes(leaf, tensor, rows, err);
        if (status != FC_OK) return status;
        make_slots(leaf, slots.count);
        const fc_terms terms = {fc_column_elements(tensor, rows.first), rows.count, leaf->elements,
                                slots.of_row, weights};
        fc_lanes_add(tensor->dtype, leaf->totals.data, &terms);
    }
    return FC_OK;
}

size_t fc_sums_bytes(const fc_sums *sums) {
    size_t bytes = 0;
    for (size_t i = 0; i < sums->leaf_count; i++)
        bytes += sums->leaves[i].totals.size;
    return bytes;
}

void fc_sums_keep_slots(fc_sums *sums, size_t count) {
    for (size_t i = 0; i < sums->leaf_count; i++)
        sums->leaves[i].totals.size = count * slot_size(&sums->leaves[i]);
}

size_t fc_sums_slot_bytes(const fc_sums *sums) {
    size_t bytes = 0;
    for (size_t i = 0; i < sums->leaf_count; i++)
        bytes += slot_size(&sums->leaves[i]);
    return bytes;
}

void fc_sums_copy_slot(const fc_sums *sums, size_t slot, fc_buffer *out) {
    for (size_t i = 0; i < sums->leaf_count; i++) {
        const size_t size = slot_size(&sums->leaves[i]);
        fc_buffer_append(out, sums->leaves[i].totals.data + slot * size, size);
    }
}

void fc_sums_merge_last_slot(fc_sums *sums, size_t slot, const uint8_t *totals) {
    for (size_t i = 0; i < sums->leaf_count; i++) {
        fc_leaf *leaf = &sums->leaves[i];
        const size_t size = slot_size(leaf);
        make_slots(leaf, slot + 1);
        fc_lanes_merge(leaf->prototype->dtype, leaf->totals.data,
                       &(fc_terms){totals, 1, leaf->elements, &slot, NULL});
        totals += size;
    }
}

void fc_sums_encode(const fc_sums *sums, fc_pieces *out) {
    fc_wire_begin_array(&out->own, sums->leaf_count);
    for (size_t i = 0; i < sums->leaf_count; i++) {
        const fc_leaf *leaf = &sums->leaves[i];
        fc_wire_put_bytes(&out->own,
                          (fc_bytes){(const uint8_t *)leaf->dims, leaf->rank * sizeof(int64_t)});
        fc_wire_put_long(&out->own, (int64_t)leaf->totals.size);
        fc_pieces_add(out, fc_buffer_bytes(&leaf->totals));
    }
    fc_wire_end_array(&out->own);
}

static fc_status merge_leaf(fc_leaf *leaf, fc_wire *in, size_t rows, fc_slots slots,
                            fc_error *err) {
    const fc_dtype dtype = leaf->prototype->dtype;
    const fc_bytes shape = fc_wire_get_bytes(in), totals = fc_wire_get_bytes(in);
    int64_t dims[FC_MAX_RANK] = {0};
    const size_t rank = FC_MIN(shape.size / sizeof *dims, FC_MAX_RANK);
    if (rank > 0) memcpy(dims, shape.data, rank * sizeof *dims);
    size_t elements, size;
    if (in->broken || shape.size != rank * sizeof *dims ||
        fc_column_check_shape(leaf->prototype, dims, rank, &elements, err) != FC_OK ||
        __builtin_mul_overflow(rows, elements * fc_lanes_size(dtype), &size) || totals.size != size)
        return fc_fail(err, FC_ERR_CORRUPT, "the stored total of %s is damaged", leaf->name);
    if (rows == 0) return FC_OK;

    const fc_status status = agree_on_shape(leaf, dims, rank, elements, err);
    if (status != FC_OK) return status;
    make_slots(leaf, slots.count);
    fc_lanes_merge(dtype, leaf->totals.data,
                   &(fc_terms){totals.data, rows, elements, slots.of_row, NULL});
    return FC_OK;
}

fc_status fc_sums_merge(fc_sums *sums, fc_wire *in, size_t rows, fc_slots slots, fc_error *err) {
    if (fc_wire_get_block(in) != sums->leaf_count) fc_wire_break(in);
    fc_status status = FC_OK;
    for (size_t i = 0; status == FC_OK && i < sums->leaf_count; i++)
        status = merge_leaf(&sums->leaves[i], in, rows, slots, err);
    if (sums->leaf_count > 0 && fc_wire_get_block(in) != 0) fc_wire_break(in);
    return status;
}

static bool store_integers(const fc_leaf *leaf, const void *totals, fc_dtype dtype, uint8_t *out) {
    const size_t size = fc_dtype_size(dtype);
    for (size_t i = 0; i < leaf->elements; i++, out += size) {
        fc_wide total = fc_lanes_integer(leaf->prototype->dtype, totals, i);
        if (leaf->modulus) total = (total % leaf->modulus + leaf->modulus) % leaf->modulus;
        if (total < INT64_MIN || total > UINT64_MAX) return false;
        if (total < 0 ? !fc_scalar_from_int64(dtype, (int64_t)total, out)
                      : !fc_scalar_from_uint64(dtype, (uint64_t)total, out))
            return false;
    }
    return true;
}

static void store_wrapped(const fc_leaf *leaf, const void *totals, uint8_t *out) {
    const fc_column *tensor = leaf->prototype;
    for (size_t i = 0; i < leaf->elements; i++) {
        const uint64_t low = (uint64_t)fc_lanes_integer(tensor->dtype, totals, i);
        memcpy(out + i * tensor->element_size, &low, tensor->element_size);
    }
}

/* Gives false if a total does not fit the dtype. */
static bool store_totals(const fc_sums *sums, const fc_leaf *leaf, const void *totals,
                         double divisor, fc_dtype dtype, void *out) {
    if (!fc_lanes_are_integers(dtype))
        return fc_lanes_divide(dtype, totals, leaf->elements, divisor, out) || sums->is_unchecked;
    if (!sums->is_unchecked) return store_integers(leaf, totals, dtype, out);
    store_wrapped(leaf, totals, out);
    return true;
}

static fc_status report_leaf(const fc_sums *sums, fc_leaf *leaf, size_t rows, fc_slots slots,
                             double divisor, fc_column *tensor, fc_error *err) {
    const bool integers = fc_lanes_are_integers(tensor->dtype);
    make_slots(leaf, slots.count);
    for (size_t row = 0; row < rows; row++) {
        const void *totals = row_totals(leaf, slots, row);
        void *out = fc_column_add_elements(tensor, leaf->elements);
        if (!store_totals(sums, leaf, totals, divisor, tensor->dtype, out))
            return fc_fail(err, FC_ERR_COMPUTE, "the sum of %s %s %s", leaf->name,
                           integers ? "overflows" : "is not finite in",
                           fc_dtype_name(tensor->dtype));
        fc_column_end_tensor(tensor, leaf->dims, leaf->rank);
    }
    return FC_OK;
}

void fc_end_struct_rows(fc_column *column, size_t rows) {
    if (column->kind != FC_TYPE_STRUCT) return;
    column->rows += rows;
    for (size_t i = 0; i < column->child_count; i++)
        fc_end_struct_rows(&column->children[i], rows);
}

fc_status fc_sums_report(fc_sums *sums, size_t rows, fc_slots slots, double divisor, fc_column *out,
                         fc_error *err) {
    for (size_t i = 0; i < sums->leaf_count; i++) {
        fc_leaf *leaf = &sums->leaves[i];
        fc_column *tensor = (fc_column *)fc_leaf_tensor(leaf, out);
        const fc_status status = report_leaf(sums, leaf, rows, slots, divisor, tensor, err);
        if (status != FC_OK) return status;
    }
    fc_end_struct_rows(out, rows);
    return FC_OK;
}
