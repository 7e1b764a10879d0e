#include "replay/format.h"

#include "base/digest.h"
#include "base/text.h"

#include <inttypes.h>

#define VERSION_KEY "fedcast.recording"
#define VERSION "1"

static const uint8_t manifest_schema[] = {
#include "manifest.avsc.inc"
};
static const uint8_t recorded_schema[] = {
#include "recorded.avsc.inc"
};

char *fc_recording_file(const char *folder, const char *name) {
    return fc_format("%s/%s.avro", folder, name);
}

/* A job may have two libraries of one name. */
char *fc_recording_library_folder(const char *folder, const fc_computation_spec *spec) {
    return fc_format("%s/" FC_LIBRARIES_FOLDER "/%016" PRIx64, folder, spec->library_digest);
}

fc_status fc_recording_file_begin(fc_avro_writer *writer, fc_draft *draft, bool is_manifest,
                                  fc_error *err) {
    const fc_bytes schema = is_manifest ? (fc_bytes){manifest_schema, sizeof manifest_schema}
                                        : (fc_bytes){recorded_schema, sizeof recorded_schema};
    const fc_avro_metadata version = {VERSION_KEY, fc_bytes_of(VERSION)};
    return fc_avro_writer_begin(writer, draft, schema, &version, 1, err);
}

fc_status fc_recording_file_open(const char *path, fc_avro_reader **out, fc_error *err) {
    fc_status status = fc_avro_reader_open(path, out, err);
    if (status != FC_OK) return status;
    const fc_bytes version = fc_avro_reader_metadata(*out, VERSION_KEY);
    if (fc_bytes_equal(version, fc_bytes_of(VERSION))) return FC_OK;
    if (version.size == 0)
        fc_error_set(err, "not a file of a fedcast recording");
    else
        fc_error_set(err, "the recording has version %s, but this fedcast reads only " VERSION,
                     fc_quote(version).text);
    fc_avro_reader_close(*out);
    *out = NULL;
    return FC_ERR_INPUT;
}

void fc_manifest_encode(const fc_manifest *manifest, fc_buffer *out) {
    const size_t start = out->size;
    fc_wire_put_bytes(out, fc_bytes_of(manifest->run));
    fc_wire_begin_array(out, FC_TOPIC_COUNT);
    for (fc_topic topic = 0; topic < FC_TOPIC_COUNT; topic++) {
        fc_wire_put_bytes(out, fc_bytes_of(fc_topic_name(topic)));
        fc_wire_put_long(out, manifest->topics[topic].partitions);
        fc_wire_put_long(out, manifest->topics[topic].size);
        fc_wire_put_long(out, (int64_t)manifest->topics[topic].digest);
    }
    fc_wire_end_array(out);
    fc_wire_put_long(out, (int64_t)fc_digest((fc_bytes){out->data + start, out->size - start}));
}

static int32_t get_int(fc_wire *in, int32_t least) {
    const int64_t value = fc_wire_get_long(in);
    if (value < least || value > INT32_MAX) fc_wire_break(in);
    return in->broken ? least : (int32_t)value;
}

bool fc_manifest_decode(fc_wire in, fc_manifest *manifest) {
    *manifest = (fc_manifest){0};
    const fc_wire start = in;
    const fc_bytes run = fc_wire_get_bytes(&in);
    if (run.size == 0 || !fc_run_id_is_valid(run) || fc_wire_get_block(&in) != FC_TOPIC_COUNT)
        return false;
    memcpy(manifest->run, run.data, run.size);
    for (fc_topic topic = 0; topic < FC_TOPIC_COUNT; topic++) {
        if (!fc_bytes_equal(fc_wire_get_bytes(&in), fc_bytes_of(fc_topic_name(topic))))
            return false;
        manifest->topics[topic].partitions = get_int(&in, 1);
        manifest->topics[topic].size = fc_wire_get_long(&in);
        manifest->topics[topic].digest = (uint64_t)fc_wire_get_long(&in);
    }
    if (fc_wire_get_block(&in) != 0) return false;
    const uint64_t digest = fc_digest((fc_bytes){start.at, start.left - in.left});
    return (uint64_t)fc_wire_get_long(&in) == digest && fc_wire_finished(&in);
}

static void put_description(fc_bytes value, fc_buffer *out) {
    fc_message message = {0};
    fc_buffer text = {0};
    fc_error ignored;
    if (fc_message_decode(value, &message, &ignored) == FC_OK) {
        fc_buffer_printf(&text, "%s ", fc_message_name(message.kind));
        fc_message_describe(&message, &text);
    }
    fc_wire_put_bytes(out, fc_buffer_bytes(&text));
    fc_buffer_free(&text);
    fc_message_free(&message);
}

void fc_recorded_encode(const fc_record *record, fc_buffer *out) {
    fc_wire_put_long(out, record->partition);
    fc_wire_put_long(out, record->offset);
    fc_wire_put_long(out, record->timestamp_ms);
    fc_wire_put_bytes(out, record->key);
    fc_wire_put_bytes(out, record->value);
    fc_wire_begin_array(out, record->header_count);
    for (size_t i = 0; i < record->header_count; i++) {
        fc_wire_put_bytes(out, record->headers[i].name);
        fc_wire_put_bytes(out, record->headers[i].value);
    }
    fc_wire_end_array(out);
    put_description(record->value, out);
}

static void get_record(fc_wire *in, fc_record *record, fc_buffer *headers) {
    record->partition = get_int(in, 0);
    record->offset = fc_wire_get_long(in);
    record->timestamp_ms = fc_wire_get_long(in);
    record->key = fc_wire_get_bytes(in);
    record->value = fc_wire_get_bytes(in);
    for (size_t left; (left = fc_wire_get_block(in)) > 0;) {
        for (; left > 0 && !in->broken; left--, record->header_count++) {
            fc_header *header = FC_PUSH(fc_header, headers);
            header->name = fc_wire_get_bytes(in);
            header->value = fc_wire_get_bytes(in);
        }
    }
    fc_wire_get_bytes(in); /* The description. */
}

bool fc_recorded_decode(fc_wire in, size_t count, fc_topic topic, fc_buffer *records,
                        fc_buffer *headers) {
    records->size = headers->size = 0;
    for (size_t i = 0; i < count && !in.broken; i++) {
        fc_record *record = FC_PUSH(fc_record, records);
        *record = (fc_record){.topic = topic};
        get_record(&in, record, headers);
    }
    /* Only now have the headers stopped moving. */
    for (size_t i = 0, first = 0; i < FC_ITEM_COUNT(fc_record, records); i++) {
        fc_record *record = &FC_ITEMS(fc_record, records)[i];
        if (record->header_count) record->headers = FC_ITEMS(fc_header, headers) + first;
        first += record->header_count;
    }
    return fc_wire_finished(&in);
}

bool fc_topic_is_at_home(fc_topic topic) {
    return topic == FC_TOPIC_ROUNDS || topic == FC_TOPIC_CONTEXTS || topic == FC_TOPIC_PARTIALS ||
           topic == FC_TOPIC_OUTPUT;
}
