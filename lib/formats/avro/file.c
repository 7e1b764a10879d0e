#include "formats/avro/file.h"

enum { RECORDS_PER_BEAT = 1024 };

fc_status fc_avro_file_open(const fc_client_source *source, fc_avro_file *file, fc_error *err) {
    file->source = source;
    fc_status status = fc_avro_reader_open(source->path, &file->reader, err);
    if (status == FC_OK)
        status = fc_avro_schema_parse(fc_avro_reader_metadata(file->reader, "avro.schema"),
                                      &file->schema, err);
    return fc_avro_file_locate(file, status, err);
}

void fc_avro_file_close(fc_avro_file *file) {
    fc_avro_schema_free(file->schema);
    fc_avro_reader_close(file->reader);
}

static fc_status next_block(fc_avro_file *file, fc_error *err) {
    if (!fc_wire_finished(&file->in))
        return fc_fail(err, FC_ERR_INPUT, "stray bytes follow record %zu: the file is damaged",
                       file->record);
    return fc_avro_reader_next(file->reader, &file->in, &file->left_in_block, err);
}

fc_status fc_avro_file_next(fc_avro_file *file, bool *found, fc_error *err) {
    *found = false;
    if ((file->left_in_block == 0 || file->record % RECORDS_PER_BEAT == 0) &&
        !fc_pulse_beat(file->source->pulse))
        return fc_fail(err, FC_ERR_STOPPED, "interrupted");
    if (file->left_in_block == 0) {
        const fc_status status = next_block(file, err);
        if (status != FC_OK || file->left_in_block == 0)
            return fc_wrap(err, status, "%s", fc_source_name(file->source));
    }
    file->left_in_block--;
    file->record++;
    *found = true;
    return FC_OK;
}

fc_status fc_avro_file_locate(const fc_avro_file *file, fc_status status, fc_error *err) {
    if (status != FC_OK && file->record) fc_error_prefix(err, "record %zu", file->record);
    return fc_wrap(err, status, "%s", fc_source_name(file->source));
}
