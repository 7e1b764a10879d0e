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
    return fc_csv_header_width(rows->header);
}

static fc_bytes name_at(const fc_csv_rows *rows, size_t index) {
    return fc_csv_header_name(rows->header, index);
}

static void note_unusual_starts(fc_csv_rows *rows) {
    for (const char *first = " \t\u00a0" FC_BOM; *first; first++)
        rows->unusual_sizes[(uint8_t)*first] = UINT64_MAX;
    for (size_t i = 0; i < FC_COUNT_OF(totals); i++)
        rows->unusual_sizes[(uint8_t)totals[i][0]] |= UINT64_C(1) << strlen(totals[i]);
    for (size_t i = 0; i < width_of(rows); i++) {
        const fc_bytes name = name_at(rows, i);
        if (name.size == 0) continue;
        rows->unusual_sizes[name.data[0]] |= UINT64_C(1) << name.size % 64;
        rows->unusual_sizes[name.data[0] ^ ('a' - 'A')] |= UINT64_C(1) << name.size % 64;
    }
}

fc_status fc_csv_rows_begin(fc_csv_splitter *splitter, fc_csv_header *header,
                            const fc_csv_options *options, fc_csv_key key, fc_csv_rows *rows,
                            fc_error *err) {
    *rows = (fc_csv_rows){.splitter = splitter,
                          .header = header,
                          .options = options,
                          .key = key,
                          .has_row_names = options->has_row_names == FC_CSV_YES};
    if (!options->has_row_names && !options->columns) {
        const fc_status status = fc_csv_find_row_names(splitter, header, &rows->has_row_names, err);
        if (status != FC_OK) return status;
    }
    if (rows->has_row_names) fc_csv_header_add_unnamed(header);
    note_unusual_starts(rows);
    return FC_OK;
}

