/* `fedcast run`, which serves its own stages. */
#include "base/clock.h"
#include "workload.h"

#include <sqlite3.h>
#include <sys/stat.h>
#include <unistd.h>

static const clients all = {0, 100};

static void run_works_with_and_without_standing_workers(void **state) {
    (void)state;
    write_database("server.db", 0);
    const char *command =
        keep(fc_format("run jobs/select.json --db server.db --clients %s", clients_file(all)));
    assert_string_equal(succeed("%s", command), select_results(all));

    /* This worker has neither the library nor the database, so it would fail the run. */
    start("worker --stage all");
    submit("theirs", "plain", all, "");
    assert_results("theirs", broadcast_results(all));
    assert_string_equal(succeed("%s", command), select_results(all));
}

static void clients_come_from_standard_input(void **state) {
    (void)state;
    char *printed =
        fc_test_run_ok(ARGS("run", "jobs/plain.json", "--clients", "-"), clients_text(all));
    assert_string_equal(keep(printed), broadcast_results(all));
    keep(fc_test_run_ok(ARGS("submit", "jobs/plain.json", "--clients", "-", "--run-id", "run"),
                        clients_text(all)));
    start_worker("all");
    assert_results("run", broadcast_results(all));
}

static void interrupt_a_run(const char *options) {
    assert_int_equal(mkdir("scratch", 0700), 0);
    set_trap("hold", 1, 50);
    const char *usual = getenv("TMPDIR") ? keep(fc_strdup(getenv("TMPDIR"))) : "/tmp";
    setenv("TMPDIR", "scratch", 1);
    fc_test_process *run = start("run jobs/broadcast.json --clients %s --out scratch/out.jsonl %s",
                                 clients_file(all), options);
    setenv("TMPDIR", usual, 1);

    const call held = first_call(1, 50);
    fc_test_signal(run, SIGINT);
    finish(run, 128 + SIGINT, "");
    assert_false(host_lives(held));
    assert_int_equal(rmdir("scratch"), 0); /* Only an empty folder can be removed. */
}

static void ctrl_c_cancels_a_run_without_an_id_and_leaves_nothing(void **state) {
    (void)state;
    interrupt_a_run("");
    assert_non_null(strstr(succeed("status"), "cancelled"));
}

static void ctrl_c_removes_a_temporary_queue(void **state) {
    (void)state;
    unsetenv("FEDCAST_BROKERS");
    unsetenv("FEDCAST_QUEUE");
    interrupt_a_run("");
}

static void a_killed_run_resumes_at_its_round(void **state) {
    (void)state;
    const char *command = keep(
        fc_format("run jobs/rounds.json --clients %s --rounds 6 --run-id run", clients_file(all)));
    set_trap("hold", 4, 50);
    fc_test_process *first = start("%s", command);
    first_call(4, 50);
    await(find_run("run")->checkpoint.round == 4); /* A round may begin before that commit. */
    kill_now(first);
    clear_trap("hold", 4, 50);
    assert_int_equal(unlink("calls"), 0);

    assert_string_equal(succeed("%s", command), rounds_results(all, 6));
    assert_int_equal(count_calls(3, 50), 0);
    assert_results("run", rounds_results(all, 6));
}

/* The commit that ends round 3 counts 90 shards, and cannot be made while the index is locked.
 * Round 4 would add 96 to them, in a window of 128. */
static void no_more_than_a_window_of_shards_is_uncommitted(void **state) {
    (void)state;
    unsetenv("FEDCAST_BROKERS");
    set_trap("hold", 3, 110);
    const clients many = {0, 200};
    fc_test_process *run =
        start("run jobs/rounds.json --clients %s --rounds 6 --shard-size 1 --workers 2 --queue own",
              clients_file(many));
    first_call(3, 199);
    fc_sleep_ms(500); /* The commits so far end. */
    sqlite3 *index;
    const char *path = keep(fc_format("own/%s/index.db", rig_namespace()));
    assert_int_equal(sqlite3_open_v2(path, &index, SQLITE_OPEN_READWRITE, NULL), SQLITE_OK);
    sqlite3_busy_timeout(index, 60000);
    assert_int_equal(sqlite3_exec(index, "BEGIN IMMEDIATE", NULL, NULL, NULL), SQLITE_OK);
    clear_trap("hold", 3, 110);
    fc_sleep_ms(1000);
    const size_t early_calls = count_calls(4, 0);
    sqlite3_close(index);
    finish(run, 0, "");
    assert_int_equal(early_calls, 0);
}

/* The shards behind the held one have reached the collector, and die with it. */
static void a_killed_run_computes_again_what_was_not_yet_counted(void **state) {
    (void)state;
    const char *command = keep(
        fc_format("run jobs/broadcast.json --clients %s --shard-size 10 --workers 2 --run-id run",
                  clients_file(all)));
    set_trap("hold", 1, 0);
    fc_test_process *first = start("%s", command);
    first_call(1, 0);
    await(find_run("run")->checkpoint.checkpoint.held_count == 9);
    kill_now(first);
    clear_trap("hold", 1, 0);
    assert_string_equal(succeed("%s", command), broadcast_results(all));
}

int main(int argc, char **argv) {
    rig_choose_queue(argc, argv);
    const struct CMUnitTest tests[] = {
        rig_test(run_works_with_and_without_standing_workers),
        rig_test(clients_come_from_standard_input),
        rig_test(ctrl_c_cancels_a_run_without_an_id_and_leaves_nothing),
        rig_test(ctrl_c_removes_a_temporary_queue),
        rig_test(a_killed_run_resumes_at_its_round),
        rig_test(no_more_than_a_window_of_shards_is_uncommitted),
        rig_test(a_killed_run_computes_again_what_was_not_yet_counted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
