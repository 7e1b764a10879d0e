#include "formats/avro/decoder.h"

#include "formats/avro/tensor.h"
#include "formats/missing.h"

#include <math.h>

struct fc_avro_decoder {
    const fc_avro_type *type;
    fc_column *column;            /* NULL for a field that is skipped. */
    char *name;                   /* Of a field that is read. */
    fc_avro_tensor_layout layout; /* Of a tensor. */
    fc_avro_decoder *children;    /* An array's items, or a record's fields in their Avro order. */
    size_t child_count;
    fc_buffer absent; /* fc_column *: a struct's fields that the record lacks. */
    bool may_be_null, takes_nan_as_null;
    char *mismatch; /* Why its type cannot be read, which matters only if it has a value. */
};

static fc_status match(const fc_avro_type *type, fc_column *column, fc_field_notes *notes,
                       fc_avro_decoder *decoder, fc_error *err);

/* `<>`, and structs of nothing but such. */
static bool is_empty_struct(const fc_column *column) {
    for (size_t i = 0; i < column->child_count; i++)
        if (!is_empty_struct(&column->children[i])) return false;
    return column->kind == FC_TYPE_STRUCT;
}

static bool has_exactly(fc_column_names *fields, const char *name) {
    size_t index;
    fc_error unused;
    return fc_column_names_match(fields, name, &index, &unused) == FC_OK && index != FC_NO_COLUMN &&
           fc_bytes_equal(fc_column_names_at(fields, index), fc_bytes_of(name));
}

/* `legal` is the name under which we would write the field, and `own` may be NULL. */
static fc_status match_field(fc_column_names *fields, const char *own, const char *legal,
                             fc_column *column, fc_field_notes *notes, fc_avro_decoder *record,
                             fc_error *err) {
    const char *name =
        !own || (!has_exactly(fields, own) && has_exactly(fields, legal)) ? legal : own;
    size_t index;
    const fc_status status = fc_field_notes_settle(
        notes, fields, name, column, fc_avro_find_field(fields, name, &index, err), err);
    if (status != FC_OK) return status;
    if (index == FC_NO_COLUMN) {
        *FC_PUSH(fc_column *, &record->absent) = column;
        return FC_OK;
    }
    fc_avro_decoder *field = &record->children[index];
    if (field->name)
        return fc_fail(err, FC_ERR_INPUT, "the record has only one field for \"%s\" and \"%s\"",
                       field->name, name);
    field->name = fc_strdup(name);
    return fc_wrap(err, match(field->type, column, notes, field, err), "%s", name);
}

static fc_status match_fields(const fc_avro_type *record, fc_field_notes *notes,
                              fc_avro_decoder *decoder, fc_error *err) {
    fc_column *column = decoder->column;
    for (size_t i = 0; i < record->count; i++)
        decoder->children[i].type = record->children[i];
    char **legal = fc_avro_field_names_new(column->type);
    fc_column_names *fields = fc_avro_field_index_new(record);
    fc_status status = FC_OK;
    for (size_t i = 0; i < column->child_count && status == FC_OK; i++)
        status =
            match_field(fields, fc_type_field_name(column->type, i), legal[i], &column->children[i],
                        fc_field_notes_at(notes, column->type, i), decoder, err);
    fc_column_names_free(fields);
    fc_avro_field_names_free(legal);
    return status;
}

static bool may_be_null(const fc_avro_type *type) {
    for (size_t i = 0; type->kind == FC_AVRO_UNION && i < type->count; i++)
        if (type->children[i]->kind == FC_AVRO_NULL) return true;
    return type->kind == FC_AVRO_NULL;
}

static bool is_float(const fc_avro_type *type) {
    return type->kind == FC_AVRO_FLOAT || type->kind == FC_AVRO_DOUBLE;
}

/* Writers choose any type for a column without a value, so a mismatch waits for the first value. */
static fc_status defer_mismatch(fc_avro_decoder *decoder, fc_status status, const fc_error *err) {
    if (status == FC_OK || !(decoder->may_be_null || decoder->takes_nan_as_null) ||
        !fc_missing_is_allowed(decoder->column))
        return status;
    decoder->mismatch = fc_strdup(err->message);
    return FC_OK;
}

static fc_status match(const fc_avro_type *type, fc_column *column, fc_field_notes *notes,
                       fc_avro_decoder *decoder, fc_error *err) {
    decoder->type = type;
    decoder->column = column;
    decoder->may_be_null = may_be_null(type);
    const fc_avro_type *body = fc_avro_without_null(type);
    decoder->takes_nan_as_null = is_float(body) && fc_missing_is_meant_by_nan(column);
    /* Polars gives a column of nothing but nulls that type. */
    if (type->kind == FC_AVRO_NULL && fc_missing_is_allowed(column)) return FC_OK;
    if (column->kind == FC_TYPE_TENSOR)
        return defer_mismatch(decoder,
                              fc_avro_tensor_match(type, column->type, &decoder->layout, err), err);

    const bool is_struct = column->kind == FC_TYPE_STRUCT;
    if (body->kind != (is_struct ? FC_AVRO_RECORD : FC_AVRO_ARRAY))
        return defer_mismatch(decoder, fc_avro_fail_mismatch(type, column->type, err), err);
    decoder->child_count = body->count;
    decoder->children = fc_alloc(body->count, sizeof *decoder->children);
    if (is_struct) return match_fields(body, notes, decoder, err);
    if (body->children[0]->takes_no_bytes && !is_empty_struct(column->children))
        return fc_fail(err, FC_ERR_INPUT, "the array's items hold no data");
    return match(body->children[0], &column->children[0], notes, &decoder->children[0], err);
}

