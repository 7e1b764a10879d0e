#include "support/random_values.h"

#include "support/support.h"
#include "types/dtype.h"

enum { MAX_FIELDS = 4, MAX_RANK = 3, MAX_LENGTH = 3, MAX_DEPTH = 3 };

static const char *const field_names[MAX_FIELDS] = {"a", "b", "c", "d"};

static bool one_in(fc_random *random, uint64_t count) {
    return fc_random_below(random, count) == 0;
}

static size_t up_to(fc_random *random, size_t most) {
    return fc_random_below(random, most + 1);
}

static fc_type *open_tensor(fc_random *random, fc_dtype dtype, const int64_t *known, size_t rank) {
    int64_t dims[FC_MAX_RANK];
    if (one_in(random, 8)) rank = FC_UNKNOWN_RANK;
    for (size_t i = 0; rank != FC_UNKNOWN_RANK && i < rank; i++)
        dims[i] = one_in(random, 4) ? FC_UNKNOWN_DIM : known[i];
    fc_error err;
    fc_type *type;
    assert_ok(fc_type_new_tensor(dtype, dims, rank, &type, &err));
    return type;
}

static fc_type *take_struct(const char *const *names, fc_type **fields, size_t count) {
    fc_error err;
    fc_type *type;
    assert_ok(fc_type_new_struct(names, (const fc_type *const *)fields, count, &type, &err));
    for (size_t i = 0; i < count; i++)
        fc_type_free(fields[i]);
    return type;
}

static fc_type *take_sequence(fc_type *element) {
    fc_error err;
    fc_type *type;
    assert_ok(fc_type_new_sequence(element, &type, &err));
    fc_type_free(element);
    return type;
}

static fc_type *take_tensor(fc_type *tensor, bool optional) {
    if (!optional) return tensor;
    fc_error err;
    fc_type *type;
    assert_ok(fc_type_new_optional(tensor, &type, &err));
    fc_type_free(tensor);
    return type;
}

static fc_type *any_type(fc_random *random, int depth, bool in_sequence, bool optional) {
    if (depth < MAX_DEPTH && !in_sequence && one_in(random, 4))
        return take_sequence(any_type(random, depth + 1, true, optional));
    if (depth < MAX_DEPTH && one_in(random, 2)) {
        fc_type *fields[MAX_FIELDS];
        const size_t count = up_to(random, MAX_FIELDS);
        for (size_t i = 0; i < count; i++)
            fields[i] = any_type(random, depth + 1, in_sequence, optional);
        return take_struct(one_in(random, 3) ? NULL : field_names, fields, count);
    }
    int64_t dims[MAX_RANK];
    for (size_t i = 0; i < MAX_RANK; i++)
        dims[i] = (int64_t)up_to(random, MAX_LENGTH);
    const fc_dtype dtype = (fc_dtype)fc_random_below(random, FC_DTYPE_COUNT);
    fc_type *tensor = open_tensor(random, dtype, dims, up_to(random, MAX_RANK));
    return take_tensor(tensor, optional && one_in(random, 2));
}

fc_type *fc_random_type(fc_random *random) {
    return any_type(random, 0, false, false);
}

fc_type *fc_random_type_with_optional(fc_random *random) {
    return any_type(random, 0, false, true);
}

fc_type *fc_random_wider_type(fc_random *random, const fc_type *type) {
    if (fc_type_kind_of(type) == FC_TYPE_TENSOR)
        return take_tensor(
            open_tensor(random, fc_type_dtype(type), fc_type_dims(type), fc_type_rank(type)),
            fc_type_is_optional(type));
    if (fc_type_kind_of(type) == FC_TYPE_SEQUENCE)
        return take_sequence(fc_random_wider_type(random, fc_type_child(type, 0)));
    fc_type *fields[MAX_FIELDS];
    const size_t count = fc_type_child_count(type);
    if (count > MAX_FIELDS) fail_with("%s is not from fc_random_type", fc_type_compact(type));
    for (size_t i = 0; i < count; i++)
        fields[i] = fc_random_wider_type(random, fc_type_child(type, i));
    return take_struct(field_names, fields, count);
}

static void add_element(fc_random *random, fc_column *tensor) {
    static const char *const texts[] = {"", "a", "two words", "\"q\",\\\n", "\xc3\xa9\xe2\x82\xac"};
    if (tensor->dtype == FC_STR) {
        fc_column_add_text(tensor, fc_bytes_of(texts[fc_random_below(random, FC_COUNT_OF(texts))]));
        return;
    }
    uint8_t *bytes = fc_column_add_elements(tensor, 1);
    for (size_t i = 0; i < tensor->element_size; i++)
        bytes[i] = (uint8_t)up_to(random, tensor->dtype == FC_BOOL ? 1 : UINT8_MAX);
}

static void add_tensor(fc_random *random, fc_column *tensor) {
    if (tensor->optional && one_in(random, 3)) {
        fc_column_add_missing(tensor);
        return;
    }
    const bool open = fc_type_rank(tensor->type) == FC_UNKNOWN_RANK;
    const size_t rank = open ? up_to(random, MAX_RANK) : fc_type_rank(tensor->type);
    int64_t dims[FC_MAX_RANK];
    size_t count = 1;
    for (size_t i = 0; i < rank; i++) {
        dims[i] = open ? FC_UNKNOWN_DIM : fc_type_dims(tensor->type)[i];
        if (dims[i] == FC_UNKNOWN_DIM) dims[i] = (int64_t)up_to(random, MAX_LENGTH);
        count *= (size_t)dims[i];
    }
    for (size_t i = 0; i < count; i++)
        add_element(random, tensor);
    fc_column_end_tensor(tensor, dims, rank);
}

void fc_random_rows(fc_random *random, fc_column *column, size_t count) {
    for (size_t row = 0; row < count; row++) {
        if (column->kind == FC_TYPE_TENSOR) {
            add_tensor(random, column);
            continue;
        }
        const size_t rows = column->kind == FC_TYPE_SEQUENCE ? up_to(random, MAX_LENGTH) : 1;
        for (size_t i = 0; i < column->child_count; i++)
            fc_random_rows(random, &column->children[i], rows);
        fc_column_end_row(column);
    }
}

fc_column *fc_test_new_column(const char *text) {
    fc_error err;
    fc_type *type;
    assert_ok(fc_type_parse(text, &type, &err));
    assert_ok(fc_column_check_type(type, &err));
    fc_column *column = fc_column_new(type);
    fc_type_free(type);
    return column;
}
