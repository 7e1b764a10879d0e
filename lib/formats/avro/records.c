#include "formats/avro/records.h"

#include "base/text.h"
#include "formats/avro/decoder.h"
#include "formats/avro/tensor.h"
#include "formats/client_id.h"

#define NO_FIELD SIZE_MAX

struct fc_avro_records {
    const fc_avro_schema *schema;
    const fc_avro_type *root, *record;
    fc_column *ids, *values;
    fc_field_notes *notes;
    size_t id_field, error_field;
    size_t value_field; /* NO_FIELD if `decoder` takes the whole record. */
    fc_avro_decoder *decoder;
    bool is_client;
};

fc_status fc_avro_record_of(const fc_avro_schema *schema, const fc_avro_type **record,
                            fc_error *err) {
    *record = fc_avro_without_null(fc_avro_schema_root(schema));
    if ((*record)->kind == FC_AVRO_RECORD) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT, "expected records, not an Avro %s",
                   fc_avro_type_name(*record));
}

static fc_status refuse_as_client(const char *name, fc_error *err) {
    return fc_fail(err, FC_ERR_INPUT,
                   "the record has no field \"%s\"; if these are rows, name the field of their "
                   "clients with --client-column",
                   name);
}

/* One run's results can be the next one's clients. */
fc_status fc_avro_find_data(const fc_avro_type *record, size_t *index, fc_error *err) {
    return fc_avro_has_field(record, "data", index) || fc_avro_has_field(record, "result", index)
               ? FC_OK
               : refuse_as_client("data", err);
}

static bool is_plain_number(const fc_avro_type *type) {
    return type->kind >= FC_AVRO_INT && type->kind <= FC_AVRO_DOUBLE && !type->logical &&
           type->scale == 0;
}

static bool holds_id(const fc_avro_type *type) {
    if (type->kind != FC_AVRO_UNION)
        return is_plain_number(type) || fc_avro_holds_element(type, FC_CLASS_TEXT);
    for (size_t i = 0; i < type->count; i++)
        if (!holds_id(type->children[i])) return false;
    return true;
}

static const char *field_name(const fc_avro_records *records, size_t index) {
    return (const char *)records->record->names[index].data;
}

static fc_status match_client(fc_avro_records *records, fc_error *err) {
    const fc_avro_type *record = records->record;
    if (!fc_avro_has_field(record, "client_id", &records->id_field))
        return refuse_as_client("client_id", err);
    const fc_status status = fc_avro_find_data(record, &records->value_field, err);
    if (status == FC_OK && strcmp(field_name(records, records->value_field), "result") == 0)
        fc_avro_has_field(record, "error", &records->error_field);
    return status;
}

static fc_status match_row(fc_avro_records *records, const char *client_column, fc_error *err) {
    fc_column_names *names = fc_avro_field_index_new(records->record);
    fc_status status = FC_OK;
    if (records->ids) status = fc_avro_find_field(names, client_column, &records->id_field, err);
    if (status == FC_OK && records->values->kind != FC_TYPE_STRUCT)
        status = fc_column_names_match(names, "value", &records->value_field, err);
    fc_column_names_free(names);
    return status;
}

static fc_status match(fc_avro_records *records, const char *client_column, fc_error *err) {
    fc_status status = fc_avro_record_of(records->schema, &records->record, err);
    if (status != FC_OK) return status;
    status =
        records->is_client ? match_client(records, err) : match_row(records, client_column, err);
    if (status != FC_OK) return status;
    const fc_avro_type *const *fields = records->record->children;
    if (records->ids && !holds_id(fields[records->id_field]))
        return fc_fail(err, FC_ERR_INPUT, "%s must be a whole number, or what can be read as str",
                       field_name(records, records->id_field));
    if (records->value_field == NO_FIELD)
        return fc_avro_decoder_new(records->root, records->values, records->notes,
                                   &records->decoder, err);
    status = fc_avro_decoder_new(fields[records->value_field], records->values, records->notes,
                                 &records->decoder, err);
    return fc_wrap(err, status, "%s", field_name(records, records->value_field));
}

static fc_status new_records(fc_avro_records given, const char *client_column,
                             fc_avro_records **out, fc_error *err) {
    fc_avro_records *records = fc_alloc(1, sizeof *records);
    *records = given;
    records->root = fc_avro_schema_root(given.schema);
    records->id_field = records->error_field = records->value_field = NO_FIELD;
    const fc_status status = match(records, client_column, err);
    if (status != FC_OK) fc_avro_records_free(records);
    *out = status == FC_OK ? records : NULL;
    return status;
}

fc_status fc_avro_records_of_clients(const fc_avro_schema *schema, fc_column *ids, fc_column *data,
                                     fc_field_notes *notes, fc_avro_records **out, fc_error *err) {
    return new_records(
        (fc_avro_records){
            .schema = schema, .ids = ids, .values = data, .notes = notes, .is_client = true},
        NULL, out, err);
}

