#include "text_support.h"

#include "formats/line_reader.h"

#include <sys/stat.h>
#include <unistd.h>

static void json_lines_hold_a_client_each(void **state) {
    static const char *const cases[][3] = {
        {"c.jsonl", "", ""},
        {"c.ndjson",
         "\ufeff{\"client_id\":\"a\",\"data\":[1]}\r\n\r\n {\"data\":[],\"x\":1,\"client_id\":-12}",
         "a=[1];-12=[];"},
        {"c.jsonl", "{\"client_id\":1,\"data\":[]}\n\ufeff{\"client_id\":2,\"data\":[]}",
         "1=[];2=[];"},
        {"c.json", "{\"client_id\":\"a\",\"data\":[1]}", "a=[1];"},
        {"c", "{\"client_id\":\"a\",\"data\":[1]}", "a=[1];"},
        {"c.jsonl",
         "{\"client_id\":\"a\",\"data\":[1]}\n\n{\"client_id\":7,\"data\":[]}\n"
         "{\"client_id\":\"7\",\"data\":[]}\n",
         "!c.jsonl: line 4: the client id \"7\" is repeated from line 3"},
        {"c.jsonl", "{\"client_id\":\"a\",\"data\":[1]}\n{\"client_id\":\"b\",\"data\":[1,\n2]}",
         "!line 2: data[1]: expected int32, found the end of the line"},
        {"c.jsonl", "{\"client_id\":\"a\",\"data\":[1]}{\"client_id\":\"a\",\"data\":[1]}",
         "!expected the end of the line"},
        {"c.jsonl", "{\"client_id\":1.5,\"data\":[]}",
         "!client_id: expected a string or an integer"},
        {"c.jsonl", "{\"client_id\":\"a\"}", "!the key \"data\" is missing"},
        {"c.jsonl", "{\"data\":[],\"data\":[]}", "!the key \"data\" is repeated"},
        {"c.jsonl", "{\"client_id\":\"\\udcff\",\"data\":[]}",
         "!line 1: the client id \"\\xff\" is not UTF-8"},
        {"c.jsonl", "\377\376{", "!is UTF-16"},
        {"c.csv", "a,b", "!needs --client-column"},
    };
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++)
        check_clients((fc_client_source){.path = cases[i][0]}, "int32[?]", cases[i][1],
                      cases[i][2]);
}

static void leaf_is_read_by_row_or_by_field(void **state) {
    static const char *const cases[][2] = {
        {"{\"users\":[\"a\",\"b\"],\"num_samples\":[2,0],\n\"user_data\":{\"a\":{\"x\":[[1,2],[3,4]"
         "],\"y\":[5,6]},\"b\":{\"x\":[],\"y\":[]}}}",
         "a=[{\"x\":[1,2],\"y\":5},{\"x\":[3,4],\"y\":6}];b=[];"},
        {"{\"user_data\":{\"a\":{\"x\":[],\"y\":[]}},\"users\":[\"b\"]}",
         "!ids in \"users\" are not"},
        {"{\"users\":[]}", "!\"user_data\" is missing"},
        {"{\"users\":[\"a\"],\"user_data\":{\"a\":{\"x\":[[1]],\"y\":[1]}}}",
         "!user_data.\"a\".x[0]: expected 2 items"},
    };
    (void)state;
    const fc_client_source source = {.path = "c.json"};
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++)
        check_clients(source, "<x=int32[2],y=int32>*", cases[i][0], cases[i][1]);
    check_clients(source, "<y=int32[?]>", cases[0][0], "a={\"y\":[5,6]};b={\"y\":[]};");
}

static void ids_have_a_limit(void **state) {
    (void)state;
    for (int size = FC_MAX_CLIENT_ID_BYTES; size <= FC_MAX_CLIENT_ID_BYTES + 1; size++) {
        char *line = fc_format("{\"client_id\":\"%*s\",\"data\":1}", size, "a");
        char *client = fc_format("%*s=1;", size, "a");
        check_clients((fc_client_source){.path = "c.jsonl"}, "int32", line,
                      size > FC_MAX_CLIENT_ID_BYTES ? "!limit of 1024 bytes" : client);
        free(line);
        free(client);
    }
}

static void tokens_may_straddle_any_read(void **state) {
    (void)state;
    fc_buffer file = {0}, expected = {0};
    for (int i = 0; i < 40; i++) {
        fc_buffer_printf(&file, "{\"client_id\"%*s:%d,\"data\":[\"", 9000 + i, "", i);
        fc_buffer_printf(&expected, "%d=[\"", i);
        for (int j = 0; j < 4000 + i; j++) {
            fc_buffer_append_text(&file, i % 2 ? "\\ud83d\\ude00李" : "😀李");
            fc_buffer_append_text(&expected, "😀李");
        }
        fc_buffer_append_text(&file, "\",1234.5]}\r\n");
        fc_buffer_append_text(&expected, "\",1234.5];");
    }
    check_clients((fc_client_source){.path = "c.jsonl"}, "<str,float64>", fc_buffer_text(&file),
                  fc_buffer_text(&expected));
    fc_buffer_free(&file);
    fc_buffer_free(&expected);
}

static void a_pipe_is_csv_if_it_has_a_client_column(void **state) {
    (void)state;
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(write(ends[1], "u,n\na,1\n", 8), 8);
    close(ends[1]);
    char *path = fc_format("/dev/fd/%d", ends[0]);
    fc_buffer got = {0};
    describe_clients(&(fc_client_source){.path = path, .client_column = "u"}, "<n=int8>*", &got);
    assert_string_equal(fc_buffer_text(&got), "a=[{\"n\":1}];");
    fc_buffer_free(&got);
    free(path);
    close(ends[0]);
}

static bool count_down(void *context) {
    return --*(int *)context > 0;
}

static void a_quiet_pipe_can_be_left(void **state) {
    (void)state;
    fc_error err;
    int beats = 3;
    assert_int_equal(mkfifo("quiet", 0600), 0);
    const fc_client_source source = {.path = "quiet", .pulse = {count_down, &beats}};
    const fc_client_sink sink = {fc_column_new_texts(), column_of("int32"), keep_client, NULL};
    assert_fails(fc_clients_read(&source, &sink, &err), FC_ERR_STOPPED, "quiet");
    fc_column_free(sink.ids);
    fc_column_free(sink.data);
}

static void lines_come_without_their_endings(void **state) {
    (void)state;
    fc_error err;
    char *long_line = fc_format("%600000s", "x"), *text = fc_format("a\r\n\n%s\nlast", long_line);
    const char *const expected[] = {"a", "", long_line, "last"};
    fc_test_write_file("lines", text);
    fc_line_reader reader = {0};
    fc_bytes line;
    bool found;
    assert_ok(fc_line_reader_open("lines", (fc_pulse){0}, &reader, &err));
    for (size_t i = 0; i < FC_COUNT_OF(expected); i++) {
        assert_ok(fc_line_reader_next(&reader, &line, &found, &err));
        assert_true(found && reader.line == i + 1 &&
                    fc_bytes_equal(line, fc_bytes_of(expected[i])));
    }
    assert_ok(fc_line_reader_next(&reader, &line, &found, &err));
    assert_false(found);
    fc_line_reader_close(&reader);
    free(long_line);
    free(text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(json_lines_hold_a_client_each),
        folder_test(leaf_is_read_by_row_or_by_field),
        folder_test(ids_have_a_limit),
        folder_test(tokens_may_straddle_any_read),
        folder_test(a_pipe_is_csv_if_it_has_a_client_column),
        folder_test(a_quiet_pipe_can_be_left),
        folder_test(lines_come_without_their_endings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
