#include "formats/avro/decoder.h"

#include "formats/avro/tensor.h"
#include "formats/avro/typed_tensor.h"
#include "formats/missing.h"

#include <math.h>

/* Of the ways through the unions above one field, each of which has a decoder. */
enum { MAX_WAYS = 4096 };

/* What one Avro value is to its column. A sequence's elements are many rows: an array's items, a
 * tensor's slices, or a record with such elements for each field. */
typedef enum row_extent { ONE_ROW, MANY_ROWS } row_extent;

struct fc_avro_decoder {
    const fc_avro_type *type;
    row_extent extent;
    bool is_by_branch; /* A union whose branches each have a decoder. */
    size_t ways;
    fc_column *column;            /* NULL for a field that is skipped. */
    char *name;                   /* Of a field that is read. */
    fc_avro_tensor_layout layout; /* Of a tensor. */
    fc_avro_decoder *children;    /* Branches, items, elements, or fields in their Avro order. */
    size_t child_count;
    fc_buffer absent; /* fc_column *: a struct's fields that the record lacks. */
    bool may_be_null, takes_nan_as_null;
    char *mismatch; /* Why its type cannot be read, which matters only if it has a value. */
};

static fc_status match(const fc_avro_type *type, row_extent extent, fc_column *column,
                       fc_field_notes *notes, fc_avro_decoder *decoder, fc_error *err);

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
    return fc_wrap(err, match(field->type, record->extent, column, notes, field, err), "%s", name);
}

static void make_children(fc_avro_decoder *decoder, size_t count) {
    decoder->child_count = count;
    decoder->children = fc_alloc(count, sizeof *decoder->children);
    for (size_t i = 0; i < count; i++)
        decoder->children[i].ways = decoder->ways * (decoder->is_by_branch ? count : 1);
}

