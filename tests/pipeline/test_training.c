/* Steps, cohorts, clients' state and trained tables together, against the model in experiment.c. */
#include "experiment.h"

#include <ftw.h>

static const clients all = {0, 12}, held_out = {20, 3};

static const char *inputs(void) {
    write_database("server.db", 0);
    return keep(fc_format(EXPERIMENT " --clients %s --shard-size 3", clients_file(all)));
}

static void assert_has(const char *text, const char *words) {
    if (!strstr(text, words)) fail_with("no \"%s\" in: %s", words, text);
}

static void workers_serve_listed_sampled_and_stopped_runs_side_by_side(void **state) {
    static const uint64_t listed[] = {0xfff, 0, 0x1, 0, 0x801, 0x7e0};
    (void)state;
    const char *given = inputs();
    write_cohorts("cohorts.jsonl", listed, FC_COUNT_OF(listed));
    const char *sampling = "--sample-rate 0.03 --key-file key --rounds 12";
    succeed("submit %s --run-id listed --cohorts cohorts.jsonl --first-round 2 --rounds 5", given);
    succeed("submit %s --run-id sampled %s", given, sampling);
    succeed("submit %s --run-id stopped --rounds 9 --clients-of evaluate=%s %s", given,
            clients_file(held_out), stop_after(3));
    await_waiting("listed", "select holds the clients' state");
    start_worker("all");

    assert_results("listed", experiment_results(
                                 (experiment){.rounds_before = 1, .rounds = 5, .cohorts = listed}));
    assert_has(succeed("status listed --json"),
               "\"clients_total\":24,\"clients_total_is_estimate\":false,\"clients_done\":24,");
    assert_results("stopped", experiment_results(
                                  (experiment){.all = all, .evaluated = held_out, .rounds = 3}));
    const char *shown = succeed("status stopped");
    assert_has(shown, "75 of 75 done");
    assert_has(shown, "3 of 9 done, and ended by the job's stop");
    assert_has(shown, "\"table\":");
    assert_has(shown, "1/1  3 of its own");

    const char *alone = succeed("run %s %s", given, sampling);
    uint64_t drawn[MOST_LISTED_ROUNDS];
    read_cohorts(alone, drawn);
    assert_has(alone, "\"who\":0,"); /* All but certain, whatever the key. */
    assert_string_equal(alone, experiment_results((experiment){.rounds = 12, .cohorts = drawn}));
    assert_results("sampled", alone);
}

static void a_skipped_client_keeps_its_state_and_a_retry_advances_none_twice(void **state) {
    (void)state;
    const char *given = inputs();
    set_trap("crash", 2, 7);
    assert_string_equal(succeed("run %s --rounds 3 --on-client-error skip", given),
                        experiment_results((experiment){
                            .all = all, .rounds = 3, .skipped_round = 2, .skipped_client = 7}));

    start_worker("all");
    succeed("submit %s --rounds 3 --run-id r", given);
    fail_saying("round 2: step count: client \"7\"", "results r --wait");
    assert_int_equal(find_run("r")->checkpoint.checkpoint.next_shard, 2);
    assert_has(succeed("status r --json"), "\"round\":2,\"step\":\"count\"");
    clear_trap("crash", 2, 7);
    succeed("retry r");
    assert_results("r", experiment_results((experiment){.all = all, .rounds = 3}));
}

static void a_new_replica_catches_up_and_a_collector_needs_the_database(void **state) {
    (void)state;
    const char *given = inputs();
    start_stages_but("select collect", "--patience 500ms");
    fc_test_process *first = start_worker("select");
    fc_test_process *lacking = start("worker --stage collect --plugin-dir jobs --patience 500ms");
    set_trap("hold", 5, 0);
    succeed("submit %s --rounds 7 --run-id r", given);
    await_waiting("r", "table.write_back: the collect worker was started without --db");
    fc_test_signal(lacking, SIGTERM);
    start_worker("collect");

    first_call(5, 0);
    /* On Kafka, a kill would cost the wait for the group's timeout, and show nothing more. */
    fc_test_signal(first, rig_is_kafka() ? SIGTERM : SIGKILL);
    await(has_exited(first));
    clear_trap("hold", 5, 0);
    await_waiting("r", "no worker serves select");
    start_worker("select");
    assert_results("r", experiment_results((experiment){.all = all, .rounds = 7}));
}

