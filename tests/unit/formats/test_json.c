#include "support/random_values.h"
#include "text_support.h"

#include "base/random.h"
#include "base/text.h"
#include "formats/value_file.h"
#include "values/scalar.h"

#include <math.h>

static void check_value(const char *type, const char *text, const char *expected) {
    fc_error err;
    fc_buffer got = {0};
    fc_column *column = column_of(type);
    if (fc_json_read_value(fc_bytes_of(text), column, &err) == FC_OK) {
        fc_json_write_value(column, 0, &got);
    } else {
        assert_int_equal(fc_column_bytes(column), 0);
        fc_buffer_printf(&got, "!%s", err.message);
    }
    check_outcome(text, fc_buffer_text(&got), expected);
    fc_column_free(column);
    fc_buffer_free(&got);
}

static void values_are_read_by_their_type(void **state) {
    static const char *const cases[][3] = {
        {"<a=int32,b=str>", " {\"b\" : \"x\", \"c\": [{\"d\":null}],\n\"a\":1} ",
         "{\"a\":1,\"b\":\"x\"}"},
        {"<a=int32,b=str>", "{\"a\":1}", "!the key \"b\" is missing"},
        {"<a=int32>", "{\"a\":1,\"a\":1}", "!the key \"a\" is repeated"},
        {"<a=int32>", "{\"a\":1,}", "!expected a key"},
        {"<a=<b=int8[?]>*>", "{\"a\":[{\"b\":[]},{\"b\":[1,128]}]}",
         "!a[1].b[1]: 128 does not fit int8"},
        {"<int32,b=bool>", "[1,true]", "[1,true]"},
        {"<int32,bool>", "[1]", "!expected 2 items for <int32,bool>, found fewer"},
        {"<>", "{}", "[]"},
        {"int32", "1 2", "!expected nothing after the value"},
        {"int32", "", "!expected int32"},
        {"int32", "null", "!declare it as int32? to allow that"},
        {"int32[?]", "[1,007]", "![1]: expected int32, found \"007\""},
        {"int32[?]", "[1,]", "![1]: expected int32"},
        {"int32[2]", "[1,2,3]", "!expected 2 items for int32[2], found 3"},
        {"int32[?,?]", "[[1,2],[3]]", "![1]: expected 2 items"},
        {"int32[?,3]", "[]", "[]"},
        {"'int32'(shape=None)", "[[[1],[2]]]", "[[[1],[2]]]"},
        {"'int32'(shape=None)", "[1,[2]]", "![1]: expected int32, found an array"},
        {"int32[?,?]", "{\"shape\":[1,1]}", "!found an object"},
        {"float32[?]", "[NaN,\"NaN\",-Infinity,\"Infinity\",1]",
         "[\"NaN\",\"NaN\",\"-Infinity\",\"Infinity\",1.0]"},
        {"complex64[?]", "[[1,-2.5]]", "[[1.0,-2.5]]"},
        {"complex128", "1", "!expected an array"},
        {"str", "\"\\u00e9\\ud83d\\ude00\\/\\n\\u0000\\u009b\"", "\"é😀/\\n\\u0000\\u009b\""},
        {"str", "\"\\udcff\\udc80\"", "\"\\udcff\\udc80\""},
        {"str", "\"\\ud83d\"", "!wrong escape"},
        {"str", "\"\\x\"", "!wrong escape"},
        {"str", "\"\377\"", "!not UTF-8"},
        {"str", "\"a", "!no closing quote"},
        {"<x=int8[2],y=str>*", "{\"y\":[\"a\",\"b\"],\"x\":[[1,2],[3,4]]}",
         "[{\"x\":[1,2],\"y\":\"a\"},{\"x\":[3,4],\"y\":\"b\"}]"},
        {"<x=int8,y=int8>*", "{\"x\":[1],\"y\":[]}", "!\"x\" has 1 items, but \"y\" has 0"},
    };
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++)
        check_value(cases[i][0], cases[i][1], cases[i][2]);
}

