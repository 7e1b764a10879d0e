#include "formats/json/scanner.h"

#include "base/text.h"
#include "values/column.h"

#include <stdio.h>
#include <unistr.h>

#define LOOKAHEAD_BYTES ((size_t)4 * FC_MAX_NUMBER_CHARS)

void fc_json_scanner_free(fc_json_scanner *scanner) {
    fc_buffer_free(&scanner->text);
    fc_buffer_free(&scanner->path);
}

void fc_json_take_line_break(fc_json_scanner *scanner) {
    fc_input *input = scanner->input;
    if (*input->at++ == '\r' && input->at < input->end && *input->at == '\n') input->at++;
    scanner->line++;
}

static void update_copy(fc_json_scanner *scanner) {
    /* Whoever made the copy refuses it once it has passed the limit. */
    if (scanner->copy->size <= FC_MAX_VALUE_BYTES)
        fc_buffer_append(scanner->copy, scanner->copied_to,
                         (size_t)(scanner->input->at - scanner->copied_to));
}

static void look_ahead(fc_json_scanner *scanner) {
    fc_input *input = scanner->input;
    if (input->ended || fc_input_pending(input).size >= LOOKAHEAD_BYTES) return;
    if (scanner->copy) update_copy(scanner);
    fc_input_fill(input, LOOKAHEAD_BYTES);
    scanner->copied_to = input->at;
}

int fc_json_peek_slowly(fc_json_scanner *scanner) {
    fc_input *input = scanner->input;
    for (;;) {
        look_ahead(scanner);
        if (input->at == input->end) return FC_JSON_END;
        const uint8_t c = *input->at;
        if (c == ' ' || c == '\t')
            input->at++;
        else if (c != '\n' && c != '\r')
            return c;
        else if (scanner->by_line)
            return '\n';
        else
            fc_json_take_line_break(scanner);
    }
}

static bool is_in_word(uint8_t c) {
    return (uint8_t)((c | 0x20) - 'a') < 26 || (uint8_t)(c - '0') < 10 || c == '-' || c == '+' ||
           c == '.';
}

fc_bytes fc_json_peek_word(fc_json_scanner *scanner) {
    fc_json_peek(scanner);
    const fc_bytes pending = fc_input_pending(scanner->input);
    size_t size = 0;
    while (size < pending.size && is_in_word(pending.data[size]))
        size++;
    return (fc_bytes){pending.data, size};
}

bool fc_json_take_word(fc_json_scanner *scanner, const char *word) {
    const fc_bytes next = fc_json_peek_word(scanner);
    if (!fc_bytes_equal(next, fc_bytes_of(word))) return false;
    scanner->input->at += next.size;
    return true;
}

bool fc_json_take_number(fc_json_scanner *scanner, fc_decimal *number) {
    fc_json_peek(scanner);
    const fc_bytes pending = fc_input_pending(scanner->input);
    if (!fc_decimal_scan(pending, number)) return false;
    /* JSON has no leading zeros, and [1,007] is more likely one number than two. */
    const size_t first = number->negative;
    if (pending.data[first] == '0' && number->text.size > first + 1 &&
        (uint8_t)(pending.data[first + 1] - '0') < 10)
        return false;
    scanner->input->at += number->text.size;
    return true;
}

fc_status fc_json_unexpected(fc_json_scanner *scanner, const char *wanted, fc_error *err) {
    const fc_bytes word = fc_json_peek_word(scanner), pending = fc_input_pending(scanner->input);
    const char *found = NULL;
    switch (fc_json_peek(scanner)) {
    case FC_JSON_END: found = scanner->input->name ? "the end of the file" : "nothing more"; break;
    case '\n': found = "the end of the line"; break;
    case '"': found = "a string"; break;
    case '[': found = "an array"; break;
    case '{': found = "an object"; break;
    default: break;
    }
    if (found) return fc_fail(err, FC_ERR_INPUT, "expected %s, found %s", wanted, found);
    const int character = u8_mblen(pending.data, pending.size);
    const fc_bytes token =
        word.size ? word : (fc_bytes){pending.data, (size_t)FC_MAX(character, 1)};
    return fc_fail(err, FC_ERR_INPUT, "expected %s, found %s", wanted, fc_quote(token).text);
}

