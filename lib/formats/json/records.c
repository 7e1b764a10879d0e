#include "formats/json/records.h"

#include "base/text.h"
#include "formats/client_id.h"
#include "formats/json/reader.h"

#include <inttypes.h>
#include <strings.h>

/* From here on, floats no longer tell neighbouring integers apart. */
#define FIRST_INEXACT_FLOAT (INT64_C(1) << 53)

struct fc_json_records {
    fc_column *ids, *whole;
    fc_column *fields; /* The children of `whole`, or else `whole` itself. */
    size_t field_count;
    fc_json_reader **readers; /* For each field. */
    fc_json_members *members; /* The fields, and then any id. */
    bool is_client, has_had_field, has_had_bare;

    /* For a row that is no object: the tuple that it is, or else NULL for its one field. */
    bool takes_bare;
    fc_json_reader *tuple;
};

static fc_json_records *new_records(fc_column *ids, fc_column *whole, bool by_field) {
    fc_json_records *records = fc_alloc(1, sizeof *records);
    records->ids = ids;
    records->whole = whole;
    records->fields = by_field ? whole->children : whole;
    records->field_count = by_field ? whole->child_count : 1;
    records->readers = (fc_json_reader **)fc_alloc(records->field_count, sizeof(fc_json_reader *));
    for (size_t i = 0; i < records->field_count; i++)
        records->readers[i] = fc_json_reader_new(&records->fields[i]);
    return records;
}

fc_json_members *fc_json_members_of_client(void) {
    return fc_json_members_new((const char *[]){"data"}, 1, "client_id");
}

fc_json_records *fc_json_records_of_clients(fc_column *ids, fc_column *data) {
    fc_json_records *records = new_records(ids, data, false);
    records->members = fc_json_members_of_client();
    records->is_client = true;
    return records;
}

fc_json_records *fc_json_records_of_rows(fc_column *ids, const char *client_column,
                                         fc_column *rows) {
    const bool is_struct = rows->kind == FC_TYPE_STRUCT;
    fc_json_records *records = new_records(ids, rows, is_struct);
    records->members = fc_json_members_of(rows->type, ids ? client_column : NULL);
    if (ids) return records;
    if (is_struct && !fc_json_is_object(rows->type)) records->tuple = fc_json_reader_new(rows);
    records->takes_bare =
        !is_struct || records->tuple ||
        (rows->child_count == 1 && strcasecmp(fc_type_field_name(rows->type, 0), "value") == 0);
    return records;
}

void fc_json_records_free(fc_json_records *records) {
    if (!records) return;
    for (size_t i = 0; i < records->field_count; i++)
        fc_json_reader_free(records->readers[i]);
    free((void *)records->readers);
    fc_json_reader_free(records->tuple);
    fc_json_members_free(records->members);
    free(records);
}

void fc_json_records_note(const fc_json_records *records, fc_field_notes *notes) {
    const bool has_keys = !records->is_client && !records->has_had_bare;
    for (size_t i = 0; i < records->field_count; i++)
        fc_json_reader_note(records->readers[i],
                            has_keys ? fc_json_members_note(records->members, i, notes) : notes);
}

static bool is_integer(fc_bytes word) {
    for (size_t i = word.size && word.data[0] == '-'; i < word.size; i++)
        if (word.data[i] < '0' || word.data[i] > '9') return false;
    return true;
}

fc_status fc_json_scan_id(fc_json_scanner *scanner, fc_bytes *id, fc_error *err) {
    if (fc_json_peek(scanner) == '"') return fc_json_scan_string(scanner, id, err);
    fc_decimal number;
    if (!fc_json_take_number(scanner, &number)) {
        if (fc_json_take_word(scanner, "null") || fc_json_take_word(scanner, "NaN"))
            return fc_fail(err, FC_ERR_INPUT, "the value is missing, but an id is needed");
        return fc_json_unexpected(scanner, "a string or an integer", err);
    }
    *id = number.text;
    if (is_integer(*id)) return FC_OK;

    /* pandas holds a column of integers as floats once one of them was missing. */
    int64_t whole;
    if (!fc_decimal_store(&number, FC_INT64, &whole))
        return fc_fail(err, FC_ERR_INPUT, "expected a string or an integer, found %s",
                       fc_quote(*id).text);
    if (whole >= FIRST_INEXACT_FLOAT || whole <= -FIRST_INEXACT_FLOAT)
        return fc_fail(err, FC_ERR_INPUT,
                       "%s is a float so large that it may have lost digits; write ids as "
                       "strings or integers",
                       fc_quote(*id).text);
    scanner->text.size = 0;
    fc_buffer_printf(&scanner->text, "%" PRId64, whole);
    *id = fc_buffer_bytes(&scanner->text);
    return FC_OK;
}

