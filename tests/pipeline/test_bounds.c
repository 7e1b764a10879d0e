/* A client that takes too much memory, disk or time fails alone, beside a run that goes on. */
#include "workload.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define DISK_BYTES (96 * FC_MIB)
#define UP_TO(limit)                                                                               \
    "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < " limit ") "
#define UP_TO_DATA UP_TO("(SELECT value FROM x)")

/* Both take about as many MB as the client's number says. */
#define TEXTS UP_TO_DATA "SELECT iif(i > 1, CAST(zeroblob(1000000) AS TEXT), '1') FROM n"
#define SORT                                                                                       \
    UP_TO_DATA "SELECT CAST(count(*) AS TEXT) FROM (SELECT zeroblob(1000000) || i AS b FROM n "    \
               "ORDER BY b LIMIT -1 OFFSET 0)"

static const clients neighbours = {0, 1000};

static void write_clients(int hogs_number) {
    fc_test_write_file("hog.jsonl", keep(fc_format("{\"client_id\":\"a\",\"data\":1}\n"
                                                   "{\"client_id\":\"hog\",\"data\":%d}\n"
                                                   "{\"client_id\":\"c\",\"data\":1}\n",
                                                   hogs_number)));
}

static void write_job(const char *query) {
    fc_test_write_file(
        "hog.json",
        keep(fc_format("{\"format\":1,\"form\":\"broadcast\",\"client_processing\":{\"type\":"
                       "\"(<c=<>,x=int64> -> str*)\",\"engine\":\"sql\",\"query\":\"%s\"}}",
                       query)));
}

static void submit_both(const char *options) {
    succeed("submit hog.json --clients hog.jsonl --on-client-error skip --run-id hog %s", options);
    submit("neighbour", "plain", neighbours, "");
}

static const char *hog_failing_with(const char *cause) {
    return keep(fc_format("{\"client_id\":\"a\",\"result\":[\"1\"]}\n"
                          "{\"client_id\":\"hog\",\"error\":\"%s\"}\n"
                          "{\"client_id\":\"c\",\"result\":[\"1\"]}\n",
                          cause));
}

static void assert_only_the_hog_fails(const fc_test_process *worker, const char *cause) {
    await(has_exited(worker) || state_of("hog") == FC_RUN_SUCCEEDED ||
          state_of("hog") == FC_RUN_FAILED);
    assert_false(has_exited(worker));
    assert_results("hog", hog_failing_with(cause));
    assert_results("neighbour", broadcast_results(neighbours));
}

static void a_client_past_the_bound_fails_by_its_flag(void **state) {
    (void)state;
    write_job(TEXTS);
    write_clients(60);
    submit_both("--client-memory-mb 50");
    assert_only_the_hog_fails(
        start_worker("all"),
        "client_processing: needs more than 50 MiB of memory (--client-memory-mb)");
}

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__) /* They map terabytes. */
static fc_test_process *start_small_worker(const char *stage, size_t mib) {
    fc_test_process *worker = start_worker(stage);
    const struct rlimit limit = {mib * FC_MIB, mib * FC_MIB};
    assert_int_equal(prlimit(worker->pid, RLIMIT_DATA, &limit, NULL), 0);
    return worker;
}

static void a_client_too_large_for_the_worker_does_not_end_it(void **state) {
    (void)state;
    write_job(TEXTS);
    write_clients(1800);
    start_stages_but("map", "");
    fc_test_process *worker = start_small_worker("map", 600);
    submit_both("");
    assert_only_the_hog_fails(worker, "client_processing: needs more memory than the worker has");
}

static void a_context_too_large_for_one_worker_waits_for_another(void **state) {
    (void)state;
    write_clients(1);
    fc_test_write_file(
        "hog.json",
        "{\"format\":1,\"form\":\"broadcast\",\"compute_server_context\":{\"type\":\"(<> -> str)\","
        "\"engine\":\"sql\",\"query\":\"SELECT hex(zeroblob(100000000))\"},"
        "\"client_processing\":{\"type\":\"(<c=str,x=int64> -> str*)\",\"engine\":\"sql\","
        "\"query\":\"SELECT '1'\"}}");
    start_stages_but("map", "");
    fc_test_process *worker = start_small_worker("map", 240);
    submit_both("");
    await(has_exited(worker) || has_logged(worker, "too large for this worker"));
    assert_false(has_exited(worker));
    assert_results("neighbour", broadcast_results(neighbours));
    start_worker("map");
    assert_non_null(strstr(succeed("results hog --wait"), "\"hog\",\"result\":[\"1\"]"));
}
#endif