static fc_status match_fields(const fc_avro_type *record, fc_field_notes *notes,
                              fc_avro_decoder *decoder, fc_error *err) {
    fc_column *column = decoder->column;
    make_children(decoder, record->count);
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

static bool has_typed_tensor(const fc_avro_type *type) {
    for (size_t i = 0; type->kind == FC_AVRO_UNION && i < type->count; i++)
        if (type->children[i]->is_typed_tensor) return true;
    return false;
}

/* A branch that cannot be read matters only once a value takes it. */
static fc_status match_branches(fc_field_notes *notes, fc_avro_decoder *decoder, fc_error *err) {
    const fc_avro_type *type = decoder->type;
    if (type->count > MAX_WAYS / decoder->ways)
        return fc_fail(err, FC_ERR_INPUT, "its unions have more than %d combinations", MAX_WAYS);
    decoder->is_by_branch = true;
    make_children(decoder, type->count);
    for (size_t i = 0; i < type->count; i++) {
        fc_avro_decoder *branch = &decoder->children[i];
        const fc_status status =
            match(type->children[i], decoder->extent, decoder->column, notes, branch, err);
        if (status != FC_OK) branch->mismatch = fc_strdup(err->message);
    }
    return FC_OK;
}

static fc_status match_positions(const fc_avro_type *item, fc_field_notes *notes,
                                 fc_avro_decoder *decoder, fc_error *err) {
    fc_column *column = decoder->column;
    make_children(decoder, column->child_count);
    for (size_t i = 0; i < column->child_count; i++) {
        const fc_status status =
            match(item, ONE_ROW, &column->children[i], fc_field_notes_at(notes, column->type, i),
                  &decoder->children[i], err);
        if (status != FC_OK) return fc_wrap(err, status, "index %zu", i);
    }
    return FC_OK;
}

static fc_status match_many_rows(const fc_avro_type *body, fc_field_notes *notes,
                                 fc_avro_decoder *decoder, fc_error *err) {
    fc_column *column = decoder->column;
    if (body->kind == FC_AVRO_RECORD && column->kind == FC_TYPE_STRUCT && !is_empty_struct(column))
        return match_fields(body, notes, decoder, err);
    if (body->kind != FC_AVRO_ARRAY)
        return fc_fail(err, FC_ERR_INPUT, "an Avro %s cannot be read as %s*",
                       fc_avro_type_name(body), fc_type_compact(column->type));
    if (body->children[0]->takes_no_bytes && !is_empty_struct(column))
        return fc_fail(err, FC_ERR_INPUT, "the array's items hold no data");
    make_children(decoder, 1);
    return match(body->children[0], ONE_ROW, column, notes, decoder->children, err);
}

static fc_status match(const fc_avro_type *type, row_extent extent, fc_column *column,
                       fc_field_notes *notes, fc_avro_decoder *decoder, fc_error *err) {
    decoder->type = type;
    decoder->extent = extent;
    decoder->column = column;
    decoder->may_be_null = may_be_null(type);
    const fc_avro_type *body = fc_avro_without_null(type);
    if (column->kind == FC_TYPE_SEQUENCE) {
        make_children(decoder, 1);
        return match(type, MANY_ROWS, column->children, notes, decoder->children, err);
    }
    if (body->is_typed_tensor) return FC_OK; /* Each value says whether it fits. */
    if (body->kind == FC_AVRO_UNION &&
        (extent == MANY_ROWS || column->kind == FC_TYPE_STRUCT || has_typed_tensor(body)))
        return match_branches(notes, decoder, err);
    if (extent == MANY_ROWS) return match_many_rows(body, notes, decoder, err);

    decoder->takes_nan_as_null = is_float(body) && fc_missing_is_meant_by_nan(column);
    /* Polars gives a column of nothing but nulls that type. */
    if (type->kind == FC_AVRO_NULL && fc_missing_is_allowed(column)) return FC_OK;
    if (column->kind == FC_TYPE_TENSOR)
        return defer_mismatch(decoder,
                              fc_avro_tensor_match(type, column->type, &decoder->layout, err), err);
    if (body->kind == FC_AVRO_RECORD) return match_fields(body, notes, decoder, err);
    const bool has_positions = body->kind == FC_AVRO_ARRAY &&
                               fc_avro_is_by_position(column->type) &&
                               !body->children[0]->takes_no_bytes;
    const fc_status status = has_positions ? match_positions(body->children[0], notes, decoder, err)
                                           : fc_avro_fail_mismatch(type, column->type, err);
    return defer_mismatch(decoder, status, err);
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
    decoder->ways = 1;
    fc_status status = match(type, ONE_ROW, column, notes, decoder, err);
    if (status != FC_OK) fc_avro_decoder_free(decoder);
    *out = status == FC_OK ? decoder : NULL;
    return status;
}

void fc_avro_decoder_free(fc_avro_decoder *decoder) {
    if (decoder) release(decoder);
    free(decoder);
}

static void end_struct(const fc_avro_decoder *decoder, fc_error *err) {
    for (size_t i = 0; i < FC_ITEM_COUNT(fc_column *, &decoder->absent); i++)
        fc_missing_add(FC_ITEMS(fc_column *, &decoder->absent)[i], err); /* It is allowed. */
    fc_column_end_row(decoder->column);
}

/* After each field has got many rows. */
static fc_status end_structs(const fc_avro_decoder *decoder, fc_error *err) {
    const size_t before = decoder->column->rows;
    const fc_avro_decoder *first = NULL;
    for (size_t i = 0; i < decoder->child_count; i++) {
        const fc_avro_decoder *field = &decoder->children[i];
        if (!field->column) continue;
        if (!first) first = field;
        if (field->column->rows != first->column->rows)
            return fc_fail(err, FC_ERR_INPUT, "%s has %zu items, but %s has %zu", field->name,
                           field->column->rows - before, first->name, first->column->rows - before);
    }
    if (!first) return fc_fail(err, FC_ERR_INPUT, "the record has none of the sequence's fields");
    while (decoder->column->rows < first->column->rows)
        end_struct(decoder, err);
    return FC_OK;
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
    if (decoder->extent == MANY_ROWS) return end_structs(decoder, err);
    end_struct(decoder, err);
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

static fc_status decode_positions(const fc_avro_decoder *decoder, fc_wire *in, fc_error *err) {
    size_t index = 0;
    for (size_t count; index <= decoder->child_count && (count = fc_wire_get_block(in)) != 0;
         index += count) {
        for (size_t i = index; i < FC_MIN(index + count, decoder->child_count); i++) {
            const fc_status status = fc_avro_decode(&decoder->children[i], in, err);
            if (status != FC_OK) return fc_wrap(err, status, "index %zu", i);
        }
    }
    if (index != decoder->child_count)
        return fc_fail(err, FC_ERR_INPUT, "found %zu items for %s", index,
                       fc_type_compact(decoder->column->type));
    fc_column_end_row(decoder->column);
    return FC_OK;
}

static fc_status decode_branch(const fc_avro_decoder *decoder, fc_wire *in, fc_error *err) {
    const uint64_t index = (uint64_t)fc_wire_get_long(in);
    if (index >= decoder->child_count) {
        fc_wire_break(in);
        return FC_OK;
    }
    const fc_avro_decoder *branch = &decoder->children[index];
    if (branch->mismatch) return fc_fail(err, FC_ERR_INPUT, "%s", branch->mismatch);
    return fc_avro_decode(branch, in, err);
}

fc_status fc_avro_decode(const fc_avro_decoder *decoder, fc_wire *in, fc_error *err) {
    fc_column *column = decoder->column;
    if (decoder->may_be_null || decoder->takes_nan_as_null) {
        fc_wire after = *in;
        if (take_null(decoder, &after)) {
            *in = after;
            return decoder->extent == ONE_ROW ? fc_missing_add(column, err)
                                              : fc_avro_fail_null(err);
        }
        if (decoder->mismatch) return fc_fail(err, FC_ERR_INPUT, "%s", decoder->mismatch);
    }
    if (decoder->layout.type) return fc_avro_tensor_read(&decoder->layout, in, column, err);
    if (decoder->is_by_branch) return decode_branch(decoder, in, err);
    if (column->kind == FC_TYPE_SEQUENCE) {
        const fc_status status = fc_avro_decode(decoder->children, in, err);
        if (status == FC_OK) fc_column_end_row(column);
        return status;
    }
    const fc_avro_type *body = fc_avro_get_branch(decoder->type, in);
    if (in->broken) return FC_OK;
    if (body->kind == FC_AVRO_ARRAY)
        return decoder->extent == ONE_ROW ? decode_positions(decoder, in, err)
                                          : decode_items(decoder->children, in, err);
    if (!body->is_typed_tensor) return decode_fields(decoder, in, err);
    return decoder->extent == ONE_ROW ? fc_avro_typed_tensor_read(body, in, column, err)
                                      : fc_avro_typed_tensor_read_slices(body, in, column, err);
}
