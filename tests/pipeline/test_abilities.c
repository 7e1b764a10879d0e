/* Workers that lack what a run needs: a library, the run's versions, or the schemas of its records.
 */
#include "workload.h"

#include "store/outbox.h"

#include <sys/stat.h>
#include <unistd.h>

static const clients all = {0, 24};

static fc_test_process *start_without_library(const char *stage) {
    return start("worker --stage %s --workers 1 --patience 500ms", stage);
}

static void a_run_waits_for_a_worker_with_its_library_and_says_so(void **state) {
    (void)state;
    assert_int_equal(mkdir("plugins", 0700), 0);
    start("worker --stage all --plugin-dir plugins --patience 500ms");
    submit("native", "broadcast", all, "--on-client-error skip");
    await_waiting("native", "no map worker can serve it: client_processing: this worker lacks the "
                            "library \"libprobe.so\"");
    submit("sql", "plain", all, "");
    assert_results("sql", broadcast_results(all));

    assert_int_equal(symlink("../jobs/libprobe.so", "plugins/libprobe.so"), 0);
    assert_results("native", broadcast_results(all));
}

static const char *model_run(const char *run) {
    submit(run, "model", all, "--rounds 3");
    return run;
}

static bool has_moved(const char *run) {
    return find_run(run)->checkpoint.checkpoint.collector_lane > 0;
}

static void a_library_is_rolled_out_a_worker_at_a_time(void **state) {
    (void)state;
    const char *expected =
        succeed("run jobs/model.json --clients %s --rounds 3 --queue alone", clients_file(all));
    fc_test_process *old = start_without_library("all");
    model_run("early");
    await_waiting("early", "can serve it");
    start_worker("all");
    assert_results("early", expected);

    /* Sooner or later a run's home is with the old worker. */
    const char *run = "early";
    for (int i = 0; !has_moved(run); i++) {
        run = model_run(keep(fc_format("run-%d", i)));
        assert_results(run, expected);
    }
    model_run("late");
    kill_now(old);
    assert_results("late", expected);
}

static void no_collector_is_able_until_a_third_comes(void **state) {
    (void)state;
    const char *expected =
        succeed("run jobs/model.json --clients %s --rounds 3 --queue alone", clients_file(all));
    start_stages_but("collect select", "--patience 500ms");
    start_without_library("collect");
    start_without_library("collect");
    model_run("run");
    await(has_moved("run"));
    await_waiting("run", "no collect worker can serve it: update: this worker lacks the library");
    start_worker("collect");
    assert_results("run", expected);
}

static void use_other_sqlite(bool is_used) {
    /* A sanitizer's runtime would rather come first. */
    if (!getenv("ASAN_OPTIONS")) setenv("ASAN_OPTIONS", "verify_asan_link_order=0", 1);
    setenv("LD_PRELOAD", is_used ? OTHER_SQLITE : "", 1);
}

static void a_worker_with_another_sqlite_does_not_compute(void **state) {
    (void)state;
    use_other_sqlite(true);
    start_worker("all");
    use_other_sqlite(false);
    submit("run", "plain", all, "");
    await_waiting("run", ", not 3.99.0");
    assert_int_equal(clients_done("run"), 0);
    start_worker("map");
    start_worker("context");
    assert_results("run", broadcast_results(all));
}

static void a_replay_names_the_other_version(void **state) {
    (void)state;
    succeed("run jobs/plain.json --clients %s --record recording", clients_file(all));
    use_other_sqlite(true);
    finish(start("replay recording"), 0, "recorded with other versions than are here: SQLite 3.");
    fc_test_write_file(
        "changed.json",
        "{\"format\": 1, \"form\": \"broadcast\", \"client_processing\": {\"engine\": \"sql\","
        " \"type\": \"(<context=<>,data=int64> -> int64)\", \"query\": \"SELECT 0\"}}");
    fail_saying(", not 3.99.0", "replay recording --job changed.json");
}

/* A record as a later release would write it: ours in all but its schema. */
static void plant_newer(fc_topic topic, const char *key) {
    static const uint8_t value[] = {0xC3, 0x01, 1, 2, 3, 4, 5, 6, 7, 8, 0};
    fc_error err;
    fc_record record = {.topic = topic, .key = fc_bytes_of(key), .value = {value, sizeof value}};
    assert_ok(fc_queue_send(rig_queue(), &record, 1, &err));
}

static int64_t lag_of_tasks(void) {
    fc_error err;
    int64_t lag = 0;
    assert_ok(fc_queue_lag(rig_queue(), FC_TOPIC_TASKS, &lag, &err));
    return lag;
}

static void a_newer_record_is_left_unacknowledged_and_its_run_alone(void **state) {
    (void)state;
    plant_newer(FC_TOPIC_RUNS, "newer/0/Run");
    plant_newer(FC_TOPIC_CLIENTS, "newer/0/0000000000000001/0");
    plant_newer(FC_TOPIC_TASKS, "newer/1/Task/0");
    fc_test_process *worker = start_worker("all");
    await(has_logged(worker,
                     "run=newer left to other workers: the run has records of a newer fedcast"));
    submit("run", "plain", all, "");
    assert_results("run", broadcast_results(all));
    fc_test_signal(worker, SIGTERM);
    finish(worker, 0, "stopped");
    assert_true(lag_of_tasks() > 0);

    fail_saying("newer fedcast", "results newer");
    succeed("gc --orphan-age 0s");
    fc_error err;
    fc_buffer storage = {0};
    fc_record record;
    bool found;
    fc_scan scan = {.topic = FC_TOPIC_CLIENTS, .reach = FC_SCAN_VISIBLE};
    assert_ok(fc_queue_next(rig_queue(), &scan, &storage, &record, &found, &err));
    assert_true(found && memcmp(record.key.data, "newer/", 6) == 0);
    fc_buffer_free(&storage);
}

int main(int argc, char **argv) {
    rig_choose_queue(argc, argv);
    const struct CMUnitTest tests[] = {
        rig_test(a_run_waits_for_a_worker_with_its_library_and_says_so),
        rig_test(a_library_is_rolled_out_a_worker_at_a_time),
        rig_test(no_collector_is_able_until_a_third_comes),
        rig_test(a_worker_with_another_sqlite_does_not_compute),
        rig_test(a_replay_names_the_other_version),
        rig_test(a_newer_record_is_left_unacknowledged_and_its_run_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