/* A limit on file size stands in where mounting is not allowed. */
static fc_test_process *start_worker_with_small_disk(size_t bytes) {
    assert_int_equal(mkdir("disk", 0700), 0);
    const bool has_tmpfs =
        unshare(CLONE_NEWNS) == 0 && mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0 &&
        mount("tmpfs", "disk", "tmpfs", 0, keep(fc_format("size=%zu", DISK_BYTES))) == 0;
    if (has_tmpfs && bytes < DISK_BYTES) {
        FILE *other = fopen("disk/other", "we");
        assert_int_equal(posix_fallocate(fileno(other), 0, (off_t)(DISK_BYTES - bytes)), 0);
        fclose(other);
    }
    setenv("SQLITE_TMPDIR", "disk", 1);
    fc_test_process *worker = start_worker("map");
    unsetenv("SQLITE_TMPDIR");
    if (!has_tmpfs)
        assert_int_equal(prlimit(worker->pid, RLIMIT_FSIZE, &(struct rlimit){bytes, bytes}, NULL),
                         0);
    return worker;
}

static int remove_small_disk(void **state) {
    umount2("disk", MNT_DETACH);
    return rig_tear_down(state);
}

static void a_sort_that_fills_the_disk_fails_alone(void **state) {
    (void)state;
    write_job(SORT);
    write_clients(200);
    start_stages_but("map", "");
    fc_test_process *worker = start_worker_with_small_disk(DISK_BYTES);
    submit_both("");
    assert_only_the_hog_fails(
        worker,
        "client_processing: needs more room for temporary files than the worker has in TMPDIR");
}

static void a_disk_that_was_full_is_no_clients_fault(void **state) {
    (void)state;
    write_job(SORT);
    write_clients(30);
    start_stages_but("map", "");
    fc_test_process *worker = start_worker_with_small_disk(4 * FC_MIB);
    submit_both("");
    await(has_logged(worker, "TMPDIR is full"));
    start_worker("map");
    assert_non_null(strstr(succeed("results hog --wait"), "\"hog\",\"result\":[\"30\"]"));
}

/* The second run asks the same replica for the same keys, and has the time for them. */
static void a_slow_key_fails_only_its_client_and_its_run(void **state) {
    (void)state;
    fc_test_write_file("rows.jsonl", "1");
    succeed("db import rows.jsonl --db server.db");
    write_clients(3000000);
    fc_test_write_file(
        "hog.json",
        "{\"format\":1,\"form\":\"broadcast\",\"select\":{\"max_key\":3000000,\"client_keys\":{"
        "\"type\":\"(<c=<>,x=int64> -> int32[?])\",\"engine\":\"sql\",\"query\":\"SELECT value "
        "FROM x\"},"
        "\"lookup\":{\"type\":\"str\",\"query\":\"" UP_TO(
            ":key") "SELECT CAST(count(*) AS TEXT) FROM n\"}},"
                    "\"client_processing\":{\"type\":\"(<c=<>,x=int64,s=str*> -> "
                    "str*)\",\"engine\":\"sql\","
                    "\"query\":\"SELECT value FROM s\"}}");
    submit_both("--db server.db --client-timeout 20ms");
    assert_only_the_hog_fails(start_worker("all"),
                              "select: key 3000000: timed out after 20 ms (--client-timeout)");
    succeed("submit hog.json --clients hog.jsonl --db server.db --run-id patient");
    assert_non_null(strstr(succeed("results patient --wait"), "[\"3000000\"]"));
}

static void the_servers_timeout_is_named(void **state) {
    (void)state;
    write_clients(1);
    fc_test_write_file("hog.json", "{\"format\":1,\"form\":\"broadcast\",\"compute_server_"
                                   "context\":{\"type\":\"(<> -> int64)\","
                                   "\"engine\":\"sql\",\"query\":\"" UP_TO(
                                       "1e18") "SELECT count(*) FROM n\"},"
                                               "\"client_processing\":{\"type\":\"(<c=int64,x="
                                               "int64> -> int64)\",\"engine\":\"sql\","
                                               "\"query\":\"SELECT 1\"}}");
    succeed("submit hog.json --clients hog.jsonl --server-timeout 100ms --run-id slow");
    start_worker("all");
    fail_saying("timed out after 100 ms (--server-timeout)", "results slow --wait");
}

#define small_disk_test(test) cmocka_unit_test_setup_teardown(test, rig_set_up, remove_small_disk)

int main(int argc, char **argv) {
    rig_choose_queue(argc, argv);
    const struct CMUnitTest tests[] = {
        small_disk_test(a_sort_that_fills_the_disk_fails_alone),
        small_disk_test(a_disk_that_was_full_is_no_clients_fault),
        rig_test(a_client_past_the_bound_fails_by_its_flag),
        rig_test(a_slow_key_fails_only_its_client_and_its_run),
        rig_test(the_servers_timeout_is_named),
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
        rig_test(a_client_too_large_for_the_worker_does_not_end_it),
        rig_test(a_context_too_large_for_one_worker_waits_for_another),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
