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
                  "\"tables\":[{\"name\":\"rows\",\"key_column\":\"key\",\"key_type\":\"int64\","
                  "\"type\":\"float32[2]\","
                  "\"type_guessed\":false,\"rows\":2,\"min_key\":3,\"max_key\":8}]}\n");
}

static void the_second_format_opens(void **state) {
    static const char second[] = FIXTURES "imported-v2.db";
    (void)state;
    assert_prints(ARGS("db", "get", second, "007", "N1"),
                  "{\"key\":\"007\",\"value\":{\"seats\":null,\"v\":[1,2]}}\n"
                  "{\"key\":\"N1\",\"value\":{\"seats\":55,\"v\":null}}\n");
    assert_prints(ARGS("db", "info", second), "rows    2\nkeys    texts, in the column id\n");
}

static void parts_of_any_format_fill_one_table(void **state) {
    (void)state;
    assert_int_equal(mkdir("planes", 0700), 0);
    fc_test_write_file("planes/1.csv", "id,seats\n1,55\n");
    fc_test_write_file("planes/2.csv", "seats,id\n-,2\n");
    fc_test_write_file("planes/_SUCCESS", "");
    fc_test_write_file("late.csv", "id,seats\nN3,1.5\n");
    assert_int_equal(system("gzip late.csv"), 0);
    assert_prints(ARGS("db", "import", "planes/", "late.csv.gz", "--db", "s.db", "--key-column",
                       "id", "--csv", "null=-"),
                  "");
    assert_prints(ARGS("db", "get", "s.db", "--table", "planes", "1", "2", "N3"),
                  "{\"key\":\"1\",\"value\":{\"seats\":55.0}}\n"
                  "{\"key\":\"2\",\"value\":{\"seats\":null}}\n"
                  "{\"key\":\"N3\",\"value\":{\"seats\":1.5}}\n");

    fc_test_write_file("padded.csv", "id,value\n007,a\n");
    assert_prints(
        ARGS("db", "import", "padded.csv", "p.db", "--key-column", "id", "--key-type", "int64"),
        "");
    assert_prints(ARGS("db", "get", "p.db", "7"), "{\"key\":7,\"value\":\"a\"}\n");
}

static void mistakes_exit_with_2(void **state) {
    (void)state;
    fc_test_run_fails(ARGS("db", "get", imported, "3", "4"), NULL, 2, "key 4");
    fc_test_run_fails(ARGS("db", "get", imported, "3x"), NULL, 2,
                      "a key of this table is an int64");
    fc_test_run_fails(ARGS("db", "get", imported), NULL, 2, "at least one key");
    fc_test_run_fails(ARGS("db", "info", "absent.db"), NULL, 2, "absent.db");
    fc_test_run_fails(ARGS("db", "import", "x.csv"), NULL, 2, "--db");
    fc_test_run_fails(ARGS("db", "import", "-", "s.db", "--format", "xls"), "1\n", 2, "use ");
    fc_test_run_fails(ARGS("db", "import", "-", "s.db", "--format", "jsonl", "--type", "int8"),
                      "1\n128\n", 2, "standard input: line 2");
    assert_int_equal(count_files("*"), 0);
}

static void a_type_is_guessed_from_all_of_a_pipe(void **state) {
    static const char *const cases[][4] = {
        {"csv", "value\n", "007\n", "\"value\":\"007\""},
        {"jsonl", "", "0.5\n", "\"value\":0.5"},
    };
    (void)state;
    assert_int_equal(mkfifo("pipe", 0600), 0);
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        fc_test_process import = fc_test_start(
            ARGS("db", "import", "pipe", "s.db", "--replace", "--format", cases[i][0]), NULL);
        FILE *rows = fopen("pipe", "we");
        assert_non_null(rows);
        fputs(cases[i][1], rows);
        for (int row = 0; row < 150000; row++)
            fputs("123456789\n", rows);
        fputs(cases[i][2], rows);
        fclose(rows);
        fc_test_outcome outcome = fc_test_wait(&import, 60000);
        assert_int_equal(outcome.status, 0);
        fc_test_outcome_free(&outcome);
        assert_prints(ARGS("db", "get", "s.db", "150000"), cases[i][3]);
    }
}

static void a_surprising_guess_is_explained(void **state) {
    (void)state;
    fc_test_run_fails(ARGS("db", "import", "-", "a.db", "--format", "csv"), "n\n1\n2\n3\nunknown\n",
                      0, "kept as text");
    fc_test_run_fails(ARGS("db", "import", "-", "b.db", "--format", "csv", "--type", "str"),
                      "the\nof\n", 0, "\"the\" is the header");
}

static void an_interrupted_import_leaves_nothing(void **state) {
    (void)state;
    assert_int_equal(mkfifo("rows.jsonl", 0600), 0);
    const int rows = open("rows.jsonl", O_RDWR | O_CLOEXEC | O_NONBLOCK);
    fc_test_process import =
        fc_test_start(ARGS("db", "import", "rows.jsonl", "s.db", "--type", "int32"), NULL);
    for (const int64_t end = fc_monotonic_ms() + 60000; count_files("s.db*") == 0;) {
        assert_true(fc_monotonic_ms() < end);
        for (int row = 0; row < 1000 && write(rows, "1\n", 2) == 2;)
            row++;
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
        cmocka_unit_test(the_second_format_opens),
        folder_test(parts_of_any_format_fill_one_table),
        folder_test(mistakes_exit_with_2),
        folder_test(a_type_is_guessed_from_all_of_a_pipe),
        folder_test(a_surprising_guess_is_explained),
        folder_test(an_interrupted_import_leaves_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
