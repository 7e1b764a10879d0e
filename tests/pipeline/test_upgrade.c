/* Runs that an earlier release began. See tests/fixtures/README.md. */
#include "rig.h"

#include "base/file.h"

#include <unistd.h>

#define STORED FC_SOURCE_DIR "/tests/fixtures/in-flight-v1"

static const char inputs[] =
    "stored/job.json --clients stored/clients.jsonl --db squares.db --shard-size 2";

/* The round, times the sum of the squares of 1 to 6. */
static const char expected[] =
    "{\"round\":1,\"output\":91}\n{\"round\":2,\"output\":182}\n{\"round\":3,\"output\":273}\n";

static void copy(const char *from, const char *to) {
    fc_error err;
    fc_buffer content = {0};
    assert_ok(fc_file_read(from, FC_MIB, &content, &err));
    fc_test_write_bytes(to, fc_buffer_bytes(&content));
    fc_buffer_free(&content);
}

static void restore_queue(void) {
    fc_error err;
    assert_ok(fc_folder_create("old/fedcast", &err));
    copy(STORED "/queue/fedcast/index.db", "old/fedcast/index.db");
    copy(STORED "/squares.db", "squares.db");
    assert_int_equal(symlink(STORED, "stored"), 0);
    setenv("FEDCAST_QUEUE", "old", 1);
    setenv("FEDCAST_NAMESPACE", "fedcast", 1);
}

static void workers_finish_the_runs_in_flight(void **state) {
    (void)state;
    restore_queue();
    assert_non_null(strstr(succeed("status midway --json"), "\"clients_done\":10"));
    assert_string_equal(succeed("submit %s --run-id midway --rounds 3", inputs), "midway\n");
    start("worker --stage all --db squares.db");
    assert_string_equal(succeed("results midway --wait"), expected);
    assert_string_equal(succeed("results pending --wait"), expected);
}

static void a_killed_private_run_goes_on(void **state) {
    (void)state;
    restore_queue();
    assert_non_null(strstr(succeed("status private --json"), "\"clients_done\":10"));
    assert_string_equal(succeed("run %s --run-id private --rounds 3", inputs), expected);
    assert_non_null(strstr(succeed("status private --json"), "\"clients_done\":18"));
    assert_string_equal(succeed("run %s --run-id private --rounds 4", inputs),
                        keep(fc_format("%s{\"round\":4,\"output\":364}\n", expected)));
}

static const char *text_of(const char *path) {
    return keep(fc_test_read_file(path));
}

/* It was killed in the second step of round 4, with two of three shards counted. */
static void workers_finish_a_run_that_trains(void **state) {
    (void)state;
    assert_int_equal(system("cp -R '" FC_SOURCE_DIR "'/tests/fixtures/training-v3/* ."), 0);
    setenv("FEDCAST_QUEUE", "queue", 1);
    setenv("FEDCAST_NAMESPACE", "fedcast", 1);
    assert_non_null(strstr(succeed("status midway --json"), "\"clients_done\":20"));
    succeed("submit job.json --clients clients.jsonl --clients-of evaluate=test.jsonl --cohorts "
            "cohorts.jsonl --client-state states.jsonl --db weights.db --shard-size 2 "
            "--save-every 2 --rounds 6 --run-id midway");
    start("worker --stage all --db weights.db");
    assert_string_equal(succeed("results midway --wait --state-out s.json --client-state-out "
                                "k.jsonl --db weights.db --db-out trained.db"),
                        text_of("expected.jsonl"));
    assert_string_equal(text_of("s-2.json"), "731\n");
    assert_string_equal(text_of("s-4.json"), "921\n");
    assert_string_equal(text_of("s.json"), "618\n");
    assert_non_null(strstr(text_of("k.jsonl"), "\"c2\",\"data\":\"495002 "));
    assert_non_null(strstr(text_of("k.jsonl"), "\"c4\",\"data\":\"8119004 "));
    assert_string_equal(succeed("db get trained.db 0 3"),
                        "{\"key\":0,\"value\":\"3384000 0000\"}\n"
                        "{\"key\":3,\"value\":\"144003 0000\"}\n");
}

int main(int argc, char **argv) {
    rig_choose_queue(argc, argv);
    const struct CMUnitTest tests[] = {
        rig_test(workers_finish_the_runs_in_flight),
        rig_test(a_killed_private_run_goes_on),
        rig_test(workers_finish_a_run_that_trains),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
