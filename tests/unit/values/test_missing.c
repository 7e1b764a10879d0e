#include "base/file.h"
#include "support/random_values.h"
#include "support/support.h"
#include "values/column_codec.h"
#include "values/value_column.h"

enum { MISSING = -1, MOST_ROWS = 400 };

/* A column, and the number that fills each of its rows. */
typedef struct model {
    fc_column *column;
    int numbers[MOST_ROWS];
} model;

/* Every present row has two elements. */
static void write_number(fc_column *column, int number) {
    if (number == MISSING) {
        fc_column_add_missing(column);
        return;
    }
    const uint8_t byte = (uint8_t)number;
    for (int i = 0; i < 2; i++) {
        if (column->dtype == FC_STR)
            fc_column_add_text(column, (fc_bytes){&byte, number != 0});
        else
            *(uint8_t *)fc_column_add_elements(column, 1) = byte;
    }
    fc_column_end_tensor(column, (int64_t[]){2}, 1);
}

static void copy_encoded(fc_column *to, const fc_column *from, size_t first, size_t count) {
    fc_error err;
    fc_buffer bytes = {0};
    fc_column_encode(from, first, count, &bytes);
    fc_wire in = fc_wire_over(fc_buffer_bytes(&bytes));
    assert_ok(fc_column_decode(&in, to, &err));
    assert_true(fc_wire_finished(&in));
    fc_buffer_free(&bytes);
}

static void take_step(fc_random *random, model *to, const model *from) {
    const size_t rows = to->column->rows, first = fc_random_below(random, from->column->rows);
    const size_t count = fc_random_below(random, from->column->rows - first + 1);
    size_t picks[MOST_ROWS];
    memcpy(to->numbers + rows, from->numbers + first, count * sizeof(int));
    switch (fc_random_below(random, 5)) {
    case 0: fc_column_append(to->column, from->column, first, count); break;
    case 1: copy_encoded(to->column, from->column, first, count); break;
    case 2:
        for (size_t i = 0; i < count; i++) {
            picks[i] = fc_random_below(random, from->column->rows);
            to->numbers[rows + i] = from->numbers[picks[i]];
        }
        fc_column_gather(to->column, from->column, picks, count);
        break;
    case 3:
        to->numbers[rows] = (int)fc_random_below(random, 3) - 1;
        write_number(to->column, to->numbers[rows]);
        break;
    default: fc_column_truncate(to->column, fc_random_below(random, rows + 1));
    }
}

/* However the rows came to be there, the bytes are those of a column that was written in one go. */
static bool agrees(const model *m) {
    fc_column *fresh = fc_column_new(m->column->type);
    fc_buffer got = {0}, wanted = {0};
    bool same = true;
    for (size_t row = 0; row < m->column->rows; row++) {
        write_number(fresh, m->numbers[row]);
        same &= fc_column_is_missing(m->column, row) == (m->numbers[row] == MISSING);
        same &= fc_column_rows_equal(m->column, row, m->column, 0) ==
                (m->numbers[row] == m->numbers[0]);
    }
    fc_column_encode(m->column, 0, m->column->rows, &got);
    fc_column_encode(fresh, 0, fresh->rows, &wanted);
    same &= fc_bytes_equal(fc_buffer_bytes(&got), fc_buffer_bytes(&wanted)) &&
            fc_column_bytes(fresh) == fc_column_bytes(m->column);
    fc_buffer_free(&got);
    fc_buffer_free(&wanted);
    fc_column_free(fresh);
    return same;
}

static void columns_follow_a_list_of_numbers(void **state) {
    static const char *const pairs[][2] = {
        {"uint8[2]?", "uint8[2]?"}, {"uint8[2]?", "uint8[2]"},
        {"uint8[?]?", "uint8[2]?"}, {"'uint8'(shape=None)?", "uint8[?]?"},
        {"str[2]?", "str[2]?"},     {"str[?]?", "str[2]?"},
        {"str[?]?", "str[?]"},
    };
    (void)state;
    for (uint64_t seed = 0; seed < 700; seed++) {
        fc_random random = {seed};
        const char *const *types = pairs[seed % FC_COUNT_OF(pairs)];
        model to = {.column = fc_test_new_column(types[0])};
        model from = {.column = fc_test_new_column(types[1])};
        for (size_t row = 0; row < 10; row++) {
            from.numbers[row] = (int)fc_random_below(&random, 4) - from.column->optional;
            write_number(from.column, from.numbers[row]);
        }
        for (int step = 0; step < 30; step++) {
            take_step(&random, &to, &from);
            if (!agrees(&to)) fail_with("seed %d, step %d", (int)seed, step);
        }
        fc_column_free(to.column);
        fc_column_free(from.column);
    }
}

