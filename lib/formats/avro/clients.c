#include "formats/avro/clients.h"

#include "base/text.h"
#include "formats/avro/container.h"
#include "formats/avro/decoder.h"
#include "formats/avro/tensor.h"

enum { CLIENTS_PER_BEAT = 1024 };

typedef struct client_reader {
    const fc_client_sink *sink;
    fc_pulse pulse;
    const fc_avro_type *root, *record;
    size_t id_field, data_field;
    const char *data_name;
    fc_avro_decoder *data;
    size_t records_read;
    bool sink_failed; /* Its errors say where they arose, and pass through as they are. */

    /* Only for flat rows, where `data` decodes a whole record as one element of a sequence. */
    fc_row_sink *rows;
} client_reader;

static bool is_plain_integer(const fc_avro_type *type) {
    return (type->kind == FC_AVRO_INT || type->kind == FC_AVRO_LONG) && !type->logical &&
           type->scale == 0;
}

static bool holds_id(const fc_avro_type *type) {
    if (type->kind != FC_AVRO_UNION)
        return is_plain_integer(type) || fc_avro_holds_element(type, FC_CLASS_TEXT);
    for (size_t i = 0; i < type->count; i++)
        if (!holds_id(type->children[i])) return false;
    return true;
}

/* One run's results can be the next one's clients. */
static const char *data_name_in(const fc_avro_type *record) {
    size_t index;
    fc_error ignored;
    if (fc_avro_find_field(record, "data", &index, &ignored) == FC_OK) return "data";
    return fc_avro_find_field(record, "result", &index, &ignored) == FC_OK ? "result" : "data";
}

static fc_status match_schema(client_reader *reader, const fc_avro_type *root, const char *id_name,
                              fc_error *err) {
    const fc_avro_type *record = fc_avro_without_null(root);
    reader->root = root;
    reader->record = record;
    if (record->kind != FC_AVRO_RECORD)
        return fc_fail(err, FC_ERR_INPUT, "expected records, not an Avro %s",
                       fc_avro_type_name(record));
    reader->id_field = SIZE_MAX;
    fc_status status =
        id_name ? fc_avro_find_field(record, id_name, &reader->id_field, err) : FC_OK;
    if (status != FC_OK) return status;
    if (id_name && !holds_id(record->children[reader->id_field]))
        return fc_fail(err, FC_ERR_INPUT, "%s must be an int, a long, or what can be read as str",
                       id_name);

    if (reader->rows) return fc_avro_decoder_new(root, reader->rows->rows, &reader->data, err);
    fc_column *data = reader->sink->data;
    reader->data_name = data_name_in(record);
    status = fc_avro_find_field(record, reader->data_name, &reader->data_field, err);
    if (status != FC_OK) return status;
    status = fc_avro_decoder_new(record->children[reader->data_field], data, &reader->data, err);
    return fc_wrap(err, status, "%s", reader->data_name);
}

static void add_decimal(fc_column *ids, int64_t number) {
    uint8_t digits[sizeof "-9223372036854775808"], *end = digits + sizeof digits, *at = end;
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
    do {
        *--at = (uint8_t)('0' + rest % 10);
    } while (rest /= 10);
    if (number < 0) *--at = '-';
    fc_column_add_text(ids, (fc_bytes){at, (size_t)(end - at)});
}

static fc_status read_id(const fc_avro_type *type, fc_wire *in, fc_column *ids, fc_error *err) {
    type = fc_avro_get_branch(type, in);
    if (type->kind == FC_AVRO_NULL) return fc_avro_fail_null(err);
    fc_status status = FC_OK;
    if (type->kind == FC_AVRO_STRING)
        fc_column_add_text(ids, fc_wire_get_bytes(in));
    else if (is_plain_integer(type))
        add_decimal(ids, fc_wire_get_long(in));
    else
        status = fc_avro_text_read(type, in, ids, err);
    if (status == FC_OK) fc_column_end_row(ids);
    return status;
}

