/* SIGKILL, of workers and of `submit`. */
#include "workload.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static void each_stage_in_turn_is_killed_and_replaced(void **state) {
    static const char *const stages[] = {"context", "fanout", "select", "map", "collect"};
    enum { STAGES = FC_COUNT_OF(stages) };
    (void)state;
    const clients trainers = {1000, 20}, readers = {0, 30};
    write_database("server.db", 0);
    fc_test_process *workers[STAGES];
    for (int i = 0; i < STAGES; i++) {
        workers[i] = start_worker(stages[i]);
        set_trap("hold", i + 2, 1010);
    }
    submit("rounds", "rounds", trainers, "--rounds 7 --shard-size 5");

    /* The one map worker is held, so the select run too is unfinished when the stage dies. */
    for (int i = 0; i < STAGES; i++) {
        first_call(i + 2, 1010);
        submit(stages[i], "select", readers, "--db server.db --shard-size 10");
        await(state_of(stages[i]) == FC_RUN_RUNNING);
        kill_now(workers[i]);
        clear_trap("hold", i + 2, 1010);
        workers[i] = start_worker(stages[i]);
    }
    assert_results("rounds", rounds_results(trainers, 7));
    for (int i = 0; i < STAGES; i++)
        assert_results(stages[i], select_results(readers));
}

static void killing_all_stages_redoes_at_most_one_window(void **state) {
    enum { SHARD_SIZE = 2, HELD = 140, COUNT = 220 };
    (void)state;
    const clients all = {0, COUNT};
    set_trap("hold", 1, HELD);
    submit("run", "broadcast", all, keep(fc_format("--shard-size %d", SHARD_SIZE)));
    fc_test_process *worker = start("worker --stage all --plugin-dir jobs --patience 10m");
    const call held = first_call(1, HELD);
    kill_now(worker);
    await(!host_lives(held));

    bool was_begun[COUNT];
    for (int n = 0; n < all.count; n++)
        was_begun[n] = count_calls(1, n) > 0;
    assert_int_equal(unlink("calls"), 0);
    clear_trap("hold", 1, HELD);
    start("worker --stage all --plugin-dir jobs --patience 10m");
    assert_results("run", broadcast_results(all));

    int64_t redone = 0;
    for (int n = 0; n < all.count; n++)
        redone += was_begun[n] && count_calls(1, n) > 0;
    const int64_t window = find_run("run")->run.record.window * SHARD_SIZE;
    assert_true(window < HELD / 2);
    assert_in_range(redone, 1, window);
}

/* No shard is ever overdue here, so those that die with the collector must be asked for, and
 * computed, because of its successor alone. */
static void a_new_collector_gets_the_shards_that_the_old_one_held(void **state) {
    (void)state;
    const clients all = {0, 8};
    start_stages_but("map select collect", "--patience 10m");
    fc_test_process *collector = start_worker("collect");
    fc_test_process *maps[] = {start_worker("map"), start_worker("map")};
    await_map_workers(maps, 2);
    set_trap("hold", 1, 0);
    submit("run", "broadcast", all, "--shard-size 1");
    await(state_of("run") == FC_RUN_RUNNING &&
          find_run("run")->checkpoint.checkpoint.held_count >= 4);

    const int64_t epoch = find_run("run")->checkpoint.checkpoint.epoch;
    kill_now(collector);
    start_worker("collect");
    await(find_run("run")->checkpoint.checkpoint.epoch > epoch);
    clear_trap("hold", 1, 0);
    assert_results("run", broadcast_results(all));
}

static bool is_run(const fc_message *message) {
    return message->kind == FC_MESSAGE_RUN;
}

static void a_submit_that_is_killed_halfway_starts_nothing(void **state) {
    (void)state;
    const clients all = {0, 100};
    start_worker("all");
    assert_int_equal(mkfifo("pipe.jsonl", 0600), 0);
    fc_test_process *doomed = start("submit jobs/plain.json --clients pipe.jsonl --run-id run");
    FILE *pipe = fopen("pipe.jsonl", "we");
    assert_non_null(pipe);
    for (int first = 1000; count_messages(FC_TOPIC_CLIENTS, NULL) == 0; first += 100000) {
        fputs(clients_text((clients){first, 100000}), pipe);
        assert_int_equal(fflush(pipe), 0);
    }
    kill_now(doomed);
    fclose(pipe);
    assert_int_equal(count_messages(FC_TOPIC_RUNS, NULL), 0);
    finish(start("results run"), 2, "there is no run");

    submit("run", "plain", all, "");
    assert_results("run", broadcast_results(all));
}

static void submitting_again_or_at_once_under_one_id_makes_one_run(void **state) {
    (void)state;
    const clients all = {0, 300};
    fc_test_process *rivals[4];
    for (size_t i = 0; i < FC_COUNT_OF(rivals); i++)
        rivals[i] = start("submit jobs/plain.json --clients %s --run-id run", clients_file(all));
    for (size_t i = 0; i < FC_COUNT_OF(rivals); i++)
        assert_string_equal(finish(rivals[i], 0, ""), "run\n");
    start_worker("all");
    assert_results("run", broadcast_results(all));

    submit("run", "plain", all, "");
    finish(
        start("submit jobs/plain.json --clients %s --run-id run", clients_file((clients){1, 300})),
        2, "with another input");
    assert_int_equal(count_messages(FC_TOPIC_RUNS, is_run), 1);
    assert_results("run", broadcast_results(all));
}

int main(int argc, char **argv) {
    rig_choose_queue(argc, argv);
    const struct CMUnitTest tests[] = {
        rig_test(each_stage_in_turn_is_killed_and_replaced),
        rig_test(killing_all_stages_redoes_at_most_one_window),
        rig_test(a_new_collector_gets_the_shards_that_the_old_one_held),
        rig_test(a_submit_that_is_killed_halfway_starts_nothing),
        rig_test(submitting_again_or_at_once_under_one_id_makes_one_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
