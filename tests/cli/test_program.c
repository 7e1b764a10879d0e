/* What every command shares, and summary. */
#include "support/cli.h"

#include <sys/wait.h>

static void assert_prints(const char *const *arguments, const char *words) {
    char *output = fc_test_run_ok(arguments, NULL);
    if (!strstr(output, words)) fail_with("expected \"%s\" in: %s", words, output);
    free(output);
}

static void every_command_has_help_with_an_example(void **state) {
    (void)state;
    assert_prints(ARGS("--version"), "fedcast " FC_VERSION "\n");
    char *help = fc_test_run_ok(ARGS("--help"), NULL);
    char *rest = strstr(help, "Commands:\n");
    strsep(&rest, "\n");
    size_t count = 0;
    for (char *line; (line = strsep(&rest, "\n")) && *line; count++) {
        line += strspn(line, " ");
        const char *name = strsep(&line, " ");
        assert_prints(ARGS(name, "--help"), "\nExample:\n  ");
        assert_prints(ARGS("help", name), "\nExample:\n  ");
    }
    assert_true(count >= 2);
    free(help);
}

static void a_wrong_command_line_exits_with_2(void **state) {
    (void)state;
    fc_test_run_fails(ARGS(NULL), NULL, 2, "a command is missing");
    fc_test_run_fails(ARGS("sumary"), NULL, 2, "did you mean summary?");
    fc_test_run_fails(ARGS("type", "--jsno"), NULL, 2, "did you mean --json?");
    fc_test_run_fails(ARGS("summary"), NULL, 2, "Usage: fedcast summary JOB");
    fc_test_run_fails(ARGS("summary", "a", "b"), NULL, 2, "unexpected argument \"b\"");
    fc_test_run_fails(ARGS("summary", "no\033[2Jjob"), NULL, 2, "no\\u001b[2Jjob");
}

static void a_failed_write_exits_with_1(void **state) {
    (void)state;
    const int status = system("'" FC_TEST_PROGRAM "' type int32 >/dev/full 2>errors");
    assert_true(WIFEXITED(status) && WEXITSTATUS(status) == 1);
    char *errors = fc_test_read_file("errors");
    assert_non_null(strstr(errors, "cannot write to standard output"));
    free(errors);
}

static void summary_pads_as_tff_does(void **state) {
    (void)state;
    fc_test_write_file("job.json",
                       "{\"format\": 1, \"form\": \"mapreduce\", \"aggregate\": \"sum\","
                       "\"update\": {\"type\": \"(<s=int8, r=int8> -> <s=int8, x=int8>)\","
                       "\"engine\": \"sql\", \"query\": \"SELECT s, r AS x FROM input\"},"
                       "\"work\": {\"type\": \"(<d=int8, c=int8> -> int8)\","
                       "\"engine\": \"sql\", \"query\": \"SELECT d FROM input\"}}");
    char *output = fc_test_run_ok(ARGS("summary", "job.json"), NULL);
    assert_string_equal(output,
                        "work                      : (<d=int8,c=int8> -> int8)\n"
                        "update                    : (<s=int8,r=int8> -> <s=int8,x=int8>)\n");
    free(output);
}

static void an_error_in_sql_names_its_file_and_line(void **state) {
    (void)state;
    fc_test_write_file("job.json",
                       "{\"format\": 1, \"form\": \"broadcast\", \"client_processing\": "
                       "{\"type\": \"(<c=<>,x=int32> -> int32)\", \"engine\": \"sql\", "
                       "\"file\": \"twice.sql\"}}");
    fc_test_write_file("twice.sql", "-- Doubles x.\nSELECT\n  2 * y\nFROM input\n");
    fc_test_run_fails(ARGS("summary", "."), NULL, 2, "twice.sql: line 3: no such column: y");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(an_error_in_sql_names_its_file_and_line),
        cmocka_unit_test(every_command_has_help_with_an_example),
        cmocka_unit_test(a_wrong_command_line_exits_with_2),
        folder_test(a_failed_write_exits_with_1),
        folder_test(summary_pads_as_tff_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
