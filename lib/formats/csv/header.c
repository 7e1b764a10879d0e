#include "formats/csv/header.h"

#include "base/text.h"

#include <strings.h>

#define SAMPLE_BYTES FC_MIB
enum { MOST_TITLE_ROWS = 100 };

void fc_csv_sample_begin(const fc_csv_splitter *splitter, fc_csv_sample *sample) {
    /* One byte more shows whether the file goes on, however its bytes happened to arrive. */
    fc_input_fill(splitter->input, SAMPLE_BYTES + 1);
    const fc_bytes pending = fc_input_pending(splitter->input);
    sample->is_partial = pending.size > SAMPLE_BYTES;
    fc_input_borrow((fc_bytes){pending.data, FC_MIN(pending.size, SAMPLE_BYTES)}, &sample->input);
    sample->splitter = (fc_csv_splitter){.input = &sample->input,
                                         .separator = splitter->separator,
                                         .escape = splitter->escape,
                                         .has_no_quotes = splitter->has_no_quotes,
                                         .skip_spaces = splitter->skip_spaces,
                                         .next_line = splitter->next_line};
}

bool fc_csv_sample_next(fc_csv_sample *sample) {
    fc_error ignored;
    bool found;
    return fc_csv_split_filled(&sample->splitter, &found, &ignored) == FC_OK && found &&
           !(sample->is_partial && sample->input.at == sample->input.end);
}

void fc_csv_sample_end(fc_csv_sample *sample) {
    fc_csv_splitter_free(&sample->splitter);
}

static fc_column_names *names_of(const fc_bytes *cells, size_t count) {
    fc_bytes *names = fc_alloc(count, sizeof *names);
    for (size_t i = 0; i < count; i++)
        names[i] = fc_csv_trim(cells[i]);
    fc_column_names *columns = fc_column_names_new(names, count);
    free(names);
    return columns;
}

/* A guess at the header. */
typedef struct candidate {
    uint8_t separator;
    size_t line, width;
    size_t score; /* Wanted names in it; with none wanted, the rows that are as wide. */
} candidate;

static size_t count_wanted(const fc_csv_splitter *record, const fc_csv_names *wanted) {
    fc_column_names *columns = names_of(record->cells, record->count);
    size_t count = 0;
    for (size_t i = 0; i < wanted->count; i++)
        count += fc_column_names_has(columns, fc_csv_name(wanted, i));
    fc_column_names_free(columns);
    return count;
}

/* `rival` is the best guess with the separators that were tried before. */
static candidate guess_by_names(fc_csv_sample *sample, const fc_csv_names *wanted,
                                candidate rival) {
    const fc_csv_splitter *record = &sample->splitter;
    candidate best = {0};
    for (size_t i = 0; i <= MOST_TITLE_ROWS && fc_csv_sample_next(sample); i++) {
        if (rival.score == wanted->count && record->count <= rival.width) continue;
        const size_t score = count_wanted(record, wanted);
        if (score > best.score)
            best = (candidate){record->separator, record->line, record->count, score};
        if (score == wanted->count) break;
    }
    return best;
}

/* A spreadsheet pads a title with empty cells, whereas a header names most of its columns. */
static bool may_be_header(const fc_csv_splitter *record) {
    size_t named = 0;
    for (size_t i = 0; i < record->count; i++)
        named += fc_csv_trim(record->cells[i]).size > 0;
    return 2 * named > record->count || fc_csv_trim(record->cells[record->count - 1]).size > 0;
}

typedef struct row_shape {
    candidate row;
    size_t filled_width;
    bool is_quoted, begins_with_one;
} row_shape;

/* Whether `above` is the header of a table whose first row is `first`, though of another width: one
 * of them ends in spare separators, or the rows begin with R's row names. */
static bool heads_other_width(const row_shape *above, const row_shape *first, uint8_t separator) {
    const size_t width = above->row.width;
    if (!above->row.score || width == first->row.width) return false;
    if (width > 1 && above->filled_width == first->filled_width) return true;
    if (width + 1 != first->row.width || above->row.line + 1 != first->row.line) return false;
    return first->begins_with_one || (above->is_quoted && first->is_quoted) ||
           (width > 1 && (separator != ',' || first->filled_width <= width));
}

