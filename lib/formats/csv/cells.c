#include "formats/csv/cells.h"

#include "base/text.h"
#include "formats/csv/block_numbers.h"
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
    fc_field_notes *notes;
} binding;

static size_t binding_count(const fc_csv_cells *cells) {
    return FC_ITEM_COUNT(binding, &cells->bindings);
}

bool fc_csv_is_missing_text(const fc_csv_options *options, fc_bytes cell, bool is_bare) {
    const bool is_null = options->null_count ? fc_csv_options_is_null(options, cell) : !cell.size;
    if (is_null && is_bare) return true;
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

static void add_leaves(fc_column *column, fc_field_notes *notes, fc_buffer *leaves) {
    if (column->kind != FC_TYPE_STRUCT) {
        *FC_PUSH(fc_csv_leaf, leaves) = (fc_csv_leaf){column, notes, FC_NO_COLUMN};
        return;
    }
    for (size_t i = 0; i < column->child_count; i++)
        add_leaves(&column->children[i], fc_field_notes_at(notes, column->type, i), leaves);
}

void fc_csv_leaves_list(fc_column *rows, fc_field_notes *notes, fc_buffer *leaves) {
    add_leaves(rows, rows->kind == FC_TYPE_STRUCT ? notes : fc_field_notes_named(notes, "value"),
               leaves);
}

static void list_structs(fc_column *column, fc_buffer *structs) {
    if (column->kind != FC_TYPE_STRUCT) return;
    for (size_t i = 0; i < column->child_count; i++)
        list_structs(&column->children[i], structs);
    *FC_PUSH(fc_column *, structs) = column;
}

/* A part goes on with the mark of the one before, unless its separator shows another writer. */
static fc_csv_notation first_notation(const fc_csv_cells *cells, const fc_field_notes *notes) {
    /* Semicolons are the separator where the comma is the decimal mark. */
    fc_csv_notation notation = {.mark = cells->options->decimal,
                                .is_given = cells->options->decimal,
                                .point_is_usual = cells->separator != ';'};
    if (notation.is_given || !notes || notes->marks.separator != cells->separator) return notation;
    notation.mark = notes->marks.latest;
    notation.assumed = notes->marks.is_assumed;
    return notation;
}

static void bind_leaf(fc_csv_cells *cells, const fc_csv_leaf *leaf) {
    fc_column *column = leaf->column;
    if (leaf->index == FC_NO_COLUMN) {
        *FC_PUSH(fc_column *, &cells->absent) = column;
        return;
    }
    const cell_kind kind = !fc_csv_is_plain(column->type) ? LIST
                           : column->dtype == FC_STR      ? TEXT
                                                          : NUMBER;
    const binding bound = {.index = leaf->index,
                           .notes = leaf->notes,
                           .column = column,
                           .kind = kind,
                           .checks_first = cells->options->null_count || kind == LIST ||
                                           (kind == TEXT && column->optional),
                           .notation = first_notation(cells, leaf->notes),
                           .list.json = kind == LIST ? fc_json_reader_new(column) : NULL};
    *FC_PUSH(binding, &cells->bindings) = bound;
    cells->takes_empty &= kind == TEXT || column->optional;
    cells->has_texts |= kind == TEXT;
    cells->takes_missing |= column->optional;
}

void fc_csv_cells_bind(const fc_csv_splitter *splitter, const fc_csv_options *options,
                       fc_column *rows, const fc_buffer *leaves, fc_csv_cells *cells) {
    *cells =
        (fc_csv_cells){.options = options, .separator = splitter->separator, .takes_empty = true};
    list_structs(rows, &cells->structs);
    for (size_t i = 0; i < FC_ITEM_COUNT(fc_csv_leaf, leaves); i++)
        bind_leaf(cells, &FC_ITEMS(const fc_csv_leaf, leaves)[i]);
    if (binding_count(cells) && !options->decimal) learn_notations(splitter, cells);
}

fc_status fc_csv_cells_note_marks(const fc_csv_cells *cells, fc_error *err) {
    for (size_t i = 0; i < binding_count(cells); i++) {
        const binding *bound = &FC_ITEMS(const binding, &cells->bindings)[i];
        if (!bound->notes || !bound->notation.mark) continue;
        fc_decimal_marks *marks = &bound->notes->marks;
        marks->latest = bound->notation.mark;
        marks->separator = cells->separator;
        marks->is_assumed |= bound->notation.assumed;
        marks->has_comma |= bound->notation.mark == ',';
        if (marks->is_assumed && marks->has_comma)
            return fc_fail(
                err, FC_ERR_INPUT,
                "column %s has a decimal comma in one part, and in another a number such "
                "as 1.234; give the decimal mark with --csv decimal=. or --csv decimal=,",
                fc_quote(fc_bytes_of(bound->notes->name)).text);
    }
    return FC_OK;
}

void fc_csv_cells_free(fc_csv_cells *cells) {
    for (size_t i = 0; i < binding_count(cells); i++)
        fc_csv_list_reader_free(&FC_ITEMS(binding, &cells->bindings)[i].list);
    fc_buffer_free(&cells->bindings);
    fc_buffer_free(&cells->structs);
    fc_buffer_free(&cells->absent);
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

static inline fc_status read_cell(const fc_csv_cells *cells, binding *bound, fc_bytes cell,
                                  bool is_bare, fc_error *err) {
    fc_column *column = bound->column;
    if (bound->checks_first &&
        (bound->kind == TEXT ? fc_csv_is_missing_text(cells->options, cell, is_bare)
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

static inline void end_rows(const fc_csv_cells *cells, size_t count) {
    for (size_t i = 0; i < FC_ITEM_COUNT(fc_column *, &cells->absent); i++) {
        for (size_t row = 0; row < count; row++)
            fc_column_add_missing(FC_ITEMS(fc_column *, &cells->absent)[i]);
    }
    for (size_t i = 0; i < FC_ITEM_COUNT(fc_column *, &cells->structs); i++)
        FC_ITEMS(fc_column *, &cells->structs)[i]->rows += count;
}

fc_status fc_csv_cells_read(fc_csv_cells *cells, const fc_csv_splitter *record, size_t *faulty,
                            fc_error *err) {
    binding *bindings = FC_ITEMS(binding, &cells->bindings);
    for (size_t i = 0; record->misquoted.size && i < binding_count(cells); i++) {
        *faulty = bindings[i].index;
        if (fc_csv_is_misquoted(record, *faulty)) return fc_csv_refuse_misquoted(err);
    }
    for (size_t i = 0, count = binding_count(cells); i < count; i++) {
        binding *bound = &bindings[i];
        const bool is_bare = !bound->checks_first || fc_csv_is_bare(record, bound->index);
        const fc_status status =
            read_cell(cells, bound, fc_csv_cell(record, bound->index), is_bare, err);
        if (status == FC_OK) continue;
        *faulty = bound->index;
        return status;
    }
    end_rows(cells, 1);
    return FC_OK;
}

/* Reads the first *count rows. A failure leaves the faulty row there. */
static fc_status read_column(const fc_csv_cells *cells, binding *bound, const fc_csv_block *block,
                             size_t *count, fc_error *err) {
    const bool is_plain_number = bound->kind == NUMBER && !bound->checks_first;
    if (bound->kind == TEXT && !bound->checks_first && cells->block_is_utf8) {
        fc_csv_block_add_texts(block, bound->index, *count, bound->column);
        return FC_OK;
    }
    for (size_t row = 0; row < *count; row++) {
        if (is_plain_number)
            row += fc_csv_block_add_numbers(block, bound->index, (fc_span){row, *count - row},
                                            bound->notation.mark == '.', bound->column);
        if (row == *count) break;
        const fc_bytes cell = fc_csv_block_text(block, row, bound->index);
        const fc_status status =
            read_cell(cells, bound, cell, fc_csv_block_is_bare(block, cell), err);
        if (status == FC_OK) continue;
        *count = row;
        return status;
    }
    return FC_OK;
}

fc_status fc_csv_cells_read_block(fc_csv_cells *cells, const fc_csv_block *block, size_t *row,
                                  size_t *faulty, fc_error *err) {
    fc_status status = FC_OK;
    *row = block->rows;
    /* Cells end at ASCII bytes, so those of a valid text are valid. */
    cells->block_is_utf8 = cells->has_texts && fc_text_is_utf8(block->text);
    /* After a fault, the later columns may yet have one in an earlier row. */
    for (size_t i = 0; i < binding_count(cells); i++) {
        binding *bound = &FC_ITEMS(binding, &cells->bindings)[i];
        fc_error cause;
        const fc_status own = read_column(cells, bound, block, row, &cause);
        if (own == FC_OK) continue;
        status = own;
        *err = cause;
        *faulty = bound->index;
    }
    if (status == FC_OK) end_rows(cells, block->rows);
    return status;
}
