#include "formats/arrow/decoder.h"

#include "base/text.h"
#include "formats/arrow/elements.h"
#include "formats/arrow/tensor.h"
#include "formats/client_id.h"
#include "formats/missing.h"

#include <math.h>

struct fc_arrow_decoder {
    const fc_arrow_field *field; /* NULL if the file lacks it. */
    fc_arrow_tensor_form form;   /* Of a tensor. */
    fc_arrow_decoder *children;  /* As the column's. */
    size_t child_count;
    bool is_id, takes_nan_as_null;
    bool is_mismatched; /* Its type cannot be read, which matters only if it has a value. */
};

static fc_column_names *names_new(const fc_arrow_field *parent) {
    fc_bytes *names = fc_alloc(parent->child_count, sizeof *names);
    for (size_t i = 0; i < parent->child_count; i++)
        names[i] = fc_bytes_of(parent->children[i].name);
    fc_column_names *columns = fc_column_names_new(names, parent->child_count);
    free(names);
    return columns;
}

fc_status fc_arrow_find_child(fc_arrow_field *parent, const char *name, fc_arrow_field **out,
                              fc_error *err) {
    fc_column_names *names = names_new(parent);
    size_t index;
    const fc_status status = fc_column_names_find(names, name, &index, err);
    if (status == FC_OK) *out = &parent->children[index];
    fc_column_names_free(names);
    return status;
}

static fc_status match(fc_arrow_field *field, const fc_column *like, fc_field_notes *notes,
                       fc_arrow_decoder *decoder, fc_error *err);

static fc_status match_fields(fc_arrow_field *parent, const fc_column *like, fc_field_notes *notes,
                              fc_arrow_decoder *decoder, fc_error *err) {
    fc_column_names *names = names_new(parent);
    fc_status status = FC_OK;
    for (size_t i = 0; i < like->child_count && status == FC_OK; i++) {
        const char *own = fc_type_field_name(like->type, i);
        char *name = own ? fc_strdup(own) : fc_format("_%zu", i);
        size_t index;
        fc_field_notes *inner = fc_field_notes_named(notes, name);
        status = fc_field_notes_settle(inner, names, name, &like->children[i],
                                       fc_column_names_find(names, name, &index, err), err);
        free(name);
        if (index == FC_NO_COLUMN) continue;
        fc_arrow_field *child = &parent->children[index];
        status = fc_wrap(err, match(child, &like->children[i], inner, &decoder->children[i], err),
                         "column %s", fc_quote(fc_bytes_of(child->name)).text);
    }
    fc_column_names_free(names);
    return status;
}

/* Writers choose any type for a column without a value: pandas a float, and DuckDB an integer. */
static fc_status mismatch(fc_arrow_field *field, const fc_column *like, fc_arrow_decoder *decoder,
                          fc_error *err) {
    if (field->kind == FC_ARROW_OTHER || !fc_missing_is_allowed(like))
        return fc_arrow_field_fail_mismatch(field, like->type, err);
    field->is_read = decoder->is_mismatched = true;
    return FC_OK;
}

static fc_status match(fc_arrow_field *field, const fc_column *like, fc_field_notes *notes,
                       fc_arrow_decoder *decoder, fc_error *err) {
    decoder->field = field;
    decoder->takes_nan_as_null = fc_arrow_holds_floats(field) && fc_missing_is_meant_by_nan(like);
    if (like->kind == FC_TYPE_TENSOR)
        return fc_arrow_tensor_match(field, like, &decoder->form, err) == FC_OK
                   ? FC_OK
                   : mismatch(field, like, decoder, err);
    field->is_read = true;
    /* A column of nulls has any type: pyarrow gives one to the items of lists that are all empty.
     */
    if (field->kind == FC_ARROW_NULL) return FC_OK;
    const bool is_struct = like->kind == FC_TYPE_STRUCT;
    if (field->kind != (is_struct ? FC_ARROW_STRUCT : FC_ARROW_LIST))
        return mismatch(field, like, decoder, err);
    decoder->child_count = like->child_count;
    decoder->children = fc_alloc(like->child_count, sizeof *decoder->children);
    return is_struct ? match_fields(field, like, notes, decoder, err)
                     : match(field->children, like->children, notes, decoder->children, err);
}

fc_status fc_arrow_decoder_new(fc_arrow_field *field, const fc_column *like, fc_field_notes *notes,
                               fc_arrow_decoder **out, fc_error *err) {
    fc_arrow_decoder *decoder = fc_alloc(1, sizeof *decoder);
    const fc_status status = match(field, like, notes, decoder, err);
    if (status != FC_OK) fc_arrow_decoder_free(decoder);
    *out = status == FC_OK ? decoder : NULL;
    return status;
}

fc_status fc_arrow_decoder_new_for_ids(fc_arrow_field *field, fc_arrow_decoder **out,
                                       fc_error *err) {
    *out = NULL;
    if (!fc_arrow_elements_match_id(field))
        return fc_fail(err, FC_ERR_INPUT,
                       "an id must be a whole number, or what can be read as str");
    field->is_read = true;
    *out = fc_alloc(1, sizeof **out);
    **out = (fc_arrow_decoder){.field = field, .form = FC_ARROW_SCALAR, .is_id = true};
    return FC_OK;
}

