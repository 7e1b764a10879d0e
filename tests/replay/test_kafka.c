#include "jobs.h"

#include "base/random.h"

#include <fedcast/run.h>
#include <inttypes.h>
#include <signal.h>

#define ON(name_space) "--brokers", brokers, "--namespace", name_space

static const char *shared_brokers(void) {
    const char *brokers = getenv("FEDCAST_TEST_BROKERS");
    if (!brokers) fail_with("FEDCAST_TEST_BROKERS must name a broker: see ops/kafka");
    return brokers;
}

static bool count_outcome(const fc_outcome *outcome, void *count) {
    (void)outcome;
    ++*(int *)count;
    return true;
}

static void run_through_the_library(const char *brokers, const char *name_space) {
    fc_error err;
    fc_job *job;
    write_words_job();
    assert_ok(fc_job_load("words.json", &job, &err));
    fc_run *run = fc_run_new(job);
    fc_run_set_server_file(run, "server.json");
    fc_run_set_clients_file(run, "clients.jsonl", NULL);
    fc_run_set_skip_failures(run, true);
    fc_run_set_brokers(run, brokers);
    fc_run_set_namespace(run, name_space);
    fc_run_set_recording(run, "words");
    int outcomes = 0;
    assert_ok(fc_run_execute(run, count_outcome, &outcomes, &err));
    assert_int_equal(outcomes, 3);
    assert_replays("words");

    fc_run_add_kafka_setting(run, "no.such.setting", "1");
    assert_fails(fc_run_execute(run, NULL, NULL, &err), FC_ERR_INPUT, "no.such.setting");
    fc_run_free(run);
    fc_job_free(job);
}

static void a_standing_workers_run_is_recorded_and_another_is_loaded_beside_it(void **state) {
    (void)state;
    const char *brokers = shared_brokers();
    char *name_space = fc_format("replay-%016" PRIx64, fc_random_nonce());
    import_items();
    assert_run(ARGS("submit", shop_job, SHOP_INPUTS, "--rounds", "2", "--keep", "--on-client-error",
                    "skip", "--run-id", "a", ON(name_space), "--partitions", "2"),
               0, "a\n");
    fc_test_process worker =
        fc_test_start(ARGS("worker", "--stage", "all", "--db", "items.db", ON(name_space)), NULL);
    char *results = fc_test_run_ok(ARGS("results", "a", "--wait", ON(name_space)), NULL);
    assert_run(ARGS("record", "a", "--out", "r", ON(name_space)), 0, "");
    assert_replays("r");
    assert_run(ARGS("load", "r", "--queue", "q"), 0, "a\n");
    assert_run(ARGS("results", "a", "--queue", "q"), 0, results);
    free(results);

    /* A run for standing workers, from a queue with more partitions. */
    assert_run(ARGS("submit", shop_job, SHOP_INPUTS, "--on-client-error", "skip", "--run-id", "b",
                    "--queue", "wide"),
               0, "b\n");
    fc_test_process local = fc_test_start(
        ARGS("worker", "--stage", "all", "--db", "items.db", "--queue", "wide"), NULL);
    results = fc_test_run_ok(ARGS("results", "b", "--wait", "--queue", "wide"), NULL);
    assert_run(ARGS("record", "b", "--out", "r", "--queue", "wide"), 0, "");
    assert_run(ARGS("load", "r", ON(name_space)), 0, "b\n");
    assert_run(ARGS("results", "b", ON(name_space)), 0, results);
    free(results);
    run_through_the_library(brokers, name_space);

    fc_test_signal(&local, SIGTERM);
    fc_test_signal(&worker, SIGTERM);
    fc_test_outcome ended = fc_test_wait(&local, 60000);
    assert_non_null(strstr(ended.err, "run=b"));
    fc_test_outcome_free(&ended);
    ended = fc_test_wait(&worker, 60000);
    assert_null(strstr(ended.err, "run=b"));
    assert_null(strstr(ended.err, "set aside"));
    fc_test_outcome_free(&ended);
    free(name_space);
}

static void a_broken_load_repeats_nothing(void **state) {
    (void)state;
    char *name_space = fc_format("replay-%016" PRIx64, fc_random_nonce());
    assert_a_broken_load_repeats_nothing(&(fc_queue_options){
        .brokers = shared_brokers(), .name_space = name_space, .partitions = 1});
    free(name_space);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(a_standing_workers_run_is_recorded_and_another_is_loaded_beside_it),
        folder_test(a_broken_load_repeats_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
