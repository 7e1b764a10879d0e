/* Extending a run, and taking it up after Ctrl-C. */
#include "experiment.h"

static const clients all = {0, 12}, held_out = {20, 3};

static const char *command_for(const char *verb, const char *options) {
    write_database("server.db", 0);
    return keep(fc_format("%s " EXPERIMENT " --clients %s --shard-size 5 %s", verb,
                          clients_file(all), options));
}

static const char *results_of(int rounds) {
    return experiment_results((experiment){.all = all, .rounds = rounds});
}

static void a_private_run_is_extended_with_its_samples_states_and_table(void **state) {
    (void)state;
    const char *command =
        command_for("run", keep(fc_format("--first-round 4 --sample-rate 0.4 --key-file key "
                                          "--clients-of evaluate=%s",
                                          clients_file(held_out))));
    const char *unbroken = succeed("%s --run-id unbroken --rounds 7", command);
    uint64_t cohorts[MOST_LISTED_ROUNDS];
    read_cohorts(unbroken, cohorts);
    experiment plan = {.evaluated = held_out, .rounds_before = 3, .cohorts = cohorts};
    static const int lengths[] = {1, 2, 7, 7};
    for (size_t i = 0; i < FC_COUNT_OF(lengths); i++) {
        plan.rounds = lengths[i];
        assert_string_equal(succeed("%s --run-id r --rounds %d", command, plan.rounds),
                            experiment_results(plan));
    }
    assert_results("r", unbroken);
    finish(start("%s --run-id r --rounds 2", command), 2,
           "with --rounds 7, and cannot be shortened");
    finish(start("%s --run-id r --rounds 8 --seed 1", command), 2, "with another --seed");
    assert_int_equal(state_of("r"), FC_RUN_SUCCEEDED);
}

static bool is_any(const fc_message *message) {
    (void)message;
    return true;
}

/* Each of its rounds is the last, of which nothing is freed at the time. */
static void a_run_that_is_extended_round_by_round_does_not_grow(void **state) {
    enum { SETTLED_ROUND = 4, ROUNDS = 8 };
    (void)state;
    const char *command = command_for("run", "--run-id r");
    size_t blobs = 0, partials = 0;
    for (int round = 1; round <= ROUNDS; round++) {
        assert_string_equal(succeed("%s --rounds %d", command, round), results_of(round));
        if (round != SETTLED_ROUND) continue;
        blobs = count_messages(FC_TOPIC_BLOBS, is_any);
        partials = count_messages(FC_TOPIC_PARTIALS, is_any);
    }
    if (rig_is_kafka()) return; /* A new collector does not know the keys to delete there. */
    assert_in_range(count_messages(FC_TOPIC_BLOBS, is_any), 1, blobs + 2);
    assert_in_range(count_messages(FC_TOPIC_PARTIALS, is_any), 1, partials + 8);
}

static void workers_extend_a_run_that_has_succeeded_is_live_or_has_failed(void **state) {
    (void)state;
    const char *command = command_for("submit", "--run-id r");
    start_worker("all");
    succeed("%s --rounds 2", command);
    assert_results("r", results_of(2));
    finish(start("retry r"), 2, "--rounds can extend it");
    finish(start("retry r --rounds 2"), 0, "has done all of these rounds");

    const int64_t started_ms = find_run("r")->checkpoint.checkpoint.started_ms;
    set_trap("hold", 3, 7);
    set_trap("crash", 5, 7);
    succeed("%s --rounds 3", command);
    fc_test_process *follower = start("results r --wait");
    first_call(3, 7);
    await(strstr(keep(fc_test_peek(follower->out)), "\"round\":2"));
    succeed("retry r --rounds 5");
    clear_trap("hold", 3, 7);
    assert_string_equal(finish(follower, 1, "round 5: step count: client \"7\""), results_of(4));
    fail_saying("failed earlier", "%s --rounds 5", command);
    clear_trap("crash", 5, 7);
    succeed("%s --rounds 6", command);
    assert_results("r", results_of(6));
    assert_int_equal(count_calls(2, 0), 1);
    assert_true(find_run("r")->checkpoint.checkpoint.started_ms > started_ms); /* For its rate. */
}

