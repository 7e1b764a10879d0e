#include "formats/csv/rows.h"

#include "base/memory.h"
#include "base/text.h"
#include "formats/csv/number.h"
#include "formats/csv/row_names.h"

#include <strings.h>

static const char *const totals[] = {
    "Total",         "TOTAL",  "Totals", "Grand Total", "Grand total", "Total général",
    "Total general", "Totale", "Totaal", "Summe",       "Gesamt",      "Gesamtergebnis"};

static size_t width_of(const fc_csv_rows *rows) {
    return rows->header->names.count;
}

static const char *name_at(const fc_csv_rows *rows, size_t index) {
    return fc_csv_name(&rows->header->names, index);
}

static void note_unusual_starts(fc_csv_rows *rows) {
    for (const char *first = " \t\u00a0" FC_BOM; *first; first++)
        rows->unusual_sizes[(uint8_t)*first] = UINT64_MAX;
    for (size_t i = 0; i < FC_COUNT_OF(totals); i++)
        rows->unusual_sizes[(uint8_t)totals[i][0]] |= UINT64_C(1) << strlen(totals[i]);
    for (size_t i = 0; i < width_of(rows); i++) {
        const fc_bytes name = fc_bytes_of(name_at(rows, i));
        if (name.size == 0) continue;
        rows->unusual_sizes[name.data[0]] |= UINT64_C(1) << name.size % 64;
        rows->unusual_sizes[name.data[0] ^ ('a' - 'A')] |= UINT64_C(1) << name.size % 64;
    }
}

fc_status fc_csv_rows_begin(fc_csv_splitter *splitter, fc_csv_header *header, bool is_keyed,
                            fc_csv_rows *rows, fc_error *err) {
    *rows = (fc_csv_rows){.splitter = splitter,
                          .header = header,
                          .is_keyed = is_keyed,
                          .empty_rows = is_keyed ? FC_CSV_EMPTY_SKIPPED : FC_CSV_EMPTY_REFUSED};
    const fc_status status = fc_csv_find_row_names(splitter, header, &rows->has_row_names, err);
    if (status != FC_OK) return status;
    if (rows->has_row_names) fc_csv_header_add_unnamed(header);
    note_unusual_starts(rows);
    return FC_OK;
}

/* The number of lines in `text` that are not empty, if each has `width` cells when quotes mean
 * nothing; or else 0. */
static size_t count_whole_rows(fc_bytes text, uint8_t separator, size_t width) {
    size_t cells = 1, count = 0;
    for (size_t i = 0; i <= text.size; i++) {
        if (i < text.size && text.data[i] != '\n' && text.data[i] != '\r') {
            cells += text.data[i] == separator;
            continue;
        }
        if (i == 0 || text.data[i - 1] == '\n' || text.data[i - 1] == '\r') continue;
        if (cells != width) return 0;
        cells = 1;
        count++;
    }
    return count;
}

/* Lists of words, and tables with tabs or bars, are often written with no quoting, so that a quote
 * which begins one text pairs with one that ends a later text. Commas and semicolons are too common
 * within texts to tell anything by. */
static bool has_stray_quotes(const fc_csv_rows *rows) {
    const fc_csv_splitter *record = rows->splitter;
    if (record->next_line == record->line + 1 || rows->header->is_quoted) return false;
    const size_t width = rows->row_width ? rows->row_width : width_of(rows);
    const bool is_rare_in_text = record->separator != ',' && record->separator != ';';
    if (width > 1)
        return is_rare_in_text &&
               count_whole_rows(fc_csv_record_text(record), record->separator, width) > 1;
    const fc_bytes cell = record->cells[0];
    return (is_rare_in_text || !memchr(cell.data, ' ', cell.size)) &&
           count_whole_rows(cell, '\n', 1) > 2;
}

static fc_status refuse_stray_quotes(const fc_csv_splitter *record, fc_error *err) {
    return fc_fail(err, FC_ERR_INPUT,
                   "a quote here is closed only on line %zu, but each of these lines is a whole "
                   "row. If the quotes are text, put their cells in quotes and double them; if "
                   "this is one row, put the header's names in quotes",
                   record->next_line - 1);
}

static bool has_bom(fc_bytes cell) {
    return cell.size >= strlen(FC_BOM) && memcmp(cell.data, FC_BOM, strlen(FC_BOM)) == 0;
}

