#include "client/topic_values.h"

#include "base/file.h"
#include "base/text.h"
#include "formats/avro/records.h"
#include "formats/json/records.h"

#include <inttypes.h>

#define MOST_SCHEMA_BYTES (16 * FC_MIB)

enum { FRAME_BYTES = 5 };
enum { UNFRAMED = -1, AS_THE_FIRST_RECORD = -2 }; /* In place of a schema's id. */

typedef struct avro_reader {
    int64_t id;
    fc_avro_schema *schema;
    fc_avro_records *records;
} avro_reader;

struct fc_topic_values {
    fc_column *ids, *data;
    fc_json_records *json; /* Or else */
    fc_buffer readers;     /* avro_reader */
};

static size_t reader_count(const fc_topic_values *self) {
    return FC_ITEM_COUNT(avro_reader, &self->readers);
}

static avro_reader *find_reader(const fc_topic_values *self, int64_t id) {
    for (size_t i = 0; i < reader_count(self); i++)
        if (FC_ITEMS(avro_reader, &self->readers)[i].id == id)
            return &FC_ITEMS(avro_reader, &self->readers)[i];
    return NULL;
}

/* Gives the FILE of "ID=FILE", "plain=FILE" or "FILE". */
static const char *split_option(const char *option, int64_t *id) {
    static const char plain[] = "plain=";
    const size_t digits = strspn(option, "0123456789");
    *id = strncmp(option, plain, strlen(plain)) == 0 ? UNFRAMED : AS_THE_FIRST_RECORD;
    if (digits > 0 && option[digits] == '=') *id = strtoll(option, NULL, 10);
    return *id == AS_THE_FIRST_RECORD ? option : strchr(option, '=') + 1;
}

const char *fc_topic_schema_file(const char *option) {
    int64_t id;
    return split_option(option, &id);
}

static fc_status add_reader(fc_topic_values *self, const fc_client_source *source,
                            const char *option, fc_error *err) {
    int64_t id;
    const char *path = split_option(option, &id);
    if ((id < 0 && source->schemas.count > 1) || find_reader(self, id))
        return fc_fail(err, FC_ERR_INPUT, "give each of several as ID=FILE, with an id of its own");
    avro_reader *reader = FC_PUSH(avro_reader, &self->readers);
    *reader = (avro_reader){.id = id};
    fc_buffer text = {0};
    fc_status status = fc_file_read(path, MOST_SCHEMA_BYTES, &text, err);
    if (status != FC_OK) goto done;
    const size_t mark = fc_text_bom_size(fc_buffer_text(&text));
    status =
        fc_avro_schema_parse((fc_bytes){text.data + mark, text.size - mark}, &reader->schema, err);
    if (status == FC_OK)
        status = source->client_column
                     ? fc_avro_records_of_rows(reader->schema, self->ids, source->client_column,
                                               self->data, source->notes, &reader->records, err)
                     : fc_avro_records_of_clients(reader->schema, self->ids, self->data,
                                                  source->notes, &reader->records, err);
    status = fc_wrap(err, status, "%s", path);
done:
    fc_buffer_free(&text);
    return status;
}

fc_status fc_topic_values_new(const fc_client_source *source, fc_column *ids, fc_column *data,
                              fc_topic_values **out, fc_error *err) {
    fc_topic_values *self = fc_alloc(1, sizeof *self);
    *self = (fc_topic_values){.ids = ids, .data = data};
    if (source->schemas.count == 0)
        self->json = source->client_column
                         ? fc_json_records_of_rows(ids, source->client_column, data)
                         : fc_json_records_of_clients(ids, data);
    fc_status status = FC_OK;
    for (size_t i = 0; status == FC_OK && i < source->schemas.count; i++) {
        const char *option = source->schemas.items[i];
        fc_field_notes_begin_part(source->notes, option, i + 1 < source->schemas.count);
        status = add_reader(self, source, option, err);
    }
    if (status != FC_OK) fc_topic_values_free(self);
    *out = status == FC_OK ? self : NULL;
    return fc_wrap(err, status, "--clients-schema");
}

