/* Stages as processes of their own, which come and go. */
#include "workload.h"

static const char *embedded_run(const char *job, clients all, const char *options) {
    return succeed("run jobs/%s.json --clients %s --queue alone %s", job, clients_file(all),
                   options);
}

static void separate_stages_with_two_maps_give_the_embedded_bytes(void **state) {
    (void)state;
    const clients all = {0, 500};
    start_stages_but("map select", "");
    fc_test_process *maps[] = {start_worker("map"), start_worker("map")};
    await_map_workers(maps, 2);

    submit("run", "broadcast", all, "");
    assert_results("run", broadcast_results(all));
    size_t calls[2] = {0};
    for (int n = 0; n < all.count; n += 10)
        calls[first_call(1, n).worker == maps[1]->pid]++;
    assert_true(calls[0] > 0 && calls[1] > 0);
    assert_results("run", embedded_run("broadcast", all, ""));
}

static void workers_join_and_leave_in_the_middle_of_a_run(void **state) {
    (void)state;
    const clients all = {0, 40};
    for (int round = 2; round <= 4; round++)
        set_trap("hold", round, 20);
    submit("run", "rounds", all, "--rounds 5 --shard-size 10");
    fc_test_process *old = start("worker --stage all --plugin-dir jobs --drain-timeout 0s");
    for (int round = 2; round <= 4; round++) {
        first_call(round, 20);
        fc_test_process *young = start("worker --stage all --plugin-dir jobs --drain-timeout 0s");
        await(has_logged(young, "started"));
        fc_test_signal(old, SIGTERM);
        finish(old, 0, "stopped");
        clear_trap("hold", round, 20);
        old = young;
    }
    assert_results("run", rounds_results(all, 5));
}

static void sigterm_finishes_the_shard_in_hand(void **state) {
    (void)state;
    const clients all = {0, 10};
    set_trap("hold", 1, 3);
    start_stages_but("map select", "");
    fc_test_process *map = start("worker --stage map --plugin-dir jobs --drain-timeout 10m");
    submit("run", "broadcast", all, "--shard-size 10");
    const call held = first_call(1, 3);

    fc_test_signal(map, SIGTERM);
    await(has_logged(map, "finishing the work in hand"));
    clear_trap("hold", 1, 3);
    finish(map, 0, "stopped");
    assert_false(host_lives(held));
    assert_results("run", broadcast_results(all));
}

/* The second worker comes only once the first has every partition and is stuck. */
static void a_stuck_workers_shards_go_to_another(void **state) {
    (void)state;
    const clients all = {0, 100};
    set_trap("snare", 1, 0);
    start_stages_but("map select", "--patience 200ms");
    start_worker("map");
    submit("run", "broadcast", all, "--shard-size 5");
    const call stuck = first_call(1, 0);
    start_worker("map");
    assert_results("run", broadcast_results(all));
    assert_true(count_calls(1, 0) >= 2);
    await(!host_lives(stuck));
}

static void a_slow_workers_late_answers_are_not_counted_again(void **state) {
    (void)state;
    const clients all = {0, 24};
    start_stages_but("map select", "--patience 50ms");
    fc_test_process *maps[2] = {start_worker("map")};
    setenv("PROBE_PAUSE_MS", "150", 1);
    maps[1] = start_worker("map");
    await_map_workers(maps, 2);
    submit("run", "rounds", all, "--rounds 3 --shard-size 3");
    assert_results("run", rounds_results(all, 3));
}

static void a_long_run_does_not_starve_a_short_one(void **state) {
    (void)state;
    const clients many = {100, 100000}, few = {0, 8};
    setenv("PROBE_PAUSE_MS", "10", 1);
    start_worker("all");
    submit("long", "broadcast", many, "--shard-size 2");
    await(clients_done("long") > 0);
    submit("short", "rounds", few, "--rounds 2");
    assert_results("short", rounds_results(few, 2));
    assert_int_equal(state_of("long"), FC_RUN_RUNNING);
}

int main(int argc, char **argv) {
    rig_choose_queue(argc, argv);
    const struct CMUnitTest tests[] = {
        rig_test(separate_stages_with_two_maps_give_the_embedded_bytes),
        rig_test(workers_join_and_leave_in_the_middle_of_a_run),
        rig_test(sigterm_finishes_the_shard_in_hand),
        rig_test(a_stuck_workers_shards_go_to_another),
        rig_test(a_slow_workers_late_answers_are_not_counted_again),
        rig_test(a_long_run_does_not_starve_a_short_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
