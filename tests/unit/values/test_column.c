#include "support/random_values.h"
#include "support/support.h"
#include "values/value_column.h"

static void copies_keep_every_value(void **state) {
    static const size_t order[] = {3, 0, 3, 1, 2, 3, 0};
    (void)state;
    for (uint64_t seed = 0; seed < 2000; seed++) {
        fc_error err;
        fc_random random = {seed};
        fc_type *type = seed % 2 ? fc_random_type_with_optional(&random) : fc_random_type(&random);
        fc_type *wider = fc_random_wider_type(&random, type);
        fc_column *source = fc_column_new(type), *copy = fc_column_new(wider);
        fc_random_rows(&random, source, 4);
        fc_column_gather(copy, source, order, 3);
        const size_t bytes = fc_column_bytes(copy);
        fc_random_rows(&random, copy, 2);
        if (copy->child_count > 0) fc_random_rows(&random, copy->children, 1); /* Half a row. */
        fc_column_truncate(copy, 3);
        assert_int_equal(fc_column_bytes(copy), bytes);
        fc_column_append(copy, source, 1, 3);
        fc_value *value;
        assert_ok(fc_value_from_column(source, 0, &value, &err));
        assert_ok(fc_value_to_column(value, copy, &err));

        assert_int_equal(copy->rows, FC_COUNT_OF(order));
        for (size_t i = 0; i < FC_COUNT_OF(order); i++)
            if (!fc_column_rows_equal(copy, i, source, order[i]))
                fail_with("seed %d, row %zu of %s", (int)seed, i, fc_type_compact(type));
        bool exact;
        const size_t least = 4 * fc_column_least_bytes(type, &exact);
        assert_true(exact ? fc_column_bytes(source) == least : fc_column_bytes(source) >= least);
        fc_value_free(value);
        fc_column_free(source);
        fc_column_free(copy);
        fc_type_free(type);
        fc_type_free(wider);
    }
}

static void rows_differ_by_shape_or_bits(void **state) {
    static const struct {
        int64_t dims[2];
        const char *bytes;
    } rows[] = {{{1, 2}, "ab"}, {{2, 1}, "ab"}, {{1, 2}, "ac"}, {{1, 2}, "ab"}};
    (void)state;
    fc_column *column = fc_test_new_column("int8[?,?]");
    for (size_t i = 0; i < FC_COUNT_OF(rows); i++) {
        memcpy(fc_column_add_elements(column, 2), rows[i].bytes, 2);
        fc_column_end_tensor(column, rows[i].dims, 2);
        assert_int_equal(fc_column_rows_equal(column, 0, column, i), i % 3 == 0);
    }
    fc_column_free(column);
}

static void shapes_and_types_have_limits(void **state) {
    static const char *const refused[][2] = {
        {"int8[2147483649]", "too large"},
        {"<int8[2147483648],bool>", "too large"},
        {"int64[4294967296,4294967296]*", "too large"},
        {"int8[16777217,0]", "too large"},
        {"<(int32 -> int32)>", "expected a tensor, struct or sequence"},
    };
    (void)state;
    fc_error err;
    for (size_t i = 0; i < FC_COUNT_OF(refused); i++) {
        fc_type *type;
        assert_ok(fc_type_parse(refused[i][0], &type, &err));
        assert_fails(fc_column_check_type(type, &err), FC_ERR_INPUT, refused[i][1]);
        fc_type_free(type);
    }
    fc_column *column = fc_test_new_column("int8[?,2]");
    size_t count;
    assert_ok(fc_column_check_shape(column, (int64_t[]){1 << 30, 2}, 2, &count, &err));
    assert_int_equal(count, FC_MAX_VALUE_BYTES);
    assert_fails(fc_column_check_shape(column, (int64_t[]){(1 << 30) + 1, 2}, 2, &count, &err),
                 FC_ERR_INPUT, "too large");
    assert_fails(fc_column_check_shape(column, (int64_t[]){5, 3}, 2, &count, &err), FC_ERR_INPUT,
                 "expected int8[?,2], but the shape is [5,3]");
    fc_column_free(column);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(copies_keep_every_value),
        cmocka_unit_test(rows_differ_by_shape_or_bits),
        cmocka_unit_test(shapes_and_types_have_limits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