/* The value of \uXXXX at `at`, or -1. */
static long code_unit(const uint8_t *at, const uint8_t *end) {
    if (end - at < 6 || at[0] != '\\' || at[1] != 'u') return -1;
    long unit = 0;
    for (size_t i = 2; i < 6; i++) {
        const uint8_t digit = (uint8_t)(at[i] - '0'), letter = (uint8_t)((at[i] | 0x20) - 'a');
        if (digit >= 10 && letter >= 6) return -1;
        unit = unit * 16 + (digit < 10 ? digit : letter + 10);
    }
    return unit;
}

static fc_status unescape(fc_input *input, fc_buffer *out, fc_error *err) {
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    const size_t left = fc_input_pending(input).size;
    const char *letter = left > 1 ? memchr(letters, input->at[1], sizeof letters - 1) : NULL;
    if (letter) {
        *FC_PUSH(char, out) = meanings[letter - letters];
        input->at += 2;
        return FC_OK;
    }
    long code = code_unit(input->at, input->end);
    const long low = code >> 10 == 0xD800 >> 10 ? code_unit(input->at + 6, input->end) : -1;
    if (low >> 10 == 0xDC00 >> 10) {
        code = 0x10000 + ((code & 0x3FF) << 10 | (low & 0x3FF));
        input->at += 6;
    }
    uint8_t bytes[4] = {(uint8_t)code};
    const bool raw_byte = code >= 0xDC80 && code <= 0xDCFF;
    const int size = raw_byte ? 1 : u8_uctomb(bytes, (ucs4_t)code, sizeof bytes);
    if (size < 0)
        return fc_fail(err, FC_ERR_INPUT, "a string has a wrong escape at %s",
                       fc_quote((fc_bytes){input->at, FC_MIN(left, 6)}).text);
    fc_buffer_append(out, bytes, (size_t)size);
    input->at += 6;
    return FC_OK;
}

static inline const uint8_t *pass_plain_ascii(const uint8_t *at, const uint8_t *end) {
    __extension__ static const bool is_plain[256] = {
        [' ' ... '"' - 1] = true, ['"' + 1 ... '\\' - 1] = true, ['\\' + 1 ... 0x7F] = true};
    while (at < end && is_plain[*at])
        at++;
    return at;
}

/* Passes the characters that stand for themselves. */
static inline fc_bytes take_plain_run(fc_input *input) {
    const uint8_t *first = input->at, *end = input->end, *at = pass_plain_ascii(first, end);
    for (int size; at < end && *at >= 0x80 && (size = u8_mblen(at, (size_t)(end - at))) > 0;)
        at = pass_plain_ascii(at + size, end);
    input->at = at;
    return (fc_bytes){first, (size_t)(at - first)};
}

static fc_status refuse_open_string(fc_error *err) {
    return fc_fail(err, FC_ERR_INPUT, "a string has no closing quote on its line");
}

/* For what ended a plain run, other than a quote. A failure passes nothing. */
static fc_status scan_special(fc_json_scanner *scanner, fc_error *err) {
    fc_input *input = scanner->input;
    if (*input->at == '\\') return unescape(input, &scanner->text, err);
    if (*input->at == '\r') return refuse_open_string(err);
    if (*input->at >= 0x80) return fc_fail(err, FC_ERR_INPUT, "the text is not UTF-8");
    return fc_fail(err, FC_ERR_INPUT, "a string has the control character %s unescaped",
                   fc_quote((fc_bytes){input->at, 1}).text);
}

