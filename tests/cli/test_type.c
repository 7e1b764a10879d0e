#include "support/cli.h"

#include <jansson.h>

#define FIXTURES FC_SOURCE_DIR "/tests/fixtures/types/"

static json_t *parse_lines(char *text) {
    json_t *rows = json_array();
    for (char *line; (line = strsep(&text, "\n")) && *line;)
        assert_int_equal(json_array_append_new(rows, json_loads(line, 0, NULL)), 0);
    return rows;
}

/* Asks about each row of a fixture, and expects the row back, less "a" and "b". */
static void check_fixture(const char *path, size_t count) {
    char *text = fc_test_read_file(path);
    json_t *rows = parse_lines(text);
    fc_buffer questions = {0};
    assert_int_equal(json_array_size(rows), count);
    for (size_t i = 0; i < count; i++) {
        json_t *row = json_array_get(rows, i);
        const char *compact = json_string_value(json_object_get(row, "compact"));
        if (compact)
            fc_buffer_printf(&questions, "%s\n", compact);
        else
            fc_buffer_printf(&questions, "%s\t%s\n", json_string_value(json_object_get(row, "a")),
                             json_string_value(json_object_get(row, "b")));
        json_object_del(row, "a");
        json_object_del(row, "b");
    }
    char *output = fc_test_run_ok(ARGS("type", "--json"), fc_buffer_text(&questions));
    json_t *answers = parse_lines(output);
    assert_int_equal(json_array_size(answers), count);
    for (size_t i = 0; i < count; i++) {
        if (!json_equal(json_array_get(rows, i), json_array_get(answers, i)))
            fail_with("%s, line %zu: the answer differs", path, i + 1);
    }
    json_decref(answers);
    json_decref(rows);
    fc_buffer_free(&questions);
    free(output);
    free(text);
}

static void answers_agree_with_tff(void **state) {
    (void)state;
    check_fixture(FIXTURES "types.jsonl", 400);
    check_fixture(FIXTURES "relations.jsonl", 1500);
}

static void answers_are_plain_text_without_json(void **state) {
    (void)state;
    char *output = fc_test_run_ok(ARGS("type"), "\xEF\xBB\xBF<a=int32>\r\n\r\nbool\tbool\r\n"
                                                "int8[?]\tint8[1]\nint8\tstr");
    assert_string_equal(output,
                        "<\n  a=int32\n>\n"
                        "identical\n"
                        "assignable, but int8[?] is not identical to int8[1]: the shapes differ\n"
                        "int8 is not assignable from str: the dtypes differ\n");
    free(output);
    output = fc_test_run_ok(ARGS("type", "int32", "int32"), NULL);
    assert_string_equal(output, "identical\n");
    free(output);
}

static void a_bad_type_names_its_line(void **state) {
    (void)state;
    fc_test_run_fails(ARGS("type", "--json"), "int32\n<int32\n", 2, "line 2: type \"<int32\"");
    fc_test_run_fails(ARGS("type", "--json"), "<\xff=int32>\n", 2, "is not UTF-8");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(answers_agree_with_tff),
        cmocka_unit_test(answers_are_plain_text_without_json),
        cmocka_unit_test(a_bad_type_names_its_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