void fc_csv_rows_expect(fc_csv_rows *rows, bool takes_empty, bool takes_missing) {
    const fc_csv_answer said = rows->options->keeps_empty_rows;
    const bool is_kept = said ? said == FC_CSV_YES : takes_empty && takes_missing;
    const bool may_skip = said || (rows->key == FC_CSV_BY_FILE && width_of(rows) > 1);
    if (rows->key == FC_CSV_BY_COLUMN || (may_skip && !is_kept))
        rows->empty_rows = FC_CSV_EMPTY_SKIPPED;
    else if (is_kept)
        rows->empty_rows = FC_CSV_EMPTY_KEPT;
    else
        rows->empty_rows = takes_empty ? FC_CSV_EMPTY_TEXTS : FC_CSV_EMPTY_REFUSED;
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
    if (record->next_line == record->line + 1 || rows->header->is_quoted ||
        rows->options->has_quotes)
        return false;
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
                   "row. If the quotes are text, add --csv quote=none; if this is one row, --csv "
                   "quote=double",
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

static bool spells(fc_bytes cell, fc_bytes name, bool in_any_case) {
    if (!in_any_case) return fc_bytes_equal(cell, name);
    return cell.size == name.size &&
           strncasecmp((const char *)cell.data, (const char *)name.data, cell.size) == 0;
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
        if (!spells(cell, i < width ? name_at(rows, first + i) : fc_bytes_of(""), in_any_case))
            return false;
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

/* The first of the parts that `split` makes has the header that the others lack. */
static fc_status check_headerless(const fc_csv_rows *rows, bool *is_header, fc_error *err) {
    *is_header = !rows->row_width && repeats_header(rows, true);
    if (*is_header && width_of(rows) == 1)
        return fc_fail(err, FC_ERR_INPUT,
                       "this may be a row, or a header; leave out --csv columns if it is a header, "
                       "or else give the column another name");
    if (!has_bom(rows->splitter->cells[0]) || rows->key == FC_CSV_BY_POSITION) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT,
                   "a byte order mark shows that another file begins here; remove the mark, or "
                   "give the files one by one");
}

/* Parts that are joined with cat each bring their header. */
static fc_status check_for_header(const fc_csv_rows *rows, bool *is_header, fc_error *err) {
    if (rows->options->columns) return check_headerless(rows, is_header, err);
    const fc_bytes first = rows->splitter->cells[0];
    const bool is_keyed = rows->key != FC_CSV_BY_POSITION;
    /* A list of words may well hold the one that heads it. */
    const bool may_be_row =
        !has_bom(first) && (width_of(rows) == 1 || (!is_keyed && !rows->has_numbers));
    if (may_be_row && rows->options->header_line) return FC_OK;
    *is_header = repeats_header(rows, !may_be_row);
    if (*is_header && may_be_row)
        return fc_fail(err, FC_ERR_INPUT,
                       "this may be a row, or the header of a joined file; delete the line if it "
                       "is a header, or else add --csv header=%zu",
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
    if (!*is_header && has_bom(first) && is_keyed)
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
        if (name_at(rows, i).size) return false;
    }
    rows->plain_width = record->count;
    return true;
}

static fc_status check_width(fc_csv_rows *rows, fc_error *err) {
    if (width_is_right(rows)) return FC_OK;
    if (rows->splitter->misquoted.size) return fc_csv_refuse_misquoted(err);
    const size_t count = rows->splitter->count;
    const bool is_first_row = count == rows->row_width;
    const bool by_first_row = !is_first_row && (count == width_of(rows) || rows->has_row_names);
    const bool is_given = rows->options->columns;
    const fc_bytes text = fc_csv_record_text(rows->splitter);
    const char *advice = "";
    if (is_first_row && is_given)
        advice = "; if the file has a rare separator, give --csv separator=";
    else if (is_first_row && count == width_of(rows) + 1 && !rows->has_row_names)
        advice = "; if the rows begin with R's row names, add --csv row-names=yes";
    else if (!rows->options->escape && memchr(text.data, '\\', text.size))
        advice = "; if the file is a dump with backslashes for escapes, add --csv 'escape=\\' and "
                 "--csv quote=none";
    else if (!rows->options->has_quotes && rows->splitter->separator == '\t' &&
             memchr(text.data, '"', text.size))
        advice = "; if quotes are only text, add --csv quote=none";
    return fc_fail(err, FC_ERR_INPUT, "the row has %zu cell%s, but %s has %zu%s", count,
                   count == 1 ? "" : "s",
                   by_first_row ? "the first row"
                   : is_given   ? "--csv columns"
                                : "the header",
                   by_first_row ? rows->row_width : width_of(rows), advice);
}

static bool is_empty_line(const fc_csv_splitter *record) {
    return record->count == 1 && record->cells[0].size == 0;
}

/* Gives whether a blank record is to be read as a row. */
static bool keeps_blank(fc_csv_rows *rows) {
    const fc_csv_splitter *record = rows->splitter;
    const size_t width = width_of(rows);
    if (rows->empty_rows == FC_CSV_EMPTY_SKIPPED) return false;
    if (width > 1 && record->count == 1) return false; /* No program writes a row this way. */
    if (width == 1 && record->count > 1) return true;  /* A separator that lacks its quotes. */
    const bool is_kept = rows->empty_rows == FC_CSV_EMPTY_KEPT ||
                         (rows->empty_rows == FC_CSV_EMPTY_TEXTS && !is_empty_line(record));
    if (is_kept && (record->count == width || record->count == rows->row_width)) return true;
    if (!rows->empty_line) rows->empty_line = record->line;
    rows->plain_width = 0;
    return false;
}

static bool is_total(const fc_csv_splitter *record) {
    bool is_named = false, has_number = false;
    for (size_t i = 0; i < FC_COUNT_OF(totals); i++)
        is_named |= fc_bytes_equal(record->cells[0], fc_bytes_of(totals[i]));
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
    if (is_blank && (record->count > 1 || is_empty_line(record)) &&
        !fc_csv_begins_with_quote(record) && !rows->options->keeps_empty_rows) {
        rows->fault_if_last = "the last row is empty; add --csv empty-rows=keep if such rows are "
                              "data, or else --csv empty-rows=skip";
    } else if (!rows->has_total && !rows->options->keeps_totals && is_total(record)) {
        rows->has_total = true;
        rows->fault_if_last = "the last row looks like the total of the others; add --csv "
                              "totals=skip, or --csv totals=keep if it is data";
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
        return fc_fail(
            err, FC_ERR_INPUT,
            "the row is empty, and skipping it would %s; add --csv empty-rows=keep if "
            "such rows hold missing values or empty texts, or else --csv empty-rows=skip",
            rows->key == FC_CSV_BY_FILE ? "lose it" : "change the number of each later row");
    }
    if (rows->options->keeps_totals == FC_CSV_NO && is_total(record)) return FC_OK;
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
