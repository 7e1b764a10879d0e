#include "formats/csv/cells.h"

#include "base/text.h"
#include "formats/csv/header.h"
#include "formats/csv/list_cell.h"
#include "formats/csv/number.h"

typedef enum cell_kind { NUMBER, TEXT, LIST } cell_kind;

/* Where one column of the file goes. */
typedef struct binding {
    size_t index;
    fc_column *column;
    cell_kind kind;
    bool checks_first; /* A cell may be missing although it could be read. */
    fc_csv_notation notation;
    fc_csv_list_reader list;
} binding;

static size_t binding_count(const fc_csv_cells *cells) {
    return FC_ITEM_COUNT(binding, &cells->bindings);
}

bool fc_csv_is_missing_text(const fc_csv_options *options, const fc_csv_splitter *record,
                            size_t index) {
    const fc_bytes cell = fc_csv_cell(record, index);
    const bool is_null = options->null_count ? fc_csv_options_is_null(options, cell) : !cell.size;
    if (is_null && fc_csv_is_bare(record, index)) return true;
    return !cell.size && fc_csv_options_is_null(options, fc_bytes_of("\"\""));
}

bool fc_csv_is_missing_value(const fc_csv_options *options, fc_bytes cell) {
    static const char *const words[] = {"", "NA", "N/A", "NULL", "\\N", NULL};
    const fc_bytes word = fc_csv_trim(cell);
    return fc_csv_is_one_of(word, words) || fc_csv_options_is_null(options, word) ||
           fc_csv_options_is_null(options, cell);
}

/* Gives each column of numbers the first mark that its cells prove. A column without one takes the
 * mark of the others only if that is also the usual one for the separator: "3,7" may be a list, and
 * "1.5" a version. */
static void learn_notations(const fc_csv_splitter *splitter, fc_csv_cells *cells) {
    binding *bindings = FC_ITEMS(binding, &cells->bindings), *end = bindings + binding_count(cells);
    bool point_seen = false, comma_seen = false;
    fc_csv_sample sample;
    fc_csv_sample_begin(splitter, &sample);
    for (bool any_open = true; any_open && fc_csv_sample_next(&sample);) {
        any_open = false;
        for (binding *bound = bindings; bound < end; bound++) {
            if (bound->kind != NUMBER || bound->notation.mark) continue;
            const fc_bytes cell = fc_csv_cell(&sample.splitter, bound->index);
            if (!fc_csv_options_is_null(cells->options, cell))
                bound->notation.mark = fc_csv_proved_mark(cell);
            point_seen |= bound->notation.mark == '.';
            comma_seen |= bound->notation.mark == ',';
            any_open = true;
        }
    }
    fc_csv_sample_end(&sample);
    if (point_seen == comma_seen) return;
    for (binding *bound = bindings; bound < end; bound++) {
        fc_csv_notation *notation = &bound->notation;
        if (notation->mark) continue;
        if (point_seen == notation->point_is_usual) notation->mark = point_seen ? '.' : ',';
        notation->point_is_usual |= point_seen;
    }
}

static void bind_leaves(fc_csv_cells *cells, fc_column *column, const size_t *indexes,
                        fc_csv_notation notation) {
    if (column->kind == FC_TYPE_STRUCT) {
        for (size_t i = 0; i < column->child_count; i++)
            bind_leaves(cells, &column->children[i], indexes, notation);
        *FC_PUSH(fc_column *, &cells->structs) = column;
        return;
    }
    const cell_kind kind = !fc_csv_is_plain(column->type) ? LIST
                           : column->dtype == FC_STR      ? TEXT
                                                          : NUMBER;
    const binding bound = {.index = indexes[binding_count(cells)],
                           .column = column,
                           .kind = kind,
                           .checks_first = cells->options->null_count || kind == LIST ||
                                           (kind == TEXT && column->optional),
                           .notation = notation,
                           .list.json = kind == LIST ? fc_json_reader_new(column) : NULL};
    *FC_PUSH(binding, &cells->bindings) = bound;
    cells->takes_empty &= kind == TEXT || column->optional;
    cells->takes_missing |= column->optional;
}

