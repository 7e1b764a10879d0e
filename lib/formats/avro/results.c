#include "formats/avro/results.h"

#include "base/text.h"
#include "formats/avro/container.h"
#include "formats/avro/encoder.h"

#define FORMAT_VERSION "2"
enum { NULL_BRANCH, VALUE_BRANCH };

struct fc_avro_results {
    fc_avro_writer writer;
};

static void write_schema(const fc_type *type, bool by_round, bool has_epsilon, fc_buffer *out) {
    fc_buffer_append_text(out, "{\"type\":\"record\",\"namespace\":\"fedcast.results\",");
    if (by_round) {
        fc_buffer_append_text(out, "\"name\":\"Round\",\"fields\":["
                                   "{\"name\":\"round\",\"type\":\"long\"},"
                                   "{\"name\":\"output\",\"type\":");
        fc_avro_encode_schema(type, false, out);
        if (has_epsilon) fc_buffer_append_text(out, "},{\"name\":\"epsilon\",\"type\":\"double\"");
        fc_buffer_append_text(out, "}]}");
    } else {
        fc_buffer_append_text(out, "\"name\":\"Client\",\"fields\":["
                                   "{\"name\":\"client_id\",\"type\":\"string\"},"
                                   "{\"name\":\"result\",\"type\":");
        fc_avro_encode_schema(type, true, out);
        fc_buffer_append_text(out, "},{\"name\":\"error\",\"type\":[\"null\",\"string\"]}]}");
    }
}

fc_status fc_avro_results_open(fc_draft *draft, const fc_type *type, bool by_round,
                               bool has_epsilon, fc_avro_results **out, fc_error *err) {
    const fc_avro_metadata metadata[] = {
        {"fedcast.format", fc_bytes_of(FORMAT_VERSION)},
        {"fedcast.type", fc_bytes_of(fc_type_compact(type))},
        FC_AVRO_RECORDS_ENTRY,
    };
    const size_t entries = FC_COUNT_OF(metadata) - (draft->draft_path ? 0 : 1);
    fc_buffer schema = {0};
    write_schema(type, by_round, has_epsilon, &schema);
    fc_avro_results *file = fc_alloc(1, sizeof *file);
    fc_status status = fc_avro_writer_begin(&file->writer, draft, fc_buffer_bytes(&schema),
                                            metadata, entries, err);
    fc_buffer_free(&schema);
    if (status != FC_OK) fc_avro_results_free(file);
    *out = status == FC_OK ? file : NULL;
    return status;
}

/* A cause may quote any bytes, and other readers refuse a file with a string that is not UTF-8. */
static void put_cause(fc_bytes cause, fc_buffer *out) {
    fc_buffer printable = {0};
    if (!fc_text_is_utf8(cause)) {
        fc_text_append_printable(&printable, cause);
        cause = fc_buffer_bytes(&printable);
    }
    fc_wire_put_bytes(out, cause);
    fc_buffer_free(&printable);
}

fc_status fc_avro_results_add_clients(fc_avro_results *file, const fc_column *ids,
                                      const fc_column *results, const fc_failures *failures,
                                      fc_error *err) {
    fc_buffer *out = &file->writer.block;
    fc_status status = FC_OK;
    for (size_t i = 0, failed = 0; i < ids->rows && status == FC_OK; i++) {
        fc_wire_put_bytes(out, fc_column_text(ids, i));
        if (failed < failures->count && fc_failures_position(failures, failed) == i) {
            fc_wire_put_long(out, NULL_BRANCH);
            fc_wire_put_long(out, VALUE_BRANCH);
            put_cause(fc_bytes_of(fc_failures_cause(failures, failed++)), out);
        } else {
            fc_avro_encode(results, i - failed, true, out);
            fc_wire_put_long(out, NULL_BRANCH);
        }
        status = fc_avro_writer_end_record(&file->writer, err);
    }
    return status;
}

fc_status fc_avro_results_add_round(fc_avro_results *file, int64_t round, const fc_column *output,
                                    const double *epsilon, fc_error *err) {
    fc_wire_put_long(&file->writer.block, round);
    fc_avro_encode(output, 0, false, &file->writer.block);
    if (epsilon) fc_buffer_append(&file->writer.block, epsilon, sizeof *epsilon);
    fc_status status = fc_avro_writer_end_record(&file->writer, err);
    return status == FC_OK ? fc_avro_writer_flush(&file->writer, err) : status;
}

fc_status fc_avro_results_finish(fc_avro_results *file, fc_error *err) {
    return fc_avro_writer_finish(&file->writer, err);
}

void fc_avro_results_free(fc_avro_results *file) {
    if (file) fc_avro_writer_free(&file->writer);
    free(file);
}
