#include "values/key.h"

#include "values/scalar.h"
#include "values/wire.h"

#include <inttypes.h>
#include <stdio.h>

#define ORDER(x, y) (((x) > (y)) - ((x) < (y)))

fc_column *fc_key_column_new(fc_dtype dtype) {
    fc_type *type;
    fc_error impossible;
    if (fc_type_new_tensor(dtype, NULL, 0, &type, &impossible) != FC_OK) abort();
    fc_column *keys = fc_column_new(type);
    fc_type_free(type);
    return keys;
}

int fc_key_compare(const fc_column *keys, size_t a, size_t b) {
    const fc_dtype dtype = keys->dtype;
    if (dtype == FC_INT32) {
        const int32_t *numbers = FC_ITEMS(const int32_t, &keys->data);
        return ORDER(numbers[a], numbers[b]);
    }
    return fc_key_order(dtype, fc_key_bytes(keys, a), fc_key_bytes(keys, b));
}

int fc_key_compare_fields(const fc_column *fields, size_t count, size_t a, size_t b) {
    int order = 0;
    for (size_t i = 0; order == 0 && i < count; i++)
        order = fc_key_compare(&fields[i], a, b);
    return order;
}

int fc_key_order(fc_dtype dtype, fc_bytes x, fc_bytes y) {
    if (dtype == FC_STR) {
        const size_t shared = FC_MIN(x.size, y.size);
        const int order = shared ? memcmp(x.data, y.data, shared) : 0;
        return order ? order : ORDER(x.size, y.size);
    }
    if (fc_dtype_class_of(dtype) == FC_CLASS_SIGNED) {
        const int64_t m = fc_scalar_to_int64(dtype, x.data), n = fc_scalar_to_int64(dtype, y.data);
        return ORDER(m, n);
    }
    const uint64_t m = fc_scalar_to_uint64(dtype, x.data), n = fc_scalar_to_uint64(dtype, y.data);
    return ORDER(m, n);
}

fc_quoted fc_key_quote(const fc_column *keys, size_t index) {
    const fc_bytes key = fc_key_bytes(keys, index);
    if (keys->dtype == FC_STR) return fc_quote(key);
    fc_quoted digits;
    if (fc_dtype_class_of(keys->dtype) == FC_CLASS_SIGNED)
        snprintf(digits.text, sizeof digits.text, "%" PRId64,
                 fc_scalar_to_int64(keys->dtype, key.data));
    else
        snprintf(digits.text, sizeof digits.text, "%" PRIu64,
                 fc_scalar_to_uint64(keys->dtype, key.data));
    return digits;
}

void fc_keys_encode(const fc_column *keys, fc_buffer *out) {
    if (keys->dtype != FC_STR) {
        fc_buffer_append(out, keys->data.data, keys->data.size);
        return;
    }
    for (size_t i = 0; i < keys->rows; i++)
        fc_wire_put_bytes(out, fc_column_text(keys, i));
}

static bool add_encoded(fc_bytes bytes, fc_column *keys) {
    if (keys->dtype != FC_STR) {
        if (bytes.size % keys->element_size != 0) return false;
        fc_buffer_append(&keys->data, bytes.data, bytes.size);
        keys->rows = bytes.size / keys->element_size;
        return true;
    }
    fc_wire in = fc_wire_over(bytes);
    while (!in.broken && !fc_wire_finished(&in))
        fc_key_add(keys, fc_wire_get_bytes(&in));
    return !in.broken;
}

fc_status fc_keys_decode(fc_bytes bytes, fc_column *keys, fc_error *err) {
    fc_column_truncate(keys, 0);
    bool is_valid = add_encoded(bytes, keys);
    for (size_t i = 1; is_valid && i < keys->rows; i++)
        is_valid = fc_key_compare(keys, i - 1, i) < 0;
    return is_valid ? FC_OK : fc_fail(err, FC_ERR_CORRUPT, "a request with damaged keys");
}
