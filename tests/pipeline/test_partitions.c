/* Partitions that are added under standing workers. */
#include "kafka/broker.h"
#include "workload.h"

static void workers_go_on_and_serve_the_new_partitions(void **state) {
    (void)state;
    const clients all = {0, 40};
    set_trap("hold", 1, 10);
    fc_test_process *worker = start_worker("all");
    submit("before", "broadcast", all, "--shard-size 5");
    first_call(1, 10);
    add_partitions(rig_queue(), 4 * RIG_PARTITIONS);
    for (int i = 0; i < 4; i++)
        submit(keep(fc_format("after-%d", i)), "plain", all, "--shard-size 2");
    clear_trap("hold", 1, 10);

    assert_results("before", broadcast_results(all));
    for (int i = 0; i < 4; i++)
        assert_string_equal(succeed("results after-%d --wait", i), broadcast_results(all));
    assert_true(has_logged(worker, "new partitions"));
    assert_false(has_exited(worker));
}

int main(int argc, char **argv) {
    rig_choose_queue(argc, argv);
    const struct CMUnitTest tests[] = {
        rig_test(workers_go_on_and_serve_the_new_partitions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
