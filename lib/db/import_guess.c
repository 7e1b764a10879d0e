#include "db/import_guess.h"

#include "base/memory.h"
#include "base/text.h"
#include "db/import_fields.h"
#include "engine/sql_form.h"
#include "files/number.h"

#include <jansson.h>

typedef struct guess {
    bool has_bool, has_integer, has_real, has_word, has_text, has_object;
    size_t rank;
    int64_t dims[FC_MAX_RANK];
} guess;

static void observe(const json_t *value, size_t depth, guess *seen) {
    double number;
    if (json_is_array(value) && depth < FC_MAX_RANK) {
        const int64_t length = (int64_t)json_array_size(value);
        if (depth == seen->rank) seen->dims[seen->rank++] = length;
        if (seen->dims[depth] != length) seen->dims[depth] = FC_UNKNOWN_DIM;
        for (size_t i = 0; i < json_array_size(value); i++)
            observe(json_array_get(value, i), depth + 1, seen);
    } else if (json_is_string(value)) {
        const bool is_word = fc_number_from_word(fc_bytes_of(json_string_value(value)), &number);
        seen->has_word |= is_word;
        seen->has_text |= !is_word;
    }
    seen->has_bool |= json_is_boolean(value);
    seen->has_integer |= json_is_integer(value);
    seen->has_real |= json_is_real(value);
    seen->has_object |= json_is_object(value);
}

static fc_dtype dtype_of(const guess *seen) {
    if (seen->has_text) return FC_STR;
    if (seen->has_real || (seen->has_integer && seen->has_word)) return FC_FLOAT64;
    if (seen->has_integer) return FC_INT64;
    if (seen->has_bool) return FC_BOOL;
    return seen->rank > 0 ? FC_FLOAT64 : FC_STR;
}

static fc_status add_field(const json_t *lines, const char *name, fc_fields *fields,
                           fc_error *err) {
    guess seen = {0};
    for (size_t i = 0; i < json_array_size(lines); i++)
        observe(json_object_get(json_array_get(lines, i), name), 0, &seen);
    if (seen.has_object)
        return fc_fail(err, FC_ERR_INPUT,
                       "%s holds an object, which does not fit a cell; choose fields with --type",
                       fc_quote(fc_bytes_of(name)).text);
    fc_type *type;
    fc_status status = fc_type_new_tensor(dtype_of(&seen), seen.dims, seen.rank, &type, err);
    if (status != FC_OK) return status;
    fc_fields_add(fields, name, type);
    fc_type_free(type);
    return FC_OK;
}

/* An array of objects; any other value becomes the member `value` of one. */
static json_t *parse_lines(fc_bytes sample) {
    json_t *lines = json_array();
    for (size_t at = 0, size; at < sample.size; at += size + 1) {
        const char *start = (const char *)sample.data + at;
        const char *end = memchr(start, '\n', sample.size - at);
        size = end ? (size_t)(end - start) : sample.size - at;
        json_t *line = json_loadb(start, size, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
        if (line && !json_is_object(line)) line = json_pack("{s:o}", "value", line);
        if (line) json_array_append_new(lines, line);
    }
    return lines;
}

fc_status fc_import_guess_json(fc_bytes sample, const char *key_name, fc_type **out,
                               fc_error *err) {
    *out = NULL;
    json_t *lines = parse_lines(sample), *first = json_array_get(lines, 0);
    fc_fields fields = {0};
    fc_status status = FC_OK;
    if (!first || json_object_size(first) > FC_SQL_MAX_COLUMNS)
        status = fc_fail(err, FC_ERR_INPUT, "its first lines do not show the type; pass --type");
    for (void *at = json_object_iter(first); at && status == FC_OK;
         at = json_object_iter_next(first, at)) {
        const char *name = json_object_iter_key(at);
        if (!key_name || strcmp(name, key_name) != 0) status = add_field(lines, name, &fields, err);
    }
    if (status == FC_OK) status = fc_fields_value_type(&fields, out, err);
    fc_fields_free(&fields);
    json_decref(lines);
    return status;
}