static void release(fc_avro_decoder *decoder) {
    for (size_t i = 0; i < decoder->child_count; i++)
        release(&decoder->children[i]);
    free(decoder->children);
    free(decoder->name);
    free(decoder->mismatch);
    fc_buffer_free(&decoder->absent);
}

fc_status fc_avro_decoder_new(const fc_avro_type *type, fc_column *column, fc_field_notes *notes,
                              fc_avro_decoder **out, fc_error *err) {
    fc_avro_decoder *decoder = fc_alloc(1, sizeof *decoder);
    fc_status status = match(type, column, notes, decoder, err);
    if (status != FC_OK) fc_avro_decoder_free(decoder);
    *out = status == FC_OK ? decoder : NULL;
    return status;
}

void fc_avro_decoder_free(fc_avro_decoder *decoder) {
    if (decoder) release(decoder);
    free(decoder);
}

static fc_status decode_fields(const fc_avro_decoder *decoder, fc_wire *in, fc_error *err) {
    for (size_t i = 0; i < decoder->child_count; i++) {
        const fc_avro_decoder *field = &decoder->children[i];
        if (!field->column) {
            fc_avro_skip(field->type, in);
            continue;
        }
        fc_status status = fc_avro_decode(field, in, err);
        if (status != FC_OK) return fc_wrap(err, status, "%s", field->name);
    }
    for (size_t i = 0; i < FC_ITEM_COUNT(fc_column *, &decoder->absent); i++)
        fc_missing_add(FC_ITEMS(fc_column *, &decoder->absent)[i], err); /* It is allowed. */
    return FC_OK;
}

static void add_empty_rows(fc_column *column, size_t count) {
    for (size_t i = 0; i < column->child_count; i++)
        add_empty_rows(&column->children[i], count);
    column->rows += count;
}

/* A few bytes can claim any number of such items, so they are counted and not walked. */
static fc_status decode_empty_items(fc_column *items, fc_wire *in, fc_error *err) {
    size_t total = 0;
    for (int64_t count; (count = fc_wire_get_long(in)) != 0;) {
        if (count < 0) fc_wire_get_long(in); /* The block's size in bytes. */
        total += count < 0 ? -(uint64_t)count : (uint64_t)count;
        if (total > FC_MAX_EMPTY_ARRAYS)
            return fc_fail(err, FC_ERR_INPUT, "has more than %zu empty items", FC_MAX_EMPTY_ARRAYS);
    }
    add_empty_rows(items, total);
    return FC_OK;
}

static fc_status decode_items(const fc_avro_decoder *item, fc_wire *in, fc_error *err) {
    if (item->type->takes_no_bytes) return decode_empty_items(item->column, in, err);
    for (size_t index = 0, count; (count = fc_wire_get_block(in)) != 0;) {
        for (; count > 0 && !in->broken; count--, index++) {
            fc_status status = fc_avro_decode(item, in, err);
            if (status != FC_OK) return fc_wrap(err, status, "index %zu", index);
        }
    }
    return FC_OK;
}

/* Reads on either way. */
static bool take_null(const fc_avro_decoder *decoder, fc_wire *in) {
    const fc_avro_type *type = fc_avro_get_branch(decoder->type, in);
    if (type->kind == FC_AVRO_NULL) return true;
    return decoder->takes_nan_as_null && is_float(type) && isnan(fc_avro_get_float(type, in));
}

fc_status fc_avro_decode(const fc_avro_decoder *decoder, fc_wire *in, fc_error *err) {
    fc_column *column = decoder->column;
    if (decoder->may_be_null || decoder->takes_nan_as_null) {
        fc_wire after = *in;
        if (take_null(decoder, &after)) {
            *in = after;
            return fc_missing_add(column, err);
        }
        if (decoder->mismatch) return fc_fail(err, FC_ERR_INPUT, "%s", decoder->mismatch);
    }
    if (column->kind == FC_TYPE_TENSOR)
        return fc_avro_tensor_read(&decoder->layout, in, column, err);
    fc_avro_get_branch(decoder->type, in);
    fc_status status = column->kind == FC_TYPE_STRUCT ? decode_fields(decoder, in, err)
                                                      : decode_items(decoder->children, in, err);
    if (status == FC_OK) fc_column_end_row(column);
    return status;
}