static fc_status scan_member(void *context, size_t index, fc_json_scanner *scanner, fc_error *err) {
    const fc_json_records *records = context;
    if (index < records->field_count)
        return fc_json_reader_scan(records->readers[index], scanner, err);
    if (records->ids->optional && fc_json_peek(scanner) != '"' &&
        (fc_json_take_word(scanner, "null") || fc_json_take_word(scanner, "NaN")))
        return fc_client_id_add_missing(records->ids, err);
    fc_bytes id = {0};
    const fc_status status = fc_json_scan_id(scanner, &id, err);
    if (status != FC_OK) return status;
    fc_column_add_text(records->ids, id);
    fc_column_end_row(records->ids);
    return FC_OK;
}

fc_status fc_json_refuse_client(const fc_json_members *members, fc_error *err) {
    return fc_fail(err, FC_ERR_INPUT, "the key \"%s\" is missing%s",
                   fc_json_members_has(members, FC_JSON_CLIENT_ID) ? "data" : "client_id",
                   fc_json_members_had_others(members)
                       ? "; if these are rows, name the key of their clients with --client-column"
                       : "");
}

/* Beside other keys, absent data more likely means that this is a row. */
static fc_status complete_client(const fc_json_records *records, fc_error *err) {
    const fc_json_members *members = records->members;
    if (records->whole->optional && fc_json_members_has(members, FC_JSON_CLIENT_ID) &&
        !fc_json_members_had_others(members))
        return fc_json_members_fill(members, FC_JSON_CLIENT_DATA, records->whole, err);
    return fc_json_refuse_client(members, err);
}

static bool looks_like_clients(fc_json_members *members) {
    return (fc_json_members_met(members, "users") && fc_json_members_met(members, "user_data")) ||
           (fc_json_members_met(members, "client_id") && fc_json_members_met(members, "data"));
}

static fc_status complete_row(const fc_json_records *records, fc_error *err) {
    fc_json_members *members = records->members;
    if (records->ids && !records->has_had_field && looks_like_clients(members))
        return fc_fail(err, FC_ERR_INPUT,
                       "this holds whole clients, not rows; leave out --client-column");
    fc_status status = FC_OK;
    if (records->ids && !fc_json_members_has(members, records->field_count))
        status = records->ids->optional
                     ? fc_client_id_add_missing(records->ids, err)
                     : fc_json_members_refuse_absent(members, records->field_count, err);
    for (size_t i = 0; status == FC_OK && i < records->field_count; i++)
        status = fc_json_members_fill(members, i, &records->fields[i], err);
    return status;
}

static fc_status scan_object(fc_json_records *records, fc_json_scanner *scanner, fc_error *err) {
    const size_t id_count = records->ids != NULL;
    size_t found;
    const fc_status status =
        fc_json_members_scan(records->members, scanner, scan_member, records, &found, err);
    records->has_had_field |= found > id_count;
    if (status != FC_OK || found == records->field_count + id_count) return status;
    return records->is_client ? complete_client(records, err) : complete_row(records, err);
}

fc_status fc_json_records_scan(fc_json_records *records, fc_json_scanner *scanner, fc_error *err) {
    fc_status status;
    const bool is_object = fc_json_peek(scanner) == '{';
    records->has_had_bare |= !is_object;
    if (is_object)
        status = scan_object(records, scanner, err);
    else if (records->tuple)
        return fc_json_reader_scan(records->tuple, scanner, err);
    else if (records->takes_bare)
        status = fc_json_reader_scan(records->readers[0], scanner, err);
    else if (records->is_client)
        return fc_json_unexpected(scanner,
                                  scanner->by_line
                                      ? "one {\"client_id\": ..., \"data\": ...} a line"
                                      : "{\"client_id\": ..., \"data\": ...}",
                                  err);
    else
        return fc_json_unexpected(scanner, "an object", err);
    if (status == FC_OK && records->fields != records->whole) fc_column_end_row(records->whole);
    return status;
}

fc_status fc_json_records_parse(fc_json_records *records, fc_bytes text, fc_error *err) {
    fc_input input;
    fc_input_borrow(text, &input);
    fc_input_skip_bom(&input);
    fc_json_scanner scanner = {.input = &input, .line = 1};
    const size_t rows = records->whole->rows, ids = records->ids ? records->ids->rows : 0;
    fc_status status = fc_json_records_scan(records, &scanner, err);
    if (status == FC_OK) status = fc_json_expect_end(&scanner, err);
    if (status != FC_OK) fc_column_truncate(records->whole, rows);
    if (status != FC_OK && records->ids) fc_column_truncate(records->ids, ids);
    status = fc_json_locate(&scanner, status, err);
    fc_json_scanner_free(&scanner);
    return status;
}
