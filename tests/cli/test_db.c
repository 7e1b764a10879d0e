#include "support/cli.h"

#include "base/clock.h"

#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#define FIXTURES FC_SOURCE_DIR "/tests/fixtures/binary/"

static const char imported[] = FIXTURES "imported-v1.db";

static void assert_prints(const char *const *arguments, const char *words) {
    char *output = fc_test_run_ok(arguments, NULL);
    if (!strstr(output, words)) fail_with("expected %s in %s", words, output);
    free(output);
}

static size_t count_files(const char *pattern) {
    glob_t found;
    const size_t count = glob(pattern, 0, NULL, &found) == 0 ? found.gl_pathc : 0;
    globfree(&found);
    return count;
}

static void what_is_imported_can_be_looked_up(void **state) {
    static const char model[] = FIXTURES "model.safetensors";
    (void)state;
    fc_test_write_file("movies.csv", "title,id,score\nUp,7,4.5\nJaws,2,3\n");
    assert_prints(ARGS("db", "import", "movies.csv", "--db", "s.db", "--key-column", "id"), "");
    assert_prints(ARGS("db", "get", "s.db", "7", "2", "7"),
                  "{\"key\":7,\"value\":{\"title\":\"Up\",\"score\":4.5}}\n"
                  "{\"key\":2,\"value\":{\"title\":\"Jaws\",\"score\":3.0}}\n"
                  "{\"key\":7,\"value\":{\"title\":\"Up\",\"score\":4.5}}\n");

    assert_prints(ARGS("db", "import", model, "s.db", "--tensor", "layers.0"), "");
    assert_prints(ARGS("db", "get", "--db", "s.db", "--table", "model", "1"),
                  "{\"key\":1,\"value\":[4.0,5.0,6.0]}\n");
    fc_test_run_fails(ARGS("db", "get", "s.db", "1"), NULL, 2, "--table: \"model\", \"movies\"");
    assert_prints(ARGS("db", "info", "s.db"), "table   movies\ntype    <title=str,score=float64>\n"
                                              "rows    2\nkeys    2 to 7, in the column id\n");
}

static void the_first_format_still_opens(void **state) {
    (void)state;
    assert_prints(ARGS("db", "get", imported, "3"), "{\"key\":3,\"value\":[1.0,-2.0]}\n");
    assert_prints(ARGS("db", "get", imported, "8", "--type", "uint16[4]"), "[0,16128,0,0]");
    assert_prints(ARGS("db", "info", "--json", "--db", imported),
                  "\"tables\":[{\"name\":\"rows\",\"key_column\":\"key\",\"type\":\"float32[2]\","
                  "\"type_guessed\":false,\"rows\":2,\"min_key\":3,\"max_key\":8}]}\n");
}

static void mistakes_exit_with_2(void **state) {
    (void)state;
    fc_test_run_fails(ARGS("db", "get", imported, "3", "4"), NULL, 2, "key 4");
    fc_test_run_fails(ARGS("db", "get", imported, "3x"), NULL, 2, "a key is an integer");
    fc_test_run_fails(ARGS("db", "get", imported), NULL, 2, "at least one key");
    fc_test_run_fails(ARGS("db", "info", "absent.db"), NULL, 2, "absent.db");
    fc_test_run_fails(ARGS("db", "import", "x.csv"), NULL, 2, "--db");
    fc_test_run_fails(ARGS("db", "import", "-", "s.db"), "1\n", 2, "pass --format");
    fc_test_run_fails(ARGS("db", "import", "-", "s.db", "--format", "jsonl", "--type", "int8"),
                      "1\n128\n", 2, "standard input: line 2");
    assert_int_equal(count_files("*"), 0);
}

static void an_interrupted_import_leaves_nothing(void **state) {
    (void)state;
    assert_int_equal(mkfifo("rows.jsonl", 0600), 0);
    const int rows = open("rows.jsonl", O_RDWR | O_CLOEXEC | O_NONBLOCK);
    fc_test_process import =
        fc_test_start(ARGS("db", "import", "rows.jsonl", "s.db", "--type", "int32"), NULL);
    for (const int64_t end = fc_monotonic_ms() + 60000; count_files("s.db*") == 0;) {
        assert_true(fc_monotonic_ms() < end);
        while (write(rows, "1\n", 2) == 2)
            continue;
        fc_sleep_ms(1);
    }
    fc_test_signal(&import, SIGTERM);
    fc_test_outcome outcome = fc_test_wait(&import, 60000);
    assert_int_equal(outcome.status, 1);
    assert_int_equal(count_files("s.db*"), 0);
    fc_test_outcome_free(&outcome);
    close(rows);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(what_is_imported_can_be_looked_up),
        cmocka_unit_test(the_first_format_still_opens),
        folder_test(mistakes_exit_with_2),
        folder_test(an_interrupted_import_leaves_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
