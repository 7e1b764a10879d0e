#include "formats/csv/splitter.h"

#include <endian.h>
#include <strings.h>

void fc_csv_splitter_free(fc_csv_splitter *splitter) {
    fc_buffer_free(&splitter->cell_room);
    splitter->room = 0;
    fc_buffer_free(&splitter->misquoted);
    fc_buffer_free(&splitter->escaped);
    fc_buffer_free(&splitter->unescaped);
}

/* The size of the space that `size` bytes begin with, if any. */
static size_t space_at(const uint8_t *at, size_t size) {
    if (size >= 1 && (at[0] == ' ' || at[0] == '\t')) return 1;
    return size >= 2 && at[0] == 0xC2 && at[1] == 0xA0 ? 2 : 0;
}

fc_bytes fc_csv_trim(fc_bytes cell) {
    for (size_t size; (size = space_at(cell.data, cell.size));)
        cell = (fc_bytes){cell.data + size, cell.size - size};
    while (cell.size > 0) {
        if (space_at(cell.data + cell.size - 1, 1))
            cell.size -= 1;
        else if (cell.size >= 2 && space_at(cell.data + cell.size - 2, 2) == 2)
            cell.size -= 2;
        else
            break;
    }
    return cell;
}

bool fc_csv_is_one_of(fc_bytes cell, const char *const *words) {
    for (; *words; words++) {
        if (cell.size == strlen(*words) &&
            strncasecmp((const char *)cell.data, *words, cell.size) == 0)
            return true;
    }
    return false;
}

typedef enum outcome { WHOLE, CUT_SHORT, UNCLOSED_QUOTE, TEXT_AFTER_QUOTE, TOO_WIDE } outcome;

/* Splitting changes nothing in the input, so a record that is cut short can be split again. */
typedef struct record {
    const uint8_t *end;
    size_t count, inner_breaks;
} record;

static inline bool ends_cell(uint8_t c, uint8_t separator) {
    return c == separator || (c <= '\r' && (c == '\n' || c == '\r'));
}

/* Tests eight bytes at once, which spares a mispredicted branch at the end of each cell. */
static inline const uint8_t *find_cell_end(const uint8_t *at, const uint8_t *end,
                                           uint8_t separator) {
    const uint64_t ones = UINT64_MAX / 255;
    while (end - at >= 8) {
        uint64_t word;
        memcpy(&word, at, sizeof word);
        word = le64toh(word);
        /* The lowest flag marks the first byte that is the separator, or at most a CR. */
        const uint64_t others = word ^ ones * separator;
        const uint64_t flags =
            (((others - ones) & ~others) | ((word - ones * ('\r' + 1)) & ~word)) & ones * 0x80;
        at += flags ? (unsigned)__builtin_ctzll(flags) / 8 : 7;
        if (ends_cell(*at, separator)) return at;
        at++;
    }
    while (at < end && !ends_cell(*at, separator))
        at++;
    return at;
}

static inline bool begins_line_break(const uint8_t *at) {
    return *at == '\r' || (*at == '\n' && at[-1] != '\r');
}

/* What a backslash and `c` stand for, or -1 if they are two characters of text. */
static int unescape(uint8_t c, uint8_t separator) {
    static const char letters[] = "bfnrtv0Z", meanings[] = "\b\f\n\r\t\v\0\x1a";
    if (c == '\\' || c == '"' || ends_cell(c, separator)) return c;
    const char *letter = memchr(letters, c, sizeof letters - 1);
    return letter ? meanings[letter - letters] : -1;
}

/* `at` is after the opening quote. Gives the closing one, or `end`. */
static inline const uint8_t *find_closing_quote(const uint8_t *at, const uint8_t *end,
                                                bool has_escapes, record *found, bool *escaped) {
    for (; at < end; at++) {
        if (has_escapes && *at == '\\' && at + 1 < end) {
            *escaped = true;
            found->inner_breaks += begins_line_break(++at);
            continue;
        }
        if (*at > '"') continue;
        found->inner_breaks += begins_line_break(at);
        if (*at != '"') continue;
        if (at + 1 == end || at[1] != '"') break;
        *escaped = true;
        at++;
    }
    return at;
}

/* In a database's dump, which has no quotes, a backslash hides a separator or a line break. */
static const uint8_t *find_dumped_cell_end(const uint8_t *at, const uint8_t *end, uint8_t separator,
                                           record *found, bool *escaped) {
    for (; at < end && !ends_cell(*at, separator); at++) {
        if (*at != '\\' || at + 1 == end) continue;
        *escaped |= unescape(*++at, separator) >= 0;
        found->inner_breaks += begins_line_break(at);
    }
    return at;
}

