#include "formats/csv/table.h"

#include "base/text.h"
#include "formats/csv/headerless.h"
#include "formats/csv/number.h"
#include "formats/csv/rows.h"
#include "formats/json/reader.h"

/* Where one column of the file goes. */
typedef struct binding {
    size_t index;
    fc_column *column;
    size_t number_size;   /* 0 unless the cell is a bare number or bool. */
    fc_json_reader *json; /* NULL unless the cell is JSON. */
    fc_csv_notation notation;
} binding;

struct fc_csv_table {
    fc_input input;
    fc_csv_splitter splitter;
    fc_csv_header header;
    fc_csv_rows rows;

    fc_buffer bindings;
    fc_buffer structs; /* fc_column *, inner ones first. */
    size_t row_size;
};

static fc_status locate(const fc_csv_table *table, size_t line, fc_status status, fc_error *err) {
    return fc_input_verdict(&table->input,
                            fc_wrap(err, status, "%s: line %zu", table->input.name, line), err);
}

static fc_status read_header(fc_csv_table *table, const fc_csv_names *wanted, bool is_keyed,
                             fc_error *err) {
    fc_status status = fc_csv_header_read(&table->splitter, wanted, &table->header, err);
    if (status != FC_OK) return status;
    if (!is_keyed) status = fc_csv_refuse_headerless(&table->splitter, &table->header, wanted, err);
    if (status != FC_OK) return status;
    return fc_csv_rows_begin(&table->splitter, &table->header, is_keyed, &table->rows, err);
}

fc_status fc_csv_table_open(const char *path, const fc_type *row_type, const char *key_name,
                            fc_pulse pulse, fc_csv_table **out, fc_error *err) {
    const fc_client_source file = {.path = path, .client_column = key_name, .pulse = pulse};
    return fc_csv_table_open_source(&file, row_type, out, err);
}

fc_status fc_csv_table_open_source(const fc_client_source *file, const fc_type *row_type,
                                   fc_csv_table **out, fc_error *err) {
    const char *key_name = file->client_column;
    fc_csv_table *table = fc_alloc(1, sizeof *table);
    table->splitter = (fc_csv_splitter){.input = &table->input, .next_line = 1, .line = 1};
    fc_csv_names wanted = {0};
    if (key_name) fc_csv_names_add(&wanted, key_name);
    if (row_type) fc_csv_names_add_cells(&wanted, row_type, "value");

    fc_status status = fc_source_open(file, &table->input, err);
    if (status == FC_OK) {
        status = read_header(table, &wanted, key_name || file->is_client_per_file, err);
        status = locate(table, table->splitter.line, status, err);
    }
    fc_csv_names_free(&wanted);
    *out = status == FC_OK ? table : NULL;
    if (status != FC_OK) fc_csv_table_close(table);
    return status;
}

static size_t binding_count(const fc_csv_table *table) {
    return FC_ITEM_COUNT(binding, &table->bindings);
}

void fc_csv_table_close(fc_csv_table *table) {
    if (!table) return;
    for (size_t i = 0; i < binding_count(table); i++)
        fc_json_reader_free(FC_ITEMS(binding, &table->bindings)[i].json);
    fc_buffer_free(&table->bindings);
    fc_buffer_free(&table->structs);
    fc_csv_header_free(&table->header);
    fc_csv_splitter_free(&table->splitter);
    fc_input_close(&table->input);
    free(table);
}

size_t fc_csv_table_width(const fc_csv_table *table) {
    return table->header.names.count;
}

const char *fc_csv_table_name(const fc_csv_table *table, size_t index) {
    return fc_csv_name(&table->header.names, index);
}

size_t fc_csv_table_line(const fc_csv_table *table) {
    return table->splitter.line;
}

fc_status fc_csv_table_find(const fc_csv_table *table, const char *name, size_t *index,
                            fc_error *err) {
    return locate(table, table->header.line, fc_csv_header_find(&table->header, name, index, err),
                  err);
}

static inline fc_bytes cell_of(const fc_csv_splitter *record, size_t index) {
    return index < record->count ? record->cells[index] : fc_bytes_of("");
}

fc_bytes fc_csv_table_cell(const fc_csv_table *table, size_t index) {
    return cell_of(&table->splitter, index);
}

/* Semicolons are the separator where the comma is the decimal mark. */
static fc_csv_notation unproved_notation(const fc_csv_table *table) {
    return (fc_csv_notation){.point_is_usual = table->splitter.separator != ';'};
}

/* Gives each column of numbers the first mark that its cells prove. A column without one takes the
 * mark of the others only if that is also the usual one for the separator: "3,7" may be a list, and
 * "1.5" a version. */
static void learn_notations(fc_csv_table *table, binding *bindings, size_t count) {
    bool point_seen = false, comma_seen = false;
    fc_csv_sample sample;
    fc_csv_sample_begin(&table->splitter, &sample);
    for (bool any_open = true; any_open && fc_csv_sample_next(&sample);) {
        any_open = false;
        for (binding *bound = bindings; bound < bindings + count; bound++) {
            if (!bound->number_size || bound->notation.mark) continue;
            bound->notation.mark = fc_csv_proved_mark(cell_of(&sample.splitter, bound->index));
            point_seen |= bound->notation.mark == '.';
            comma_seen |= bound->notation.mark == ',';
            any_open = true;
        }
    }
    fc_csv_sample_end(&sample);
    if (point_seen == comma_seen) return;
    for (binding *bound = bindings; bound < bindings + count; bound++) {
        fc_csv_notation *notation = &bound->notation;
        if (notation->mark) continue;
        if (point_seen == notation->point_is_usual) notation->mark = point_seen ? '.' : ',';
        notation->point_is_usual |= point_seen;
    }
}

