/* Native computations that crash or never end. */
#include "workload.h"

#include <unistd.h>

enum { BAD = 37, MOST_TRIES = 3 };

static const clients all = {0, 60}, others = {100, 60};

/* No shard is issued twice, so every call that is counted is one of the worker's own retries. */
static fc_test_process *start_patient_worker(void) {
    return start("worker --stage all --workers 1 --plugin-dir jobs --patience 10m");
}

static void assert_bad_client_is_skipped(const char *run, const char *cause) {
    const char *printed = succeed("results %s --wait", run);
    const char *before = broadcast_results((clients){0, BAD});
    assert_memory_equal(printed, before, strlen(before));

    const char *line = printed + strlen(before), *after = strchr(line, '\n');
    const char *named = keep(fc_format("{\"client_id\":\"%d\",\"error\":", BAD));
    assert_memory_equal(line, named, strlen(named));
    assert_non_null(strstr(line, cause));
    assert_string_equal(after + 1, broadcast_results((clients){BAD + 1, all.count - BAD - 1}));
}

static void fail_and_skip(const char *trap, const char *options, const char *cause) {
    set_trap(trap, 1, BAD);
    fc_test_process *worker = start_patient_worker();
    await_map_workers(&worker, 1);

    submit("failing", "broadcast", all, options);
    submit("bystander", "broadcast", others, "");
    const char *named = keep(fc_format("client \"%d\": client_processing: %s", BAD, cause));
    fail_saying(named, "results failing --wait");
    assert_in_range(count_calls(1, BAD), 1, MOST_TRIES);
    assert_results("bystander", broadcast_results(others));

    submit("skipping", "broadcast", all, keep(fc_format("%s --on-client-error skip", options)));
    assert_bad_client_is_skipped("skipping", cause);
    assert_in_range(count_calls(1, BAD), 2, 2 * MOST_TRIES);
    assert_false(has_exited(worker));
}

static void a_client_that_crashes_is_named_and_other_runs_go_on(void **state) {
    (void)state;
    fail_and_skip("crash", "", "the computation crashed");
}

static void a_client_that_hangs_is_timed_out_and_other_runs_go_on(void **state) {
    (void)state;
    fail_and_skip("hold", "--client-timeout 1s", "the computation timed out");
}

static void a_host_that_is_killed_from_outside_blames_nobody(void **state) {
    (void)state;
    set_trap("snare", 1, BAD);
    start_patient_worker();
    submit("run", "broadcast", all, "");
    const call snared = first_call(1, BAD);
    await(access("snared", F_OK) == 0);
    assert_int_equal(kill(snared.host, SIGKILL), 0);
    assert_results("run", broadcast_results(all));
}

static void cancel_ends_an_endless_client(void **state) {
    (void)state;
    set_trap("hold", 1, BAD);
    start_patient_worker();
    submit("endless", "broadcast", all, "");
    fc_test_process *follower = start("results endless --wait");
    const call held = first_call(1, BAD);

    succeed("cancel endless");
    finish(follower, 1, "was cancelled");
    await(!host_lives(held));
    submit("next", "broadcast", others, "");
    assert_results("next", broadcast_results(others));
    assert_int_equal(state_of("endless"), FC_RUN_CANCELLED);
}

int main(int argc, char **argv) {
    rig_choose_queue(argc, argv);
    const struct CMUnitTest tests[] = {
        rig_test(a_client_that_crashes_is_named_and_other_runs_go_on),
        rig_test(a_client_that_hangs_is_timed_out_and_other_runs_go_on),
        rig_test(a_host_that_is_killed_from_outside_blames_nobody),
        rig_test(cancel_ends_an_endless_client),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
