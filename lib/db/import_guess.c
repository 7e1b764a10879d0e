#include "db/import_guess.h"

#include "base/memory.h"
#include "base/short_bytes.h"
#include "base/text.h"
#include "db/import_fields.h"
#include "engine/sql/form.h"
#include "formats/json/scanner.h"

/* What has been seen under one key. */
typedef struct member {
    char *name;
    size_t name_size;
    bool has_bool, has_integer, has_real, has_word, has_text;
    size_t huge_line; /* Of an integer that float64 would change, or 0. */
    size_t rank;
    int64_t dims[FC_MAX_RANK];
} member;

typedef struct survey {
    const char *key_name;
    fc_buffer members;
    size_t likely;           /* The member after the one last seen. */
    fc_json_scanner scanner; /* Of one line. */
} survey;

static void observe_number(const fc_decimal *number, size_t line, member *seen) {
    const fc_bytes text = number->text;
    if (number->has_point || memchr(text.data, 'e', text.size) ||
        memchr(text.data, 'E', text.size)) {
        seen->has_real = true;
        return;
    }
    seen->has_integer = true;
    const uint64_t digits = number->digits;
    const bool is_exact =
        !number->inexact && (!digits || digits >> __builtin_ctzll(digits) >> 53 == 0);
    if (!is_exact && !seen->huge_line) seen->huge_line = line;
}

static fc_status observe(fc_json_scanner *scanner, size_t depth, member *seen, fc_error *err);

static fc_status observe_array(fc_json_scanner *scanner, size_t depth, member *seen,
                               fc_error *err) {
    if (depth == FC_MAX_RANK)
        return fc_fail(err, FC_ERR_INPUT, "the rank is above the limit of %d", FC_MAX_RANK);
    const bool is_first = depth == seen->rank;
    seen->rank += is_first;
    for (size_t count = 0;; count++) {
        bool more;
        fc_status status = fc_json_next_item(scanner, count, &more, err);
        if (more) status = observe(scanner, depth + 1, seen, err);
        if (status != FC_OK) return status;
        if (more) continue;
        const int64_t length = (int64_t)count;
        seen->dims[depth] = is_first || seen->dims[depth] == length ? length : FC_UNKNOWN_DIM;
        return FC_OK;
    }
}

static fc_status observe(fc_json_scanner *scanner, size_t depth, member *seen, fc_error *err) {
    const int first = fc_json_peek(scanner);
    fc_decimal number;
    double special;
    if (first == '[') return observe_array(scanner, depth, seen, err);
    if (first == '{')
        return fc_fail(err, FC_ERR_INPUT,
                       "%s holds an object, which does not fit a cell; choose fields with --type",
                       fc_quote(fc_bytes_of(seen->name)).text);
    if (first == '"') {
        fc_bytes text;
        const fc_status status = fc_json_scan_string(scanner, &text, err);
        *(fc_number_from_word(text, &special) ? &seen->has_word : &seen->has_text) = true;
        return status;
    }
    if (fc_json_take_number(scanner, &number)) {
        observe_number(&number, scanner->line, seen);
        return FC_OK;
    }
    seen->has_bool |= first == 't' || first == 'f';
    seen->has_real |= fc_number_from_word(fc_json_peek_word(scanner), &special);
    return fc_json_skip_value(scanner, err);
}

static fc_status observe_member(survey *so_far, fc_bytes name, fc_error *err) {
    if (so_far->key_name && fc_bytes_equal(name, fc_bytes_of(so_far->key_name)))
        return fc_json_skip_value(&so_far->scanner, err);
    const size_t count = FC_ITEM_COUNT(member, &so_far->members);
    for (size_t i = 0; i < count; i++) {
        member *seen = &FC_ITEMS(member, &so_far->members)[(so_far->likely + i) % count];
        if (fc_equal_short(name, (fc_bytes){(const uint8_t *)seen->name, seen->name_size})) {
            so_far->likely = (so_far->likely + i + 1) % count;
            return observe(&so_far->scanner, 0, seen, err);
        }
    }
    if (count == FC_SQL_MAX_COLUMNS)
        return fc_fail(err, FC_ERR_INPUT, "more keys than the limit of %d; choose some with --type",
                       FC_SQL_MAX_COLUMNS);
    if (memchr(name.data, 0, name.size))
        return fc_fail(err, FC_ERR_INPUT, "a field cannot be called %s", fc_quote(name).text);
    member *added = FC_PUSH(member, &so_far->members);
    *added =
        (member){.name = fc_strndup((const char *)name.data, name.size), .name_size = name.size};
    return observe(&so_far->scanner, 0, added, err);
}