static void rivals_get_the_longest_run_and_a_retry_keeps_its_length(void **state) {
    (void)state;
    submit("r", "rounds", all, "");
    fc_test_process *rivals[] = {start("retry r --rounds 4"), start("retry r --rounds 3")};
    finish(rivals[0], 0, "");
    await(has_exited(rivals[1]));
    succeed("cancel r");
    succeed("retry r");
    start_worker("all");
    assert_results("r", rounds_results(all, 4));
    succeed("gc");
    assert_non_null(strstr(succeed("status r --json"), "\"rounds_total\":4,\"rounds_done\":4"));
    fail_saying("freed by gc", "retry r --rounds 5");
    fail_saying("freed by gc", "submit jobs/rounds.json --clients %s --run-id r --rounds 5",
                clients_file(all));
}

static void what_cannot_be_extended_says_why(void **state) {
    static const uint64_t cohorts[] = {0x3, 0, 0x801};
    (void)state;
    write_cohorts("cohorts.jsonl", cohorts, 3);
    const char *command = command_for("run", "--run-id r --cohorts cohorts.jsonl");
    succeed("%s --rounds 2", command);
    finish(start("%s --rounds 4", command), 2, "has 3 lines");
    finish(start("retry r --rounds 4"), 2, "end at round 3");
    finish(start("retry r --rounds 1"), 2, "cannot be shortened");
    finish(start("retry r --rounds 16777216"), 2, "at most");
    finish(start("retry r --rounds 3"), 0, "--run-id r --rounds 3");
    assert_string_equal(succeed("%s --rounds 3", command),
                        experiment_results((experiment){.rounds = 3, .cohorts = cohorts}));

    static const char words[] = "stop ended the run stopped after round 2";
    command = command_for("run", keep(fc_format("--run-id stopped %s", stop_after(2))));
    succeed("%s --rounds 2", command);
    assert_string_equal(finish(start("%s --rounds 9", command), 0, words), results_of(2));
    finish(start("retry stopped --rounds 9"), 0, words);
    assert_int_equal(state_of("stopped"), FC_RUN_SUCCEEDED);

    submit("once", "broadcast", all, "");
    finish(start("retry once --rounds 2"), 2, "a broadcast job");
}

static void retry_serves_a_private_run_whose_inputs_are_gone(void **state) {
    (void)state;
    succeed("%s", command_for("run", "--run-id r --rounds 2"));
    assert_int_equal(remove(clients_file(all)), 0);
    finish(start("retry r --rounds 4 --serve"), 2, "give --db");
    assert_int_equal(state_of("r"), FC_RUN_SUCCEEDED);
    fail_saying("libprobe.so", "retry r --rounds 4 --serve --db server.db");
    succeed("retry r --serve --db server.db --plugin-dir jobs");
    assert_results("r", results_of(4));

    submit("shared", "rounds", all, "");
    finish(start("retry shared --serve"), 2, "only standing workers");
    finish(start("retry shared --db server.db"), 2, "are for --serve");
}

static void a_run_with_an_id_goes_on_after_ctrl_c(void **state) {
    (void)state;
    const char *command = command_for("run", "--run-id r --record recording");
    set_trap("hold", 3, 7);
    fc_test_process *first = start("%s --rounds 4", command);
    const call held = first_call(3, 7);
    fc_test_signal(first, SIGINT);
    finish(first, 128 + SIGINT, "the same command goes on with the run r");
    assert_false(host_lives(held));
    clear_trap("hold", 3, 7);
    succeed("gc");
    assert_int_equal(rename("recording", "interrupted"), 0);
    assert_string_equal(succeed("%s --rounds 4", command), results_of(4));
    assert_int_equal(count_calls(2, 7), 1);
    succeed("replay interrupted");
    succeed("%s --rounds 5", command);
    succeed("replay recording");
}

int main(int argc, char **argv) {
    rig_choose_queue(argc, argv);
    const struct CMUnitTest tests[] = {
        rig_test(a_private_run_is_extended_with_its_samples_states_and_table),
        rig_test(a_run_that_is_extended_round_by_round_does_not_grow),
        rig_test(workers_extend_a_run_that_has_succeeded_is_live_or_has_failed),
        rig_test(rivals_get_the_longest_run_and_a_retry_keeps_its_length),
        rig_test(what_cannot_be_extended_says_why),
        rig_test(retry_serves_a_private_run_whose_inputs_are_gone),
        rig_test(a_run_with_an_id_goes_on_after_ctrl_c),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
