/* JSON Lines, and the JSON of the LEAF benchmark. */
#include "formats/text_clients.h"

#include "base/digest.h"
#include "base/text.h"
#include "formats/json/reader.h"

/* The number of some ids and the sum of their digests: enough to compare two sets of them. */
typedef struct id_tally {
    size_t count;
    uint64_t sum;
} id_tally;

typedef struct client_scan {
    fc_json_scanner scanner;
    fc_json_reader *reader;
    const fc_client_sink *sink;
    size_t *line;
    bool in_sink; /* A failure came from the sink, and has no place in the text. */
} client_scan;

static bool is_key(fc_bytes key, const char *name) {
    return fc_bytes_equal(key, fc_bytes_of(name));
}

static void add_id(client_scan *scan, fc_bytes id) {
    fc_column_add_text(scan->sink->ids, id);
    fc_column_end_row(scan->sink->ids);
}

static fc_status deliver(client_scan *scan, fc_error *err) {
    const fc_status status = scan->sink->added(scan->sink->context, err);
    scan->in_sink = status != FC_OK;
    return status;
}

static fc_status scan_id(fc_json_scanner *scanner, fc_bytes *id, fc_error *err) {
    if (fc_json_peek(scanner) == '"') return fc_json_scan_string(scanner, id, err);
    *id = fc_json_peek_word(scanner);
    const size_t sign = id->size && id->data[0] == '-';
    size_t end = sign;
    while (end < id->size && id->data[end] >= '0' && id->data[end] <= '9')
        end++;
    fc_decimal number;
    if (end < id->size || !fc_json_take_number(scanner, &number))
        return fc_json_unexpected(scanner, "a string or an integer", err);
    return FC_OK;
}

static fc_status see_once(bool *seen, const char *key, fc_error *err) {
    if (*seen) return fc_fail(err, FC_ERR_INPUT, "the key \"%s\" is repeated", key);
    *seen = true;
    return FC_OK;
}

static fc_status scan_line(client_scan *scan, fc_error *err) {
    fc_json_scanner *scanner = &scan->scanner;
    if (fc_json_peek(scanner) != '{')
        return fc_json_unexpected(scanner, "one {\"client_id\": ..., \"data\": ...} a line", err);
    bool has_id = false, has_data = false;
    for (size_t index = 0;; index++) {
        bool more;
        fc_bytes key, id = {0};
        fc_status status = fc_json_next_member(scanner, index, &key, &more, err);
        if (status != FC_OK) return status;
        if (!more) break;
        if (is_key(key, "client_id")) {
            status = see_once(&has_id, "client_id", err);
            if (status != FC_OK) return status;
            status = fc_json_in_field(scanner, scan_id(scanner, &id, err), "client_id");
            if (status == FC_OK) add_id(scan, id);
        } else if (is_key(key, "data")) {
            status = see_once(&has_data, "data", err);
            if (status != FC_OK) return status;
            status =
                fc_json_in_field(scanner, fc_json_reader_scan(scan->reader, scanner, err), "data");
        } else {
            status = fc_json_skip_value(scanner, err);
        }
        if (status != FC_OK) return status;
    }
    if (!has_id || !has_data)
        return fc_fail(err, FC_ERR_INPUT, "the key \"%s\" is missing",
                       has_id ? "data" : "client_id");
    const int next = fc_json_peek(scanner);
    if (next == '\n' || next == FC_JSON_END) return FC_OK;
    return fc_json_unexpected(scanner, "the end of the line", err);
}

static fc_status scan_lines(client_scan *scan, fc_error *err) {
    scan->scanner.by_line = true;
    for (int next; (next = fc_json_peek(&scan->scanner)) != FC_JSON_END;) {
        if (next == '\n') {
            fc_json_take_line_break(&scan->scanner);
            continue;
        }
        if (next == (uint8_t)FC_BOM[0]) {
            const uint8_t *before = scan->scanner.input->at;
            fc_input_skip_bom(scan->scanner.input);
            if (scan->scanner.input->at != before) continue;
        }
        *scan->line = scan->scanner.line;
        fc_status status = scan_line(scan, err);
        if (status == FC_OK) status = deliver(scan, err);
        if (status != FC_OK) return status;
    }
    return FC_OK;
}

static void count_id(id_tally *tally, fc_bytes id) {
    tally->count++;
    tally->sum += fc_digest(id);
}

static fc_status scan_users(fc_json_scanner *scanner, id_tally *tally, fc_error *err) {
    for (size_t index = 0;; index++) {
        bool more;
        fc_bytes id;
        fc_status status = fc_json_next_item(scanner, index, &more, err);
        if (!more) return status;
        status = scan_id(scanner, &id, err);
        if (status != FC_OK) return fc_json_in_item(scanner, status, index);
        count_id(tally, id);
    }
}