static fc_status read_fields(client_reader *reader, fc_wire *in, fc_column *ids, fc_error *err) {
    if (fc_avro_get_branch(reader->root, in)->kind == FC_AVRO_NULL) return fc_avro_fail_null(err);
    fc_status status = FC_OK;
    for (size_t i = 0; i < reader->record->count && status == FC_OK; i++) {
        const fc_avro_type *type = reader->record->children[i];
        if (i == reader->id_field)
            status = fc_wrap(err, read_id(type, in, ids, err), "the client id");
        else if (!reader->rows && i == reader->data_field)
            status = fc_wrap(err, fc_avro_decode(reader->data, in, err), "%s", reader->data_name);
        else
            fc_avro_skip(type, in);
    }
    return status;
}

static fc_status deliver(client_reader *reader, fc_error *err) {
    fc_status status = reader->sink->added(reader->sink->context, err);
    reader->sink_failed = status != FC_OK;
    return status;
}

static fc_status damaged(fc_error *err) {
    return fc_fail(err, FC_ERR_INPUT, "does not follow the schema: it is damaged");
}

static fc_status read_client(client_reader *reader, fc_wire *in, fc_error *err) {
    const fc_client_sink *sink = reader->sink;
    const size_t row = sink->ids->rows;
    fc_status status = read_fields(reader, in, sink->ids, err);
    if (in->broken) return damaged(err);
    if (status == FC_OK) return deliver(reader, err);
    if (sink->ids->rows == row) return status;
    return fc_wrap(err, status, "client %s", fc_quote(fc_column_text(sink->ids, row)).text);
}

static fc_status read_row(client_reader *reader, fc_wire *in, fc_error *err) {
    fc_wire again = *in;
    const size_t left = in->left;
    fc_status status =
        reader->rows->ids ? read_fields(reader, &again, reader->rows->ids, err) : FC_OK;
    if (status == FC_OK && !again.broken) status = fc_avro_decode(reader->data, in, err);
    if (again.broken || in->broken) return damaged(err);
    if (status != FC_OK) return status;
    return fc_row_sink_add(reader->rows, reader->records_read, left - in->left + 1, err);
}

static fc_status read_block(client_reader *reader, fc_wire *in, size_t count, fc_error *err) {
    for (size_t i = 0; i < count; i++) {
        if (i % CLIENTS_PER_BEAT == 0 && !fc_pulse_beat(reader->pulse))
            return fc_fail(err, FC_ERR_STOPPED, "interrupted");
        reader->records_read++;
        fc_status status = reader->rows ? read_row(reader, in, err) : read_client(reader, in, err);
        if (status == FC_ERR_INPUT && !reader->sink_failed)
            fc_error_prefix(err, "record %zu", reader->records_read);
        if (status != FC_OK) return status;
    }
    if (fc_wire_finished(in)) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT, "stray bytes follow record %zu: the file is damaged",
                   reader->records_read);
}

static fc_status read_file(client_reader reader, const fc_client_source *source,
                           const char *id_name, fc_error *err) {
    fc_avro_reader *file = NULL;
    fc_avro_schema *schema = NULL;
    reader.pulse = source->pulse;
    fc_status status = fc_avro_reader_open(source->path, &file, err);
    if (status == FC_OK)
        status = fc_avro_schema_parse(fc_avro_reader_metadata(file, "avro.schema"), &schema, err);
    if (status == FC_OK) status = match_schema(&reader, fc_avro_schema_root(schema), id_name, err);
    for (size_t count = 1; status == FC_OK && count > 0;) {
        fc_wire records;
        status = fc_avro_reader_next(file, &records, &count, err);
        if (status == FC_OK) status = read_block(&reader, &records, count, err);
    }
    fc_avro_decoder_free(reader.data);
    fc_avro_schema_free(schema);
    fc_avro_reader_close(file);
    const char *name = fc_source_name(source);
    return status == FC_ERR_INPUT && !reader.sink_failed ? fc_wrap(err, status, "%s", name)
                                                         : status;
}

fc_status fc_avro_clients_read(const fc_client_source *source, const fc_client_sink *sink,
                               fc_error *err) {
    return read_file((client_reader){.sink = sink}, source, "client_id", err);
}

fc_status fc_avro_rows_read(const fc_client_source *file, fc_row_sink *sink, fc_error *err) {
    return read_file((client_reader){.rows = sink}, file, file->client_column, err);
}
