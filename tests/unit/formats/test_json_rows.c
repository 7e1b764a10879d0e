/* Flat rows in JSON, single records, and the types that are guessed from a file. */
#include "support/random_values.h"
#include "text_support.h"

#include "formats/guess.h"
#include "formats/json/records.h"
#include "formats/rows.h"

static void rows_are_grouped_by_a_key(void **state) {
    static const char *const cases[][4] = {
        {"c.jsonl", "<x=int8>*",
         "{\"u\":\"b\",\"x\":1}\n\n{\"x\":2,\"u\":7}\r\n{\"u\":\"b\",\"x\":3}",
         "b=[{\"x\":1},{\"x\":3}];7=[{\"x\":2}];"},
        {"c.json", "<x=int8>*",
         "[{\"u\":\"z\",\"x\":1},{\"u\":\"a\",\"x\":2},{\"u\":\"z\",\"x\":3}]",
         "z=[{\"x\":1},{\"x\":3}];a=[{\"x\":2}];"},
        {"c.json", "<x=int8>*", "[\n {\"u\":1,\n\"x\":1},\n {\"u\":1,\"x\":\n300}]",
         "!c.json: line 5: [1].x: 300 does not fit int8"},
        {"c.json", "<x=int8>*", "[{\"u\":1,\"x\":1}", "!expected ',' or ']'"},
        {"c.jsonl", "<>*", "[{\"u\":1},{\"u\":\"\"}]", "!c.jsonl: record 2: key \"u\": the client"},
        {"c.json", "<x=int8>*", " [ ]\n", ""},
        {"c.jsonl", "int8*",
         "{\"u\":7.0,\"value\":1}\n{\"u\":7,\"value\":2}\n{\"u\":-1e2,\"value\":3}",
         "7=[1,2];-100=[3];"},
        {"c.jsonl", "int8*", "{\"u\":1.2345678901234568e+18,\"value\":1}", "!may have lost digits"},
        {"c.jsonl", "int8*", "{\"u\":123456789012345678901,\"value\":1}",
         "123456789012345678901=[1];"},
        {"c.jsonl", "int8*", "{\"u\":null,\"value\":1}",
         "!line 1: key \"u\": the client id is missing"},
        {"c.jsonl", "int8*", "{\"u\":\"\",\"value\":1}", "!the client id is empty"},
        {"c.jsonl", "int8*", "{\"value\":1}", "!line 1: key \"u\": the client id is missing"},
        {"c.jsonl", "int8*", "1", "!expected an object"},
        {"c.jsonl", "<u=int8,x=int8?>*", "{\"u\":7,\"x\":1}\n{\"u\":\"7\"}",
         "7=[{\"u\":7,\"x\":1},{\"u\":7,\"x\":null}];"},
        {"c.jsonl", "<u=int8>*", "{\"U\":7}\n{\"U\":7x}", "!line 2: u: expected nothing after"},
        {"c.jsonl", "<x=int8>*", "{\"u\":1,\"x\":1}\n{\"u\":1}",
         "!line 2: the key \"x\" is missing; declare its type as int8? to allow that"},
        {"c.jsonl", "<x=int8?>*", "{\"client_id\":1,\"data\":[{\"x\":1}]}", "!whole clients"},
    };
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++)
        check_clients((fc_client_source){.path = cases[i][0], .client_column = "u"}, cases[i][1],
                      cases[i][2], cases[i][3]);
    check_clients((fc_client_source){.path = "c.jsonl"}, "<x=int8>*", "{\"u\":1,\"x\":1}",
                  "!with --client-column");
    check_clients((fc_client_source){.path = "c.jsonl"}, "int8?", "{\"client_id\":1,\"x\":1}",
                  "!with --client-column");
}

