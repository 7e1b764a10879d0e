#include "formats/csv/table.h"

#include "base/short_bytes.h"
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
    fc_buffer packed;
    size_t packed_size; /* Of every row, if all its cells are numbers; or else 0. */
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
    fc_csv_table *table = fc_alloc(1, sizeof *table);
    table->splitter = (fc_csv_splitter){.input = &table->input, .next_line = 1, .line = 1};
    fc_csv_names wanted = {0};
    if (key_name) fc_csv_names_add(&wanted, key_name);
    if (row_type) fc_csv_names_add_cells(&wanted, row_type, "value");

    fc_status status = fc_input_open(path, pulse, &table->input, err);
    if (status == FC_OK) {
        status = read_header(table, &wanted, key_name != NULL, err);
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
    fc_buffer_free(&table->packed);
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

static fc_status tally_rows(fc_csv_table *table, fc_csv_tally *tally, fc_error *err) {
    for (;;) {
        bool found;
        const fc_status status = fc_csv_table_next(table, &found, err);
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
    size_t numbers = 0, size = 0;
    for (; numbers < count && bindings[numbers].number_size; numbers++)
        size += bindings[numbers].number_size;
    table->packed_size = numbers == count ? size : 0;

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

fc_status fc_csv_table_next(fc_csv_table *table, bool *found, fc_error *err) {
    const fc_status status = fc_csv_rows_next(&table->rows, found, err);
    return *found && status == FC_OK ? FC_OK : locate(table, table->splitter.line, status, err);
}

/* A number is packed as its element; text and JSON as a uint32_t size and the bytes. */
static fc_status pack_cell(binding *bound, fc_bytes cell, fc_buffer *out, fc_error *err) {
    if (bound->number_size)
        return fc_csv_read_number(cell, bound->column->dtype, &bound->notation,
                                  fc_buffer_extend(out, bound->number_size), err);
    if (bound->json) {
        const size_t rows = bound->column->rows;
        const fc_status status = fc_json_reader_parse(bound->json, cell, err);
        if (status != FC_OK) return status;
        fc_column_truncate(bound->column, rows);
    } else if (!fc_text_is_utf8(cell)) {
        return fc_fail(err, FC_ERR_INPUT, "%s is not UTF-8; save the file as UTF-8",
                       fc_quote(cell).text);
    }
    const uint32_t size = (uint32_t)cell.size;
    fc_buffer_append(out, &size, sizeof size);
    fc_buffer_append(out, cell.data, cell.size);
    return FC_OK;
}

fc_status fc_csv_table_pack(fc_csv_table *table, fc_buffer *out, fc_error *err) {
    const size_t count = binding_count(table);
    if (count == 0) *FC_PUSH(uint8_t, out) = 0; /* So that rows with no cells can be counted. */
    for (size_t i = 0; i < count; i++) {
        binding *bound = &FC_ITEMS(binding, &table->bindings)[i];
        const fc_status status =
            pack_cell(bound, cell_of(&table->splitter, bound->index), out, err);
        if (status == FC_OK) continue;
        fc_error_prefix(err, "column %s",
                        fc_quote(fc_bytes_of(fc_csv_table_name(table, bound->index))).text);
        return locate(table, table->splitter.line, status, err);
    }
    return FC_OK;
}

static fc_status unpack_cell(const binding *bound, const uint8_t **at, fc_error *err) {
    if (bound->number_size) {
        fc_copy_short(fc_buffer_extend(&bound->column->data, bound->number_size), *at,
                      bound->number_size);
        *at += bound->number_size;
    } else {
        uint32_t size;
        memcpy(&size, *at, sizeof size);
        const fc_bytes text = {*at + sizeof size, size};
        *at = text.data + size;
        if (bound->json) return fc_json_reader_parse(bound->json, text, err);
        fc_column_add_text(bound->column, text);
    }
    fc_column_end_row(bound->column);
    return FC_OK;
}

/* Rows of nothing but numbers have one size, and are unpacked a column at a time. */
static void unpack_numbers(const fc_csv_table *table, fc_bytes rows) {
    const size_t count = rows.size / table->packed_size;
    const uint8_t *first = rows.data;
    for (size_t i = 0; i < binding_count(table); i++) {
        const binding *bound = &FC_ITEMS(const binding, &table->bindings)[i];
        const size_t size = bound->number_size;
        uint8_t *to = fc_buffer_extend(&bound->column->data, count * size);
        for (size_t row = 0; row < count; row++)
            fc_copy_short(to + row * size, first + row * table->packed_size, size);
        bound->column->rows += count;
        first += size;
    }
    for (size_t i = 0; i < FC_ITEM_COUNT(fc_column *, &table->structs); i++)
        FC_ITEMS(fc_column *, &table->structs)[i]->rows += count;
}

fc_status fc_csv_table_unpack(fc_csv_table *table, fc_bytes rows, fc_error *err) {
    if (table->packed_size) {
        unpack_numbers(table, rows);
        return FC_OK;
    }
    const size_t count = binding_count(table);
    for (const uint8_t *at = rows.data; at < rows.data + rows.size; at += count == 0) {
        for (size_t i = 0; i < count; i++) {
            const fc_status status = unpack_cell(&FC_ITEMS(binding, &table->bindings)[i], &at, err);
            if (status != FC_OK) return status;
        }
        for (size_t i = 0; i < FC_ITEM_COUNT(fc_column *, &table->structs); i++)
            fc_column_end_row(FC_ITEMS(fc_column *, &table->structs)[i]);
    }
    return FC_OK;
}

fc_status fc_csv_table_read(fc_csv_table *table, bool *found, fc_error *err) {
    fc_status status = fc_csv_table_next(table, found, err);
    if (status != FC_OK || !*found) return status;
    table->packed.size = 0;
    status = fc_csv_table_pack(table, &table->packed, err);
    if (status != FC_OK) return status;
    return fc_csv_table_unpack(table, fc_buffer_bytes(&table->packed), err);
}
