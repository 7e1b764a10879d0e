#include "formats/json/reader.h"

#include "formats/json/tensor.h"
#include "formats/json/value.h"
#include "formats/name_index.h"

/* A tree that mirrors the column's. */
struct fc_json_reader {
    fc_column *column;
    fc_json_reader *children;
    size_t child_count;
    fc_bytes name; /* Of the field that this is. */
    bool is_object;
    fc_name_index fields;
    uint64_t objects_read; /* Numbers the object being read, */
    uint64_t last_seen_in; /* so that a field knows whether it has come in this one. */
};

bool fc_json_is_object(const fc_type *type) {
    const size_t count = fc_type_kind_of(type) == FC_TYPE_STRUCT ? fc_type_child_count(type) : 0;
    for (size_t i = 0; i < count; i++) {
        if (!fc_type_field_name(type, i)) return false;
    }
    return count > 0;
}

static void build(fc_json_reader *reader, fc_column *column) {
    reader->column = column;
    reader->child_count = column->child_count;
    reader->is_object = fc_json_is_object(column->type);
    reader->children = fc_alloc(column->child_count, sizeof *reader->children);
    for (size_t i = 0; i < column->child_count; i++) {
        build(&reader->children[i], &column->children[i]);
        if (!reader->is_object) continue;
        reader->children[i].name = fc_bytes_of(fc_type_field_name(column->type, i));
        fc_name_index_add(&reader->fields, reader->children[i].name, i);
    }
    fc_name_index_sort(&reader->fields);
}

fc_json_reader *fc_json_reader_new(fc_column *column) {
    fc_json_reader *reader = fc_alloc(1, sizeof *reader);
    build(reader, column);
    return reader;
}

static void release(fc_json_reader *reader) {
    for (size_t i = 0; i < reader->child_count; i++)
        release(&reader->children[i]);
    free(reader->children);
    fc_name_index_free(&reader->fields);
}

void fc_json_reader_free(fc_json_reader *reader) {
    if (reader) release(reader);
    free(reader);
}

typedef fc_status scan_function(fc_json_reader *reader, fc_json_scanner *scanner, fc_error *err);
static scan_function scan_value;

/* Adds a row for each item of an array. */
static fc_status scan_rows(fc_json_reader *reader, fc_json_scanner *scanner, fc_error *err) {
    enum { ROWS_BETWEEN_CHECKS = 64 };
    size_t first_bytes = 0;
    for (size_t index = 0;; index++) {
        bool more;
        fc_status status = fc_json_next_item(scanner, index, &more, err);
        if (!more) return status;
        status = scan_value(reader, scanner, err);
        if (status != FC_OK) return fc_json_in_item(scanner, status, index);

        /* Stops an endless array early. The exact size is checked when the value is complete. */
        if ((index + 1) % ROWS_BETWEEN_CHECKS) continue;
        const size_t bytes = fc_column_bytes(reader->column);
        if (index < ROWS_BETWEEN_CHECKS) first_bytes = bytes;
        if (bytes - first_bytes > FC_MAX_VALUE_BYTES)
            return fc_fail(err, FC_ERR_INPUT, "the value is larger than the limit of 2 GiB");
    }
}

static fc_json_reader *find_field(const fc_json_reader *reader, fc_bytes key, size_t likely) {
    size_t index = likely;
    if (likely < reader->child_count && fc_bytes_equal(reader->children[likely].name, key))
        return &reader->children[likely];
    return fc_name_index_find(&reader->fields, key, &index) ? &reader->children[index] : NULL;
}

/* Calls `scan` once for each field of an object. Other keys are skipped. */
static fc_status scan_members(fc_json_reader *reader, scan_function *scan, fc_json_scanner *scanner,
                              fc_error *err) {
    const uint64_t object = ++reader->objects_read;
    for (size_t index = 0;; index++) {
        bool more;
        fc_bytes key;
        fc_status status = fc_json_next_member(scanner, index, &key, &more, err);
        if (status != FC_OK) return status;
        if (!more) break;
        fc_json_reader *field = find_field(reader, key, index);
        if (!field) {
            status = fc_json_skip_value(scanner, err);
            if (status != FC_OK) return status;
            continue;
        }
        const char *name = (const char *)field->name.data;
        if (field->last_seen_in == object)
            return fc_fail(err, FC_ERR_INPUT, "the key \"%s\" is repeated", name);
        field->last_seen_in = object;
        status = scan(field, scanner, err);
        if (status != FC_OK) return fc_json_in_field(scanner, status, name);
    }
    for (size_t i = 0; i < reader->child_count; i++) {
        if (reader->children[i].last_seen_in != object)
            return fc_fail(err, FC_ERR_INPUT, "the key \"%s\" is missing",
                           (const char *)reader->children[i].name.data);
    }
    return FC_OK;
}

