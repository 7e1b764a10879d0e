/* JSON token by token, from an input of any length. */
#ifndef FC_FORMATS_JSON_SCANNER_H
#define FC_FORMATS_JSON_SCANNER_H

#include "formats/input.h"
#include "formats/number.h"

/* How deep a value may be nested where it is only skipped. Elsewhere the type sets the depth. */
#define FC_MAX_JSON_DEPTH 2048

enum { FC_JSON_END = -1 };

/* Starts as {.input, .line = 1}. */
typedef struct fc_json_scanner {
    fc_input *input;
    size_t line;
    bool by_line;   /* A line break is a token, as in JSON Lines. */
    fc_buffer text; /* A string that could not be borrowed from the input. */
    fc_buffer path; /* After a failure: the field that it lies in. */

    fc_buffer *copy; /* During fc_json_copy_value, with how far it has come. */
    const uint8_t *copied_to;
} fc_json_scanner;

void fc_json_scanner_free(fc_json_scanner *scanner);

int fc_json_peek_slowly(fc_json_scanner *scanner);

/* The first byte of the next token, or FC_JSON_END. Any token but a string is then wholly pending.
 */
static inline int fc_json_peek(fc_json_scanner *scanner) {
    fc_input *input = scanner->input;
    if (input->end - input->at > 2 * FC_MAX_NUMBER_CHARS) {
        input->at += *input->at == ' ';
        if (*input->at > ' ') return *input->at;
    }
    return fc_json_peek_slowly(scanner);
}

/* Passes the next token if it is `punctuation`. */
static inline bool fc_json_take(fc_json_scanner *scanner, char punctuation) {
    if (fc_json_peek(scanner) != punctuation) return false;
    scanner->input->at++;
    return true;
}

/* The letters, digits, signs and points that come next, without passing them. */
fc_bytes fc_json_peek_word(fc_json_scanner *scanner);

/* Passes the next token if it is a number. */
bool fc_json_take_number(fc_json_scanner *scanner, fc_decimal *number);

/* Passes the next token if it is `word`, such as null. */
bool fc_json_take_word(fc_json_scanner *scanner, const char *word);

/* Passes the line break that fc_json_peek gave. */
void fc_json_take_line_break(fc_json_scanner *scanner);

/* FC_ERR_INPUT: "expected `wanted`, found" the next token. */
fc_status fc_json_unexpected(fc_json_scanner *scanner, const char *wanted, fc_error *err);

/* Strings are borrowed until the scanner is next used. The escapes \udc80 to \udcff stand for the
 * bytes 0x80 to 0xff, as in Python's surrogateescape. */
fc_status fc_json_scan_string(fc_json_scanner *scanner, fc_bytes *text, fc_error *err);

/* The same for a string that may hold anything. *is_sound is whether fc_json_scan_string would have
 * taken it. A wrong escape gives a byte that is not UTF-8. */
fc_status fc_json_scan_any_string(fc_json_scanner *scanner, fc_bytes *text, bool *is_sound,
                                  fc_error *err);

/* To be called before each item of an array and once after the last, when *more becomes false.
 * `index` counts the items so far; at 0 this passes the opening bracket. */
static inline fc_status fc_json_next_item(fc_json_scanner *scanner, size_t index, bool *more,
                                          fc_error *err) {
    *more = false;
    if (index == 0) {
        if (!fc_json_take(scanner, '[')) return fc_json_unexpected(scanner, "an array", err);
        *more = !fc_json_take(scanner, ']');
        return FC_OK;
    }
    *more = fc_json_take(scanner, ',');
    if (*more || fc_json_take(scanner, ']')) return FC_OK;
    return fc_json_unexpected(scanner, "',' or ']'", err);
}

/* Likewise for the members of an object, giving each key as fc_json_scan_any_string does. The
 * value comes next. */
fc_status fc_json_next_member(fc_json_scanner *scanner, size_t index, fc_bytes *key, bool *more,
                              fc_error *err);

/* Checks only what tells where the value ends: strings, numbers and words may hold anything. */
fc_status fc_json_skip_value(fc_json_scanner *scanner, fc_error *err);

/* A value that was put aside, to be read later or twice. Starts as {0}. */
typedef struct fc_json_copy {
    fc_buffer text;
    size_t line;
} fc_json_copy;

/* Skips a value, and replaces the content of `copy` with it. */
fc_status fc_json_copy_value(fc_json_scanner *scanner, fc_json_copy *copy, fc_error *err);

fc_status fc_json_expect_end(fc_json_scanner *scanner, fc_error *err);

/* While a failure unwinds, these note the field or item that it came from, and give `status`. */
fc_status fc_json_in_field(fc_json_scanner *scanner, fc_status status, const char *name);
fc_status fc_json_in_item(fc_json_scanner *scanner, fc_status status, size_t index);

/* Puts the noted path before a failure's message; and, if the input is a file, its name and the
 * line. A fault of the input itself takes the place of `status`. */
fc_status fc_json_locate(fc_json_scanner *scanner, fc_status status, fc_error *err);

#endif
