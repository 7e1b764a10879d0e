#include "files/csv_table.h"

#include "base/short_bytes.h"
#include "base/text.h"
#include "files/csv_header.h"
#include "files/csv_number.h"
#include "files/json_reader.h"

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
    size_t row_width; /* Of the first row; 0 until then. */

    fc_buffer bindings;
    fc_buffer structs; /* fc_column *, inner ones first. */
    fc_buffer packed;
    size_t packed_size; /* Of every row, if all its cells are numbers; or else 0. */
};

static fc_status locate(const fc_csv_table *table, size_t line, fc_status status, fc_error *err) {
    return fc_input_verdict(&table->input,
                            fc_wrap(err, status, "%s: line %zu", table->input.name, line), err);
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
        status = fc_csv_header_read(&table->splitter, &wanted, &table->header, err);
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

/* Gives each column of numbers the first mark that its cells prove, or else that others' do. */
static void learn_notations(fc_csv_table *table, binding *bindings, size_t count) {
    bool point_seen = false, comma_seen = false;
    fc_csv_sample sample;
    fc_csv_sample_begin(&table->splitter, &sample);
    while (fc_csv_sample_next(&sample)) {
        for (binding *bound = bindings; bound < bindings + count; bound++) {
            if (!bound->number_size || bound->notation.mark) continue;
            bound->notation.mark = fc_csv_proved_mark(cell_of(&sample.splitter, bound->index));
            point_seen |= bound->notation.mark == '.';
            comma_seen |= bound->notation.mark == ',';
        }
    }
    fc_csv_sample_end(&sample);
    for (binding *bound = bindings; bound < bindings + count; bound++) {
        if (bound->notation.mark) continue;
        if (point_seen != comma_seen) bound->notation.mark = point_seen ? '.' : ',';
        if (comma_seen) bound->notation.point_is_usual = false;
    }
}

static bool has_leading_zero(fc_bytes cell) {
    return cell.size > 1 && cell.data[0] == '0' && cell.data[1] >= '0' && cell.data[1] <= '9';
}

typedef struct guess {
    bool any, integers, floats, bools;
} guess;

static void narrow_guess(fc_bytes cell, guess *so_far) {
    fc_error ignored;
    uint64_t element;
    fc_decimal decimal;
    const bool is_digits = fc_decimal_scan_whole(cell, &decimal) && !decimal.has_point &&
                           !memchr(cell.data, 'e', cell.size) && !memchr(cell.data, 'E', cell.size);
    const bool is_integer = is_digits && fc_decimal_store(&decimal, FC_INT64, &element);
    /* Either mark will do: an ambiguous number is still one, and reading it will say so. */
    fc_csv_notation point = {.mark = '.'}, comma = {.mark = ','};
    const bool is_number =
        fc_csv_read_number(cell, FC_FLOAT64, &point, &element, &ignored) == FC_OK ||
        fc_csv_read_number(cell, FC_FLOAT64, &comma, &element, &ignored) == FC_OK;
    so_far->any = true;
    so_far->integers &= is_integer && !has_leading_zero(cell);
    so_far->floats &= is_number && is_digits == is_integer && !has_leading_zero(cell);
    so_far->bools &= !is_number && cell.size > 1 &&
                     fc_csv_read_number(cell, FC_BOOL, &point, &element, &ignored) == FC_OK;
}

fc_dtype fc_csv_table_guess(fc_csv_table *table, size_t index) {
    guess so_far = {false, true, true, true};
    fc_csv_sample sample;
    fc_csv_sample_begin(&table->splitter, &sample);
    while ((so_far.floats || so_far.bools) && fc_csv_sample_next(&sample))
        narrow_guess(fc_csv_trim(cell_of(&sample.splitter, index)), &so_far);
    fc_csv_sample_end(&sample);
    if (!so_far.any) return FC_STR;
    if (so_far.floats) return so_far.integers ? FC_INT64 : FC_FLOAT64;
    return so_far.bools ? FC_BOOL : FC_STR;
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

/* Some programs end every row with a separator, or only the header. Any other difference in width
 * may mean that cells have slipped into the wrong columns. */
static bool width_is_right(fc_csv_table *table) {
    const fc_csv_splitter *record = &table->splitter;
    const size_t width = fc_csv_table_width(table);
    if (!table->row_width) table->row_width = record->count;
    if (record->count != table->row_width)
        return record->count == width && table->row_width < width;
    for (size_t i = width; i < record->count; i++) {
        if (fc_csv_trim(record->cells[i]).size) return false;
    }
    for (size_t i = record->count; i < width; i++) {
        if (*fc_csv_table_name(table, i)) return false;
    }
    return true;
}

fc_status fc_csv_table_next(fc_csv_table *table, bool *found, fc_error *err) {
    const fc_csv_splitter *record = &table->splitter;
    fc_status status = fc_csv_split(&table->splitter, found, err);
    if (*found && !width_is_right(table)) {
        const bool like_header = record->count == fc_csv_table_width(table);
        status =
            fc_fail(err, FC_ERR_INPUT, "the row has %zu cell%s, but the %s has %zu", record->count,
                    record->count == 1 ? "" : "s", like_header ? "first row" : "header",
                    like_header ? table->row_width : fc_csv_table_width(table));
    }
    return *found && status == FC_OK ? FC_OK : locate(table, record->line, status, err);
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
