#include "formats/json/rows.h"

#include "formats/json/file.h"
#include "formats/json/records.h"

typedef struct row_scan {
    fc_json_file file;
    fc_json_records *records;
    fc_row_sink *sink;
} row_scan;

static fc_status scan_row(void *context, fc_json_scanner *scanner, fc_error *err) {
    const row_scan *scan = context;
    return fc_json_records_scan(scan->records, scanner, err);
}

static fc_status deliver(void *context, fc_error *err) {
    const row_scan *scan = context;
    fc_row_sink *sink = scan->sink;
    const size_t held = fc_column_bytes(sink->rows) + (sink->ids ? sink->ids->data.size : 0) +
                        sink->places.size + sizeof(size_t);
    return fc_row_sink_add(sink, scan->file.line, held - sink->bytes, err);
}

fc_status fc_json_rows_read(const fc_client_source *source, fc_row_sink *sink, fc_error *err) {
    row_scan scan = {.file.is_position_key = !sink->ids && !source->is_client_per_file,
                     .records =
                         fc_json_records_of_rows(sink->ids, source->client_column, sink->rows),
                     .sink = sink};
    fc_status status = fc_json_file_open(source, &scan.file, err);
    if (status == FC_OK)
        status = fc_json_file_visit(&scan.file, &(fc_json_visitor){scan_row, deliver, &scan}, err);
    fc_json_records_note(scan.records, source->notes);
    fc_json_records_free(scan.records);
    return fc_json_file_close(&scan.file, status, err);
}