void fc_csv_cells_bind(const fc_csv_splitter *splitter, const fc_csv_options *options,
                       fc_column *rows, const size_t *indexes, fc_csv_cells *cells) {
    *cells = (fc_csv_cells){.options = options, .takes_empty = true};
    /* Semicolons are the separator where the comma is the decimal mark. */
    const fc_csv_notation notation = {.mark = options->decimal,
                                      .is_given = options->decimal,
                                      .point_is_usual = splitter->separator != ';'};
    bind_leaves(cells, rows, indexes, notation);
    if (binding_count(cells) && !options->decimal) learn_notations(splitter, cells);
}

void fc_csv_cells_free(fc_csv_cells *cells) {
    for (size_t i = 0; i < binding_count(cells); i++)
        fc_csv_list_reader_free(&FC_ITEMS(binding, &cells->bindings)[i].list);
    fc_buffer_free(&cells->bindings);
    fc_buffer_free(&cells->structs);
}

static fc_status add_missing(fc_column *column, fc_bytes cell, fc_error *err) {
    if (!column->optional)
        return fc_wrap(err, fc_column_fail_missing(column, err), "found %s",
                       fc_csv_trim(cell).size ? fc_quote(cell).text : "an empty cell");
    fc_column_add_missing(column);
    return FC_OK;
}

/* For a cell that is not plainly a number. The column has room for it. */
static __attribute__((noinline)) fc_status read_unusual(const fc_csv_cells *cells, binding *bound,
                                                        fc_bytes cell, void *element,
                                                        fc_error *err) {
    fc_column *column = bound->column;
    if (fc_csv_is_missing_value(cells->options, cell)) {
        column->data.size -= column->element_size;
        return add_missing(column, cell, err);
    }
    const fc_status status =
        fc_csv_read_number(cell, column->dtype, &bound->notation, element, err);
    if (status == FC_OK) column->rows++;
    return status;
}

static inline fc_status read_cell(const fc_csv_cells *cells, binding *bound,
                                  const fc_csv_splitter *record, fc_error *err) {
    fc_column *column = bound->column;
    const fc_bytes cell = fc_csv_cell(record, bound->index);
    if (bound->checks_first &&
        (bound->kind == TEXT ? fc_csv_is_missing_text(cells->options, record, bound->index)
                             : fc_csv_is_missing_value(cells->options, cell)))
        return add_missing(column, cell, err);
    if (bound->kind == NUMBER) {
        void *element = fc_column_add_elements(column, 1);
        if (!fc_number_read(cell, bound->notation.mark == '.', column->dtype, element))
            return read_unusual(cells, bound, cell, element, err);
    } else if (bound->kind == LIST) {
        return fc_csv_list_read(&bound->list, cell, err);
    } else if (fc_text_is_utf8(cell)) {
        fc_column_add_text(column, cell);
    } else {
        return fc_fail(err, FC_ERR_INPUT, "%s is not UTF-8; save the file as UTF-8",
                       fc_quote(cell).text);
    }
    column->rows++;
    return FC_OK;
}

fc_status fc_csv_cells_read(fc_csv_cells *cells, const fc_csv_splitter *record, size_t *faulty,
                            fc_error *err) {
    binding *bindings = FC_ITEMS(binding, &cells->bindings);
    for (size_t i = 0; record->misquoted.size && i < binding_count(cells); i++) {
        *faulty = bindings[i].index;
        if (fc_csv_is_misquoted(record, *faulty)) return fc_csv_refuse_misquoted(err);
    }
    for (size_t i = 0, count = binding_count(cells); i < count; i++) {
        const fc_status status = read_cell(cells, &bindings[i], record, err);
        if (status == FC_OK) continue;
        *faulty = bindings[i].index;
        return status;
    }
    for (size_t i = 0, count = FC_ITEM_COUNT(fc_column *, &cells->structs); i < count; i++)
        FC_ITEMS(fc_column *, &cells->structs)[i]->rows++;
    return FC_OK;
}