static void release(fc_arrow_decoder *decoder) {
    for (size_t i = 0; i < decoder->child_count; i++)
        release(&decoder->children[i]);
    free(decoder->children);
}

void fc_arrow_decoder_free(fc_arrow_decoder *decoder) {
    if (decoder) release(decoder);
    free(decoder);
}

static fc_status read_structs(const fc_arrow_decoder *decoder, const struct ArrowArray *array,
                              fc_span items, fc_column *column, size_t *failed, fc_error *err) {
    items.first += (size_t)array->offset;
    for (size_t i = 0; i < column->child_count; i++) {
        const fc_arrow_decoder *child = &decoder->children[i];
        for (size_t row = 0; !child->field && row < items.count; row++)
            fc_missing_add(&column->children[i], err); /* Allowed, or else it would be needed. */
        if (!child->field) continue;
        const fc_status status = fc_arrow_decode(child, fc_arrow_child(array, child->field), items,
                                                 &column->children[i], failed, err);
        if (status != FC_OK)
            return fc_wrap(err, status, "column %s",
                           fc_quote(fc_bytes_of(child->field->name)).text);
    }
    column->rows += items.count;
    return FC_OK;
}

static fc_status read_sequences(const fc_arrow_decoder *decoder, const struct ArrowArray *array,
                                fc_span items, fc_column *column, size_t *failed, fc_error *err) {
    const struct ArrowArray *elements = fc_arrow_child(array, decoder->children->field);
    for (*failed = 0; *failed < items.count; ++*failed) {
        const fc_span span = fc_arrow_span(decoder->field, array, items.first + *failed);
        size_t index;
        const fc_status status =
            fc_arrow_decode(decoder->children, elements, span, column->children, &index, err);
        if (status != FC_OK) return fc_wrap(err, status, "index %zu", index);
        fc_column_end_row(column);
    }
    return FC_OK;
}

static fc_status read_float_ids(const fc_arrow_field *field, const struct ArrowArray *array,
                                fc_span items, fc_column *ids, size_t *failed, fc_error *err) {
    const fc_dtype dtype = fc_arrow_field_values(field)->dtype;
    for (*failed = 0; *failed < items.count; ++*failed) {
        const double id = fc_arrow_float(field, array, items.first + *failed);
        const fc_status status = fc_client_id_add_float(ids, dtype, id, err);
        if (status != FC_OK) return status;
    }
    return FC_OK;
}

static fc_status read_present(const fc_arrow_decoder *decoder, const struct ArrowArray *array,
                              fc_span items, fc_column *column, size_t *failed, fc_error *err) {
    if (items.count == 0) return FC_OK;
    if (decoder->is_mismatched) {
        *failed = 0;
        return fc_arrow_field_fail_mismatch(decoder->field, column->type, err);
    }
    if (decoder->is_id && fc_arrow_holds_floats(decoder->field))
        return read_float_ids(decoder->field, array, items, column, failed, err);
    if (column->kind == FC_TYPE_TENSOR)
        return fc_arrow_tensors_read(decoder->field, decoder->form, array, items, column, failed,
                                     err);
    return column->kind == FC_TYPE_STRUCT
               ? read_structs(decoder, array, items, column, failed, err)
               : read_sequences(decoder, array, items, column, failed, err);
}

static bool is_null(const fc_arrow_decoder *decoder, const struct ArrowArray *array, size_t index) {
    return fc_arrow_is_null(decoder->field, array, index) ||
           (decoder->takes_nan_as_null && isnan(fc_arrow_float(decoder->field, array, index)));
}

static fc_status read_null(const fc_arrow_decoder *decoder, fc_column *column, fc_error *err) {
    if (decoder->is_id) return fc_client_id_add_missing(column, err);
    /* Parquet has no struct without fields, so `<>` is written as a column of nulls. */
    if (decoder->field->kind != FC_ARROW_NULL || column->kind != FC_TYPE_STRUCT ||
        column->child_count)
        return fc_missing_add(column, err);
    fc_column_end_row(column);
    return FC_OK;
}

fc_status fc_arrow_decode(const fc_arrow_decoder *decoder, const struct ArrowArray *array,
                          fc_span items, fc_column *column, size_t *failed, fc_error *err) {
    *failed = 0;
    if (!decoder->takes_nan_as_null && !fc_arrow_may_have_null(decoder->field, array))
        return read_present(decoder, array, items, column, failed, err);

    const size_t end = items.first + items.count;
    for (size_t first = items.first, null = first; first < end; first = ++null) {
        while (null < end && !is_null(decoder, array, null))
            null++;
        fc_status status =
            read_present(decoder, array, (fc_span){first, null - first}, column, failed, err);
        if (status == FC_OK && null < end) {
            *failed = null - first;
            status = read_null(decoder, column, err);
        }
        if (status == FC_OK) continue;
        *failed += first - items.first;
        return status;
    }
    return FC_OK;
}