static fc_status next_row(fc_csv_table *table, bool *found, fc_error *err) {
    const fc_status status = fc_csv_rows_next(&table->rows, found, err);
    return *found && status == FC_OK ? FC_OK : locate(table, table->splitter.line, status, err);
}

static fc_status tally_rows(fc_csv_table *table, fc_csv_tally *tally, fc_error *err) {
    for (;;) {
        bool found;
        const fc_status status = next_row(table, &found, err);
        if (status != FC_OK || !found) return status;
        fc_csv_tally_add(tally, &table->splitter);
    }
}

fc_status fc_csv_table_guess(fc_csv_table *table, fc_csv_guess *guesses, fc_error *err) {
    const fc_csv_rows first_state = table->rows;
    const size_t first_line = table->splitter.next_line, width = fc_csv_table_width(table);
    fc_status status = fc_input_mark(&table->input, err);
    if (status != FC_OK) return status;

    /* Among several columns, an empty row says nothing of their types. */
    table->rows.empty_rows = width == 1 ? FC_CSV_EMPTY_KEPT : FC_CSV_EMPTY_SKIPPED;
    fc_csv_tally *tally = fc_csv_tally_new(width, table->splitter.separator);
    status = tally_rows(table, tally, err);
    fc_csv_tally_guess(tally, guesses);
    const size_t names_line = table->rows.is_keyed ? 0 : fc_csv_tally_line_of_names(tally);
    fc_csv_tally_free(tally);
    if (status != FC_OK) return status;
    if (names_line) {
        fc_error_set(err,
                     "the row has names above columns of numbers, so line %zu may be a title and "
                     "not the header; delete one of the two, or give the type",
                     table->header.line);
        return locate(table, names_line, FC_ERR_INPUT, err);
    }
    table->rows = first_state;
    table->splitter.next_line = first_line;
    return fc_input_rewind(&table->input, err);
}

static void bind_cells(fc_csv_table *table, fc_column *column, const size_t *indexes) {
    if (column->kind == FC_TYPE_STRUCT) {
        for (size_t i = 0; i < column->child_count; i++)
            bind_cells(table, &column->children[i], indexes);
        *FC_PUSH(fc_column *, &table->structs) = column;
        return;
    }
    const bool plain = fc_csv_is_plain(column->type);
    const binding bound = {indexes[binding_count(table)], column,
                           plain ? fc_dtype_size(column->dtype) : 0,
                           plain ? NULL : fc_json_reader_new(column), unproved_notation(table)};
    *FC_PUSH(binding, &table->bindings) = bound;
}

void fc_csv_table_bind_at(fc_csv_table *table, fc_column *rows, const size_t *indexes) {
    bind_cells(table, rows, indexes);
    binding *bindings = FC_ITEMS(binding, &table->bindings);
    const size_t count = binding_count(table);
    if (count) learn_notations(table, bindings, count);
    size_t texts = 0;
    while (texts < count && !bindings[texts].number_size && !bindings[texts].json)
        texts++;
    if (!table->rows.is_keyed && texts == count) table->rows.empty_rows = FC_CSV_EMPTY_KEPT;
}

fc_status fc_csv_table_bind(fc_csv_table *table, fc_column *rows, fc_error *err) {
    fc_csv_names names = {0};
    fc_csv_names_add_cells(&names, rows->type, "value");
    size_t *indexes = fc_alloc(names.count, sizeof *indexes);
    fc_status status = FC_OK;
    for (size_t i = 0; status == FC_OK && i < names.count; i++)
        status = fc_csv_table_find(table, fc_csv_name(&names, i), &indexes[i], err);
    if (status == FC_OK) fc_csv_table_bind_at(table, rows, indexes);
    free(indexes);
    fc_csv_names_free(&names);
    return status;
}

size_t fc_csv_table_row_size(const fc_csv_table *table) {
    return table->row_size;
}

static fc_status read_cell(binding *bound, fc_bytes cell, fc_error *err) {
    fc_column *column = bound->column;
    if (bound->json) return fc_json_reader_parse(bound->json, cell, err);
    if (bound->number_size) {
        const fc_status status =
            fc_csv_read_number(cell, column->dtype, &bound->notation,
                               fc_buffer_extend(&column->data, bound->number_size), err);
        if (status != FC_OK) return status;
    } else if (fc_text_is_utf8(cell)) {
        fc_column_add_text(column, cell);
    } else {
        return fc_fail(err, FC_ERR_INPUT, "%s is not UTF-8; save the file as UTF-8",
                       fc_quote(cell).text);
    }
    fc_column_end_row(column);
    return FC_OK;
}

fc_status fc_csv_table_read(fc_csv_table *table, bool *found, fc_error *err) {
    fc_status status = next_row(table, found, err);
    if (status != FC_OK || !*found) return status;
    table->row_size = sizeof(size_t);
    for (size_t i = 0; i < binding_count(table); i++) {
        binding *bound = &FC_ITEMS(binding, &table->bindings)[i];
        const fc_bytes cell = cell_of(&table->splitter, bound->index);
        table->row_size += cell.size;
        status = read_cell(bound, cell, err);
        if (status == FC_OK) continue;
        fc_error_prefix(err, "column %s",
                        fc_quote(fc_bytes_of(fc_csv_table_name(table, bound->index))).text);
        return locate(table, table->splitter.line, status, err);
    }
    for (size_t i = 0; i < FC_ITEM_COUNT(fc_column *, &table->structs); i++)
        fc_column_end_row(FC_ITEMS(fc_column *, &table->structs)[i]);
    return FC_OK;
}