/* With `is_sound`, only a string that does not end is refused. */
static fc_status scan_rest_of_string(fc_json_scanner *scanner, bool *is_sound, fc_error *err) {
    fc_input *input = scanner->input;
    for (;;) {
        look_ahead(scanner);
        const fc_bytes run = take_plain_run(input);
        fc_buffer_append(&scanner->text, run.data, run.size);
        if (scanner->text.size > FC_MAX_VALUE_BYTES)
            return fc_fail(err, FC_ERR_INPUT, "a string is longer than the limit of 2 GiB");
        if (run.size) continue;

        if (input->at == input->end || *input->at == '\n') return refuse_open_string(err);
        if (*input->at == '"') {
            input->at++;
            return FC_OK;
        }
        const fc_status status = scan_special(scanner, err);
        if (status == FC_OK) continue;
        if (!is_sound) return status;
        *is_sound = false;
        *FC_PUSH(uint8_t, &scanner->text) = *input->at == '\\' ? 0xFF : *input->at;
        input->at++;
    }
}

/* After the opening quote. */
static inline fc_status scan_string(fc_json_scanner *scanner, fc_bytes *text, bool *is_sound,
                                    fc_error *err) {
    fc_input *input = scanner->input;
    *text = take_plain_run(input);
    if (input->at < input->end && *input->at == '"') {
        input->at++;
        return FC_OK;
    }
    scanner->text.size = 0;
    fc_buffer_append(&scanner->text, text->data, text->size);
    const fc_status status = scan_rest_of_string(scanner, is_sound, err);
    *text = fc_buffer_bytes(&scanner->text);
    return status;
}

fc_status fc_json_scan_string(fc_json_scanner *scanner, fc_bytes *text, fc_error *err) {
    *text = (fc_bytes){0};
    if (!fc_json_take(scanner, '"')) return fc_json_unexpected(scanner, "a string", err);
    return scan_string(scanner, text, NULL, err);
}

fc_status fc_json_scan_any_string(fc_json_scanner *scanner, fc_bytes *text, bool *is_sound,
                                  fc_error *err) {
    *text = (fc_bytes){0};
    *is_sound = true;
    if (!fc_json_take(scanner, '"')) return fc_json_unexpected(scanner, "a string", err);
    return scan_string(scanner, text, is_sound, err);
}

fc_status fc_json_next_member(fc_json_scanner *scanner, size_t index, fc_bytes *key, bool *more,
                              fc_error *err) {
    *more = false;
    if (index == 0 && !fc_json_take(scanner, '{'))
        return fc_json_unexpected(scanner, "an object", err);
    if (fc_json_take(scanner, '}')) return FC_OK;
    if (index > 0 && !fc_json_take(scanner, ','))
        return fc_json_unexpected(scanner, "',' or '}'", err);
    if (!fc_json_take(scanner, '"'))
        return fc_json_unexpected(scanner, "a key in double quotes", err);
    bool is_sound;
    const fc_status status = scan_string(scanner, key, &is_sound, err);
    if (status != FC_OK) return status;

    fc_input *input = scanner->input;
    if (input->at < input->end && *input->at == ':') {
        input->at++;
        *more = true;
        return FC_OK;
    }
    /* Looking further for the colon may move the window that the key lies in. */
    if (key->data != scanner->text.data) {
        scanner->text.size = 0;
        fc_buffer_append(&scanner->text, key->data, key->size);
        *key = fc_buffer_bytes(&scanner->text);
    }
    *more = fc_json_take(scanner, ':');
    return *more ? FC_OK : fc_json_unexpected(scanner, "':'", err);
}

/* A line feed still ends a string: the line was more likely cut short, and the next is a record. */
static fc_status skip_string(fc_json_scanner *scanner, fc_error *err) {
    fc_input *input = scanner->input;
    input->at++;
    for (bool is_escaped = false; input->at < input->end; look_ahead(scanner)) {
        for (const uint8_t *at = input->at; at < input->end; at++) {
            if (*at == '\n') return refuse_open_string(err);
            if (*at == '"' && !is_escaped) {
                input->at = at + 1;
                return FC_OK;
            }
            is_escaped = *at == '\\' && !is_escaped;
        }
        input->at = input->end;
    }
    return refuse_open_string(err);
}

