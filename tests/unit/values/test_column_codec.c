#include "base/file.h"
#include "formats/json/value.h"
#include "support/random_values.h"
#include "support/support.h"
#include "values/column_codec.h"

static fc_status decode(fc_bytes bytes, fc_column *column, fc_error *err) {
    fc_wire in = fc_wire_over(bytes);
    return fc_column_decode(&in, column, err);
}

/* fastavro wrote the fixture, from schemas/column.avsc. */
static void version_1_is_read_and_written(void **state) {
    (void)state;
    fc_error err;
    fc_buffer stored = {0}, out = {0};
    fc_column *column = fc_test_new_column("<words=str*,grid=int16[?,2],unit=<>>");
    assert_ok(
        fc_file_read(FC_SOURCE_DIR "/tests/fixtures/values/column-v1.bin", FC_KIB, &stored, &err));
    assert_ok(decode(fc_buffer_bytes(&stored), column, &err));
    fc_json_write_value(column->children, 0, &out);
    fc_json_write_value(column->children, 1, &out);
    fc_json_write_value(column->children + 1, 0, &out);
    assert_string_equal(fc_buffer_text(&out), "[\"a\",\"bc\"][][[1,-2]]");
    out.size = 0;
    fc_column_encode(column, 0, 2, &out);
    assert_true(fc_bytes_equal(fc_buffer_bytes(&out), fc_buffer_bytes(&stored)));

    assert_fails(fc_column_decode_one(fc_buffer_bytes(&out), column, &err), FC_ERR_CORRUPT,
                 "found 2");
    out.data[0] = 6;
    assert_fails(decode(fc_buffer_bytes(&out), column, &err), FC_ERR_CORRUPT, "version 3");
    fc_column_free(column);
    fc_buffer_free(&stored);
    fc_buffer_free(&out);
}

static void check_damage(fc_random *random, fc_buffer *bytes, fc_column *column) {
    fc_error err;
    const size_t rows = column->rows, size = fc_column_bytes(column);
    for (int trial = 0; trial < 30; trial++) {
        const size_t at = fc_random_below(random, bytes->size);
        assert_int_equal(decode((fc_bytes){bytes->data, at}, column, &err), FC_ERR_CORRUPT);
        const uint8_t original = bytes->data[at];
        bytes->data[at] = (uint8_t)fc_random_below(random, trial % 2 ? 8 : 256);
        if (decode(fc_buffer_bytes(bytes), column, &err) == FC_OK) {
            /* Whatever passes must be a sound column. */
            fc_buffer again = {0};
            fc_column_encode(column, 0, column->rows, &again);
            assert_ok(decode(fc_buffer_bytes(&again), column, &err));
            fc_buffer_free(&again);
            fc_column_truncate(column, rows);
        }
        assert_true(column->rows == rows && fc_column_bytes(column) == size);
        bytes->data[at] = original;
    }
}

static void rows_survive_and_damage_changes_nothing(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 2000; seed++) {
        fc_error err;
        fc_random random = {seed};
        fc_type *type = seed % 2 ? fc_random_type_with_optional(&random) : fc_random_type(&random);
        fc_type *wider = fc_random_wider_type(&random, type);
        fc_column *source = fc_column_new(type), *copy = fc_column_new(wider);
        fc_buffer bytes = {0};
        fc_random_rows(&random, source, 5);
        const size_t cut = fc_random_below(&random, 6);
        fc_column_encode(source, 0, cut, &bytes);
        assert_ok(decode(fc_buffer_bytes(&bytes), copy, &err));
        bytes.size = 0;
        fc_column_encode(source, cut, 5 - cut, &bytes);
        check_damage(&random, &bytes, copy);
        assert_ok(decode(fc_buffer_bytes(&bytes), copy, &err));
        assert_int_equal(copy->rows, 5);
        for (size_t row = 0; row < 5; row++)
            if (!fc_column_rows_equal(source, row, copy, row)) fail_with("seed %d", (int)seed);

        bytes.size = 0;
        fc_column_encode(copy, 0, 5, &bytes);
        assert_int_equal(decode(fc_buffer_bytes(&bytes), source, &err),
                         fc_type_is_assignable(type, wider) ? FC_OK : FC_ERR_CORRUPT);
        fc_buffer_free(&bytes);
        fc_column_free(source);
        fc_column_free(copy);
        fc_type_free(type);
        fc_type_free(wider);
    }
}

static void a_few_bytes_cannot_claim_many_empty_rows(void **state) {
    (void)state;
    fc_error err;
    fc_column *column = fc_test_new_column("<>");
    const int64_t longs[] = {1, 1, FC_TYPE_STRUCT, 0, 0, INT64_C(1) << 40, 0, 0, 0, 0, 0, 0};
    fc_buffer bytes = {0};
    for (size_t i = 0; i < FC_COUNT_OF(longs); i++)
        fc_wire_put_long(&bytes, longs[i]);
    assert_fails(decode(fc_buffer_bytes(&bytes), column, &err), FC_ERR_CORRUPT, "damaged");
    fc_buffer_free(&bytes);
    fc_column_free(column);
}

static void a_bool_is_0_or_1(void **state) {
    (void)state;
    fc_error err;
    fc_column *column = fc_test_new_column("bool");
    fc_buffer bytes = {0};
    *(uint8_t *)fc_column_add_elements(column, 1) = 2;
    fc_column_end_row(column);
    fc_column_encode(column, 0, 1, &bytes);
    assert_fails(decode(fc_buffer_bytes(&bytes), column, &err), FC_ERR_CORRUPT, "damaged");
    fc_buffer_free(&bytes);
    fc_column_free(column);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(version_1_is_read_and_written),
        cmocka_unit_test(rows_survive_and_damage_changes_nothing),
        cmocka_unit_test(a_few_bytes_cannot_claim_many_empty_rows),
        cmocka_unit_test(a_bool_is_0_or_1),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
