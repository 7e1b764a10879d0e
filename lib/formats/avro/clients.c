#include "formats/avro/clients.h"

#include "formats/avro/file.h"
#include "formats/avro/records.h"

/* One of the sinks is NULL. Its errors say where they arose, and pass through as they are. */
static fc_status read_records(fc_avro_file *file, const fc_avro_records *records,
                              const fc_client_sink *clients, fc_row_sink *rows, fc_error *err) {
    for (;;) {
        bool found;
        fc_status status = fc_avro_file_next(file, &found, err);
        if (!found) return status;
        const size_t left = file->in.left;
        status = fc_avro_records_read(records, &file->in, err);
        if (status != FC_OK) return fc_avro_file_locate(file, status, err);
        status = rows ? fc_row_sink_add(rows, file->record, left - file->in.left + 1, err)
                      : clients->added(clients->context, err);
        if (status != FC_OK) return status;
    }
}

fc_status fc_avro_clients_read(const fc_client_source *source, const fc_client_sink *sink,
                               fc_error *err) {
    fc_avro_file file = {0};
    fc_avro_records *records = NULL;
    fc_status status = fc_avro_file_open(source, &file, err);
    if (status != FC_OK) goto done;
    status = fc_avro_records_of_clients(file.schema, sink->ids, sink->data, source->notes, &records,
                                        err);
    status = status == FC_OK ? read_records(&file, records, sink, NULL, err)
                             : fc_avro_file_locate(&file, status, err);
done:
    fc_avro_records_free(records);
    fc_avro_file_close(&file);
    return status;
}

fc_status fc_avro_rows_read(const fc_client_source *source, fc_row_sink *sink, fc_error *err) {
    fc_avro_file file = {0};
    fc_avro_records *records = NULL;
    fc_status status = fc_avro_file_open(source, &file, err);
    if (status != FC_OK) goto done;
    status = fc_avro_records_of_rows(file.schema, sink->ids, source->client_column, sink->rows,
                                     source->notes, &records, err);
    status = status == FC_OK ? read_records(&file, records, NULL, sink, err)
                             : fc_avro_file_locate(&file, status, err);
done:
    fc_avro_records_free(records);
    fc_avro_file_close(&file);
    return status;
}