/* After a byte order mark, the splitter took a quote for text. */
static fc_bytes as_name(fc_bytes cell) {
    if (!has_bom(cell)) return fc_csv_trim(cell);
    cell = (fc_bytes){cell.data + strlen(FC_BOM), cell.size - strlen(FC_BOM)};
    if (cell.size >= 2 && cell.data[0] == '"' && cell.data[cell.size - 1] == '"')
        cell = (fc_bytes){cell.data + 1, cell.size - 2};
    return fc_csv_trim(cell);
}

static bool spells(fc_bytes cell, const char *name, bool in_any_case) {
    if (!in_any_case) return fc_bytes_equal(cell, fc_bytes_of(name));
    return cell.size == strlen(name) && strncasecmp((const char *)cell.data, name, cell.size) == 0;
}

static bool is_number(fc_bytes cell) {
    fc_decimal number;
    return fc_decimal_scan_whole(fc_csv_trim(cell), &number);
}

static bool repeats_header(const fc_csv_rows *rows, bool in_any_case) {
    const fc_csv_splitter *record = rows->splitter;
    const size_t first = rows->has_row_names, width = width_of(rows) - first;
    for (size_t i = 0; i < FC_MAX(width, record->count); i++) {
        const fc_bytes cell = i < record->count ? as_name(record->cells[i]) : fc_bytes_of("");
        if (!spells(cell, i < width ? name_at(rows, first + i) : "", in_any_case)) return false;
    }
    return true;
}

/* Whether most cells are the header's names, in whatever order. */
static bool resembles_header(const fc_csv_rows *rows) {
    const fc_csv_splitter *record = rows->splitter;
    size_t names = 0, others = 0, position;
    for (size_t i = 0; i < record->count && 2 * others < record->count; i++) {
        const fc_bytes cell = as_name(record->cells[i]);
        const bool is_name = cell.size && !is_number(cell) &&
                             fc_name_index_find(&rows->header->exact, cell, &position) &&
                             !(i > 0 && fc_bytes_equal(cell, record->cells[i - 1]));
        names += is_name;
        others += !is_name;
    }
    return names > 1 && 2 * names > record->count;
}

/* Parts that are joined with cat each bring their header. */
static fc_status check_for_header(const fc_csv_rows *rows, bool *is_header, fc_error *err) {
    const fc_bytes first = rows->splitter->cells[0];
    /* A list of words may well hold the one that heads it. */
    const bool may_be_row =
        !has_bom(first) && (width_of(rows) == 1 || (!rows->is_keyed && !rows->has_numbers));
    *is_header = repeats_header(rows, !may_be_row);
    if (*is_header && may_be_row)
        return fc_fail(err, FC_ERR_INPUT,
                       "this may be a row, or the header of a joined file; delete the line if it "
                       "is a header, or else write line %zu in another letter case",
                       rows->header->line);
    if (*is_header && rows->header->has_titles)
        return fc_fail(err, FC_ERR_INPUT,
                       "the header is repeated, perhaps below its titles; join the files without "
                       "their titles");
    if (!*is_header && resembles_header(rows))
        return fc_fail(err, FC_ERR_INPUT,
                       "this looks like a header, but with other columns than line %zu, or in "
                       "another order; give joined files the same columns",
                       rows->header->line);
    if (!*is_header && has_bom(first) && rows->is_keyed)
        return fc_fail(err, FC_ERR_INPUT,
                       "a byte order mark shows that another file begins here, but not with the "
                       "header of line %zu; remove the mark, or repeat the header",
                       rows->header->line);
    return FC_OK;
}

/* Some programs end every row with a separator, or only the header. Any other difference in width
 * may mean that cells have slipped into the wrong columns. */
static bool width_is_right(fc_csv_rows *rows) {
    const fc_csv_splitter *record = rows->splitter;
    const size_t width = width_of(rows);
    if (!rows->row_width) rows->row_width = record->count;
    if (record->count != rows->row_width) return record->count == width && rows->row_width < width;
    if (record->count > width) {
        const size_t filled = fc_csv_filled_width(record);
        return filled > 0 && filled <= width;
    }
    for (size_t i = record->count; i < width; i++) {
        if (*name_at(rows, i)) return false;
    }
    rows->plain_width = record->count;
    return true;
}