static void a_steps_data_set_is_in_use_and_gc_frees_all_the_rest(void **state) {
    static const uint64_t listed[] = {0x3f, 0xfc0, 0xfff};
    (void)state;
    write_cohorts("cohorts.jsonl", listed, FC_COUNT_OF(listed));
    succeed("data add test --job jobs/experiment.json --step evaluate --clients %s",
            clients_file(held_out));
    const char *command = keep(fc_format(
        "submit %s --run-id r --rounds 2 --cohorts cohorts.jsonl --save-every 1", inputs()));
    succeed("%s --data-of evaluate=test", command);
    finish(start("%s", command), 2, "with another --clients-of or --data-of");
    finish(start("%s --clients-of evaluate=%s", command, clients_file((clients){21, 3})), 2,
           "with another input, --clients-of, --cohorts or");
    assert_has(succeed("data show test"), "live run  r");
    fail_saying("the run r uses the data set test", "data remove test");

    start_worker("all");
    assert_results("r", experiment_results(
                            (experiment){.evaluated = held_out, .rounds = 2, .cohorts = listed}));
    succeed("data remove test");
    fail_saying("the data set \"test\" has been removed", "retry r --rounds 3");

    assert_true(find_run("r")->checkpoint.checkpoint.changes.size > 0);
    succeed("gc");
    const fc_checkpoint *freed = &find_run("r")->checkpoint.checkpoint;
    assert_true(freed->is_freed && !freed->changes.size && !freed->saved_states.size);
    assert_has(succeed("gc --orphan-age 0s"), " 0.0 MB");
    if (rig_is_kafka()) return; /* It keeps what is buried until it compacts. */
    assert_int_equal(count_messages(FC_TOPIC_BLOBS, NULL), 0);
    assert_int_equal(count_messages(FC_TOPIC_CLIENTS, NULL), 0);
}

static int64_t counted_bytes;

static int count_file(const char *path, const struct stat *about, int kind, struct FTW *place) {
    if (kind == FTW_F && strncmp(path + place->base, "index.db", 8) != 0)
        counted_bytes += about->st_size;
    return 0;
}

/* Every round changes the 100 kB of state of each of four clients. */
static int64_t bulk_bytes_after(int rounds) {
    fc_test_write_file(
        "heavy.json",
        "{\"format\": 1, \"form\": \"mapreduce\", \"aggregate\": \"sum\","
        " \"client_state\": {\"initialize\": {\"type\": \"( -> str)\", \"engine\": \"sql\","
        "  \"query\": \"SELECT '0'\"}},"
        " \"work\": {\"type\": \"(<x=int64,s=<>,k=str> -> <n=int64,k=str>)\", \"engine\": \"sql\","
        "  \"query\": \"SELECT value + 1 AS n, (value + 1) || ' ' || hex(zeroblob(50000)) AS k "
        "FROM k\"},"
        " \"update\": {\"type\": \"(<s=<>,r=int64> -> <state=<>,output=int64>)\","
        "  \"engine\": \"sql\", \"query\": {\"output\": \"SELECT value FROM r\"}}}");
    assert_has(succeed("run heavy.json --clients %s --run-id r --rounds %d",
                       clients_file((clients){0, 4}), rounds),
               keep(fc_format("{\"round\":%d,\"output\":%d}", rounds, 4 * rounds)));
    counted_bytes = 0;
    assert_int_equal(nftw("queue", count_file, 16, FTW_PHYS), 0);
    return counted_bytes;
}

static void the_queue_grows_with_the_rows_changed_and_not_with_the_rounds(void **state) {
    enum { ROUND_BYTES = 400000, ROUNDS = 150 };
    (void)state;
    assert_in_range(bulk_bytes_after(ROUNDS), ROUND_BYTES, ROUNDS / 5 * ROUND_BYTES);
}

int main(int argc, char **argv) {
    rig_choose_queue(argc, argv);
    const struct CMUnitTest tests[] = {
        rig_test(workers_serve_listed_sampled_and_stopped_runs_side_by_side),
        rig_test(a_skipped_client_keeps_its_state_and_a_retry_advances_none_twice),
        rig_test(a_new_replica_catches_up_and_a_collector_needs_the_database),
        rig_test(a_steps_data_set_is_in_use_and_gc_frees_all_the_rest),
    };
    const struct CMUnitTest on_disk[] = {
        rig_test(the_queue_grows_with_the_rows_changed_and_not_with_the_rounds),
    };
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    return failed + (rig_is_kafka() ? 0 : cmocka_run_group_tests(on_disk, NULL, NULL));
}