static void null_and_absent_keys_are_missing_values(void **state) {
    static const char *const cases[][3] = {
        {"<x=int8?,y=str[2]?>*", "[{\"x\":null,\"y\":[\"a\",\"b\"]},{\"x\":0},null]",
         "[{\"x\":null,\"y\":[\"a\",\"b\"]},{\"x\":0,\"y\":null},{\"x\":null,\"y\":null}]"},
        {"<x=int8?,y=str?>*", "{\"y\":[\"\",null]}",
         "[{\"x\":null,\"y\":\"\"},{\"x\":null,\"y\":null}]"},
        {"<x=int8,y=str?>*", "{\"y\":[\"\"]}", "!the key \"x\" is missing; declare"},
        {"<x=int8?>*", "{\"y\":[1]}", "!the key \"x\" is missing"},
        {"<a=<b=int8?>>", "{}", "{\"a\":{\"b\":null}}"},
        {"<a=<b=int8?,c=int8>>", "{\"a\":null}", "!a: the value is missing"},
        {"<a=int8*>", "{\"a\":null}", "!a sequence cannot be missing"},
        {"int8[2]?", "[1,null]", "![1]: the value is missing, but a tensor can only"},
        {"<str?,int8?,float32?,float32[1]?>", "[NaN,NaN,NaN,NaN]", "[null,null,null,null]"},
        {"<float32,float32?,float32[1]?>", "[NaN,\"NaN\",[NaN]]", "[\"NaN\",\"NaN\",[\"NaN\"]]"},
        {"str?", "\"NaN\"", "\"NaN\""},
        {"str", "NaN", "!declare it as str?"},
        {"str?", "nullx", "!expected a string"},
    };
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++)
        check_value(cases[i][0], cases[i][1], cases[i][2]);
}

static void numbers_may_be_in_quotes(void **state) {
    static const char *const cases[][3] = {
        {"int64[?]", "[\"9007199254740993\",\"-1\"]", "[9007199254740993,-1]"},
        {"<float32,bool,bool>", "[\"1.5\",\"true\",\"0\"]", "[1.5,true,false]"},
        {"int8", "\"128\"", "!128 does not fit int8"},
        {"int32", "\"1.000\"", "!found the string \"1.000\""},
        {"float32", "\"1,5\"", "!found the string \"1,5\""},
        {"int32?", "\"\"", "!found the string \"\""},
    };
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++)
        check_value(cases[i][0], cases[i][1], cases[i][2]);
}

static void a_member_that_is_not_read_may_hold_anything(void **state) {
    static const char *const members[] = {
        "\"b\":\"\377\xe2\x82\"", "\"b\":\"\\ud83d\\x\\\"\\\\\"",    "\"b\":\"\t\001\r\"",
        "\"b\":[1e999,007,-.5]",  "\"b\":1,\"b\":{\"c\":1,\"c\":2}", "\"\377\\ud83d\t\":None",
    };
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(members); i++) {
        char *text = fc_format("{%s,\"a\":1}", members[i]);
        check_value("<a=int8>", text, "{\"a\":1}");
        free(text);
    }
    check_value("<a=int8>", "{\"b\":\"cut\n\",\"a\":1}", "!no closing quote");
    check_value("<a=int8>", "{\"b\":[1},\"a\":1}", "!expected ',' or ']'");
}

static void endless_nesting_is_refused(void **state) {
    (void)state;
    fc_buffer text = {0};
    fc_buffer_append_text(&text, "{\"other\":");
    memset(fc_buffer_extend(&text, 100000), '[', 100000);
    const char *object = fc_buffer_text(&text), *arrays = strchr(object, '[');
    check_value("<a=int32>", object, "!deeper than the limit of 2048");
    check_value("'int32'(shape=None)", arrays, "!the rank is above the limit of 32");
    check_value("'complex64'(shape=None)", arrays, "!the rank is above the limit of 32");
    fc_buffer_free(&text);
}

