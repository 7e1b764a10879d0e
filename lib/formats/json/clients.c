/* Whole clients from JSON Lines, an array, or LEAF. */
#include "formats/text_clients.h"

#include "formats/json/leaf.h"
#include "formats/json/reader.h"
#include "formats/json/records.h"

typedef struct client_scan {
    fc_json_file file;
    fc_json_records *records;
    fc_json_reader *leaf_data;
    const fc_client_sink *sink;
    size_t *line;
} client_scan;

static fc_status scan_client(void *context, fc_json_scanner *scanner, fc_error *err) {
    const client_scan *scan = context;
    return scan->records ? fc_json_records_scan(scan->records, scanner, err)
                         : fc_json_reader_scan(scan->leaf_data, scanner, err);
}

static fc_status deliver(void *context, fc_error *err) {
    const client_scan *scan = context;
    *scan->line = scan->file.line;
    return scan->sink->added(scan->sink->context, err);
}

static fc_status read_clients(const fc_client_source *source, fc_json_layout layout,
                              const fc_client_sink *sink, size_t *line, fc_error *err) {
    client_scan scan = {.sink = sink, .line = line};
    const fc_json_visitor visitor = {scan_client, deliver, &scan};
    fc_status status = fc_json_file_open(source, &scan.file, err);
    if (status == FC_OK && fc_json_file_is_leaf(&scan.file, layout)) {
        scan.leaf_data = fc_json_reader_new(sink->data);
        status = fc_json_leaf_visit(&scan.file, sink->ids, &visitor, err);
        fc_json_reader_note(scan.leaf_data, source->notes);
    } else if (status == FC_OK) {
        scan.records = fc_json_records_of_clients(sink->ids, sink->data);
        status = fc_json_file_visit(&scan.file, &visitor, err);
        fc_json_records_note(scan.records, source->notes);
    }
    fc_json_reader_free(scan.leaf_data);
    fc_json_records_free(scan.records);
    return fc_json_file_close(&scan.file, status, err);
}

fc_status fc_jsonl_clients_read(const fc_client_source *source, const fc_client_sink *sink,
                                size_t *line, fc_error *err) {
    return read_clients(source, FC_JSON_LINES, sink, line, err);
}

fc_status fc_leaf_clients_read(const fc_client_source *source, const fc_client_sink *sink,
                               size_t *line, fc_error *err) {
    return read_clients(source, FC_JSON_LEAF, sink, line, err);
}

fc_status fc_json_clients_read(const fc_client_source *source, const fc_client_sink *sink,
                               size_t *line, fc_error *err) {
    return read_clients(source, FC_JSON_ANY_LAYOUT, sink, line, err);
}
