#include "formats/csv/writer.h"

#include "base/file.h"
#include "base/text.h"
#include "formats/json/value.h"
#include "formats/number.h"

#include <jansson.h>

char fc_csv_separator_for(const char *path) {
    return fc_path_has_extension(path, ".tsv") ? '\t' : ',';
}

static void begin_cell(fc_csv_writer *writer) {
    if (writer->in_row) *FC_PUSH(char, writer->out) = writer->separator;
    writer->in_row = true;
}

static bool is_one_of(uint8_t c, const char *set) {
    return c != 0 && strchr(set, c) != NULL;
}

bool fc_csv_is_formula(fc_bytes text) {
    if (text.size == 0) return false;
    size_t first = 0;
    while (first + 1 < text.size && text.data[first] == ' ')
        first++;
    fc_decimal number;
    return is_one_of(text.data[first], "=+-@\t\r") && !fc_decimal_scan_whole(text, &number);
}

/* Every separator counts, since a spreadsheet may split on another one than ours. */
static bool needs_quotes(fc_bytes text) {
    for (size_t i = 0; i < text.size; i++) {
        const uint8_t c = text.data[i];
        if (c < ' ' || c == '"' || c == ',' || c == ';' || c == '|') return true;
    }
    return text.size == 0 || text.data[0] == ' ' || text.data[text.size - 1] == ' ';
}

static void write_cell(fc_csv_writer *writer, const char *prefix, fc_bytes text) {
    fc_buffer *out = writer->out;
    begin_cell(writer);
    if (!needs_quotes(text)) {
        fc_buffer_append_text(out, prefix);
        fc_buffer_append(out, text.data, text.size);
        return;
    }
    *FC_PUSH(char, out) = '"';
    fc_buffer_append_text(out, prefix);
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '"') *FC_PUSH(char, out) = '"';
        *FC_PUSH(uint8_t, out) = text.data[i];
    }
    *FC_PUSH(char, out) = '"';
}

void fc_csv_write_text(fc_csv_writer *writer, fc_bytes text) {
    const bool is_guarded = !writer->is_exact && fc_csv_is_formula(text);
    writer->guarded_cells += is_guarded;
    write_cell(writer, is_guarded ? "'" : "", text);
}

fc_status fc_csv_write_header(fc_csv_writer *writer, const fc_csv_names *names, fc_error *err) {
    json_t *seen = json_object();
    fc_status status = FC_OK;
    for (size_t i = 0; i < names->count && status == FC_OK; i++) {
        const char *name = fc_csv_name(names, i);
        if (json_object_get(seen, name))
            status = fc_fail(err, FC_ERR_INPUT, "two CSV columns would be called %s; use JSON",
                             fc_quote(fc_bytes_of(name)).text);
        json_object_set_new_nocheck(seen, name, json_null());
        fc_csv_write_text(writer, fc_bytes_of(name));
    }
    fc_csv_end_row(writer);
    json_decref(seen);
    return status;
}

void fc_csv_write_blanks(fc_csv_writer *writer, size_t count) {
    for (size_t i = 0; i < count; i++)
        begin_cell(writer);
}

void fc_csv_write_cells(fc_csv_writer *writer, const fc_column *column, size_t row) {
    if (column->kind == FC_TYPE_STRUCT) {
        for (size_t i = 0; i < column->child_count; i++)
            fc_csv_write_cells(writer, &column->children[i], row);
    } else if (fc_column_is_missing(column, row)) {
        begin_cell(writer);
    } else if (!fc_csv_is_plain(column->type)) {
        writer->json.size = 0;
        fc_json_write_state(column, row, &writer->json);
        write_cell(writer, "", fc_buffer_bytes(&writer->json));
    } else if (column->dtype == FC_STR) {
        fc_csv_write_text(writer, fc_column_text(column, row));
    } else {
        begin_cell(writer);
        fc_number_write(column->dtype, fc_column_elements(column, row), false, writer->out);
    }
}

void fc_csv_end_row(fc_csv_writer *writer) {
    *FC_PUSH(char, writer->out) = '\n';
    writer->in_row = false;
}

void fc_csv_writer_free(fc_csv_writer *writer) {
    fc_buffer_free(&writer->json);
}