static void a_similar_key_stands_for_a_field_unless_both_occur(void **state) {
    static const char *const cases[][2] = {
        {"{\"U\":1,\"Unit Price\":1}\n{\"U\":1,\"unit.price\":2}\n{\"u\":1,\"unit_price\":3}",
         "1=[{\"unit_price\":1},{\"unit_price\":2},{\"unit_price\":3}];"},
        {"{\"u\":1,\"Unit Price\":\"$\",\"unit_price\":1}\n{\"u\":1,\"Unit Price\":2}",
         "1=[{\"unit_price\":1},{\"unit_price\":null}];"},
        {"{\"u\":1,\"unit_price\":1,\"Unit Price\":\"$\"}\n{\"u\":1,\"Unit Price\":2}",
         "1=[{\"unit_price\":1},{\"unit_price\":null}];"},
        {"{\"u\":1,\"Unit Price\":2}\n{\"u\":1,\"unit_price\":1,\"Unit Price\":2}",
         "!line 2: more than one key could be \"unit_price\""},
        {"{\"u\":1,\"Unit Price\":2,\"UNIT_PRICE\":3}", "!more than one key could be"},
        {"{\"u\":1,\"Unit Price\":2.5}", "!line 1: unit_price: 2.5 does not fit"},
    };
    (void)state;
    const fc_client_source source = {.path = "c.jsonl", .client_column = "u"};
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++)
        check_clients(source, "<unit_price=int8?>*", cases[i][0], cases[i][1]);

    /* A value that is held, or skipped, may be longer than the window on the file. */
    char *file = fc_format(
        "{\"Text\":\"%700000s\",\"n\":1%0700000d,\"s\":\"\\\\%700000s\\\"\",\"u\":1}", "a", 0, "b");
    char *expected = fc_format("1=[{\"text\":\"%700000s\"}];", "a");
    check_clients(source, "<text=str>*", file, expected);
    free(file);
    free(expected);
}

static fc_status write_rows(void *context, const fc_row_batch *batch, fc_error *err) {
    (void)err;
    for (size_t i = 0; i < batch->rows->rows; i++) {
        fc_json_write_value(batch->rows, i, context);
        fc_buffer_append_text(context, ";");
    }
    return FC_OK;
}

static void where_position_is_the_key_a_line_may_be_a_bare_value(void **state) {
    static const char *const cases[][3] = {
        {"int8[2]", "\ufeff[1,2]\n\ufeff{\"value\":[3,4]}\n\n", "[1,2];[3,4];"},
        {"<value=int8?>", "1\nnull", "{\"value\":1};{\"value\":null};"},
        {"<int8,str>", "[1,\"a\"]\n{\"_1\":\"b\",\"_0\":2}", "[1,\"a\"];[2,\"b\"];"},
        {"<x=int8>", "1", "!expected an object"},
        {"int8", "1\n \n\n2\n", "!line 2: the line is empty"},
        {"int8", "\n2\n", "!line 1: the line is empty"},
    };
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        fc_error err;
        fc_parts parts = {0};
        fc_buffer got = {0};
        fc_column *column = column_of(cases[i][0]);
        fc_test_write_file("t.jsonl", cases[i][1]);
        assert_ok(fc_parts_list(&(fc_client_source){.path = "t.jsonl"}, &parts, &err));
        if (fc_rows_read(&parts, column->type, write_rows, &got, &err) != FC_OK)
            fc_buffer_printf(&got, "!%s", err.message);
        check_outcome(cases[i][1], fc_buffer_text(&got), cases[i][2]);
        fc_parts_free(&parts);
        fc_buffer_free(&got);
        fc_column_free(column);
    }
}

static void one_value_adds_a_whole_record_or_nothing(void **state) {
    (void)state;
    fc_error err;
    fc_column *ids = fc_column_new_texts(), *rows = column_of("<x=int8,y=str?>");
    fc_json_records *flat = fc_json_records_of_rows(ids, "u", rows);
    fc_json_records *whole = fc_json_records_of_clients(ids, rows);
    assert_ok(fc_json_records_parse(flat, fc_bytes_of("{\n \"u\": 1,\n \"x\": 2\n}\n"), &err));
    assert_fails(fc_json_records_parse(flat, fc_bytes_of("{\"u\":2,\"y\":\"a\",\"x\":[]}"), &err),
                 FC_ERR_INPUT, "x: expected int8");
    assert_fails(fc_json_records_parse(flat, fc_bytes_of("{\"u\":2,\"x\":1}{}"), &err),
                 FC_ERR_INPUT, "expected nothing after the value");
    assert_ok(fc_json_records_parse(
        whole, fc_bytes_of("{\"data\":{\"x\":3,\"y\":\"b\"},\n\"client_id\":\"c\"}"), &err));
    fc_buffer got = {0};
    assert_ok(write_rows(&got, &(fc_row_batch){.rows = ids}, &err));
    assert_ok(write_rows(&got, &(fc_row_batch){.rows = rows}, &err));
    assert_string_equal(fc_buffer_text(&got),
                        "\"1\";\"c\";{\"x\":2,\"y\":null};{\"x\":3,\"y\":\"b\"};");
    fc_buffer_free(&got);
    fc_json_records_free(flat);
    fc_json_records_free(whole);
    fc_column_free(rows);
    fc_column_free(ids);
}

