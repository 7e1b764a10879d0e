#include "formats/csv/value_file.h"

#include "formats/csv/layout.h"
#include "formats/csv/table.h"
#include "formats/csv/writer.h"
#include "formats/value_file.h"

fc_status fc_csv_value_read(const char *path, fc_column *value, fc_error *err) {
    return fc_csv_value_read_with(path, (fc_texts){0}, value, err);
}

fc_status fc_csv_value_read_with(const char *path, fc_texts options, fc_column *value,
                                 fc_error *err) {
    if (value->kind != FC_TYPE_SEQUENCE)
        return fc_fail(err, FC_ERR_INPUT, "%s: CSV holds a sequence of structs, not %s; use JSON",
                       path, fc_type_compact(value->type));
    fc_column *rows = value->children;
    const size_t first_bytes = fc_column_bytes(rows);
    fc_csv_table *table = NULL;
    const fc_client_source file = {.path = path, .csv = options};
    fc_status status = fc_csv_table_open(&file, FC_CSV_SERVER, rows->type, &table, err);
    if (status == FC_OK) status = fc_csv_table_bind(table, rows, err);
    for (bool found = true; status == FC_OK && found;) {
        status = fc_csv_table_read(table, &found, err);
        if (status == FC_OK && fc_column_bytes(rows) - first_bytes > FC_MAX_VALUE_BYTES)
            status = fc_fail(err, FC_ERR_INPUT, "%s: larger than the limit of 2 GiB", path);
    }
    if (status == FC_OK) fc_column_end_row(value);
    fc_csv_table_close(table);
    return status;
}

/* Counts the cells of a row, and those of them that are bare text. */
static void count_cells(const fc_type *type, size_t *cells, size_t *texts) {
    if (fc_type_kind_of(type) != FC_TYPE_STRUCT) {
        *cells += 1;
        *texts += fc_csv_is_plain(type) && fc_type_dtype(type) == FC_STR;
        return;
    }
    for (size_t i = 0; i < fc_type_child_count(type); i++)
        count_cells(fc_type_child(type, i), cells, texts);
}

static fc_status write_csv_header(fc_csv_writer *writer, const fc_type *rows, fc_error *err) {
    fc_csv_names names = {0};
    fc_csv_names_add_cells(&names, fc_type_child(rows, 0), "value");
    const fc_status status = fc_csv_write_header(writer, &names, err);
    fc_csv_names_free(&names);
    return status;
}

/* Text cannot both read back exactly and be kept from acting as a spreadsheet's formula. */
static fc_status check_csv(const fc_type *type, fc_error *err) {
    size_t cells = 0, texts = 0;
    if (fc_type_kind_of(type) == FC_TYPE_SEQUENCE)
        count_cells(fc_type_child(type, 0), &cells, &texts);
    if (cells == 0 || texts > 0)
        return fc_fail(err, FC_ERR_INPUT,
                       "CSV cannot hold %s exactly, only a sequence with no str field; use .json",
                       fc_type_compact(type));
    fc_buffer header = {0};
    fc_csv_writer trial = {.out = &header, .separator = ','};
    const fc_status status = write_csv_header(&trial, type, err);
    fc_csv_writer_free(&trial);
    fc_buffer_free(&header);
    if (status != FC_OK || trial.guarded_cells == 0) return status;
    return fc_fail(err, FC_ERR_INPUT,
                   "a spreadsheet would run a field name of %s as a formula; use .json",
                   fc_type_compact(type));
}

fc_status fc_csv_value_check(const char *path, const fc_type *type, fc_error *err) {
    return fc_wrap(err, check_csv(type, err), "%s", path);
}

/* A row with nothing in it would pass for a gap in the file, so its first cell becomes "", as in
 * pandas. No cell here is bare text, so that still reads as missing. */
static void mark_empty_row(fc_buffer *out, size_t start, char separator) {
    for (size_t i = start; i < out->size; i++) {
        if (out->data[i] != (uint8_t)separator) return;
    }
    const size_t separators = out->size - start;
    out->size = start;
    fc_buffer_append_text(out, "\"\"");
    memset(fc_buffer_extend(out, separators), separator, separators);
}

/* The type has passed check_csv. */
static void write_csv(const char *path, const fc_column *value, size_t row, fc_buffer *out) {
    fc_csv_writer writer = {.out = out, .separator = fc_csv_separator_for(path)};
    fc_error impossible;
    if (write_csv_header(&writer, value->type, &impossible) != FC_OK) abort();
    const fc_span span = fc_column_span(value, row);
    for (size_t i = 0; i < span.count; i++) {
        const size_t start = out->size;
        fc_csv_write_cells(&writer, value->children, span.first + i);
        mark_empty_row(out, start, writer.separator);
        fc_csv_end_row(&writer);
    }
    fc_csv_writer_free(&writer);
}

fc_status fc_csv_value_write(const char *path, const fc_column *value, size_t row, fc_error *err) {
    fc_buffer text = {0};
    write_csv(path, value, row, &text);
    const fc_status status = fc_value_file_save_text(path, fc_buffer_bytes(&text), err);
    fc_buffer_free(&text);
    return status;
}
