#include "files/avro_clients.h"

#include "base/text.h"
#include "files/avro_container.h"
#include "files/avro_decoder.h"
#include "files/avro_tensor.h"

enum { CLIENTS_PER_BEAT = 1024 };

typedef struct client_reader {
    const fc_client_sink *sink;
    fc_pulse pulse;
    const fc_avro_type *root, *record;
    size_t id_field, data_field;
    fc_avro_decoder *data;
    size_t records_read;
} client_reader;

static bool holds_id(const fc_avro_type *type) {
    if (type->kind != FC_AVRO_UNION)
        return type->kind == FC_AVRO_STRING || type->kind == FC_AVRO_INT ||
               type->kind == FC_AVRO_LONG || type->kind == FC_AVRO_NULL;
    for (size_t i = 0; i < type->count; i++)
        if (!holds_id(type->children[i])) return false;
    return true;
}

static fc_status match_schema(client_reader *reader, const fc_avro_type *root, fc_error *err) {
    const fc_avro_type *record = fc_avro_without_null(root);
    reader->root = root;
    reader->record = record;
    if (record->kind != FC_AVRO_RECORD)
        return fc_fail(err, FC_ERR_INPUT, "expected records {client_id, data}, not an Avro %s",
                       fc_avro_kind_name(record->kind));
    fc_status status = fc_avro_find_field(record, "client_id", &reader->id_field, err);
    if (status == FC_OK) status = fc_avro_find_field(record, "data", &reader->data_field, err);
    if (status != FC_OK) return status;
    if (!holds_id(record->children[reader->id_field]))
        return fc_fail(err, FC_ERR_INPUT, "client_id must be a string, an int or a long");
    status = fc_avro_decoder_new(record->children[reader->data_field], reader->sink->data,
                                 &reader->data, err);
    return fc_wrap(err, status, "data");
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
    if (type->kind == FC_AVRO_STRING)
        fc_column_add_text(ids, fc_wire_get_bytes(in));
    else
        add_decimal(ids, fc_wire_get_long(in));
    fc_column_end_row(ids);
    return FC_OK;
}

static fc_status read_fields(client_reader *reader, fc_wire *in, fc_error *err) {
    if (fc_avro_get_branch(reader->root, in)->kind == FC_AVRO_NULL) return fc_avro_fail_null(err);
    fc_status status = FC_OK;
    for (size_t i = 0; i < reader->record->count && status == FC_OK; i++) {
        const fc_avro_type *type = reader->record->children[i];
        if (i == reader->id_field)
            status = fc_wrap(err, read_id(type, in, reader->sink->ids, err), "client_id");
        else if (i == reader->data_field)
            status = fc_wrap(err, fc_avro_decode(reader->data, in, err), "data");
        else
            fc_avro_skip(type, in);
    }
    return status;
}

static fc_status read_client(client_reader *reader, fc_wire *in, fc_error *err) {
    const fc_client_sink *sink = reader->sink;
    const size_t row = sink->ids->rows;
    fc_status status = read_fields(reader, in, err);
    if (in->broken) return fc_fail(err, FC_ERR_INPUT, "does not follow the schema: it is damaged");
    if (status == FC_OK) return sink->added(sink->context, err);
    if (sink->ids->rows == row) return status;
    return fc_wrap(err, status, "client %s", fc_quote(fc_column_text(sink->ids, row)).text);
}

static fc_status read_block(client_reader *reader, fc_wire *in, size_t count, fc_error *err) {
    for (size_t i = 0; i < count; i++) {
        if (i % CLIENTS_PER_BEAT == 0 && !fc_pulse_beat(reader->pulse))
            return fc_fail(err, FC_ERR_STOPPED, "interrupted");
        reader->records_read++;
        fc_status status = read_client(reader, in, err);
        if (status == FC_ERR_INPUT) fc_error_prefix(err, "record %zu", reader->records_read);
        if (status != FC_OK) return status;
    }
    if (fc_wire_finished(in)) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT, "stray bytes follow record %zu: the file is damaged",
                   reader->records_read);
}

fc_status fc_avro_clients_read(const fc_client_source *source, const fc_client_sink *sink,
                               fc_error *err) {
    client_reader reader = {.sink = sink, .pulse = source->pulse};
    fc_avro_reader *file = NULL;
    fc_avro_schema *schema = NULL;

    fc_status status = fc_avro_reader_open(source->path, &file, err);
    if (status == FC_OK)
        status = fc_avro_schema_parse(fc_avro_reader_metadata(file, "avro.schema"), &schema, err);
    if (status == FC_OK) status = match_schema(&reader, fc_avro_schema_root(schema), err);
    for (size_t count = 1; status == FC_OK && count > 0;) {
        fc_wire records;
        status = fc_avro_reader_next(file, &records, &count, err);
        if (status == FC_OK) status = read_block(&reader, &records, count, err);
    }
    fc_avro_decoder_free(reader.data);
    fc_avro_schema_free(schema);
    fc_avro_reader_close(file);
    if (status != FC_ERR_INPUT) return status;
    return fc_wrap(err, status, "%s", strcmp(source->path, "-") ? source->path : "standard input");
}