/* A line that is not an object counts as the member `value` of one. */
static fc_status observe_line(survey *so_far, fc_error *err) {
    const int first = fc_json_peek(&so_far->scanner);
    if (first == FC_JSON_END) return FC_OK;
    if (first != '{') return observe_member(so_far, fc_bytes_of("value"), err);
    for (size_t index = 0;; index++) {
        bool more;
        fc_bytes name;
        fc_status status = fc_json_next_member(&so_far->scanner, index, &name, &more, err);
        if (more) status = observe_member(so_far, name, err);
        if (status != FC_OK || !more) return status;
    }
}

static fc_status observe_lines(fc_line_reader *lines, survey *so_far, fc_error *err) {
    for (;;) {
        fc_bytes line;
        bool found;
        fc_status status = fc_line_reader_next(lines, &line, &found, err);
        if (status != FC_OK || !found) return status;
        fc_input text;
        fc_input_borrow(line, &text);
        so_far->scanner.input = &text;
        so_far->scanner.line = lines->line;
        status = observe_line(so_far, err);
        so_far->scanner.input = NULL;
        if (status != FC_OK)
            return fc_wrap(err, status, "%s: line %zu", lines->input.name, lines->line);
    }
}

static fc_dtype dtype_of(const member *seen) {
    if (seen->has_text) return FC_STR;
    if (seen->has_real || (seen->has_integer && seen->has_word)) return FC_FLOAT64;
    if (seen->has_integer) return FC_INT64;
    if (seen->has_bool) return FC_BOOL;
    return seen->rank > 0 && !seen->has_word ? FC_FLOAT64 : FC_STR;
}

static fc_status add_field(const member *seen, fc_fields *fields, fc_error *err) {
    const fc_dtype dtype = dtype_of(seen);
    if (dtype == FC_FLOAT64 && seen->huge_line)
        return fc_fail(err, FC_ERR_INPUT,
                       "line %zu: %s has an integer that float64 would round, and other lines "
                       "need a float; pass --type",
                       seen->huge_line, fc_quote(fc_bytes_of(seen->name)).text);
    fc_type *type;
    const fc_status status = fc_type_new_tensor(dtype, seen->dims, seen->rank, &type, err);
    if (status != FC_OK) return status;
    fc_fields_add(fields, seen->name, type);
    fc_type_free(type);
    return FC_OK;
}

static fc_status type_of(const fc_buffer *members, fc_type **out, fc_error *err) {
    const size_t count = FC_ITEM_COUNT(member, members);
    if (count == 0) return fc_fail(err, FC_ERR_INPUT, "no line shows the type; pass --type");
    fc_fields fields = {0};
    fc_status status = FC_OK;
    for (size_t i = 0; i < count && status == FC_OK; i++)
        status = add_field(&FC_ITEMS(const member, members)[i], &fields, err);
    if (status == FC_OK) status = fc_fields_value_type(&fields, out, err);
    fc_fields_free(&fields);
    return status;
}

fc_status fc_import_guess_json(fc_line_reader *lines, const char *key_name, fc_type **out,
                               fc_error *err) {
    survey so_far = {.key_name = key_name};
    *out = NULL;
    fc_status status = fc_input_mark(&lines->input, err);
    if (status != FC_OK) goto done;
    status = observe_lines(lines, &so_far, err);
    if (status != FC_OK) goto done;
    lines->line = 0;
    status = fc_input_rewind(&lines->input, err);
    if (status != FC_OK) goto done;
    status = fc_wrap(err, type_of(&so_far.members, out, err), "%s", lines->input.name);
done:
    for (size_t i = 0; i < FC_ITEM_COUNT(member, &so_far.members); i++)
        free(FC_ITEMS(member, &so_far.members)[i].name);
    fc_buffer_free(&so_far.members);
    fc_json_scanner_free(&so_far.scanner);
    return status;
}
