/* Reads the notation:
 *
 *   type    = primary { "?" | "*" | "@" placement }
 *   primary = dtype [ "[" dims "]" ] | "'" dtype "'(shape=None)" | "placement" | label
 *           | "<" [ field { "," field } ] ">" | "(" [ type ] "->" type ")"
 *           | "{" type "}@" placement
 *   field   = [ name "=" ] type
 */
#include "base/memory.h"
#include "base/text.h"
#include "types/dtype.h"
#include "types/node.h"

#define SPACES " \t\r\n"
#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"

/* Each takes some hundred bytes, in the type and again in every column of it. */
enum { MAX_PARTS = 100000 };

typedef struct parser {
    const char *at;
    size_t depth, parts;
    fc_error *err;
} parser;

static fc_status parse_type(parser *p, fc_type **out);

size_t fc_type_word_size(const char *text) {
    return *text && strchr(LETTERS, *text) ? strspn(text, LETTERS DIGITS) : 0;
}

/* Drops `suffix`, and any spaces after it, from the first *size bytes of `text`. */
static bool drop_suffix(const char *text, size_t *size, const char *suffix) {
    while (*size && strchr(SPACES, text[*size - 1]))
        --*size;
    size_t length = strlen(suffix);
    if (*size < length || memcmp(text + *size - length, suffix, length) != 0) return false;
    *size -= length;
    return true;
}

size_t fc_type_name_size(const char *text) {
    size_t size = strcspn(text, "<>=,");
    if (text[size] != '=') return 0;
    /* The notation has one "=" of its own, in 'int32'(shape=None). */
    size_t rest = size;
    bool is_unknown_rank = drop_suffix(text, &rest, "shape") && drop_suffix(text, &rest, "(") &&
                           drop_suffix(text, &rest, "'");
    return is_unknown_rank ? 0 : size;
}

static void skip_spaces(parser *p) {
    p->at += strspn(p->at, SPACES);
}

static bool skip(parser *p, const char *token) {
    skip_spaces(p);
    size_t size = strlen(token);
    if (strncmp(p->at, token, size) != 0) return false;
    p->at += size;
    return true;
}

static fc_status expected(const parser *p, const char *what) {
    if (!*p->at) return fc_fail(p->err, FC_ERR_INPUT, "expected %s, but the text ends", what);
    return fc_fail(p->err, FC_ERR_INPUT, "expected %s before %s", what,
                   fc_quote(fc_bytes_of(p->at)).text);
}

/* The next word, which may be empty, without passing it. */
static fc_bytes peek_word(parser *p) {
    skip_spaces(p);
    return (fc_bytes){(const uint8_t *)p->at, fc_type_word_size(p->at)};
}

static fc_status parse_dtype(parser *p, fc_dtype *dtype) {
    fc_bytes word = peek_word(p);
    if (fc_dtype_from_name(word, dtype)) {
        p->at += word.size;
        return FC_OK;
    }
    char *text = fc_strndup(p->at, word.size);
    const char *closest = fc_dtype_closest_name(text);
    free(text);
    if (!closest) return fc_fail(p->err, FC_ERR_INPUT, "%s is not a dtype", fc_quote(word).text);
    return fc_fail(p->err, FC_ERR_INPUT, "%s is not a dtype; did you mean %s?", fc_quote(word).text,
                   closest);
}

static fc_status parse_dim(parser *p, int64_t *dim) {
    *dim = FC_UNKNOWN_DIM;
    if (skip(p, "?")) return FC_OK;
    size_t size = strspn(p->at, DIGITS);
    if (size == 0) return expected(p, "a size or \"?\"");
    *dim = 0;
    for (size_t i = 0; i < size; i++) {
        int digit = p->at[i] - '0';
        if (*dim > (INT64_MAX - digit) / 10) return expected(p, "a size below 2^63");
        *dim = *dim * 10 + digit;
    }
    p->at += size;
    return FC_OK;
}

