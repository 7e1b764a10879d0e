/* What a scheduler needs: retrying, submitting again, waiting, and telling how a run ended. */
#include "store/outbox.h"
#include "workload.h"

#include <unistd.h>

static const clients all = {0, 12};

static void a_run_that_was_cancelled_while_pending_goes_on(void **state) {
    (void)state;
    submit("r", "broadcast", all, "");
    finish(start("retry r"), 0, "has not ended");
    succeed("cancel r");
    assert_string_equal(
        fail_saying("was cancelled earlier, and was not started again (`fedcast retry r`",
                    "submit jobs/broadcast.json --clients %s --run-id r", clients_file(all)),
        "");
    succeed("retry r");
    submit("r", "broadcast", all, "");
    start_worker("all");
    assert_results("r", broadcast_results(all));
    submit("r", "broadcast", all, "");
}

static void so_does_one_that_workers_saw_cancelled_before_it_began(void **state) {
    (void)state;
    submit("r", "rounds", all, "--rounds 2");
    succeed("cancel r");
    start_worker("all");
    submit("later", "broadcast", all, "");
    assert_results("later", broadcast_results(all));
    succeed("retry r");
    assert_results("r", rounds_results(all, 2));
}

static void a_run_is_cancelled_twice_under_the_same_workers(void **state) {
    (void)state;
    set_trap("hold", 1, 5);
    start_worker("all");
    submit("r", "broadcast", all, "--shard-size 2");
    const call held = first_call(1, 5);
    succeed("cancel r");
    await(!host_lives(held));
    const size_t calls = count_calls(1, 5);
    succeed("retry r");
    await(count_calls(1, 5) > calls);
    succeed("cancel r");
    succeed("retry r");
    clear_trap("hold", 1, 5);
    assert_results("r", broadcast_results(all));
}

static void a_failed_client_is_tried_again(void **state) {
    (void)state;
    set_trap("crash", 1, 7);
    start_worker("all");
    submit("r", "broadcast", all, "--shard-size 2");
    fail_saying("client \"7\"", "results r --wait");
    fail_saying("failed earlier, and was not started again (`fedcast retry r`",
                "submit jobs/broadcast.json --clients %s --run-id r --shard-size 2",
                clients_file(all));
    succeed("retry r");
    fail_saying("client \"7\"", "results r --wait");
    clear_trap("crash", 1, 7);
    succeed("retry r");
    assert_results("r", broadcast_results(all));
    assert_int_equal(clients_done("r"), all.count);
}

static void new_workers_go_on_in_the_middle_of_a_round(void **state) {
    (void)state;
    set_trap("crash", 2, 7);
    set_trap("hold", 3, 9);
    fc_test_process *first = start_worker("all");
    submit("r", "rounds", all, "--shard-size 2 --rounds 4");
    fail_saying("client \"7\"", "results r --wait");
    kill(first->pid, SIGTERM);
    await(has_exited(first));
    clear_trap("crash", 2, 7);
    succeed("retry r");
    start_worker("all");

    first_call(3, 9);
    succeed("cancel r");
    clear_trap("hold", 3, 9);
    succeed("retry r");
    assert_results("r", rounds_results(all, 4));
    assert_int_equal(count_calls(1, 0), 1);
}

/* Its update passes the sum on, and takes it for a client's number in the names of traps. */
static const char slow_update[] =
    "{\"format\": 1, \"form\": \"mapreduce\", \"aggregate\": \"sum\","
    "\"work\": {\"engine\": \"sql\", \"query\": \"SELECT data + context FROM input\","
    " \"type\": \"(<data=int64,context=int64> -> int64)\"},"
    "\"update\": {\"engine\": \"native\", \"library\": \"libprobe.so\", \"symbol\": \"keep_sum\","
    " \"type\": \"(<before=int64,data=int64> -> <state=int64,output=int64>)\"}}";

static void an_update_that_timed_out_is_tried_again(void **state) {
    static const char *const policies[] = {"fail", "skip"};
    (void)state;
    fc_test_write_file("jobs/slow.json", slow_update);
    fc_test_write_file("zero.json", "0");
    start_worker("all");
    for (size_t i = 0; i < FC_COUNT_OF(policies); i++) {
        const char *run = policies[i];
        set_trap("hold", 2, 858); /* 0 + ... + 11 is 66, and 66 + 12 * 66 is 858. */
        submit(run, "slow", all,
               keep(fc_format("--server zero.json --rounds 2 --shard-size 5 "
                              "--server-timeout 2s --on-client-error %s",
                              run)));
        fail_saying("round 2: update", "results %s --wait", run);
        clear_trap("hold", 2, 858);
        succeed("retry %s", run);
        assert_results(run, "{\"round\":1,\"output\":66}\n{\"round\":2,\"output\":858}\n");
    }
}

