/* No run stops another. Each test has one worker for each stage. */
#include "workload.h"

#define ENDLESS                                                                                    \
    "(WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n)"

static const clients few = {0, 12};

static void assert_other_runs_end(void) {
    submit("rounds", "rounds", few, "--rounds 2");
    submit("select", "select", few, "--db server.db");
    assert_results("rounds", rounds_results(few, 2));
    assert_results("select", select_results(few));
}

static const char *part(const char *name, const char *type, const char *query,
                        const char *endless) {
    return keep(fc_format("\"%s\": {\"engine\": \"sql\", \"type\": \"%s\", \"query\": \"%s\"}",
                          name, type,
                          strcmp(name, endless) == 0 ? "SELECT " ENDLESS " AS a, 0 AS b" : query));
}

/* A job with a part of each kind, of which the one named never ends. */
static void submit_endless(const char *endless, const char *options) {
    static const char one[] = "(<a=int64> -> <a=int64>)",
                      two[] = "(<x=<a=int64>,y=<a=int64>> -> <a=int64>)";
    fc_test_write_file(
        "endless.json",
        keep(fc_format(
            "{\"format\": 1, \"form\": \"mapreduce\", %s, %s, %s, %s, %s, %s, %s}",
            part("prepare", one, "SELECT 1", endless), part("work", two, "SELECT 1", endless),
            part("zero", "( -> <a=int64>)", "SELECT 1", endless),
            part("accumulate", two, "SELECT 1", endless), part("merge", two, "SELECT 1", endless),
            part("report", one, "SELECT 1", endless),
            strcmp(endless, "update") == 0
                ? "\"update\": {\"engine\": \"sql\", \"type\": \"(<x=<a=int64>,y=<a=int64>> -> "
                  "<s=<a=int64>,o=int64>)\","
                  " \"query\": {\"s\": \"SELECT " ENDLESS "\", \"o\": \"SELECT 1\"}}"
                : "\"update\": {\"engine\": \"sql\", \"type\": \"(<x=<a=int64>,y=<a=int64>> -> "
                  "<s=<a=int64>,o=int64>)\","
                  " \"query\": {\"s\": \"SELECT 1\", \"o\": \"SELECT 1\"}}")));
    fc_test_write_file("a.json", "{\"a\": 1}");
    fc_test_write_file(
        "two.jsonl",
        "{\"client_id\": 1, \"data\": {\"a\": 1}}\n{\"client_id\": 2, \"data\": {\"a\": 2}}\n");
    succeed("submit endless.json --server a.json --clients two.jsonl --run-id %s %s", endless,
            options);
}

static bool is_claim(const fc_message *message) {
    return message->kind == FC_MESSAGE_CLAIM;
}

static void endless_computations_hold_up_only_their_runs(void **state) {
    (void)state;
    write_database("server.db", 0);
    start_worker("all");
    static const char *const parts[] = {"prepare", "accumulate", "update"};
    for (size_t i = 0; i < FC_COUNT_OF(parts); i++)
        submit_endless(parts[i], "");
    await(count_messages(FC_TOPIC_CONTEXTS, is_claim) > 2 && state_of("update") == FC_RUN_RUNNING);
    assert_other_runs_end();
    for (size_t i = 0; i < FC_COUNT_OF(parts); i++)
        assert_true(state_of(parts[i]) <= FC_RUN_RUNNING);
}

static void an_endless_clients_wait_is_told_from_its_beginning(void **state) {
    (void)state;
    start_worker("all");
    submit_endless("work", "");
    await(count_messages(FC_TOPIC_CONTEXTS, is_claim) > 0 && state_of("work") == FC_RUN_RUNNING);
    const fc_checkpoint before = find_run("work")->checkpoint.checkpoint;
    await(find_run("work")->checkpoint.checkpoint.serial > before.serial + 1);
    assert_int_equal(find_run("work")->checkpoint.checkpoint.updated_ms, before.updated_ms);
}

