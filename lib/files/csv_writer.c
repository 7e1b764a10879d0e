#include "files/csv_writer.h"

#include "base/file.h"
#include "files/csv_layout.h"
#include "files/json_value.h"
#include "files/number.h"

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

static bool looks_like_formula(fc_bytes text) {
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
    write_cell(writer, looks_like_formula(text) ? "'" : "", text);
}

void fc_csv_write_blanks(fc_csv_writer *writer, size_t count) {
    for (size_t i = 0; i < count; i++)
        begin_cell(writer);
}

void fc_csv_write_cells(fc_csv_writer *writer, const fc_column *column, size_t row) {
    if (column->kind == FC_TYPE_STRUCT) {
        for (size_t i = 0; i < column->child_count; i++)
            fc_csv_write_cells(writer, &column->children[i], row);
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
