#include "formats/json/reader.h"

#include "formats/json/members.h"
#include "formats/json/tensor.h"
#include "formats/json/value.h"
#include "formats/missing.h"

/* A tree that mirrors the column's. */
struct fc_json_reader {
    fc_column *column;
    fc_json_reader *children;
    size_t child_count;
    fc_json_members *members; /* Of a struct that is an object. */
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
    reader->children = fc_alloc(column->child_count, sizeof *reader->children);
    for (size_t i = 0; i < column->child_count; i++)
        build(&reader->children[i], &column->children[i]);
    if (fc_json_is_object(column->type)) reader->members = fc_json_members_of(column->type, NULL);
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
    fc_json_members_free(reader->members);
}

void fc_json_reader_free(fc_json_reader *reader) {
    if (reader) release(reader);
    free(reader);
}

static fc_status scan_value(fc_json_reader *reader, fc_json_scanner *scanner, fc_error *err);

/* pandas marks a missing value of any type as NaN, which Python's json module writes as it is.
 * We write a float that is NaN in quotes. */
static bool take_missing(const fc_column *column, fc_json_scanner *scanner) {
    if (fc_json_take_word(scanner, "null")) return true;
    const bool is_needed_float =
        !column->optional && column->kind == FC_TYPE_TENSOR &&
        fc_dtype_class_of(column->dtype) == FC_CLASS_FLOAT &&
        (fc_type_rank(column->type) == 0 || fc_type_rank(column->type) == FC_UNKNOWN_RANK);
    return !is_needed_float && fc_json_take_word(scanner, "NaN");
}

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

static fc_status scan_field(void *context, size_t index, fc_json_scanner *scanner, fc_error *err) {
    const fc_json_reader *reader = context;
    return scan_value(&reader->children[index], scanner, err);
}

static fc_status scan_object(fc_json_reader *reader, fc_json_scanner *scanner, fc_error *err) {
    size_t found;
    fc_status status =
        fc_json_members_scan(reader->members, scanner, scan_field, reader, &found, err);
    if (status != FC_OK || found == reader->child_count) return status;
    for (size_t i = 0; status == FC_OK && i < reader->child_count; i++)
        status = fc_json_members_fill(reader->members, i, reader->children[i].column, err);
    return status;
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

static fc_status scan_field_rows(void *context, size_t index, fc_json_scanner *scanner,
                                 fc_error *err) {
    const fc_json_reader *reader = context;
    return scan_rows(&reader->children[index], scanner, err);
}

/* A sequence of structs as an object with an array for each field, which is how LEAF has it. */
static fc_status scan_rows_by_field(fc_json_reader *reader, fc_json_scanner *scanner,
                                    fc_error *err) {
    size_t found, first = 0;
    fc_status status =
        fc_json_members_scan(reader->members, scanner, scan_field_rows, reader, &found, err);
    if (status != FC_OK) return status;
    /* With no field at all, nothing tells how many rows there are. */
    if (found == 0) return fc_json_members_refuse_absent(reader->members, 0, err);
    while (!fc_json_members_has(reader->members, first))
        first++;

    fc_column *rows = reader->column, *fields = rows->children;
    const size_t end = fields[first].rows;
    for (size_t i = 0; i < rows->child_count; i++) {
        if (fc_json_members_has(reader->members, i) && fields[i].rows != end)
            return fc_fail(err, FC_ERR_INPUT, "\"%s\" has %zu items, but \"%s\" has %zu",
                           fc_type_field_name(rows->type, first), end - rows->rows,
                           fc_type_field_name(rows->type, i), fields[i].rows - rows->rows);
        while (status == FC_OK && fields[i].rows < end)
            status = fc_json_members_fill(reader->members, i, &fields[i], err);
        if (status != FC_OK) return status;
    }
    while (rows->rows < end)
        fc_column_end_row(rows);
    return FC_OK;
}

static fc_status scan_value(fc_json_reader *reader, fc_json_scanner *scanner, fc_error *err) {
    fc_column *column = reader->column;
    const int first = fc_json_peek(scanner);
    if ((first | 0x20) == 'n' && take_missing(column, scanner)) return fc_missing_add(column, err);
    if (column->kind == FC_TYPE_TENSOR) return fc_json_scan_tensor(scanner, column, err);
    fc_status status;
    if (reader->members)
        status = scan_object(reader, scanner, err);
    else if (column->kind == FC_TYPE_STRUCT)
        status = scan_tuple(reader, scanner, err);
    else if (reader->children->members && first == '{')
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

void fc_json_reader_note(const fc_json_reader *reader, fc_field_notes *notes) {
    const fc_column *column = reader->column;
    for (size_t i = 0; i < reader->child_count; i++) {
        fc_field_notes *inner = notes;
        if (reader->members)
            inner = fc_json_members_note(reader->members, i, notes);
        else if (column->kind == FC_TYPE_STRUCT)
            inner = fc_field_notes_at(notes, column->type, i);
        fc_json_reader_note(&reader->children[i], inner);
    }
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