static fc_status scan_tuple(fc_json_reader *reader, fc_json_scanner *scanner, fc_error *err) {
    const size_t count = reader->child_count;
    if (count == 0 && fc_json_take(scanner, '{'))
        return fc_json_take(scanner, '}') ? FC_OK : fc_json_unexpected(scanner, "'}' for <>", err);
    for (size_t index = 0;; index++) {
        bool more;
        fc_status status = fc_json_next_item(scanner, index, &more, err);
        if (status != FC_OK) return status;
        if (more != (index < count))
            return fc_fail(err, FC_ERR_INPUT, "expected %zu items for %s, found %s", count,
                           fc_type_compact(reader->column->type), more ? "more" : "fewer");
        if (!more) return FC_OK;
        status = scan_value(&reader->children[index], scanner, err);
        if (status != FC_OK) return fc_json_in_item(scanner, status, index);
    }
}

/* A sequence of structs as an object with an array for each field, which is how LEAF has it. */
static fc_status scan_rows_by_field(fc_json_reader *reader, fc_json_scanner *scanner,
                                    fc_error *err) {
    const fc_status status = scan_members(reader, scan_rows, scanner, err);
    if (status != FC_OK) return status;
    fc_column *rows = reader->column;
    const fc_column *fields = rows->children;
    for (size_t i = 1; i < rows->child_count; i++) {
        if (fields[i].rows != fields[0].rows)
            return fc_fail(err, FC_ERR_INPUT, "\"%s\" has %zu items, but \"%s\" has %zu",
                           fc_type_field_name(rows->type, 0), fields[0].rows - rows->rows,
                           fc_type_field_name(rows->type, i), fields[i].rows - rows->rows);
    }
    while (rows->rows < fields[0].rows)
        fc_column_end_row(rows);
    return FC_OK;
}

static fc_status scan_value(fc_json_reader *reader, fc_json_scanner *scanner, fc_error *err) {
    fc_column *column = reader->column;
    if (column->kind == FC_TYPE_TENSOR) return fc_json_scan_tensor(scanner, column, err);
    fc_status status;
    if (reader->is_object)
        status = scan_members(reader, scan_value, scanner, err);
    else if (column->kind == FC_TYPE_STRUCT)
        status = scan_tuple(reader, scanner, err);
    else if (reader->children->is_object && fc_json_peek(scanner) == '{')
        status = scan_rows_by_field(reader->children, scanner, err);
    else
        status = scan_rows(reader->children, scanner, err);
    if (status == FC_OK) fc_column_end_row(column);
    return status;
}

fc_status fc_json_reader_scan(fc_json_reader *reader, fc_json_scanner *scanner, fc_error *err) {
    const size_t rows = reader->column->rows, bytes = fc_column_bytes(reader->column);
    fc_status status = scan_value(reader, scanner, err);
    if (status == FC_OK && fc_column_bytes(reader->column) - bytes > FC_MAX_VALUE_BYTES)
        status = fc_fail(err, FC_ERR_INPUT, "the value is larger than the limit of 2 GiB");
    if (status != FC_OK) fc_column_truncate(reader->column, rows);
    return status;
}

fc_status fc_json_reader_parse(fc_json_reader *reader, fc_bytes text, fc_error *err) {
    fc_input input;
    fc_input_borrow(text, &input);
    fc_json_scanner scanner = {.input = &input, .line = 1};
    const size_t rows = reader->column->rows;
    fc_status status = fc_json_reader_scan(reader, &scanner, err);
    if (status == FC_OK) status = fc_json_expect_end(&scanner, err);
    if (status != FC_OK) fc_column_truncate(reader->column, rows);
    status = fc_json_locate(&scanner, status, err);
    fc_json_scanner_free(&scanner);
    return status;
}

fc_status fc_json_read_value(fc_bytes text, fc_column *column, fc_error *err) {
    fc_json_reader *reader = fc_json_reader_new(column);
    const fc_status status = fc_json_reader_parse(reader, text, err);
    fc_json_reader_free(reader);
    return status;
}