static fc_status scan_user_data(client_scan *scan, id_tally *tally, fc_error *err) {
    fc_json_scanner *scanner = &scan->scanner;
    const fc_column *ids = scan->sink->ids;
    for (size_t index = 0;; index++) {
        bool more;
        fc_bytes id;
        fc_status status = fc_json_next_member(scanner, index, &id, &more, err);
        if (!more) return status;
        *scan->line = scanner->line;
        count_id(tally, id);
        add_id(scan, id);
        status = fc_json_reader_scan(scan->reader, scanner, err);
        if (status != FC_OK)
            return fc_json_in_field(scanner, status,
                                    fc_quote(fc_column_text(ids, ids->rows - 1)).text);
        status = deliver(scan, err);
        if (status != FC_OK) return status;
    }
}

static fc_status scan_leaf(client_scan *scan, fc_error *err) {
    fc_json_scanner *scanner = &scan->scanner;
    id_tally listed = {0}, read = {0};
    bool has_users = false, has_data = false;
    for (size_t index = 0;; index++) {
        bool more;
        fc_bytes key;
        fc_status status = fc_json_next_member(scanner, index, &key, &more, err);
        if (status != FC_OK) return status;
        if (!more) break;
        if (is_key(key, "users")) {
            status = see_once(&has_users, "users", err);
            if (status != FC_OK) return status;
            status = fc_json_in_field(scanner, scan_users(scanner, &listed, err), "users");
        } else if (is_key(key, "user_data")) {
            status = see_once(&has_data, "user_data", err);
            if (status != FC_OK) return status;
            status = fc_json_in_field(scanner, scan_user_data(scan, &read, err), "user_data");
        } else {
            status = fc_json_skip_value(scanner, err);
        }
        if (status != FC_OK) return status;
    }
    if (!has_users || !has_data)
        return fc_fail(err, FC_ERR_INPUT, "LEAF's key \"%s\" is missing",
                       has_data ? "users" : "user_data");
    if (listed.count != read.count || listed.sum != read.sum)
        return fc_fail(err, FC_ERR_INPUT,
                       "the %zu ids in \"users\" are not the %zu ids in \"user_data\"",
                       listed.count, read.count);
    return fc_json_expect_end(scanner, err);
}

static bool looks_like_leaf(fc_input *input) {
    fc_input_fill(input, 4 * FC_KIB);
    fc_input start;
    fc_input_borrow(fc_input_pending(input), &start);
    fc_json_scanner scanner = {.input = &start, .line = 1};
    fc_error ignored;
    fc_bytes key;
    bool more;
    fc_json_next_member(&scanner, 0, &key, &more, &ignored);
    const bool leaf = more && (is_key(key, "users") || is_key(key, "user_data") ||
                               is_key(key, "num_samples") || is_key(key, "hierarchies"));
    fc_json_scanner_free(&scanner);
    return leaf;
}

static fc_status scan_either(client_scan *scan, fc_error *err) {
    return looks_like_leaf(scan->scanner.input) ? scan_leaf(scan, err) : scan_lines(scan, err);
}

static fc_status read_with(fc_status (*scan_file)(client_scan *, fc_error *),
                           const fc_client_source *source, const fc_client_sink *sink, size_t *line,
                           fc_error *err) {
    fc_input input = {0};
    client_scan scan = {.scanner = {.input = &input, .line = 1},
                        .reader = fc_json_reader_new(sink->data),
                        .sink = sink,
                        .line = line};
    fc_status status = fc_source_open(source, &input, err);
    if (status == FC_OK) {
        status = scan_file(&scan, err);
        if (!scan.in_sink) status = fc_json_locate(&scan.scanner, status, err);
    }
    fc_json_reader_free(scan.reader);
    fc_json_scanner_free(&scan.scanner);
    fc_input_close(&input);
    return status;
}

fc_status fc_jsonl_clients_read(const fc_client_source *source, const fc_client_sink *sink,
                                size_t *line, fc_error *err) {
    return read_with(scan_lines, source, sink, line, err);
}

fc_status fc_leaf_clients_read(const fc_client_source *source, const fc_client_sink *sink,
                               size_t *line, fc_error *err) {
    return read_with(scan_leaf, source, sink, line, err);
}

fc_status fc_json_clients_read(const fc_client_source *source, const fc_client_sink *sink,
                               size_t *line, fc_error *err) {
    return read_with(scan_either, source, sink, line, err);
}