/* TFF allows no sequence inside another. */
static void spell_random_type(fc_random *random, size_t depth, bool in_sequence, fc_buffer *out) {
    static const char *const shapes[] = {"", "", "[2]", "[?]", "[0,2]", "[?,?]", "[2,?,1]", NULL};
    const uint64_t kind = depth ? fc_random_below(random, in_sequence ? 3 : 4) : 0;
    if (kind == 0) {
        const char *dtype = fc_dtype_name((fc_dtype)fc_random_below(random, FC_DTYPE_COUNT));
        const char *shape = shapes[fc_random_below(random, FC_COUNT_OF(shapes))];
        if (shape)
            fc_buffer_printf(out, "%s%s", dtype, shape);
        else
            fc_buffer_printf(out, "'%s'(shape=None)", dtype);
    } else if (kind == 3) {
        spell_random_type(random, depth - 1, true, out);
        fc_buffer_append_text(out, "*");
    } else {
        fc_buffer_append_text(out, "<");
        for (size_t i = 0, count = fc_random_below(random, 4); i < count; i++) {
            if (i) fc_buffer_append_text(out, ",");
            if (kind == 2) fc_buffer_printf(out, "f%zu=", i);
            spell_random_type(random, depth - 1, in_sequence, out);
        }
        fc_buffer_append_text(out, ">");
    }
}

static void add_random_element(fc_random *random, fc_column *tensor) {
    const uint64_t bits = fc_random_next(random);
    if (tensor->dtype == FC_STR) {
        fc_column_add_text(tensor, (fc_bytes){(const uint8_t *)&bits, fc_random_below(random, 9)});
        return;
    }
    const fc_dtype part = tensor->dtype == FC_COMPLEX64    ? FC_FLOAT32
                          : tensor->dtype == FC_COMPLEX128 ? FC_FLOAT64
                                                           : tensor->dtype;
    uint8_t *element = fc_column_add_elements(tensor, 1);
    for (size_t at = 0; at < fc_dtype_size(tensor->dtype); at += fc_dtype_size(part)) {
        memcpy(element + at, &(uint64_t){bits * (at + 1)}, fc_dtype_size(part));
        if (part == FC_BOOL) *element %= 2;
        /* Text has only one NaN. */
        if (isnan(fc_scalar_to_double(part, element + at)))
            fc_scalar_from_double(part, NAN, element + at);
    }
}

static void add_random_row(fc_random *random, fc_column *column) {
    if (column->kind != FC_TYPE_TENSOR) {
        const bool is_struct = column->kind == FC_TYPE_STRUCT;
        const size_t count = is_struct ? column->child_count : fc_random_below(random, 4);
        for (size_t i = 0; i < count; i++)
            add_random_row(random, &column->children[is_struct ? i : 0]);
        fc_column_end_row(column);
        return;
    }
    if (column->optional && fc_random_below(random, 3) == 0) {
        fc_column_add_missing(column);
        return;
    }
    const bool ranked = fc_type_rank(column->type) != FC_UNKNOWN_RANK;
    const size_t rank = ranked ? fc_type_rank(column->type) : fc_random_below(random, 4);
    int64_t dims[FC_MAX_RANK] = {0}, count = 1;
    for (size_t i = 0; i < rank; i++) {
        dims[i] = ranked ? fc_type_dims(column->type)[i] : FC_UNKNOWN_DIM;
        if (dims[i] == FC_UNKNOWN_DIM) dims[i] = (int64_t)fc_random_below(random, 3);
        count *= dims[i];
    }
    while (count-- > 0)
        add_random_element(random, column);
    fc_column_end_tensor(column, dims, rank);
}