/* Each line of `values` is the value of x in one row. */
static void check_guess(const char *values, const char *expected) {
    fc_error err;
    fc_buffer text = {0}, guesses = {0}, got = {0};
    for (const char *at = values, *end; *at; at = end + (*end != '\0')) {
        end = strchrnul(at, '\n');
        fc_buffer_printf(&text, "{%s%.*s}\n", end == at ? "" : "\"x\":", (int)(end - at), at);
    }
    fc_test_write_file("t.jsonl", fc_buffer_text(&text));
    fc_parts parts = {0};
    assert_ok(fc_parts_list(&(fc_client_source){.path = "t.jsonl"}, &parts, &err));
    assert_ok(fc_guess_fields(&parts, &guesses, &err));
    const fc_field_guess *guess = FC_ITEMS(fc_field_guess, &guesses);
    fc_buffer_printf(&got, "%s%s", guess->type ? fc_type_compact(guess->type) : "!",
                     guess->has_no_value ? "no value"
                     : guess->remark     ? guess->remark
                                         : "");
    check_outcome(values, fc_buffer_text(&got), expected);
    if (guess->type) {
        fc_type *row;
        assert_ok(fc_type_new_struct((const char *[]){"x"}, (const fc_type *[]){guess->type}, 1,
                                     &row, &err));
        assert_ok(fc_rows_read(&parts, row, write_rows, &got, &err));
        fc_type_free(row);
    }
    fc_field_guesses_free(&guesses);
    fc_parts_free(&parts);
    fc_buffer_free(&text);
    fc_buffer_free(&got);
}

static void a_guessed_type_reads_every_row(void **state) {
    static const char *const cases[][2] = {
        {"1\n-2", "int64"},
        {"1\n\n2", "int64?"},
        {"\n1.5\n2\nnull", "float64?"},
        {"null", "!no value"},
        {"1\nNaN\n\"-Infinity\"", "float64?"},
        {"[1,NaN]", "float64[2]"},
        {"9007199254740993\nNaN", "int64?"},
        {"\"a\"\nNaN", "str?"},
        {"true\n\"false\"", "bool"},
        {"\"12\"", "str"},
        {"12\n\"9007199254740993\"", "int64"},
        {"18446744073709551615\n0", "uint64"},
        {"-9223372036854775808", "int64"},
        {"18446744073709551615\n-1", "!do not fit 64 bits"},
        {"18446744073709551620", "!do not fit 64 bits"},
        {"1e999", "!too large for float64"},
        {"0.5\n9007199254740993", "!t.jsonl: line 2: \"x\" has an integer that float64 would"},
        {"1\n2\n\"007\"", "!line 3: \"x\" holds both numbers and text"},
        {"1\n[1]", "!line 2: \"x\" holds both arrays and single values"},
        {"\"\377\"", "!not UTF-8"},
        {"\"\\ud83d\"", "!wrongly escaped"},
        {"007", "!not JSON"},
        {"1,\"x\":2", "!is repeated"},
        {"1,\"X\":2", "!differs from another only in spelling"},
        {"[1,2]\n[3,4.5]\nnull", "float64[2]?"},
        {"[]\n[[1,2]]", "int64[?,2]"},
        {"[]", "float64[?]"},
        {"[[1],[2]]\n[[1,2],[3,4]]", "int64[2,?]"},
        {"[[1],[2,3]]", "int64[?]*"},
        {"[[[1],[2]],[[1,2],[3,4]]]", "int64[2,?]*"},
        {"[[[1],[2,3]]]", "!sequences do not nest"},
        {"[1,null]", "int64?*"},
        {"[{\"a\":1},{\"b\":[\"c\"]}]", "<a=int64?,b=str[1]?>*"},
        {"[{\"a\":1}]\nnull", "!a sequence cannot be missing"},
        {"{\"a\":{\"b\":1},\"c<d\":true}\nnull", "<a=<b=int64?>,c_d=bool?>"},
        {"{\"a\":1,\"b\":[1,\"c\"]}",
         "<a=int64>t.jsonl: line 1: \"x.b\" holds both numbers and text, and is left out"},
    };
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++)
        check_guess(cases[i][0], cases[i][1]);

    fc_buffer map = {0};
    for (int i = 0; i < 10001; i++)
        fc_buffer_printf(&map, "{\"%d\":1}\n", i);
    check_guess(fc_buffer_text(&map), "!line 10001: \"x\" has too many different keys");
    fc_buffer_free(&map);
}

