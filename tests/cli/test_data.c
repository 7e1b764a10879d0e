#include "support/cli.h"

#include <unistd.h>

#define ADD "data", "add", "--queue", "q"
#define JOB (FC_SOURCE_DIR "/tests/pipeline/jobs/plain.json")

static void a_wrong_command_line_makes_no_queue(void **state) {
    (void)state;
    const struct {
        const char *const *arguments;
        const char *words;
    } cases[] = {
        {ARGS(ADD, "a/b", "--type", "int64", "--clients", "-"), "name \"a/b\" must be 1 to 64"},
        {ARGS(ADD, "\033[2J", "--type", "int64", "--clients", "-"), "[2J\" must be"},
        {ARGS(ADD, "s", "--clients", "-"), "give either --type or a job"},
        {ARGS(ADD, "s", "--type", "int64", "--job", JOB, "--clients", "-"), "give either --type"},
        {ARGS(ADD, "s", "--type", "int64@CLIENTS", "--clients", "-"), "the clients' type"},
        {ARGS(ADD, "s", "--type", "int64"), "--clients is required"},
        {ARGS("run", JOB, "--queue", "q"), "--clients or --data is required"},
        {ARGS("run", JOB, "--queue", "q", "--data", "s", "--clients", "-"), "give one of them"},
        {ARGS("submit", JOB, "--queue", "q", "--data", "s", "--client-column", "user"),
         "are for `data add`"},
        {ARGS("upload", JOB, "--queue", "q", "--clients", "-", "--part", "1", "--parts", "1"),
         "give either --run-id or --data"},
        {ARGS("data", "show", "s", "--queue", "q"), "the queue folder q does not exist"},
        {ARGS("data", "remove", "s", "--queue", "q"), "there is no data set \"s\""},
    };
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        fc_test_run_fails(cases[i].arguments, "", 2, cases[i].words);
        assert_int_not_equal(access("q", F_OK), 0);
    }
}

static void bad_clients_make_no_data_set(void **state) {
    (void)state;
    fc_test_run_fails(ARGS(ADD, "s", "--type", "int64", "--clients", "-"),
                      "{\"client_id\":\"a\",\"data\":1}\n{\"client_id\":\"a\",\"data\":2}\n", 2,
                      "line 2: the client id \"a\" is repeated");
    char *listed = fc_test_run_ok(ARGS("data", "list", "--queue", "q"), NULL);
    assert_string_equal(listed, "no data sets in this queue and namespace\n");
    free(listed);
}

static void the_list_is_in_the_order_of_names(void **state) {
    (void)state;
    static const char *const names[] = {"middle", "z", "a.1"};
    for (size_t i = 0; i < FC_COUNT_OF(names); i++)
        free(fc_test_run_ok(ARGS(ADD, names[i], "--type", "<x=int64>", "--clients", "-"),
                            "{\"client_id\":\"a\",\"data\":{\"x\":1}}\n"));
    char *listed = fc_test_run_ok(ARGS("data", "list", "--queue", "q"), NULL);
    const char *first = strstr(listed, "\na.1               1  ");
    assert_non_null(first);
    const char *second = strstr(first, "  <x=int64>\nmiddle ");
    assert_true(second && strstr(second, "\nz "));
    free(listed);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(a_wrong_command_line_makes_no_queue),
        folder_test(bad_clients_make_no_data_set),
        folder_test(the_list_is_in_the_order_of_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