static void saved_state_reads_back_bit_for_bit(void **state) {
    static const char *const paths[] = {"s.json", "s.csv", "s.tsv"};
    (void)state;
    fc_error err;
    fc_buffer type = {0};
    size_t tables = 0;
    for (uint64_t seed = 0; seed < 900; seed++) {
        const char *path = paths[seed % 3];
        fc_random random = {seed};
        type.size = 0;
        spell_random_type(&random, 3, seed % 3 != 0, &type);
        if (seed % 3) fc_buffer_append_text(&type, "*");
        fc_column *column = column_of(fc_buffer_text(&type));
        if (seed % 3 == 0 || fc_value_file_check(path, column->type, &err) == FC_OK) {
            tables += seed % 3 != 0;
            add_random_row(&random, column);
            assert_ok(fc_value_file_write(path, column, 0, &err));
            assert_ok(fc_value_file_read(path, column, &err));
            char *text = fc_test_read_file(path);
            if (!fc_text_is_utf8(fc_bytes_of(text)) || !fc_column_rows_equal(column, 0, column, 1))
                fail_with("%s: %s", fc_buffer_text(&type), text);
            free(text);
        }
        fc_column_free(column);
    }
    assert_true(tables > 300);
    fc_buffer_free(&type);
}

static void missing_values_read_back(void **state) {
    (void)state;
    fc_error err;
    for (uint64_t seed = 0; seed < 300; seed++) {
        fc_random random = {seed};
        fc_type *type = fc_random_type_with_optional(&random);
        fc_column *column = fc_column_new(type);
        fc_buffer text = {0};
        add_random_row(&random, column);
        fc_json_write_state(column, 0, &text);
        assert_ok(fc_json_read_value(fc_buffer_bytes(&text), column, &err));
        if (!fc_column_rows_equal(column, 0, column, 1))
            fail_with("%s: %s", fc_type_compact(type), fc_buffer_text(&text));
        fc_buffer_free(&text);
        fc_column_free(column);
        fc_type_free(type);
    }
}

static void value_files_name_what_is_wrong(void **state) {
    (void)state;
    fc_error err;
    fc_column *rows = column_of("<word=str,n=int32>*"), *scalar = column_of("int32");
    fc_test_write_file("s.json", "[\r\n{\"word\":\"a\",\"n\":1},\r\n{\"word\":2}]");
    assert_fails(fc_value_file_read("s.json", rows, &err), FC_ERR_INPUT,
                 "s.json: line 3: [1].word: expected a string");
    assert_int_equal(fc_column_bytes(rows), 0);
    assert_fails(fc_value_file_read("none.json", rows, &err), FC_ERR_INPUT, "none.json: No such");
    assert_fails(fc_value_file_read("s.csv", scalar, &err), FC_ERR_INPUT, "not int32");
    assert_fails(fc_value_file_check("s.csv", rows->type, &err), FC_ERR_INPUT, "use .json");
    assert_fails(fc_value_file_check("s.csv", scalar->type, &err), FC_ERR_INPUT, "use .json");
    fc_column_free(rows);
    fc_column_free(scalar);
}

static void a_template_writes_each_row_as_it_is_written_alone(void **state) {
    enum { ROWS = 4 };
    (void)state;
    fc_buffer got = {0}, expected = {0};
    for (uint64_t seed = 0; seed < 1000; seed++) {
        fc_random random = {seed};
        fc_type *type = seed % 2 ? fc_random_type_with_optional(&random) : fc_random_type(&random);
        fc_column *column = fc_column_new(type);
        fc_random_rows(&random, column, ROWS);
        fc_json_template prepared = fc_json_template_of(column);
        got.size = expected.size = 0;
        for (size_t row = 0; row < ROWS; row++) {
            fc_json_template_write(&prepared, row, &got);
            fc_json_write_value(column, row, &expected);
        }
        assert_string_equal(fc_buffer_text(&got), fc_buffer_text(&expected));
        fc_json_template_free(&prepared);
        fc_column_free(column);
        fc_type_free(type);
    }
    fc_buffer_free(&got);
    fc_buffer_free(&expected);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_template_writes_each_row_as_it_is_written_alone),
        cmocka_unit_test(values_are_read_by_their_type),
        cmocka_unit_test(null_and_absent_keys_are_missing_values),
        cmocka_unit_test(numbers_may_be_in_quotes),
        cmocka_unit_test(a_member_that_is_not_read_may_hold_anything),
        cmocka_unit_test(endless_nesting_is_refused),
        folder_test(saved_state_reads_back_bit_for_bit),
        cmocka_unit_test(missing_values_read_back),
        folder_test(value_files_name_what_is_wrong),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