void fc_topic_values_free(fc_topic_values *values) {
    if (!values) return;
    for (size_t i = 0; i < reader_count(values); i++) {
        fc_avro_records_free(FC_ITEMS(avro_reader, &values->readers)[i].records);
        fc_avro_schema_free(FC_ITEMS(avro_reader, &values->readers)[i].schema);
    }
    fc_json_records_free(values->json);
    fc_buffer_free(&values->readers);
    free(values);
}

void fc_topic_values_note(const fc_topic_values *values, fc_field_notes *notes) {
    if (values->json) fc_json_records_note(values->json, notes);
}

/* The id that the value would have if it were framed, or UNFRAMED if it cannot be. */
static int64_t framed_id(fc_bytes value) {
    if (value.size < FRAME_BYTES || value.data[0] != 0) return UNFRAMED;
    int64_t id = 0;
    for (size_t i = 1; i < FRAME_BYTES; i++)
        id = id << 8 | value.data[i];
    return id;
}

static fc_bytes unframed(fc_bytes value) {
    return (fc_bytes){value.data + FRAME_BYTES, value.size - FRAME_BYTES};
}

/* JSON never begins with a zero byte, and names its fields whatever its schema. */
static fc_status parse_json(const fc_topic_values *self, fc_bytes value, fc_error *err) {
    const bool is_framed = framed_id(value) != UNFRAMED;
    const fc_bytes text = is_framed ? unframed(value) : value;
    const fc_status status = fc_json_records_parse(self->json, text, err);
    if (status == FC_OK) return FC_OK;
    const bool looks_like_json = text.size > 0 && !memchr(text.data, 0, text.size) &&
                                 strchr("{[ \t\r\n", text.data[0]) && fc_text_is_utf8(text);
    if (looks_like_json) return status;
    return fc_wrap(err, status, "not a JSON object (for Avro, give --clients-schema)");
}

static bool would_parse(const fc_topic_values *self, const avro_reader *reader, fc_bytes datum) {
    const size_t ids = self->ids->rows, rows = self->data->rows;
    fc_error ignored;
    const bool parses = fc_avro_records_parse(reader->records, datum, &ignored) == FC_OK;
    fc_column_truncate(self->ids, ids);
    fc_column_truncate(self->data, rows);
    return parses;
}

/* A plain datum may begin with a zero byte too, so it takes the schema to tell. */
static fc_status settle_framing(const fc_topic_values *self, avro_reader *reader, fc_bytes value,
                                fc_error *err) {
    const int64_t id = framed_id(value);
    const bool may_be_plain = id == UNFRAMED || would_parse(self, reader, value);
    if (id != UNFRAMED && may_be_plain && would_parse(self, reader, unframed(value)))
        return fc_fail(err, FC_ERR_INPUT,
                       "the record may be plain Avro, or have Confluent's framing: give "
                       "--clients-schema plain=FILE or %" PRId64 "=FILE",
                       id);
    reader->id = may_be_plain ? UNFRAMED : id;
    return FC_OK;
}

static fc_status parse_avro(fc_topic_values *self, fc_bytes value, fc_error *err) {
    avro_reader *reader = FC_ITEMS(avro_reader, &self->readers);
    if (reader->id == AS_THE_FIRST_RECORD && settle_framing(self, reader, value, err) != FC_OK)
        return FC_ERR_INPUT;
    if (reader->id == UNFRAMED) return fc_avro_records_parse(reader->records, value, err);

    const int64_t id = framed_id(value), first_id = reader->id;
    if (id == UNFRAMED) return fc_fail(err, FC_ERR_INPUT, "the record lacks Confluent's framing");
    reader = find_reader(self, id);
    if (!reader)
        return fc_fail(err, FC_ERR_INPUT,
                       "the record has the schema id %" PRId64 ", whose schema is not given: give "
                       "each id's, as in --clients-schema %" PRId64
                       "=FILE --clients-schema %" PRId64 "=FILE",
                       id, first_id, id);
    return fc_wrap(err, fc_avro_records_parse(reader->records, unframed(value), err),
                   "schema id %" PRId64, id);
}

fc_status fc_topic_values_parse(fc_topic_values *values, fc_bytes value, bool *is_blank,
                                fc_error *err) {
    *is_blank = values->json && value.size == 0;
    if (*is_blank) return FC_OK;
    return values->json ? parse_json(values, value, err) : parse_avro(values, value, err);
}
