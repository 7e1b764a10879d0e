#include "engine/sql/direct/tokens.h"

#include "base/memory.h"

#include <sqlite3.h>

#define DIGITS "0123456789"
#define BYTE_ORDER_MARK "\xEF\xBB\xBF" /* White space to SQLite, but only between tokens. */

enum { MAX_TOKENS = 2048, MAX_TOKEN_BYTES = 1024 };

bool fc_direct_names_match(fc_bytes a, fc_bytes b) {
    return a.size == b.size && a.size > 0 &&
           sqlite3_strnicmp((const char *)a.data, (const char *)b.data, (int)a.size) == 0;
}

bool fc_direct_token_is(const fc_direct_token *token, const char *keyword) {
    return token->kind == FC_DIRECT_KEYWORD &&
           fc_direct_names_match(token->text, fc_bytes_of(keyword));
}

static const char *skip_blanks(const char *at) {
    for (;;) {
        at += strspn(at, " \t\n\f\r");
        if (strncmp(at, "--", 2) == 0) {
            at += strcspn(at, "\n");
            continue;
        }
        const char *end = strncmp(at, "/*", 2) == 0 ? strstr(at + 2, "*/") : NULL;
        if (!end) return at;
        at = end + 2;
    }
}

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static size_t measure_word(const char *at) {
    const char *end = at;
    while (is_digit(*end) || *end == '_' || (*end & 0x80) ||
           ((*end | 0x20) >= 'a' && (*end | 0x20) <= 'z'))
        end++;
    return (size_t)(end - at);
}

/* Each of these gives 0 for a token that it does not know. */

static size_t measure_number(const char *at) {
    const char *end = at + strspn(at, DIGITS);
    if (*end == '.') end += 1 + strspn(end + 1, DIGITS);
    if (*end == 'e' || *end == 'E') {
        end += end[1] == '+' || end[1] == '-' ? 2 : 1;
        end += strspn(end, DIGITS);
    }
    return measure_word(end) ? 0 : (size_t)(end - at);
}

static size_t measure_quoted(const char *at) {
    const char *end = strchr(at + 1, *at);
    while (end && end[1] == *at)
        end = *at == '\'' ? strchr(end + 2, *at) : NULL;
    return end ? (size_t)(end + 1 - at) : 0;
}

static size_t measure_symbol(const char *at) {
    static const char *const pairs[] = {"<=", ">=", "<>", "!=", "==", "<<", ">>", "->"};
    for (size_t i = 0; i < FC_COUNT_OF(pairs); i++)
        if (strncmp(at, pairs[i], 2) == 0) return 2;
    return strchr("()+-*/%<>=,.;", *at) != NULL;
}

/* SQLite lets many keywords serve as names. These mean nothing else wherever we read a name. */
static bool is_keyword(fc_bytes word) {
    static const char *const names[] = {"action", "first", "groups", "key", "last",
                                        "plan",   "query", "temp",   "view"};
    for (size_t i = 0; i < FC_COUNT_OF(names); i++)
        if (fc_direct_names_match(word, fc_bytes_of(names[i]))) return false;
    return sqlite3_keyword_check((const char *)word.data, (int)word.size);
}

static size_t read_token(const char *at, fc_direct_token *out) {
    *out = (fc_direct_token){FC_DIRECT_LITERAL, {(const uint8_t *)at, 0}};
    if (*at == '\'') return out->text.size = measure_quoted(at);
    if (is_digit(*at) || (*at == '.' && is_digit(at[1])))
        return out->text.size = measure_number(at);
    if (*at == '"') {
        const size_t size = measure_quoted(at);
        *out = (fc_direct_token){FC_DIRECT_NAME, {out->text.data + 1, size ? size - 2 : 0}};
        return out->text.size ? size : 0;
    }
    out->text.size = measure_word(at);
    out->kind = out->text.size && !is_keyword(out->text) ? FC_DIRECT_NAME : FC_DIRECT_KEYWORD;
    return out->text.size ? out->text.size : (out->text.size = measure_symbol(at));
}

bool fc_direct_split(const char *sql, fc_buffer *out) {
    if (strstr(sql, BYTE_ORDER_MARK)) return false;
    for (sql = skip_blanks(sql); *sql; sql = skip_blanks(sql)) {
        const size_t size = read_token(sql, FC_PUSH(fc_direct_token, out));
        if (size == 0 || size > MAX_TOKEN_BYTES || FC_ITEM_COUNT(fc_direct_token, out) > MAX_TOKENS)
            return false;
        sql += size;
    }
    *FC_PUSH(fc_direct_token, out) = (fc_direct_token){0};
    return true;
}
