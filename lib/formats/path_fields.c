#include "formats/path_fields.h"

#include "formats/field_notes.h"

#include <strings.h>

static fc_status stop(fc_row_sink *sink, fc_error *err) {
    (void)sink;
    return fc_fail(err, FC_ERR_STOPPED, "the header has been read");
}

/* Without a header, any row may be the first to have the key. */
static fc_status go_on_while_missing(fc_row_sink *sink, fc_error *err) {
    for (size_t row = 0; row < sink->rows->rows; row++)
        if (!fc_column_is_missing(sink->rows->children, row)) return stop(sink, err);
    fc_column_truncate(sink->rows, 0);
    sink->places.size = sink->bytes = 0;
    return FC_OK;
}

/* A fault of the file is left for the reading that follows. */
static bool has_field(fc_client_source file, const fc_file_format *format, const char *name) {
    fc_type *text = NULL, *row = NULL;
    fc_error ignored;
    fc_type_parse("str?", &text, &ignored);
    fc_type_new_struct(&name, (const fc_type *[]){text}, 1, &row, &ignored);
    fc_type_free(text);
    if (!row) return true;
    fc_row_sink sink = {.rows = fc_column_new(row),
                        .flush = format->reads_absent_as_missing ? go_on_while_missing : stop};
    file.is_client_per_file = true;
    file.notes = fc_field_notes_new();
    format->read_rows(&file, &sink, &ignored);
    const bool is_found = file.notes->is_found;
    fc_field_notes_free(file.notes);
    fc_buffer_free(&sink.places);
    fc_column_free(sink.rows);
    fc_type_free(row);
    return is_found;
}

static bool is_field_of(const fc_type *row_type, const char *name) {
    if (fc_type_kind_of(row_type) != FC_TYPE_STRUCT) return false;
    for (size_t i = 0; i < fc_type_child_count(row_type); i++) {
        const char *field = fc_type_field_name(row_type, i);
        if (field && strcasecmp(field, name) == 0) return true;
    }
    return false;
}

void fc_path_fields_list(const fc_parts *parts, size_t index, const fc_file_format *format,
                         const fc_type *row_type, fc_buffer *fields) {
    const fc_client_source file = fc_parts_file(parts, index);
    const fc_bytes path = fc_parts_named_folders(parts, index);
    const size_t shared_size = FC_MIN(path.size, parts->shared_folders_size);
    fc_buffer named = {0};
    fc_folder_fields_parse((fc_bytes){path.data, shared_size}, &named);
    const size_t shared = FC_ITEM_COUNT(fc_folder_field, &named);
    fc_folder_fields_parse((fc_bytes){path.data + shared_size, path.size - shared_size}, &named);
    for (size_t i = 0; i < FC_ITEM_COUNT(fc_folder_field, &named); i++) {
        fc_folder_field *field = &FC_ITEMS(fc_folder_field, &named)[i];
        const bool is_wanted =
            (file.client_column && strcasecmp(file.client_column, field->name) == 0) ||
            (row_type ? is_field_of(row_type, field->name) : i >= shared);
        if (!is_wanted || has_field(file, format, field->name)) continue;
        *FC_PUSH(fc_folder_field, fields) = *field;
        *field = (fc_folder_field){0};
    }
    fc_folder_fields_free(&named);
    fc_folder_fields_parse(fc_parts_folders(parts, index), fields);
}