static void assert_described(const fc_column *column, size_t row, const char *wanted) {
    fc_error err;
    fc_value *value;
    char text[200];
    assert_ok(fc_value_from_column(column, row, &value, &err));
    fc_value_describe(value, text, sizeof text);
    assert_string_equal(text, wanted);
    fc_value_free(value);
}

/* fastavro wrote the fixture, from schemas/column.avsc. */
static void version_2_is_read_and_written(void **state) {
    (void)state;
    fc_error err;
    fc_buffer stored = {0}, out = {0};
    fc_column *column = fc_test_new_column("<words=str?*,grid=int16[?,2]?,n=int8>");
    assert_ok(
        fc_file_read(FC_SOURCE_DIR "/tests/fixtures/values/column-v2.bin", FC_KIB, &stored, &err));
    fc_wire in = fc_wire_over(fc_buffer_bytes(&stored));
    assert_ok(fc_column_decode(&in, column, &err));
    assert_described(column, 0, "<words=[str \"a\", missing, str \"\"], grid=missing, n=int8 7>");
    assert_described(column, 1, "<words=[], grid=int16[1,2] [[1, -2]], n=int8 8>");
    fc_column_encode(column, 0, 2, &out);
    assert_true(fc_bytes_equal(fc_buffer_bytes(&out), fc_buffer_bytes(&stored)));
    fc_column_free(column);
    fc_buffer_free(&stored);
    fc_buffer_free(&out);
}

static void stored_missing_values_need_the_mark_and_hold_nothing(void **state) {
    (void)state;
    fc_error err;
    fc_buffer bytes = {0};
    fc_column *optional = fc_test_new_column("uint8[2]?"), *plain = fc_test_new_column("uint8[2]");
    write_number(optional, 1);
    fc_column_encode(optional, 0, 1, &bytes);
    assert_fails(fc_column_decode_one(fc_buffer_bytes(&bytes), plain, &err), FC_ERR_CORRUPT,
                 "not of the type uint8[2]");
    assert_ok(fc_column_decode_one(fc_buffer_bytes(&bytes), optional, &err));
    bytes.data[bytes.size - 2] = 1; /* The row's flag. */
    assert_fails(fc_column_decode_one(fc_buffer_bytes(&bytes), optional, &err), FC_ERR_CORRUPT,
                 "damaged");
    assert_fails(fc_column_fail_missing(plain, &err), FC_ERR_INPUT, "declare it as uint8[2]?");
    fc_column_free(optional);
    fc_column_free(plain);
    fc_buffer_free(&bytes);
}

/* A sequence of `type` with one element, which is 0 or missing. */
static fc_status new_list(const fc_type *type, bool missing, fc_value **out, fc_error *error) {
    fc_error err;
    fc_tensor *zero;
    fc_value *element;
    if (missing) {
        assert_ok(fc_value_new_missing(type, &element, &err));
    } else {
        assert_ok(fc_tensor_new(FC_INT32, NULL, 0, &zero, &err));
        assert_ok(fc_value_take_tensor(&zero, &element, &err));
    }
    assert_int_equal(fc_value_is_missing(element), missing);
    assert_int_equal(fc_value_tensor(element) == NULL, missing);
    assert_ok(fc_value_new_sequence(type, out, &err));
    return fc_value_take_element(*out, &element, error);
}

static void a_missing_value_equals_only_another(void **state) {
    (void)state;
    fc_error err;
    fc_type *plain, *optional;
    fc_value *lists[4];
    assert_ok(fc_type_parse("int32", &plain, &err));
    assert_ok(fc_type_new_optional(plain, &optional, &err));
    assert_true(fc_type_is_optional(optional) && !fc_type_is_optional(plain));
    assert_true(fc_type_is_assignable(optional, plain) && !fc_type_is_equivalent(optional, plain));
    for (size_t i = 0; i < 3; i++)
        assert_ok(new_list(optional, i > 0, &lists[i], &err));
    assert_false(fc_value_equal(lists[0], lists[1]) || fc_value_equal(lists[1], lists[0]));
    assert_true(fc_value_equal(lists[1], lists[2]));
    assert_fails(new_list(plain, true, &lists[3], &err), FC_ERR_INPUT,
                 "int32 is not assignable from int32?: only one may be missing");
    fc_value *none;
    assert_fails(fc_value_new_missing(fc_value_type(lists[0]), &none, &err), FC_ERR_INPUT,
                 "only a scalar or tensor may be missing");
    for (size_t i = 0; i < FC_COUNT_OF(lists); i++)
        fc_value_free(lists[i]);
    fc_type_free(plain);
    fc_type_free(optional);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(columns_follow_a_list_of_numbers),
        cmocka_unit_test(version_2_is_read_and_written),
        cmocka_unit_test(stored_missing_values_need_the_mark_and_hold_nothing),
        cmocka_unit_test(a_missing_value_equals_only_another),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