fc_status fc_avro_records_of_rows(const fc_avro_schema *schema, fc_column *ids,
                                  const char *client_column, fc_column *rows, fc_field_notes *notes,
                                  fc_avro_records **out, fc_error *err) {
    return new_records(
        (fc_avro_records){.schema = schema, .ids = ids, .values = rows, .notes = notes},
        client_column, out, err);
}

void fc_avro_records_free(fc_avro_records *records) {
    if (records) fc_avro_decoder_free(records->decoder);
    free(records);
}

static fc_status read_id(const fc_avro_type *type, fc_wire *in, fc_column *ids, fc_error *err) {
    type = fc_avro_get_branch(type, in);
    if (type->kind == FC_AVRO_NULL)
        return ids->optional ? fc_client_id_add_missing(ids, err) : fc_avro_fail_null(err);
    if (is_plain_number(type) && type->kind > FC_AVRO_LONG)
        return fc_client_id_add_float(ids, type->kind == FC_AVRO_FLOAT ? FC_FLOAT32 : FC_FLOAT64,
                                      fc_avro_get_float(type, in), err);
    if (is_plain_number(type)) {
        fc_client_id_add_integer(ids, fc_wire_get_long(in));
        return FC_OK;
    }
    fc_status status = FC_OK;
    if (type->kind == FC_AVRO_STRING)
        fc_column_add_text(ids, fc_wire_get_bytes(in));
    else
        status = fc_avro_text_read(type, in, ids, err);
    if (status == FC_OK) fc_column_end_row(ids);
    return status;
}

static bool is_null_next(const fc_avro_type *type, fc_wire in) {
    return fc_avro_get_branch(type, &in)->kind == FC_AVRO_NULL;
}

/* A failed client's result is null too, and must not pass for a missing value. */
static fc_status read_fields(const fc_avro_records *records, size_t count, fc_wire *in,
                             fc_error *err) {
    if (fc_avro_get_branch(records->root, in)->kind == FC_AVRO_NULL) return fc_avro_fail_null(err);
    bool has_no_value = false, has_error = false;
    for (size_t i = 0; i < count; i++) {
        const fc_avro_type *type = records->record->children[i];
        fc_status status = FC_OK;
        if (records->ids && i == records->id_field) {
            fc_wire again = *in;
            status = fc_wrap(
                err, read_id(type, i == records->value_field ? &again : in, records->ids, err),
                "the client id");
        }
        if (status == FC_OK && i == records->value_field) {
            has_no_value = is_null_next(type, *in);
            status = fc_wrap(err, fc_avro_decode(records->decoder, in, err), "%s",
                             field_name(records, i));
        } else if (i != records->id_field) {
            has_error |= i == records->error_field && !is_null_next(type, *in);
            fc_avro_skip(type, in);
        }
        if (status != FC_OK) return status;
    }
    return has_no_value && has_error ? fc_fail(err, FC_ERR_INPUT, "it has an error, and no result")
                                     : FC_OK;
}

/* The id may be one of the row's fields as well, so it is read in a pass of its own. */
static fc_status read_whole_row(const fc_avro_records *records, fc_wire *in, fc_error *err) {
    fc_wire again = *in;
    const fc_status status =
        records->ids ? read_fields(records, records->id_field + 1, &again, err) : FC_OK;
    if (again.broken) fc_wire_break(in);
    return status == FC_OK ? fc_avro_decode(records->decoder, in, err) : status;
}

fc_status fc_avro_records_read(const fc_avro_records *records, fc_wire *in, fc_error *err) {
    const fc_column *ids = records->is_client ? records->ids : NULL;
    const size_t row = ids ? ids->rows : 0;
    const fc_status status = records->value_field == NO_FIELD
                                 ? read_whole_row(records, in, err)
                                 : read_fields(records, records->record->count, in, err);
    if (in->broken) return fc_avro_fail_broken(records->schema, err);
    if (status == FC_OK || !ids || ids->rows == row) return status;
    return fc_wrap(err, status, "client %s", fc_quote(fc_column_text(ids, row)).text);
}

fc_status fc_avro_records_parse(const fc_avro_records *records, fc_bytes datum, fc_error *err) {
    const size_t rows = records->values->rows, ids = records->ids ? records->ids->rows : 0;
    fc_wire in = fc_wire_over(datum);
    fc_status status = fc_avro_records_read(records, &in, err);
    if (status == FC_OK && in.left)
        status = fc_fail(err, FC_ERR_INPUT, "does not follow the schema: %zu bytes are left over",
                         in.left);
    if (status == FC_OK) return FC_OK;
    fc_column_truncate(records->values, rows);
    if (records->ids) fc_column_truncate(records->ids, ids);
    return status;
}