static fc_status parse_tensor(parser *p, fc_type **out) {
    fc_dtype dtype;
    fc_status status = parse_dtype(p, &dtype);
    if (status != FC_OK) return status;
    int64_t dims[FC_MAX_RANK + 1]; /* One too many, for the constructor to refuse. */
    size_t rank = 0;
    if (skip(p, "[") && !skip(p, "]")) {
        do {
            status = parse_dim(p, &dims[rank++]);
            if (status != FC_OK) return status;
        } while (rank <= FC_MAX_RANK && skip(p, ","));
        if (rank <= FC_MAX_RANK && !skip(p, "]")) return expected(p, "\",\" or \"]\"");
    }
    return fc_type_new_tensor(dtype, dims, rank, out, p->err);
}

static fc_status parse_unknown_rank(parser *p, fc_type **out) {
    fc_dtype dtype;
    fc_status status = parse_dtype(p, &dtype);
    if (status != FC_OK) return status;
    static const char *const tokens[] = {"'", "(", "shape", "=", "None", ")"};
    for (size_t i = 0; i < FC_COUNT_OF(tokens); i++) {
        if (!skip(p, tokens[i])) return expected(p, "the rest of 'DTYPE'(shape=None)");
    }
    return fc_type_new_tensor(dtype, NULL, FC_UNKNOWN_RANK, out, p->err);
}

static fc_status parse_word(parser *p, fc_type **out) {
    fc_bytes word = peek_word(p);
    if (word.size == 0) return expected(p, "a type");
    fc_dtype dtype;
    if (fc_dtype_from_name(word, &dtype) || p->at[word.size] == '[' || p->at[word.size] == '?')
        return parse_tensor(p, out);
    char *label = fc_strndup(p->at, word.size);
    p->at += word.size;
    fc_status status = strcmp(label, "placement") == 0 ? fc_type_new_placement(out, p->err)
                                                       : fc_type_new_abstract(label, out, p->err);
    free(label);
    return status;
}

/* The caller frees the name, which is NULL if the field has none. */
static char *parse_name(parser *p) {
    skip_spaces(p);
    const char *start = p->at;
    size_t size = fc_type_name_size(start);
    if (size == 0) return NULL;
    p->at += size + 1;
    while (strchr(SPACES, start[size - 1]))
        size--;
    return fc_strndup(start, size);
}

static fc_status parse_struct(parser *p, fc_type **out) {
    if (skip(p, ">")) return fc_type_new_struct(NULL, NULL, 0, out, p->err);
    fc_buffer names = {0};
    fc_buffer fields = {0};
    fc_status status;
    do {
        *FC_PUSH(char *, &names) = parse_name(p);
        status = parse_type(p, FC_PUSH(fc_type *, &fields));
    } while (status == FC_OK && skip(p, ","));
    if (status == FC_OK && !skip(p, ">")) status = expected(p, "\",\" or \">\"");

    size_t count = FC_ITEM_COUNT(char *, &names);
    if (status == FC_OK)
        status = fc_type_new_struct(FC_ITEMS(const char *, &names),
                                    FC_ITEMS(const fc_type *, &fields), count, out, p->err);
    for (size_t i = 0; i < count; i++) {
        free(FC_ITEMS(char *, &names)[i]);
        fc_type_free(FC_ITEMS(fc_type *, &fields)[i]);
    }
    fc_buffer_free(&names);
    fc_buffer_free(&fields);
    return status;
}

static fc_status parse_function(parser *p, fc_type **out) {
    fc_type *parameter = NULL;
    fc_type *result = NULL;
    fc_status status = FC_OK;
    if (!skip(p, "->")) {
        status = parse_type(p, &parameter);
        if (status == FC_OK && !skip(p, "->")) status = expected(p, "\"->\"");
    }
    if (status == FC_OK) status = parse_type(p, &result);
    if (status == FC_OK && !skip(p, ")")) status = expected(p, "\")\"");
    if (status == FC_OK) status = fc_type_new_function(parameter, result, out, p->err);
    fc_type_free(parameter);
    fc_type_free(result);
    return status;
}

