/* Importing JSON Lines. A line is an object with a member for each of the table's columns and for
 * any key; where keys are row numbers, it may instead be the bare value. */
#include "db/import_table.h"

#include "db/import_fields.h"
#include "db/import_guess.h"
#include "formats/json/reader.h"
#include "formats/line_reader.h"
#include "types/dtype.h"

typedef struct line_shape {
    fc_column *row;
    fc_json_reader *reader;
    const fc_column *keys;
} line_shape;

static void line_shape_init(line_shape *shape, const fc_type *type) {
    shape->row = fc_column_new(type);
    shape->reader = fc_json_reader_new(shape->row);
}

static void line_shape_free(line_shape *shape) {
    fc_json_reader_free(shape->reader);
    fc_column_free(shape->row);
}

static bool is_integer(const fc_type *type) {
    const fc_dtype_class class = fc_dtype_class_of(fc_type_dtype(type));
    return fc_type_rank(type) == 0 && (class == FC_CLASS_SIGNED || class == FC_CLASS_UNSIGNED);
}

/* The key is one of the value's fields, or else comes after them. */
static fc_status shape_objects(const fc_sql_form *form, const char *key_name, line_shape *shape,
                               fc_error *err) {
    fc_fields fields = {0};
    size_t key = form->column_count;
    for (size_t i = 0; i < form->column_count; i++) {
        char *name = fc_sql_column_name(form, i);
        if (key_name && strcmp(name, key_name) == 0) key = i;
        fc_fields_add(&fields, name, fc_sql_column_type(form, i));
        free(name);
    }
    if (key_name && key == form->column_count) fc_fields_add_scalar(&fields, key_name, FC_INT64);
    fc_type *type = NULL;
    fc_status status = fc_fields_struct(&fields, &type, err);
    if (status == FC_OK && key_name && !is_integer(fc_type_child(type, key)))
        status = fc_fail(err, FC_ERR_INPUT, "the key column must be an integer, not %s",
                         fc_type_compact(fc_type_child(type, key)));
    if (status == FC_OK) {
        line_shape_init(shape, type);
        shape->keys = key_name ? &shape->row->children[key] : NULL;
    }
    fc_type_free(type);
    fc_fields_free(&fields);
    return status;
}

static fc_bytes without_indent(fc_bytes line) {
    while (line.size && (line.data[0] == ' ' || line.data[0] == '\t' || line.data[0] == '\r'))
        line = (fc_bytes){line.data + 1, line.size - 1};
    return line;
}

static fc_status add_line(fc_bytes line, const line_shape *object, const line_shape *bare,
                          fc_import_table *table, fc_error *err) {
    const line_shape *shape = object->keys || line.data[0] == '{' ? object : bare;
    fc_column *row = shape->row;
    fc_column_truncate(row, 0);
    fc_status status = fc_json_reader_parse(shape->reader, line, err);
    if (status != FC_OK) return status;
    return fc_import_table_add(table, shape->keys, row->child_count ? row->children : row, 0, err);
}

static fc_status add_lines(fc_line_reader *lines, const line_shape *object, const line_shape *bare,
                           fc_import_table *table, fc_error *err) {
    for (size_t empty_line = 0;;) {
        fc_bytes line;
        bool found;
        fc_status status = fc_line_reader_next(lines, &line, &found, err);
        if (status != FC_OK || !found) return status;
        line = without_indent(line);
        if (line.size == 0) {
            if (!empty_line) empty_line = lines->line;
            continue;
        }
        if (empty_line && !object->keys)
            return fc_fail(err, FC_ERR_INPUT,
                           "%s: line %zu: the line is empty, and skipping it would change the "
                           "number of each later row; delete it, or fill it in",
                           lines->input.name, empty_line);
        status = add_line(line, object, bare, table, err);
        if (status == FC_ERR_INPUT)
            fc_error_prefix(err, "%s: line %zu", lines->input.name, lines->line);
        if (status != FC_OK) return status;
    }
}

fc_status fc_import_jsonl(const fc_import *import, fc_import_table *table, fc_error *err) {
    fc_line_reader lines = {0};
    line_shape object = {0}, bare = {0};
    fc_type *type = fc_type_copy(import->type);
    const fc_sql_form *form;

    fc_status status = fc_line_reader_open(import->path, import->pulse, &lines, err);
    if (status == FC_OK && !type)
        status = fc_import_guess_json(&lines, import->key_column, &type, err);
    if (status == FC_OK) status = fc_import_table_create(table, type, &form, err);
    if (status == FC_OK) status = shape_objects(form, import->key_column, &object, err);
    if (status == FC_OK) line_shape_init(&bare, type);
    if (status == FC_OK) status = add_lines(&lines, &object, &bare, table, err);
    line_shape_free(&bare);
    line_shape_free(&object);
    fc_type_free(type);
    fc_line_reader_close(&lines);
    return status;
}