static void whatever_is_guessed_from_random_values_reads_them(void **state) {
    (void)state;
    size_t guessed = 0;
    for (uint64_t seed = 0; seed < 300; seed++) {
        fc_error err;
        fc_random random = {seed};
        fc_type *type = fc_random_type_with_optional(&random), *guess;
        fc_column *values = fc_column_new(type);
        fc_buffer text = {0}, read = {0};
        fc_random_rows(&random, values, 3);
        for (size_t row = 0; row < values->rows; row++) {
            fc_buffer_printf(&text, "{\"client_id\":%zu,\"data\":", row);
            fc_json_write_value(values, row, &text);
            fc_buffer_append_text(&text, "}\n");
        }
        fc_test_write_file("c.jsonl", fc_buffer_text(&text));
        fc_parts parts = {0};
        assert_ok(fc_parts_list(&(fc_client_source){.path = "c.jsonl"}, &parts, &err));
        if (fc_guess_client_type(&parts, &guess, &err) == FC_OK) {
            guessed++;
            describe_clients(&parts.source, fc_type_compact(guess), &read);
            if (fc_buffer_text(&read)[0] == '!')
                fail_with("seed %d: %s: %s", (int)seed, fc_type_compact(guess),
                          fc_buffer_text(&read));
        }
        fc_type_free(guess);
        fc_parts_free(&parts);
        fc_buffer_free(&read);
        fc_buffer_free(&text);
        fc_column_free(values);
        fc_type_free(type);
    }
    assert_true(guessed > 100);
}

#define LEAF(data) "{\"users\":[\"a\"],\"num_samples\":[2],\"user_data\":{\"a\":" data "}}"

static void the_type_of_whole_clients_is_guessed(void **state) {
    static const char *const cases[][2] = {
        {"{\"client_id\":1,\"data\":[]}\n{\"data\":[{\"a\":1},{}],\"client_id\":2}", "<a=int64?>*"},
        {"[{\"client_id\":1,\"data\":[[1,2]]}]", "int64[2]*"},
        {"{\"client_id\":1,\"data\":{\"x\":[1,2],\"y\":[3]}}", "<x=int64[2],y=int64[1]>"},
        {"{\"client_id\":1,\"data\":[]}", "!has no data to guess"},
        {"{\"client_id\":1,\"data\":[1,\"a\"]}", "!\"data\" holds both numbers and text"},
        {"{\"user\":1,\"x\":2}", "!with --client-column"},
        /* Sent140, and Reddit before and after it is cut into tokens. */
        {LEAF("{\"x\":[[\"1\",\"Mon\",\"hi\"],[\"2\",\"Tue\",\"NaN\"]],\"y\":[1,0]}"),
         "<x=str[3],y=int64>*"},
        {LEAF("{\"x\":[\"hi\"],\"y\":[{\"subreddit\":\"c\",\"created_utc\":5,\"score\":-1}]}"),
         "<x=str,y=<subreddit=str,created_utc=int64,score=int64>>*"},
        {LEAF("{\"x\":[[[\"a\",\"b\"]],[[\"c\",\"d\"],[\"e\",\"f\"]]],\"y\":[{\"target_tokens\":"
              "[[\"b\",\"c\"]],\"count_tokens\":[2]},{\"target_tokens\":[[\"d\",\"e\"],[\"f\","
              "\"g\"]],\"count_tokens\":[2,1]}]}"),
         "<x=str[?,2],y=<target_tokens=str[?,2],count_tokens=int64[?]>>*"},
    };
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        fc_error err;
        fc_parts parts = {0};
        fc_buffer got = {0}, read = {0};
        fc_type *type;
        fc_test_write_file("c.json", cases[i][0]);
        assert_ok(fc_parts_list(&(fc_client_source){.path = "c.json"}, &parts, &err));
        if (fc_guess_client_type(&parts, &type, &err) == FC_OK) {
            fc_buffer_append_text(&got, fc_type_compact(type));
            describe_clients(&parts.source, fc_type_compact(type), &read);
            assert_int_not_equal(fc_buffer_text(&read)[0], '!');
        } else {
            fc_buffer_printf(&got, "!%s", err.message);
        }
        check_outcome(cases[i][0], fc_buffer_text(&got), cases[i][1]);
        fc_type_free(type);
        fc_parts_free(&parts);
        fc_buffer_free(&got);
        fc_buffer_free(&read);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(rows_are_grouped_by_a_key),
        folder_test(a_similar_key_stands_for_a_field_unless_both_occur),
        folder_test(where_position_is_the_key_a_line_may_be_a_bare_value),
        cmocka_unit_test(one_value_adds_a_whole_record_or_nothing),
        folder_test(a_guessed_type_reads_every_row),
        folder_test(whatever_is_guessed_from_random_values_reads_them),
        folder_test(the_type_of_whole_clients_is_guessed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
