#include "formats/rows.h"

#include "formats/field_notes.h"
#include "formats/path_fields.h"

typedef struct row_reader {
    fc_row_sink sink; /* First, so that it leads here. */
    fc_row_batch batch;
    fc_column *ids;
    fc_row_visitor *visit;
    void *context;
    fc_status fault; /* The visitor's, kept from what a format adds to messages. */
    fc_error cause;

    /* Where folders give fields, the file gives the others to a column of its own. */
    fc_column *constants; /* As batch.rows; a field that a folder gives has one row. */
    const char *constant_id;
} row_reader;

static void join_constants(row_reader *self, size_t count) {
    fc_column *whole = self->batch.rows;
    const fc_column *read = self->sink.rows->children;
    for (size_t i = 0; i < whole->child_count; i++) {
        const fc_column *constant = &self->constants->children[i];
        if (constant->rows == 0) fc_column_append(&whole->children[i], read++, 0, count);
        for (size_t row = 0; constant->rows && row < count; row++)
            fc_column_append(&whole->children[i], constant, 0, 1);
    }
    for (size_t row = 0; row < count; row++)
        fc_column_end_row(whole);
}

static fc_status flush(fc_row_sink *sink, fc_error *err) {
    row_reader *self = (row_reader *)sink;
    const size_t count = FC_ITEM_COUNT(size_t, &sink->places);
    if (count == 0) return FC_OK;
    if (sink->rows != self->batch.rows) join_constants(self, count);
    for (size_t row = 0; self->constant_id && row < count; row++) {
        fc_column_add_text(self->ids, fc_bytes_of(self->constant_id));
        fc_column_end_row(self->ids);
    }
    self->batch.places = FC_ITEMS(const size_t, &sink->places);
    self->fault = self->visit(self->context, &self->batch, err);
    if (self->fault != FC_OK) self->cause = *err;
    fc_column_truncate(self->batch.rows, 0);
    fc_column_truncate(sink->rows, 0);
    fc_column_truncate(self->ids, 0);
    sink->places.size = sink->bytes = 0;
    return self->fault;
}

/* Takes the fields that `folders` give out of what the file is asked for. */
static fc_status take_constants(row_reader *self, const fc_buffer *folders, fc_error *err) {
    const fc_type *type = self->batch.rows->type;
    if (folders->size == 0 || fc_type_kind_of(type) != FC_TYPE_STRUCT) return FC_OK;
    self->constants = fc_column_new(type);
    fc_buffer names = {0}, fields = {0};
    fc_status status = FC_OK;
    for (size_t i = 0; status == FC_OK && i < fc_type_child_count(type); i++) {
        const char *name = fc_type_field_name(type, i);
        const fc_folder_field *given = fc_folder_fields_find(folders, name);
        if (given) {
            fc_field_notes_mark_found(fc_field_notes_at(self->batch.file->notes, type, i));
            status = fc_folder_field_read(given, &self->constants->children[i], err);
        } else {
            *FC_PUSH(const char *, &names) = name;
            *FC_PUSH(const fc_type *, &fields) = fc_type_child(type, i);
        }
    }
    fc_type *rest = NULL;
    if (status == FC_OK)
        status =
            fc_type_new_struct(FC_ITEMS(const char *, &names), FC_ITEMS(const fc_type *, &fields),
                               FC_ITEM_COUNT(const char *, &names), &rest, err);
    if (status == FC_OK) self->sink.rows = fc_column_new(rest);
    fc_type_free(rest);
    fc_buffer_free(&names);
    fc_buffer_free(&fields);
    return status;
}

static fc_status read_part(row_reader *self, const fc_parts *parts, size_t index, fc_error *err) {
    const fc_client_source file = fc_parts_file(parts, index);
    fc_status status = fc_file_format_find(&file, FC_READS_ROWS, &self->batch.format, err);
    if (status != FC_OK) return status;
    self->batch.part = index;
    self->batch.file = &file;

    fc_buffer folders = {0};
    fc_field_notes_begin_part(file.notes, fc_source_name(&file), index + 1 < fc_parts_count(parts));
    fc_path_fields_list(parts, index, self->batch.format, self->batch.rows->type, &folders);
    const fc_folder_field *id = fc_folder_fields_find(&folders, file.client_column);
    fc_client_source asked = file;
    if (id) asked.client_column = NULL;
    asked.is_client_per_file |= id != NULL;
    self->constant_id = !id ? NULL : id->value ? id->value : "";
    self->sink.ids = asked.client_column ? self->ids : NULL;
    self->sink.rows = self->batch.rows;

    status = fc_wrap(err, take_constants(self, &folders, err), "%s", fc_source_name(&file));
    if (status == FC_OK) status = self->batch.format->read_rows(&asked, &self->sink, err);
    if (status == FC_OK) status = flush(&self->sink, err);
    if (self->fault != FC_OK) *err = self->cause;

    if (self->sink.rows != self->batch.rows) fc_column_free(self->sink.rows);
    fc_column_free(self->constants);
    self->constants = NULL;
    self->batch.file = NULL;
    fc_folder_fields_free(&folders);
    return self->fault == FC_OK ? status : self->fault;
}

static fc_status read_parts(const fc_parts *parts, fc_span span, const fc_type *type,
                            fc_row_visitor *visit, void *context, fc_error *err) {
    fc_type *id_type;
    fc_status status = fc_type_parse("str?", &id_type, err);
    if (status != FC_OK) return status;
    row_reader self = {.sink.flush = flush,
                       .batch.rows = fc_column_new(type),
                       .ids = fc_column_new(id_type),
                       .visit = visit,
                       .context = context};
    if (parts->source.client_column) self.batch.ids = self.ids;
    for (size_t i = span.first; status == FC_OK && i < span.first + span.count; i++)
        status = read_part(&self, parts, i, err);
    fc_buffer_free(&self.sink.places);
    fc_column_free(self.batch.rows);
    fc_column_free(self.ids);
    fc_type_free(id_type);
    return status;
}

fc_status fc_rows_read(const fc_parts *parts, const fc_type *type, fc_row_visitor *visit,
                       void *context, fc_error *err) {
    fc_parts noted = *parts;
    noted.source.notes = fc_field_notes_new();
    fc_status status =
        read_parts(&noted, (fc_span){0, fc_parts_count(parts)}, type, visit, context, err);
    if (status == FC_OK) status = fc_field_notes_check(noted.source.notes, &parts->source, err);
    fc_field_notes_free(noted.source.notes);
    return status;
}

fc_status fc_rows_read_part(const fc_parts *parts, size_t index, const fc_type *type,
                            fc_row_visitor *visit, void *context, fc_error *err) {
    return read_parts(parts, (fc_span){index, 1}, type, visit, context, err);
}

fc_place_name fc_row_batch_place(const fc_row_batch *batch, size_t row) {
    return fc_file_format_place(batch->format, batch->file, batch->places[row]);
}
