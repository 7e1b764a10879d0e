#include "formats/avro/schema_json.h"

#include "formats/avro/schema.h"
#include "formats/avro/typed_tensor.h"
#include "formats/escaped_text.h"
#include "formats/json/scanner.h"

/* A record takes three levels of JSON. */
enum { DEEPEST = 3 * FC_AVRO_MAX_SCHEMA_DEPTH + 3 };

static const char *const attributes[] = {
    "type",    "name", "namespace",   "fields", "items",        "values",
    "symbols", "size", "logicalType", "scale",  FC_ESCAPED_KEY, FC_AVRO_TYPED_TENSOR_KEY};

static json_t *checked(json_t *json) {
    if (!json) fc_out_of_memory("a schema", 0);
    return json;
}

static fc_status load(fc_json_scanner *scanner, size_t depth, json_t **out, fc_error *err);

static fc_status load_items(fc_json_scanner *scanner, size_t depth, json_t *array, fc_error *err) {
    for (size_t index = 0;; index++) {
        bool more;
        json_t *item = NULL;
        fc_status status = fc_json_next_item(scanner, index, &more, err);
        if (more) status = load(scanner, depth + 1, &item, err);
        if (item && json_array_append_new(array, item) != 0) fc_out_of_memory("a schema", 0);
        if (status != FC_OK || !more) return status;
    }
}

static const char *find_attribute(fc_bytes key) {
    for (size_t i = 0; i < FC_COUNT_OF(attributes); i++)
        if (fc_bytes_equal(key, fc_bytes_of(attributes[i]))) return attributes[i];
    return NULL;
}

static fc_status load_members(fc_json_scanner *scanner, size_t depth, json_t *object,
                              fc_error *err) {
    for (size_t index = 0;; index++) {
        bool more;
        fc_bytes key;
        fc_status status = fc_json_next_member(scanner, index, &key, &more, err);
        if (!more) return status;
        const char *name = find_attribute(key);
        json_t *value = NULL;
        status = name ? load(scanner, depth + 1, &value, err) : fc_json_skip_value(scanner, err);
        if (value && json_object_set_new(object, name, value) != 0) fc_out_of_memory("a schema", 0);
        if (status != FC_OK) return status;
    }
}

/* *out may be set even on failure. */
static fc_status load(fc_json_scanner *scanner, size_t depth, json_t **out, fc_error *err) {
    if (depth == DEEPEST)
        return fc_fail(err, FC_ERR_INPUT, "nested more than %d deep", FC_AVRO_MAX_SCHEMA_DEPTH);
    const int first = fc_json_peek(scanner);
    if (first == '[' || first == '{') {
        *out = checked(first == '[' ? json_array() : json_object());
        return first == '[' ? load_items(scanner, depth, *out, err)
                            : load_members(scanner, depth, *out, err);
    }
    if (first == '"') {
        fc_bytes text;
        bool is_sound;
        const fc_status status = fc_json_scan_any_string(scanner, &text, &is_sound, err);
        *out = checked(json_stringn_nocheck((const char *)text.data, text.size));
        return status;
    }
    int64_t number;
    const bool is_integer = fc_number_read(fc_json_peek_word(scanner), false, FC_INT64, &number);
    *out = checked(is_integer ? json_integer(number) : json_null());
    return fc_json_skip_value(scanner, err);
}

fc_status fc_avro_schema_json_load(fc_bytes text, json_t **out, fc_error *err) {
    fc_input input;
    fc_input_borrow(text, &input);
    fc_input_skip_bom(&input);
    fc_json_scanner scanner = {.input = &input, .line = 1};
    json_t *root = NULL;
    fc_status status = load(&scanner, 0, &root, err);
    if (status == FC_OK) status = fc_json_expect_end(&scanner, err);
    fc_json_scanner_free(&scanner);
    if (status != FC_OK) json_decref(root);
    *out = status == FC_OK ? root : NULL;
    return fc_wrap(err, status, "not valid");
}
