#include "formats/csv/header.h"

#include "base/file.h"
#include "base/text.h"

#include <strings.h>
#include <unicase.h>

#define SAMPLE_BYTES FC_MIB
enum { MOST_TITLE_ROWS = 100, LONGEST_NAME = 4096, NAMES_SHOWN = 20 };

void fc_csv_sample_begin(const fc_csv_splitter *splitter, fc_csv_sample *sample) {
    /* One byte more shows whether the file goes on, however its bytes happened to arrive. */
    fc_input_fill(splitter->input, SAMPLE_BYTES + 1);
    const fc_bytes pending = fc_input_pending(splitter->input);
    sample->is_partial = pending.size > SAMPLE_BYTES;
    fc_input_borrow((fc_bytes){pending.data, FC_MIN(pending.size, SAMPLE_BYTES)}, &sample->input);
    sample->splitter = (fc_csv_splitter){.input = &sample->input,
                                         .separator = splitter->separator,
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

static void add_folded(fc_csv_names *names, fc_bytes name) {
    size_t size = 0;
    uint8_t *folded = name.size && name.size <= LONGEST_NAME
                          ? u8_casefold(name.data, name.size, NULL, UNINORM_NFC, NULL, &size)
                          : NULL;
    char *text = folded ? fc_strndup((const char *)folded, size) : fc_strdup("");
    for (char *at = text; (at = strpbrk(at, " -"));)
        *at = '_';
    fc_csv_names_add(names, text);
    free(text);
    free(folded);
}

static void index_names(const fc_csv_names *names, fc_name_index *index) {
    for (size_t i = 0; i < names->count; i++)
        fc_name_index_add(index, fc_bytes_of(fc_csv_name(names, i)), i);
    fc_name_index_sort(index);
}

/* A guess at the header. */
typedef struct candidate {
    uint8_t separator;
    size_t line, width;
    size_t score; /* Wanted names in it; with none wanted, the rows that are as wide. */
} candidate;

static size_t count_wanted(const fc_csv_splitter *record, const fc_csv_names *wanted_folded) {
    fc_csv_names folded = {0};
    fc_name_index index = {0};
    for (size_t i = 0; i < record->count; i++)
        add_folded(&folded, fc_csv_trim(record->cells[i]));
    index_names(&folded, &index);
    size_t count = 0, position;
    for (size_t i = 0; i < wanted_folded->count; i++)
        count +=
            fc_name_index_find(&index, fc_bytes_of(fc_csv_name(wanted_folded, i)), &position) > 0;
    fc_name_index_free(&index);
    fc_csv_names_free(&folded);
    return count;
}

static candidate guess_by_names(fc_csv_sample *sample, const fc_csv_names *wanted_folded) {
    const fc_csv_splitter *record = &sample->splitter;
    candidate best = {0};
    for (size_t i = 0; i <= MOST_TITLE_ROWS && fc_csv_sample_next(sample); i++) {
        const size_t score = count_wanted(record, wanted_folded);
        if (score > best.score)
            best = (candidate){record->separator, record->line, record->count, score};
        if (score == wanted_folded->count) break;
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
                        *record->start == '"',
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

/* With no names in `wanted_folded`, goes by width. The score is 0 if nothing fits. */
static candidate guess_header(fc_csv_splitter *splitter, const char *separators,
                              const fc_csv_names *wanted_folded) {
    candidate best = {0};
    for (const char *separator = separators; *separator; separator++) {
        fc_csv_sample sample;
        splitter->separator = (uint8_t)*separator;
        fc_csv_sample_begin(splitter, &sample);
        const candidate next =
            wanted_folded->count ? guess_by_names(&sample, wanted_folded) : guess_by_width(&sample);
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

static void choose_dialect(fc_csv_splitter *splitter, const fc_csv_names *wanted, size_t *line) {
    const char declared[] = {take_separator_line(splitter->input), '\0'};
    const bool is_tsv = fc_path_has_extension(splitter->input->name, ".tsv");
    const char *separators = declared[0] ? declared : is_tsv ? "\t,;|" : ",;\t|";
    fc_csv_names folded = {0};
    for (size_t i = 0; i < wanted->count; i++)
        add_folded(&folded, fc_bytes_of(fc_csv_name(wanted, i)));
    splitter->skip_spaces = true;
    candidate best = guess_header(splitter, separators, &folded);
    fc_csv_names_free(&folded);
    if (!best.score) best = guess_header(splitter, separators, &folded);
    splitter->separator = best.score ? best.separator : (uint8_t)separators[0];
    *line = best.line;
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

static void add_name(fc_csv_header *header, fc_bytes name) {
    char *text = fc_strndup((const char *)name.data, name.size);
    fc_csv_names_add(&header->names, text);
    free(text);
    add_folded(&header->folded_names, name);
}

static void index_header(fc_csv_header *header) {
    index_names(&header->names, &header->exact);
    index_names(&header->folded_names, &header->folded);
}

static fc_status keep_names(const fc_csv_splitter *record, fc_csv_header *header, fc_error *err) {
    header->line = record->line;
    header->is_quoted = *record->start == '"';
    for (size_t i = 0; i < record->count; i++) {
        const fc_bytes name = fc_csv_trim(record->cells[i]);
        if (!fc_text_is_utf8(name) || memchr(name.data, 0, name.size))
            return fc_fail(err, FC_ERR_INPUT, "the header is not UTF-8 text, at %s",
                           fc_quote(name).text);
        add_name(header, name);
    }
    index_header(header);
    return FC_OK;
}

void fc_csv_header_add_unnamed(fc_csv_header *header) {
    fc_csv_header old = *header;
    header->names = header->folded_names = (fc_csv_names){0};
    header->exact = header->folded = (fc_name_index){0};
    add_name(header, fc_bytes_of(""));
    for (size_t i = 0; i < old.names.count; i++)
        add_name(header, fc_bytes_of(fc_csv_name(&old.names, i)));
    index_header(header);
    fc_csv_header_free(&old);
}

/* A title is a few words, or is padded with empty cells. */
static bool looks_like_title(const fc_csv_splitter *record) {
    if (record->count > 1) return fc_csv_filled_width(record) < record->count;
    const fc_bytes text = record->cells[0];
    return text.size == 0 || memchr(text.data, ' ', text.size);
}

fc_status fc_csv_header_read(fc_csv_splitter *splitter, const fc_csv_names *wanted,
                             fc_csv_header *header, fc_error *err) {
    size_t line;
    choose_dialect(splitter, wanted, &line);
    for (size_t width_above = 0, line_below = 0;; header->has_titles = true) {
        bool found;
        const fc_status status = fc_csv_split_filled(splitter, &found, err);
        if (status != FC_OK) return status;
        if (!found) return fc_fail(err, FC_ERR_INPUT, "the file is empty, with no header");
        header->follows_its_like = splitter->line == line_below && splitter->count == width_above;
        if (splitter->line >= line) break;
        width_above = looks_like_title(splitter) ? 0 : splitter->count;
        line_below = splitter->next_line;
    }

    const uint8_t *first = splitter->cells[0].data;
    splitter->skip_spaces =
        splitter->escaped.size == 0 &&
        is_spaced((fc_bytes){first, (size_t)(splitter->input->at - first)}, splitter->separator);
    return keep_names(splitter, header, err);
}

void fc_csv_header_free(fc_csv_header *header) {
    fc_csv_names_free(&header->names);
    fc_csv_names_free(&header->folded_names);
    fc_name_index_free(&header->exact);
    fc_name_index_free(&header->folded);
}

static fc_status refuse_missing(const fc_csv_names *names, const char *name, fc_error *err) {
    fc_buffer list = {0};
    for (size_t i = 0; i < FC_MIN(names->count, NAMES_SHOWN); i++)
        fc_buffer_printf(&list, "%s%s", i ? ", " : "",
                         fc_quote(fc_bytes_of(fc_csv_name(names, i))).text);
    fc_error_set(err, "no column is called %s; the header has %s%s",
                 fc_quote(fc_bytes_of(name)).text, fc_buffer_text(&list),
                 names->count > NAMES_SHOWN ? " and more" : "");
    fc_buffer_free(&list);
    return FC_ERR_INPUT;
}

fc_status fc_csv_header_find(const fc_csv_header *header, const char *name, size_t *index,
                             fc_error *err) {
    size_t matches = fc_name_index_find(&header->exact, fc_bytes_of(name), index);
    if (matches == 0) {
        fc_csv_names folded = {0};
        add_folded(&folded, fc_bytes_of(name));
        const fc_bytes wanted = fc_bytes_of(fc_csv_name(&folded, 0));
        if (wanted.size) matches = fc_name_index_find(&header->folded, wanted, index);
        fc_csv_names_free(&folded);
    }
    if (matches == 0) return refuse_missing(&header->names, name, err);
    if (matches == 1) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT, "more than one column is called %s",
                   fc_quote(fc_bytes_of(name)).text);
}