static fc_status skip_scalar(fc_json_scanner *scanner, fc_error *err) {
    const int first = fc_json_peek(scanner);
    if (first == '"') return skip_string(scanner, err);
    if (first == FC_JSON_END || !is_in_word((uint8_t)first))
        return fc_json_unexpected(scanner, "a value", err);
    fc_input *input = scanner->input;
    while (input->at < input->end && is_in_word(*input->at)) {
        if (++input->at == input->end) look_ahead(scanner);
    }
    return FC_OK;
}

static fc_status skip_nested(fc_json_scanner *scanner, size_t depth, fc_error *err) {
    const int opening = fc_json_peek(scanner);
    if (opening != '[' && opening != '{') return skip_scalar(scanner, err);
    if (depth == FC_MAX_JSON_DEPTH)
        return fc_fail(err, FC_ERR_INPUT, "nested deeper than the limit of %d", FC_MAX_JSON_DEPTH);
    for (size_t index = 0;; index++) {
        bool more;
        fc_bytes key;
        fc_status status = opening == '[' ? fc_json_next_item(scanner, index, &more, err)
                                          : fc_json_next_member(scanner, index, &key, &more, err);
        if (more) status = skip_nested(scanner, depth + 1, err);
        if (status != FC_OK || !more) return status;
    }
}

fc_status fc_json_skip_value(fc_json_scanner *scanner, fc_error *err) {
    return skip_nested(scanner, 0, err);
}

fc_status fc_json_copy_value(fc_json_scanner *scanner, fc_json_copy *copy, fc_error *err) {
    copy->text.size = 0;
    copy->line = scanner->line;
    scanner->copy = &copy->text;
    scanner->copied_to = scanner->input->at;
    const fc_status status = fc_json_skip_value(scanner, err);
    update_copy(scanner);
    scanner->copy = NULL;
    if (status != FC_OK || copy->text.size <= FC_MAX_VALUE_BYTES) return status;
    return fc_fail(err, FC_ERR_INPUT, "the value is larger than the limit of 2 GiB");
}

fc_status fc_json_expect_end(fc_json_scanner *scanner, fc_error *err) {
    if (fc_json_peek(scanner) == FC_JSON_END) return FC_OK;
    return fc_json_unexpected(scanner, "nothing after the value", err);
}

static void prepend_step(fc_buffer *path, const char *step) {
    const size_t size = strlen(step), old_size = path->size;
    const bool dot = old_size > 0 && path->data[0] != '[';
    fc_buffer_extend(path, size + dot);
    memmove(path->data + size + dot, path->data, old_size);
    memmove(path->data, step, size);
    if (dot) path->data[size] = '.';
}

fc_status fc_json_in_field(fc_json_scanner *scanner, fc_status status, const char *name) {
    if (status != FC_OK) prepend_step(&scanner->path, name);
    return status;
}

fc_status fc_json_in_item(fc_json_scanner *scanner, fc_status status, size_t index) {
    if (status == FC_OK) return status;
    char step[32];
    snprintf(step, sizeof step, "[%zu]", index);
    return fc_json_in_field(scanner, status, step);
}

fc_status fc_json_locate(fc_json_scanner *scanner, fc_status status, fc_error *err) {
    if (status != FC_OK && scanner->path.size)
        fc_error_prefix(err, "%s", fc_buffer_text(&scanner->path));
    scanner->path.size = 0;
    if (status != FC_OK && scanner->input->name)
        fc_error_prefix(err, "%s: line %zu", scanner->input->name, scanner->line);
    return fc_input_verdict(scanner->input, status, err);
}
