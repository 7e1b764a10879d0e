/* Tensors and values, for people to read. */
#include "base/text.h"
#include "values/scalar.h"
#include "values/shape.h"

#include <fedcast/value.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_ITEMS = 8, ENOUGH_BYTES = 2000, MAX_DIGITS = 17 };

/* Starts item `index` of a list. False: the list ends here instead, with "...". */
static bool begin_item(fc_buffer *out, size_t index, size_t limit) {
    if (index > 0) fc_buffer_append_text(out, ", ");
    if (index < limit && out->size < ENOUGH_BYTES) return true;
    fc_buffer_append_text(out, "...");
    return false;
}

/* With the fewest digits that read back, but without an exponent for a modest whole number. */
static void put_float(fc_buffer *out, fc_dtype dtype, const uint8_t *element, const char *format) {
    const double value = fc_scalar_to_double(dtype, element);
    int digits = 1;
    for (; digits < MAX_DIGITS; digits++) {
        char text[32];
        uint8_t again[sizeof(double)];
        snprintf(text, sizeof text, "%.*g", digits, value);
        if (digits < 6 && strstr(text, "e+")) continue;
        if (fc_scalar_from_double(dtype, strtod(text, NULL), again) &&
            memcmp(again, element, fc_dtype_size(dtype)) == 0)
            break;
    }
    fc_buffer_printf(out, format, digits, value);
}

static void put_element(fc_buffer *out, const fc_tensor *tensor, size_t index) {
    const fc_dtype dtype = fc_tensor_dtype(tensor);
    const uint8_t *element = (const uint8_t *)fc_tensor_data(tensor) + index * fc_dtype_size(dtype);
    switch (fc_dtype_class_of(dtype)) {
    case FC_CLASS_BOOL: fc_buffer_append_text(out, *element ? "true" : "false"); break;
    case FC_CLASS_SIGNED:
        fc_buffer_printf(out, "%" PRId64, fc_scalar_to_int64(dtype, element));
        break;
    case FC_CLASS_UNSIGNED:
        fc_buffer_printf(out, "%" PRIu64, fc_scalar_to_uint64(dtype, element));
        break;
    case FC_CLASS_FLOAT: put_float(out, dtype, element, "%.*g"); break;
    case FC_CLASS_COMPLEX: {
        const fc_dtype part = dtype == FC_COMPLEX64 ? FC_FLOAT32 : FC_FLOAT64;
        put_float(out, part, element, "%.*g");
        put_float(out, part, element + fc_dtype_size(part), "%+.*gj");
        break;
    }
    case FC_CLASS_TEXT: {
        const fc_str text = ((const fc_str *)fc_tensor_data(tensor))[index];
        fc_buffer_append_text(out,
                              fc_quote((fc_bytes){(const uint8_t *)text.data, text.size}).text);
        break;
    }
    }
}

/* `index` counts the arrays at this depth, and at the last depth the elements. */
static void put_array(fc_buffer *out, const fc_tensor *tensor, size_t depth, size_t index) {
    if (depth == fc_tensor_rank(tensor)) {
        put_element(out, tensor, index);
        return;
    }
    const size_t length = (size_t)fc_tensor_shape(tensor)[depth];
    fc_buffer_append_text(out, "[");
    for (size_t i = 0; i < length && begin_item(out, i, MAX_ITEMS); i++)
        put_array(out, tensor, depth + 1, index * length + i);
    fc_buffer_append_text(out, "]");
}

static void put_tensor(fc_buffer *out, const fc_tensor *tensor) {
    const size_t rank = fc_tensor_rank(tensor);
    fc_buffer_printf(out, "%s%s ", fc_dtype_name(fc_tensor_dtype(tensor)),
                     rank ? fc_shape_format(fc_tensor_shape(tensor), rank).text : "");
    put_array(out, tensor, 0, 0);
}

static void put_value(fc_buffer *out, const fc_value *value) {
    if (fc_value_is_missing(value)) {
        fc_buffer_append_text(out, "missing");
        return;
    }
    if (fc_value_tensor(value)) {
        put_tensor(out, fc_value_tensor(value));
        return;
    }
    const bool is_struct = fc_type_kind_of(fc_value_type(value)) == FC_TYPE_STRUCT;
    const size_t limit = is_struct ? SIZE_MAX : MAX_ITEMS;
    fc_buffer_append_text(out, is_struct ? "<" : "[");
    for (size_t i = 0; i < fc_value_child_count(value) && begin_item(out, i, limit); i++) {
        const char *name = is_struct ? fc_type_field_name(fc_value_type(value), i) : NULL;
        if (name) {
            fc_text_append_printable(out, fc_bytes_of(name));
            fc_buffer_append_text(out, "=");
        }
        put_value(out, fc_value_child(value, i));
    }
    fc_buffer_append_text(out, is_struct ? ">" : "]");
}

static size_t hand_over(fc_buffer *out, char *text, size_t capacity) {
    const size_t length = (size_t)snprintf(text, capacity, "%s", fc_buffer_text(out));
    fc_buffer_free(out);
    return length;
}

size_t fc_tensor_describe(const fc_tensor *tensor, char *text, size_t capacity) {
    fc_buffer out = {0};
    put_tensor(&out, tensor);
    return hand_over(&out, text, capacity);
}

size_t fc_value_describe(const fc_value *value, char *text, size_t capacity) {
    fc_buffer out = {0};
    put_value(&out, value);
    return hand_over(&out, text, capacity);
}