static fc_status parse_placement(parser *p, const fc_type *member, bool all_equal, fc_type **out) {
    fc_bytes word = peek_word(p);
    for (fc_placement placement = FC_CLIENTS; placement <= FC_SERVER; placement++) {
        if (!fc_bytes_equal(word, fc_bytes_of(fc_placement_name(placement)))) continue;
        p->at += word.size;
        return fc_type_new_federated(member, placement, all_equal, out, p->err);
    }
    return expected(p, "CLIENTS or SERVER");
}

static fc_status parse_braces(parser *p, fc_type **out) {
    fc_type *member = NULL;
    fc_status status = parse_type(p, &member);
    if (status == FC_OK && !(skip(p, "}") && skip(p, "@"))) status = expected(p, "\"}@\"");
    if (status == FC_OK) status = parse_placement(p, member, false, out);
    fc_type_free(member);
    return status;
}

static fc_status parse_primary(parser *p, fc_type **out) {
    if (skip(p, "<")) return parse_struct(p, out);
    if (skip(p, "(")) return parse_function(p, out);
    if (skip(p, "{")) return parse_braces(p, out);
    if (skip(p, "'")) return parse_unknown_rank(p, out);
    return parse_word(p, out);
}

static fc_status parse_optional(parser *p, const fc_type *inner, fc_type **out) {
    if (inner->optional) return fc_fail(p->err, FC_ERR_INPUT, "? may follow a type only once");
    skip_spaces(p);
    if (*p->at == '[')
        return fc_fail(p->err, FC_ERR_INPUT, "? goes after the shape, as in float32[3]?");
    return fc_type_new_optional(inner, out, p->err);
}

/* Leaves *out NULL on failure. */
static fc_status parse_type(parser *p, fc_type **out) {
    *out = NULL;
    if (p->depth == FC_MAX_TYPE_DEPTH)
        return fc_fail(p->err, FC_ERR_INPUT, "a type may nest at most %d deep", FC_MAX_TYPE_DEPTH);
    if (++p->parts > MAX_PARTS)
        return fc_fail(p->err, FC_ERR_INPUT, "a type may have at most %d tensors and structs",
                       MAX_PARTS);
    p->depth++;
    fc_status status = parse_primary(p, out);
    p->depth--;
    while (status == FC_OK) {
        skip_spaces(p);
        const char suffix = *p->at;
        if (suffix != '?' && suffix != '*' && suffix != '@') break;
        p->at++;
        fc_type *inner = *out;
        *out = NULL;
        if (suffix == '?')
            status = parse_optional(p, inner, out);
        else if (suffix == '*')
            status = fc_type_new_sequence(inner, out, p->err);
        else
            status = parse_placement(p, inner, true, out);
        fc_type_free(inner);
    }
    return status;
}

static size_t count_characters(const char *start, const char *end) {
    size_t count = 0;
    for (; start < end; start++)
        count += ((unsigned char)*start & 0xC0) != 0x80;
    return count;
}

fc_status fc_type_parse(const char *text, fc_type **out, fc_error *err) {
    *out = NULL;
    if (strnlen(text, FC_MAX_TYPE_TEXT + 1) > FC_MAX_TYPE_TEXT)
        return fc_fail(err, FC_ERR_INPUT, "a type may be at most %d bytes long", FC_MAX_TYPE_TEXT);
    parser p = {.at = text, .err = err};
    fc_status status = parse_type(&p, out);
    if (status == FC_OK && *p.at) {
        status = expected(&p, "the end of the type");
        fc_type_free(*out);
        *out = NULL;
    }
    return fc_wrap(err, status, "type %s, at character %zu", fc_quote(fc_bytes_of(text)).text,
                   count_characters(text, p.at) + 1);
}
