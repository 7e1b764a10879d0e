/* What `run` does with the files that it is told to write. */
#include "support/cli.h"

#include <sys/stat.h>
#include <unistd.h>

#define RUN(...)                                                                                   \
    ARGS("run", ".", "--server", "server.json", "--clients", "c.csv", "--client-column", "id",     \
         __VA_ARGS__)

static const char rows[] = "id,x\na,2\nb,6\n";

static void write_training_job(void) {
    fc_test_write_file("c.csv", rows);
    free(fc_test_run_ok(
        ARGS("init", "--form", "mapreduce", "--from", "c.csv", "--client-column", "id"), NULL));
}

static void assert_file_holds(const char *path, const char *expected) {
    char *text = fc_test_read_file(path);
    assert_string_equal(text, expected);
    free(text);
}

static void an_output_replaces_no_input(void **state) {
    (void)state;
    write_training_job();
    assert_int_equal(symlink("c.csv", "link.json"), 0);
    fc_test_run_fails(RUN("--out", "./c.csv"), NULL, 2, "--out would replace c.csv");
    fc_test_run_fails(RUN("--out", "server.json"), NULL, 2, "the file of --server");
    fc_test_run_fails(RUN("--state-out", "link.json"), NULL, 2, "--state-out would replace c.csv");
    assert_int_equal(symlink(".", "here"), 0);
    const char *const spellings[] = {"new.json", "./new.json", "here//new.json"};
    for (size_t i = 0; i < sizeof spellings / sizeof *spellings; i++)
        fc_test_run_fails(RUN("--out", "new.json", "--state-out", spellings[i]), NULL, 2,
                          "both name");
    assert_int_equal(mkdir("other", 0700), 0);
    free(fc_test_run_ok(RUN("--out", "new.json", "--state-out", "other/new.json"), NULL));
    assert_file_holds("c.csv", rows);
    free(fc_test_run_ok(RUN("--out", "/dev/null", "--state-out", "/dev/null"), NULL));
}

/* The estimate moves halfway from 0 to the mean, 4. */
static void the_state_may_replace_the_one_that_it_began_with(void **state) {
    (void)state;
    write_training_job();
    free(fc_test_run_ok(RUN("--state-out", "server.json"), NULL));
    assert_file_holds("server.json", "{\"estimate\":2.0}\n");
}

static void an_input_without_clients_is_pointed_out(void **state) {
    (void)state;
    free(fc_test_run_ok(ARGS("init"), NULL));
    fc_test_run_fails(ARGS("run", ".", "--server", "server.json", "--clients", "-"), "", 0,
                      "the input had no clients");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(an_output_replaces_no_input),
        folder_test(the_state_may_replace_the_one_that_it_began_with),
        folder_test(an_input_without_clients_is_pointed_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