static candidate guess_by_width(fc_csv_sample *sample) {
    const fc_csv_splitter *record = &sample->splitter;
    row_shape rows[MOST_TITLE_ROWS];
    candidate best = {0};
    size_t count = 0;
    for (; count < MOST_TITLE_ROWS && fc_csv_sample_next(sample); count++)
        rows[count] =
            (row_shape){{record->separator, record->line, record->count, may_be_header(record)},
                        fc_csv_filled_width(record),
                        fc_csv_begins_with_quote(record),
                        fc_bytes_equal(record->cells[0], fc_bytes_of("1"))};
    for (size_t i = 0; i < count; i++) {
        candidate next = rows[i].row;
        if (!next.score || next.width == 1) continue;
        for (size_t later = i + 1; later < count; later++)
            next.score += rows[later].row.width == next.width;
        if (i > 0 && heads_other_width(&rows[i - 1], &rows[i], next.separator))
            next.line = rows[i - 1].row.line;
        /* In a table of one column, a few values may have a separator in them. */
        if (next.line != rows[0].row.line && (next.score == 1 || 2 * next.score <= count - i))
            continue;
        if (next.score > best.score) best = next;
    }
    return best;
}

/* With no names in `wanted`, goes by width. The score is 0 if nothing fits. */
static candidate guess_header(fc_csv_splitter *splitter, const char *separators,
                              const fc_csv_names *wanted) {
    candidate best = {0};
    for (const char *separator = separators; *separator; separator++) {
        fc_csv_sample sample;
        splitter->separator = (uint8_t)*separator;
        splitter->skip_spaces = *separator != ' ';
        fc_csv_sample_begin(splitter, &sample);
        const candidate next =
            wanted->count ? guess_by_names(&sample, wanted, best) : guess_by_width(&sample);
        fc_csv_sample_end(&sample);
        if (next.score > best.score || (next.score == best.score && next.width > best.width))
            best = next;
    }
    return best;
}

/* Excel's first line "sep=;" gives the separator. Gives 0 without one. */
static char take_separator_line(fc_input *input) {
    fc_input_fill(input, 8);
    const fc_bytes text = fc_input_pending(input);
    if (text.size < 6 || strncasecmp((const char *)text.data, "sep=", 4) != 0 ||
        (text.data[5] != '\n' && text.data[5] != '\r') || strchr("\"\r\n", text.data[4]))
        return 0;
    input->at += 5;
    return (char)text.data[4];
}

static size_t count_rows_of_width(const fc_csv_splitter *splitter, size_t width) {
    size_t count = 0;
    fc_csv_sample sample;
    fc_csv_sample_begin(splitter, &sample);
    for (size_t i = 0; i < MOST_TITLE_ROWS && fc_csv_sample_next(&sample); i++)
        count += sample.splitter.count == width;
    fc_csv_sample_end(&sample);
    return count;
}

/* With no header, the separator is the one that gives the most rows their number of cells. */
static fc_status choose_by_width(fc_csv_splitter *splitter, const char *separators, size_t width,
                                 fc_error *err) {
    char best = separators[0], rival = 0;
    size_t most = 0;
    for (const char *separator = separators; *separator; separator++) {
        splitter->separator = (uint8_t)*separator;
        const size_t count = count_rows_of_width(splitter, width);
        if (count < most || count == 0) continue;
        rival = (char)(count == most ? *separator : 0);
        if (count > most) best = *separator;
        most = count;
    }
    splitter->separator = (uint8_t)best;
    const bool is_named_tsv = best == '\t' && best == separators[0];
    if (!rival || width == 1 || is_named_tsv) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT,
                   "%s and %s both give %zu columns; choose one with --csv separator=",
                   fc_quote((fc_bytes){(const uint8_t *)&best, 1}).text,
                   fc_quote((fc_bytes){(const uint8_t *)&rival, 1}).text, width);
}

/* Whether a space follows every separator, so that it is style and not content. */
static bool is_spaced(fc_bytes text, uint8_t separator) {
    size_t separators = 0, spaced = 0;
    for (size_t i = 0; i + 1 < text.size && text.data[i] != '\n' && text.data[i] != '\r'; i++) {
        separators += text.data[i] == separator;
        spaced += text.data[i] == separator && text.data[i + 1] == ' ';
    }
    return separators > 0 && spaced == separators;
}

/* Takes `columns`. */
static void set_columns(fc_csv_header *header, fc_column_names *columns) {
    fc_csv_header_free(header);
    header->columns = columns;
    for (size_t i = 0; i < fc_csv_header_width(header); i++)
        fc_name_index_add(&header->exact, fc_csv_header_name(header, i), i);
    fc_name_index_sort(&header->exact);
}

static void set_given_columns(fc_csv_header *header, const char *list) {
    fc_buffer names = {0};
    do {
        const fc_bytes name = {(const uint8_t *)list, strcspn(list, ",")};
        *FC_PUSH(fc_bytes, &names) = name;
        list += name.size;
    } while (*list++);
    set_columns(header, names_of(FC_ITEMS(fc_bytes, &names), FC_ITEM_COUNT(fc_bytes, &names)));
    fc_buffer_free(&names);
}