static void a_private_run_goes_on_when_its_command_is_repeated(void **state) {
    (void)state;
    const char *command =
        keep(fc_format("run jobs/rounds.json --clients %s --run-id r --rounds 3 --shard-size 2",
                       clients_file(all)));
    set_trap("crash", 2, 7);
    set_trap("hold", 3, 9);
    fail_saying("client \"7\"", "%s", command);
    clear_trap("crash", 2, 7);
    fail_saying("(`fedcast retry r` goes on with it): round 2: client \"7\"", "%s", command);
    finish(start("retry r"), 0, "command is repeated");

    fc_test_process *second = start("%s", command);
    first_call(3, 9);
    succeed("cancel r");
    finish(second, 1, "was cancelled");
    clear_trap("hold", 3, 9);
    fail_saying("was cancelled earlier", "%s", command);
    succeed("retry r");
    assert_string_equal(succeed("%s", command), rounds_results(all, 3));
    assert_results("r", rounds_results(all, 3));
}

/* As a collector leaves a run that failed when its sum could not be stored. */
static void fail_without_the_sum(const char *run) {
    fc_message failed = find_run(run)->checkpoint;
    failed.checkpoint.serial++;
    failed.checkpoint.state = FC_RUN_FAILED;
    failed.checkpoint.next_shard = 1;
    failed.checkpoint.clients_done = 2;
    failed.checkpoint.error = fc_bytes_of("the sum is lost");
    fc_error err;
    assert_ok(fc_message_send(rig_queue(), FC_TOPIC_RUNS, 0, &failed, &err));
}

static void a_round_whose_sum_is_lost_is_redone_unless_clients_are_skipped(void **state) {
    (void)state;
    submit("r", "rounds", all, "--shard-size 2");
    submit("skipping", "rounds", all, "--shard-size 2 --on-client-error skip");
    fail_without_the_sum("r");
    fail_without_the_sum("skipping");
    finish(start("retry skipping"), 2, "listing skipped clients twice");
    succeed("retry r");
    start_worker("all");
    assert_results("r", rounds_results(all, 1));
    assert_int_equal(clients_done("r"), all.count);
    assert_int_equal(state_of("skipping"), FC_RUN_FAILED);
}

static void a_script_can_tell_how_a_run_stands(void **state) {
    static const char ask[] = "results --detailed-exit-status";
    (void)state;
    submit("r", "broadcast", all, "");
    finish(start("%s r", ask), 5, "still pending");
    finish(start("%s r --wait --timeout 300ms --out o.csv", ask), 5, "--timeout has passed");
    assert_int_not_equal(access("o.csv", F_OK), 0);
    fail_saying("--timeout has passed", "results r --wait --timeout 1ms");
    finish(start("%s r --timeout 1s", ask), 2, "needs --wait");
    finish(start("%s nobody", ask), 2, "no run");
    finish(start("retry nobody"), 2, "no run");
    succeed("cancel r");
    finish(start("%s r", ask), 4, "was cancelled");

    set_trap("crash", 1, 0);
    start_worker("all");
    succeed("retry r");
    finish(start("%s r --wait --timeout 1h", ask), 3, "client \"0\"");
    clear_trap("crash", 1, 0);
    succeed("retry r");
    succeed("%s r --wait", ask);
    assert_string_equal(succeed("%s r --wait --timeout 1ms", ask), broadcast_results(all));
    finish(start("retry r"), 2, "has succeeded");

    succeed("gc");
    finish(start("%s r", ask), 6, "freed by gc");
    fail_saying("freed by gc", "retry r");
    fail_saying("freed by gc", "submit jobs/broadcast.json --clients %s --run-id r",
                clients_file(all));
}

int main(int argc, char **argv) {
    rig_choose_queue(argc, argv);
    const struct CMUnitTest tests[] = {
        rig_test(a_run_that_was_cancelled_while_pending_goes_on),
        rig_test(so_does_one_that_workers_saw_cancelled_before_it_began),
        rig_test(a_run_is_cancelled_twice_under_the_same_workers),
        rig_test(a_failed_client_is_tried_again),
        rig_test(new_workers_go_on_in_the_middle_of_a_round),
        rig_test(an_update_that_timed_out_is_tried_again),
        rig_test(a_private_run_goes_on_when_its_command_is_repeated),
        rig_test(a_round_whose_sum_is_lost_is_redone_unless_clients_are_skipped),
        rig_test(a_script_can_tell_how_a_run_stands),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