static void every_part_has_a_timeout(void **state) {
    static const char *const parts[] = {"prepare", "work",   "zero",  "accumulate",
                                        "merge",   "report", "update"};
    (void)state;
    start_worker("all");
    for (size_t i = 0; i < FC_COUNT_OF(parts); i++)
        submit_endless(parts[i], "--server-timeout 200ms --client-timeout 200ms");
    for (size_t i = 0; i < FC_COUNT_OF(parts); i++)
        fail_saying(keep(fc_format("%s: ", parts[i])), "results %s --wait", parts[i]);
    fail_saying("timed out after 200 ms", "results update");

    submit_endless("prepare",
                   "--server-timeout 200ms --client-timeout 200ms --namespace elsewhere");
    fail_saying("prepare: timed out after 200 ms",
                "run endless.json --server a.json --clients two.jsonl --server-timeout 200ms");
}

static void runs_that_wait_for_a_select_worker_wait_alone(void **state) {
    enum { WAITING_RUNS = 8 };
    (void)state;
    write_database("server.db", 0);
    start_stages_but("select", "");
    for (int i = 0; i < WAITING_RUNS; i++)
        submit(keep(fc_format("waits-%d", i)), "select", few, "--db server.db");
    await(count_messages(FC_TOPIC_REQUESTS, NULL) >= WAITING_RUNS);
    submit("rounds", "rounds", few, "--rounds 2");
    assert_results("rounds", rounds_results(few, 2));

    start_worker("select");
    for (int i = 0; i < WAITING_RUNS; i++)
        assert_results(keep(fc_format("waits-%d", i)), select_results(few));
}

static void a_slow_client_has_one_backup_and_holds_up_nobody(void **state) {
    enum { MAPS = RIG_PARTITIONS, CLAIMS_IN_MANY_PATIENCES = 150 };
    (void)state;
    write_database("server.db", 0);
    start_stages_but("map", "--patience 100ms --db server.db");
    fc_test_process *maps[MAPS];
    for (size_t i = 0; i < MAPS; i++)
        maps[i] = start("worker --stage map --workers 1 --plugin-dir jobs --patience 100ms");
    await_map_workers(maps, MAPS);
    const clients slow = {500, 1};
    set_trap("hold", 1, slow.first);
    submit("slow", "broadcast", slow, "");
    await(count_messages(FC_TOPIC_CONTEXTS, is_claim) > CLAIMS_IN_MANY_PATIENCES);
    assert_other_runs_end();
    assert_in_range(count_calls(1, slow.first), 1, 2);
    clear_trap("hold", 1, slow.first);
    assert_results("slow", broadcast_results(slow));
}

static void many_runs_of_one_job_do_not_load_it_over_and_over(void **state) {
    enum { RUNS = 24, CLIENTS = 40 };
    (void)state;
    for (int i = 0; i < RUNS; i++)
        submit(keep(fc_format("r%d", i)), "broadcast", (clients){i * CLIENTS, CLIENTS},
               "--shard-size 1");
    setenv("PROBE_PAUSE_MS", "5", 1);
    start_worker("all");
    for (int i = 0; i < RUNS; i++)
        assert_results(keep(fc_format("r%d", i)),
                       broadcast_results((clients){i * CLIENTS, CLIENTS}));

    fc_buffer hosts = {0};
    for (int n = 0; n < RUNS * CLIENTS; n += 3) {
        const pid_t host = first_call(1, n).host;
        bool is_known = false;
        for (size_t i = 0; i < FC_ITEM_COUNT(pid_t, &hosts); i++)
            is_known |= FC_ITEMS(pid_t, &hosts)[i] == host;
        if (!is_known) *FC_PUSH(pid_t, &hosts) = host;
    }
    assert_in_range(FC_ITEM_COUNT(pid_t, &hosts), 1, RUNS);
    fc_buffer_free(&hosts);
}

int main(int argc, char **argv) {
    rig_choose_queue(argc, argv);
    const struct CMUnitTest tests[] = {
        rig_test(endless_computations_hold_up_only_their_runs),
        rig_test(an_endless_clients_wait_is_told_from_its_beginning),
        rig_test(every_part_has_a_timeout),
        rig_test(runs_that_wait_for_a_select_worker_wait_alone),
        rig_test(a_slow_client_has_one_backup_and_holds_up_nobody),
        rig_test(many_runs_of_one_job_do_not_load_it_over_and_over),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