void fc_csv_header_add_unnamed(fc_csv_header *header) {
    const size_t width = fc_csv_header_width(header);
    fc_bytes *names = fc_alloc(width + 1, sizeof *names);
    for (size_t i = 0; i < width; i++)
        names[i + 1] = fc_csv_header_name(header, i);
    set_columns(header, fc_column_names_new(names, width + 1));
    free(names);
}

/* A title is a few words, or is padded with empty cells. */
static bool looks_like_title(const fc_csv_splitter *record) {
    if (record->count > 1) return fc_csv_filled_width(record) < record->count;
    const fc_bytes text = record->cells[0];
    return text.size == 0 || memchr(text.data, ' ', text.size);
}

/* Quotes in these lines mean nothing. */
static fc_status skip_lines(fc_csv_splitter *splitter, size_t next_line, fc_error *err) {
    fc_csv_splitter lines = {.input = splitter->input,
                             .separator = '"',
                             .has_no_quotes = true,
                             .next_line = splitter->next_line};
    fc_status status = FC_OK;
    for (bool found = true; status == FC_OK && found && lines.next_line < next_line;)
        status = fc_csv_split(&lines, &found, err);
    splitter->next_line = lines.next_line;
    fc_csv_splitter_free(&lines);
    return status;
}

/* Leaves the record at `line`, or the first one after it, in the splitter. */
static fc_status skip_titles(fc_csv_splitter *splitter, size_t line, fc_csv_header *header,
                             bool *found, fc_error *err) {
    for (size_t width_above = 0, line_below = 0;; header->has_titles = true) {
        const fc_status status = fc_csv_split_filled(splitter, found, err);
        if (status != FC_OK || !*found) return status;
        header->follows_its_like = splitter->line == line_below && splitter->count == width_above;
        if (splitter->line >= line) return FC_OK;
        width_above = looks_like_title(splitter) ? 0 : splitter->count;
        line_below = splitter->next_line;
    }
}

static fc_status keep_header(fc_csv_splitter *splitter, fc_csv_header *header, fc_error *err) {
    const fc_bytes text = fc_csv_record_text(splitter);
    if (!header->has_wanted && memchr(text.data, 0, text.size))
        return fc_fail(err, FC_ERR_INPUT, "the header is not UTF-8 text: %s", fc_quote(text).text);
    splitter->skip_spaces = splitter->separator != ' ' && splitter->escaped.size == 0 &&
                            is_spaced(text, splitter->separator);
    header->line = splitter->line;
    header->is_quoted = fc_csv_begins_with_quote(splitter);
    set_columns(header, names_of(splitter->cells, splitter->count));
    return FC_OK;
}

fc_status fc_csv_header_read(fc_csv_splitter *splitter, const fc_csv_options *options, bool is_tsv,
                             const fc_csv_names *wanted, fc_csv_header *header, fc_error *err) {
    char known[] = {take_separator_line(splitter->input), '\0'};
    fc_status status = skip_lines(splitter, FC_MAX(options->header_line, known[0] ? 2U : 1U), err);
    if (status != FC_OK) return status;
    if (options->separator) known[0] = (char)options->separator;
    const char *separators = known[0] ? known : is_tsv ? "\t,;|" : ",;\t|";
    splitter->escape = options->escape;
    splitter->has_no_quotes = options->has_quotes == FC_CSV_NO;
    if (options->columns) {
        set_given_columns(header, options->columns);
        return choose_by_width(splitter, separators, fc_csv_header_width(header), err);
    }

    candidate best = wanted->count ? guess_header(splitter, separators, wanted) : (candidate){0};
    header->has_wanted = best.score > 0;
    if (!best.score) best = guess_header(splitter, separators, &(fc_csv_names){0});
    splitter->separator = best.score ? best.separator : (uint8_t)separators[0];
    splitter->skip_spaces = splitter->separator != ' ';
    bool found;
    status = skip_titles(splitter, options->header_line ? 0 : best.line, header, &found, err);
    header->has_titles |= options->header_line > 1;
    return status == FC_OK && found ? keep_header(splitter, header, err) : status;
}

void fc_csv_header_free(fc_csv_header *header) {
    fc_column_names_free(header->columns);
    header->columns = NULL;
    fc_name_index_free(&header->exact);
}

fc_status fc_csv_header_find(const fc_csv_header *header, const char *name, size_t *index,
                             fc_error *err) {
    const fc_status status = fc_column_names_find(header->columns, name, index, err);
    if (status == FC_OK || header->has_wanted || !header->line) return status;
    const fc_error cause = *err;
    return fc_fail(err, status,
                   "%s. If the file has no header, name its columns with --csv columns=a,b,c; if "
                   "it has a rare separator, give --csv separator=",
                   cause.message);
}