/* Outside quotes, Python's csv module escapes each quote and backslash, and Spark nothing. */
static bool is_escaped_throughout(fc_bytes cell) {
    bool escaped = false;
    for (size_t i = 0; i < cell.size; i++) {
        if (cell.data[i] != '\\') continue;
        if (++i == cell.size || (cell.data[i] != '\\' && cell.data[i] != '"')) return false;
        escaped = true;
    }
    return escaped;
}

static const uint8_t *skip_spaces(const uint8_t *at, const uint8_t *end) {
    while (at < end && *at == ' ')
        at++;
    return at;
}

/* Gives how many cells there is room for, which is more than `count`. */
static size_t make_room(fc_csv_splitter *splitter, size_t count) {
    splitter->cell_room.size = count * sizeof(fc_bytes);
    fc_buffer_reserve(&splitter->cell_room, sizeof(fc_bytes));
    return FC_MIN(splitter->cell_room.capacity / sizeof(fc_bytes), (size_t)FC_MAX_CSV_COLUMNS);
}

/* It is inlined twice, so that ordinary files do not pay for the options. */
static inline __attribute__((always_inline)) outcome split_record(fc_csv_splitter *splitter,
                                                                  bool has_quotes, bool has_escapes,
                                                                  bool is_spaced, record *found) {
    const fc_input *input = splitter->input;
    const uint8_t *at = input->at, *end = input->end, separator = splitter->separator;
    size_t count = 0, room = splitter->room;
    splitter->escaped.size = splitter->misquoted.size = 0;
    *found = (record){0};
    for (;; at++) {
        if (count == room) {
            if (count == FC_MAX_CSV_COLUMNS) return TOO_WIDE;
            room = splitter->room = make_room(splitter, count);
        }
        if (is_spaced) at = skip_spaces(at, end);
        fc_bytes cell = {at, 0};
        bool escaped = false;
        if (has_quotes && at < end && *at == '"') {
            at = find_closing_quote(++cell.data, end, has_escapes, found, &escaped);
            if (at == end) return input->ended ? UNCLOSED_QUOTE : CUT_SHORT;
            cell.size = (size_t)(at - cell.data);
            at = separator == ' ' ? at + 1 : skip_spaces(at + 1, end);
            if (at < end && !ends_cell(*at, separator)) {
                const uint8_t *cell_end = find_cell_end(--cell.data, end, separator);
                if (cell_end < at) return TEXT_AFTER_QUOTE;
                *FC_PUSH(size_t, &splitter->misquoted) = count;
                at = cell_end;
                cell.size = (size_t)(at - cell.data);
                escaped = false;
            }
        } else if (has_escapes && !has_quotes) {
            at = find_dumped_cell_end(at, end, separator, found, &escaped);
            cell.size = (size_t)(at - cell.data);
        } else {
            at = find_cell_end(at, end, separator);
            cell.size = (size_t)(at - cell.data);
            escaped = has_escapes && is_escaped_throughout(cell);
        }
        if (escaped) *FC_PUSH(size_t, &splitter->escaped) = count;
        FC_ITEMS(fc_bytes, &splitter->cell_room)[count++] = cell;
        if (at == end || *at != separator) break;
    }
    found->count = count;
    if (end - at < 3 && !input->ended) return CUT_SHORT;
    if (at < end && *at++ == '\r' && at < end) {
        /* Python's csv module ends lines in CR CR LF, in a file opened as text on Windows. */
        if (end - at >= 2 && at[0] == '\r' && at[1] == '\n') at++;
        at += *at == '\n';
    }
    found->end = at;
    return WHOLE;
}

static __attribute__((noinline)) outcome split_with_options(fc_csv_splitter *splitter,
                                                            record *found) {
    return split_record(splitter, !splitter->has_no_quotes, splitter->escape, splitter->skip_spaces,
                        found);
}

static uint8_t *copy_unescaped(const fc_csv_splitter *splitter, fc_bytes cell, uint8_t *out) {
    const bool is_quoted = cell.data > splitter->input->at && cell.data[-1] == '"';
    for (size_t at = 0; at < cell.size; at++) {
        const uint8_t c = cell.data[at];
        const int meaning = splitter->escape && c == '\\' && at + 1 < cell.size
                                ? unescape(cell.data[at + 1], splitter->separator)
                                : -1;
        *out++ = meaning < 0 ? c : (uint8_t)meaning;
        at += meaning >= 0 || (is_quoted && c == '"');
    }
    return out;
}