static fc_status check_width(fc_csv_rows *rows, fc_error *err) {
    if (width_is_right(rows)) return FC_OK;
    const size_t count = rows->splitter->count;
    const bool is_first_row = count == rows->row_width;
    const bool by_first_row = !is_first_row && (count == width_of(rows) || rows->has_row_names);
    return fc_fail(err, FC_ERR_INPUT, "the row has %zu cell%s, but the %s has %zu%s", count,
                   count == 1 ? "" : "s", by_first_row ? "first row" : "header",
                   by_first_row ? rows->row_width : width_of(rows),
                   is_first_row && count == width_of(rows) + 1
                       ? "; if the rows begin with R's row names, begin the header with a separator"
                       : "");
}

/* Gives whether a blank record is to be read as a row. */
static bool keeps_blank(fc_csv_rows *rows) {
    const fc_csv_splitter *record = rows->splitter;
    const size_t width = width_of(rows);
    if (rows->is_keyed || rows->empty_rows == FC_CSV_EMPTY_SKIPPED) return false;
    if (width > 1 && record->count == 1) return false; /* No program writes a row this way. */
    if (width == 1 && record->count > 1) return true;  /* A separator that lacks its quotes. */
    const bool is_empty_line = record->count == 1 && record->cells[0].size == 0;
    if (rows->empty_rows == FC_CSV_EMPTY_KEPT && !is_empty_line && record->count == width)
        return true;
    if (!rows->empty_line) rows->empty_line = record->line;
    rows->plain_width = 0;
    return false;
}

static bool is_total(const fc_csv_splitter *record) {
    bool is_named = false, has_number = false;
    for (size_t i = 0; i < FC_COUNT_OF(totals); i++)
        is_named |= spells(record->cells[0], totals[i], false);
    for (size_t i = 1; is_named && i < record->count; i++) {
        char plain[FC_MAX_NUMBER_CHARS + 1], mark;
        fc_decimal number;
        has_number |= fc_csv_scan_number(fc_csv_trim(record->cells[i]), plain, &number, &mark);
    }
    return has_number;
}

/* Notes a row that may be only what a spreadsheet has below its table. */
static void note_footer(fc_csv_rows *rows, bool is_blank) {
    const fc_csv_splitter *record = rows->splitter;
    rows->fault_if_last = NULL;
    rows->latest_line = record->line;
    if (is_blank && record->count > 1 && *record->start != '"') {
        rows->fault_if_last =
            "the last row is empty; delete it, or write its first cell as \"\" if "
            "it is a row of empty texts";
    } else if (!rows->has_total && is_total(record)) {
        rows->has_total = true;
        rows->fault_if_last = "the last row looks like the total of the others; delete it, or move "
                              "it up if it is data";
    }
    if (rows->fault_if_last) rows->plain_width = 0;
}

static fc_status check_record(fc_csv_rows *rows, bool *is_row, fc_error *err) {
    fc_csv_splitter *record = rows->splitter;
    const bool is_blank = fc_csv_is_blank(record);
    *is_row = false;
    if (is_blank && !keeps_blank(rows)) return FC_OK;

    bool is_header = false;
    fc_status status = is_blank ? FC_OK : check_for_header(rows, &is_header, err);
    if (status != FC_OK || is_header) return status;
    if (rows->empty_line) {
        record->line = rows->empty_line;
        return fc_fail(err, FC_ERR_INPUT,
                       "the row is empty, and skipping it would change the number of each later "
                       "row; delete it, or fill it in%s",
                       width_of(rows) == 1 ? " (an empty text is \"\")" : "");
    }
    *is_row = true;
    for (size_t i = 0; !rows->row_width && i < record->count; i++)
        rows->has_numbers |= is_number(record->cells[i]);
    if (has_stray_quotes(rows)) return refuse_stray_quotes(record, err);
    status = check_width(rows, err);
    note_footer(rows, is_blank);
    return status;
}

fc_status fc_csv_rows_next_slowly(fc_csv_rows *rows, bool *found, fc_error *err) {
    while (*found) {
        bool is_row;
        fc_status status = check_record(rows, &is_row, err);
        if (status != FC_OK || is_row) return status;
        status = fc_csv_split(rows->splitter, found, err);
        if (status != FC_OK) return status;
    }
    if (!rows->fault_if_last) return FC_OK;
    rows->splitter->line = rows->latest_line;
    return fc_fail(err, FC_ERR_INPUT, "%s", rows->fault_if_last);
}
