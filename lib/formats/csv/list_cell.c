/* A printed list is rewritten as JSON, so that one reader checks shapes and numbers. */
#include "formats/csv/list_cell.h"

#include "formats/json/value.h"

#include <ctype.h>
#include <unistr.h>

typedef struct rewriting {
    const uint8_t *at, *end;
    fc_buffer *out, *text;
    bool has_commas, lacks_commas, is_elided;
} rewriting;

static bool is_among(uint8_t c, const char *set) {
    return c && strchr(set, c);
}

static bool take(rewriting *list, const char *word) {
    const size_t size = strlen(word);
    if ((size_t)(list->end - list->at) < size || memcmp(list->at, word, size) != 0) return false;
    list->at += size;
    return true;
}

/* After the backslash of an escape that Python's repr writes. */
static bool take_escape(rewriting *list) {
    static const char letters[] = "\\'\"nrt", meanings[] = "\\'\"\n\r\t";
    if (list->at == list->end) return false;
    const uint8_t letter = *list->at++;
    if (is_among(letter, letters)) {
        *FC_PUSH(char, list->text) = meanings[strchr(letters, letter) - letters];
        return true;
    }
    const int count = letter == 'x' ? 2 : letter == 'u' ? 4 : letter == 'U' ? 8 : 0;
    char digits[9] = {0};
    for (int i = 0; i < count; i++) {
        if (list->at == list->end || !isxdigit(*list->at)) return false;
        digits[i] = (char)*list->at++;
    }
    uint8_t bytes[4];
    const int size = u8_uctomb(bytes, (ucs4_t)strtoul(digits, NULL, 16), sizeof bytes);
    if (count == 0 || size < 0) return false;
    fc_buffer_append(list->text, bytes, (size_t)size);
    return true;
}

static bool rewrite_text(rewriting *list) {
    const uint8_t quote = *list->at++;
    list->text->size = 0;
    while (list->at < list->end && *list->at != quote) {
        const uint8_t c = *list->at++;
        if (c != '\\')
            *FC_PUSH(uint8_t, list->text) = c;
        else if (!take_escape(list))
            return false;
    }
    if (list->at == list->end || u8_check(fc_buffer_bytes(list->text).data, list->text->size))
        return false;
    list->at++;
    fc_json_write_string(fc_buffer_bytes(list->text), list->out);
    return true;
}

static bool rewrite_word(rewriting *list) {
    const uint8_t *first = list->at;
    if (take(list, "...")) {
        list->is_elided = true;
        return false;
    }
    if (take(list, "True") || take(list, "False"))
        fc_buffer_append_text(list->out, *first == 'T' ? "true" : "false");
    for (; list->at < list->end && (isalnum(*list->at) || is_among(*list->at, "+-.")); list->at++) {
        *FC_PUSH(uint8_t, list->out) = *list->at;
        const bool ends_in_point = *list->at == '.' && list->at > first && isdigit(list->at[-1]) &&
                                   (list->at + 1 == list->end || !isdigit(list->at[1]));
        if (ends_in_point) *FC_PUSH(char, list->out) = '0';
    }
    return list->at > first;
}

/* NumPy 2 prints its scalars in a Python list as np.float32(0.5). */
static bool rewrite_element(rewriting *list) {
    const bool is_wrapped = take(list, "np.");
    while (is_wrapped && list->at < list->end && (isalnum(*list->at) || *list->at == '_'))
        list->at++;
    if (is_wrapped && (!take(list, "(") || list->at == list->end)) return false;
    const bool is_read = is_among(*list->at, "'\"") ? rewrite_text(list) : rewrite_word(list);
    return is_read && (!is_wrapped || take(list, ")"));
}

static bool rewrite(rewriting *list) {
    bool follows_item = false, follows_space = false;
    if (list->at == list->end || *list->at != '[') return false;
    while (list->at < list->end) {
        const uint8_t c = *list->at;
        if (is_among(c, " \t\r\n")) {
            list->at++;
            follows_space = true;
            continue;
        }
        if (follows_item && c != ',' && c != ']') {
            if (!follows_space) return false;
            *FC_PUSH(char, list->out) = ',';
            list->lacks_commas = true;
        }
        list->has_commas |= c == ',';
        follows_item = c != ',' && c != '[';
        follows_space = false;
        if (is_among(c, "[],"))
            *FC_PUSH(uint8_t, list->out) = *list->at++;
        else if (!rewrite_element(list))
            return false;
    }
    return !(list->has_commas && list->lacks_commas); /* [1,5 2,5] is not four numbers. */
}

fc_status fc_csv_list_read(fc_csv_list_reader *reader, fc_bytes cell, fc_error *err) {
    if (!reader->is_printed && fc_json_reader_parse(reader->json, cell, err) == FC_OK) return FC_OK;
    reader->rewritten.size = 0;
    rewriting list = {.at = cell.data,
                      .end = cell.data + cell.size,
                      .out = &reader->rewritten,
                      .text = &reader->text};
    reader->is_printed = rewrite(&list);
    if (list.is_elided)
        return fc_fail(err, FC_ERR_INPUT,
                       "the list has \"...\" where NumPy left out elements; write the file again, "
                       "with each array's tolist()");
    return fc_json_reader_parse(reader->json, reader->is_printed ? fc_buffer_bytes(list.out) : cell,
                                err);
}

void fc_csv_list_reader_free(fc_csv_list_reader *reader) {
    fc_json_reader_free(reader->json);
    fc_buffer_free(&reader->rewritten);
    fc_buffer_free(&reader->text);
}