static void unescape_cells(fc_csv_splitter *splitter, size_t record_size) {
    splitter->unescaped.size = 0;
    uint8_t *out = fc_buffer_extend(&splitter->unescaped, record_size);
    for (size_t i = 0; i < FC_ITEM_COUNT(size_t, &splitter->escaped); i++) {
        const size_t index = FC_ITEMS(size_t, &splitter->escaped)[i];
        fc_bytes *cell = &FC_ITEMS(fc_bytes, &splitter->cell_room)[index];
        const uint8_t *first = out;
        out = copy_unescaped(splitter, *cell, out);
        *cell = (fc_bytes){first, (size_t)(out - first)};
    }
}

bool fc_csv_is_bare(const fc_csv_splitter *splitter, size_t index) {
    if (index >= splitter->count) return true;
    const uint8_t *first = splitter->cells[index].data;
    const uintptr_t offset = (uintptr_t)first - (uintptr_t)splitter->start;
    return offset == 0 || (offset <= fc_csv_record_text(splitter).size && first[-1] != '"');
}

size_t fc_csv_filled_width(const fc_csv_splitter *splitter) {
    size_t width = splitter->count;
    while (width > 0 && fc_csv_trim(splitter->cells[width - 1]).size == 0)
        width--;
    return width;
}

bool fc_csv_is_blank(const fc_csv_splitter *splitter) {
    /* "" is the only way to write the empty text of a table with one column. */
    if (splitter->count == 1 && fc_csv_begins_with_quote(splitter)) return false;
    return fc_csv_filled_width(splitter) == 0;
}

static fc_status explain(outcome result, fc_error *err) {
    const char *advice = "if quotes are only text, add --csv quote=none; if they are escaped as "
                         "\\\", add --csv 'escape=\\'";
    switch (result) {
    case UNCLOSED_QUOTE: return fc_fail(err, FC_ERR_INPUT, "a quote is never closed; %s", advice);
    case TEXT_AFTER_QUOTE:
        return fc_fail(err, FC_ERR_INPUT,
                       "text follows a closing quote: a quote is not closed, or one inside a cell "
                       "is not doubled; %s",
                       advice);
    case TOO_WIDE:
        return fc_fail(err, FC_ERR_INPUT, "more cells than the limit of %d", FC_MAX_CSV_COLUMNS);
    default:
        return fc_fail(err, FC_ERR_INPUT,
                       "the row is longer than the limit of 1 GiB, or a quote is never closed");
    }
}

fc_status fc_csv_refuse_misquoted(fc_error *err) {
    return explain(TEXT_AFTER_QUOTE, err);
}

static int compare_indexes(const void *left, const void *right) {
    const size_t a = *(const size_t *)left, b = *(const size_t *)right;
    return (a > b) - (a < b);
}

bool fc_csv_is_misquoted(const fc_csv_splitter *splitter, size_t index) {
    const size_t count = FC_ITEM_COUNT(size_t, &splitter->misquoted);
    return count && bsearch(&index, splitter->misquoted.data, count, sizeof index, compare_indexes);
}

fc_status fc_csv_split(fc_csv_splitter *splitter, bool *found, fc_error *err) {
    fc_input *input = splitter->input;
    for (*found = false; !*found && (input->at < input->end || !input->ended);) {
        const size_t pending = fc_input_pending(input).size;
        splitter->line = splitter->next_line;
        record next;
        const outcome result = splitter->escape || splitter->has_no_quotes || splitter->skip_spaces
                                   ? split_with_options(splitter, &next)
                                   : split_record(splitter, true, false, false, &next);
        if (result == CUT_SHORT && pending < FC_MAX_LINE_BYTES) {
            fc_input_fill(input, FC_MIN(2 * pending + 1, FC_MAX_LINE_BYTES));
            continue;
        }
        if (result != WHOLE) return explain(result, err);

        if (splitter->escaped.size) unescape_cells(splitter, (size_t)(next.end - input->at));
        splitter->start = input->at;
        input->at = next.end;
        splitter->next_line += next.inner_breaks + 1;
        splitter->cells = FC_ITEMS(const fc_bytes, &splitter->cell_room);
        splitter->count = next.count;
        *found = true;
    }
    return FC_OK;
}

fc_status fc_csv_split_filled(fc_csv_splitter *splitter, bool *found, fc_error *err) {
    for (;;) {
        const fc_status status = fc_csv_split(splitter, found, err);
        if (status != FC_OK || !*found || !fc_csv_is_blank(splitter)) return status;
    }
}
