/* What a MapReduceForm promises of its sums, cohorts and state. */
#include "workload.h"

#include <unistd.h>

/* The output of the round on line `line`, from 0. */
static const char *output_at(const char *printed, int line) {
    static const char label[] = "\"output\":";
    for (int i = 0; i <= line; i++) {
        printed = strstr(printed, label);
        if (!printed) fail_with("there is no line %d", line);
        printed += strlen(label);
    }
    return keep(strndup(printed, strcspn(printed, "}")));
}

static void float_sums_are_the_same_with_any_number_of_workers(void **state) {
    enum { COUNT = 999, SHARD_SIZE = 7 };
    static const double terms[] = {1e16, 1, -1e16, 0.1, 3e15, -7.25, 1e-3, -3e15, 1};
    (void)state;
    fc_buffer text = {0};
    double by_shard = 0, shard = 0, one_by_one = 0;
    for (int n = 0; n < COUNT; n++) {
        const double term = terms[n % FC_COUNT_OF(terms)];
        fc_buffer_printf(&text, "{\"client_id\": %d, \"data\": %.17g}\n", n, term);
        one_by_one += term;
        shard += term;
        if ((n + 1) % SHARD_SIZE != 0 && n + 1 < COUNT) continue;
        by_shard += shard;
        shard = 0;
    }
    fc_test_write_file("terms.jsonl", keep((char *)fc_buffer_text(&text)));
    assert_true(by_shard != one_by_one);

    const char *job = "jobs/sum.json --clients terms.jsonl";
    const char *alone = succeed("run %s --workers 1 --queue alone", job);
    for (int workers = 1; workers <= 8; workers *= workers == 2 ? 4 : 2) {
        assert_string_equal(succeed("run %s --workers %d", job, workers), alone);
        const char *sum = succeed("run %s --workers %d --shard-size %d", job, workers, SHARD_SIZE);
        assert_true(strtod(output_at(sum, 0), NULL) == by_shard);
    }
    start("worker --stage all --workers 8");
    succeed("submit %s --run-id run", job);
    assert_results("run", alone);
}

static void a_saved_state_continues_to_the_same_model(void **state) {
    static const char *const formats[] = {"json", "safetensors"};
    (void)state;
    const char *run =
        keep(fc_format("run jobs/model.json --clients %s", clients_file((clients){0, 30})));
    const char *whole = succeed("%s --rounds 5 --state-out whole.json", run);
    for (size_t i = 0; i < FC_COUNT_OF(formats); i++) {
        succeed("%s --rounds 3 --state-out half.%s", run, formats[i]);
        const char *rest =
            succeed("%s --rounds 2 --server half.%s --state-out rest.json", run, formats[i]);
        assert_string_not_equal(output_at(rest, 1), output_at(whole, 1));
        assert_string_equal(output_at(rest, 1), output_at(whole, 4));
        assert_string_equal(keep(fc_test_read_file("rest.json")),
                            keep(fc_test_read_file("whole.json")));
    }
}

static void a_non_finite_update_is_its_clients_error(void **state) {
    (void)state;
    fc_test_write_file("clients.jsonl",
                       "{\"client_id\": \"a\", \"data\": {\"x\": 1, \"weight\": 1}}\n"
                       "{\"client_id\": \"wild\", \"data\": {\"x\": \"Infinity\", \"weight\": 1}}\n"
                       "{\"client_id\": \"b\", \"data\": {\"x\": 3, \"weight\": 3}}\n");
    const char *run = "run jobs/mean.json --clients clients.jsonl";
    assert_string_equal(fail_saying("client \"wild\"", "%s", run), "");
    const char *printed = finish(start("%s --on-client-error skip", run), 0, "is not finite");
    assert_string_equal(printed, "{\"round\":1,\"output\":2.5}\n");
}

/* In jobs/mean.json every weight falls by one a round, and the state counts the rounds. */
static void a_total_weight_of_zero_fails_and_keeps_the_state(void **state) {
    (void)state;
    fc_test_write_file("clients.jsonl",
                       "{\"client_id\": \"a\", \"data\": {\"x\": 0.5, \"weight\": 2}}\n");
    const char *printed =
        fail_saying("round 3: the total weight is zero",
                    "run jobs/mean.json --clients clients.jsonl --rounds 5 --state-out state.json");
    assert_string_equal(printed, "{\"round\":1,\"output\":0.5}\n{\"round\":2,\"output\":0.5}\n");
    assert_true(strtod(keep(fc_test_read_file("state.json")), NULL) == 2);
}

static void cohorts_are_the_same_after_a_restart(void **state) {
    enum { ROUNDS = 6, COHORT = 10 };
    (void)state;
    const clients all = {0, 60};
    const char *options = keep(fc_format("--rounds %d --cohort %d --seed 5", ROUNDS, COHORT));
    const char *unbroken =
        succeed("run jobs/cohorts.json --clients %s --queue alone %s", clients_file(all), options);
    uint64_t cohorts[ROUNDS];
    for (int i = 0; i < ROUNDS; i++) {
        cohorts[i] = strtoull(output_at(unbroken, i), NULL, 10);
        assert_int_equal(__builtin_popcountll(cohorts[i]), COHORT);
        assert_true(i == 0 || cohorts[i] != cohorts[i - 1]);
    }

    const int last_of_third = 63 - __builtin_clzll(cohorts[2]);
    assert_int_equal(unlink("calls"), 0);
    set_trap("hold", 3, last_of_third);
    submit("run", "cohorts", all, options);
    fc_test_process *worker = start_worker("all");
    first_call(3, last_of_third);
    kill_now(worker);
    clear_trap("hold", 3, last_of_third);
    start_worker("all");
    assert_results("run", unbroken);
}

static bool is_of_middle_round(const fc_message *message) {
    return message->round == 2;
}

static void a_private_run_queues_its_partials_only_to_be_recorded(void **state) {
    (void)state;
    const char *command = keep(fc_format("run jobs/cohorts.json --clients %s --shard-size 10",
                                         clients_file((clients){0, 60})));
    const char *printed = succeed("%s --rounds 3", command);
    assert_int_equal(count_messages(FC_TOPIC_PARTIALS, is_of_middle_round), 0);
    assert_string_equal(succeed("%s --rounds 3 --keep", command), printed);
    assert_int_equal(count_messages(FC_TOPIC_PARTIALS, is_of_middle_round), 6);
}

int main(int argc, char **argv) {
    rig_choose_queue(argc, argv);
    const struct CMUnitTest tests[] = {
        rig_test(float_sums_are_the_same_with_any_number_of_workers),
        rig_test(a_saved_state_continues_to_the_same_model),
        rig_test(a_non_finite_update_is_its_clients_error),
        rig_test(a_total_weight_of_zero_fails_and_keeps_the_state),
        rig_test(cohorts_are_the_same_after_a_restart),
        rig_test(a_private_run_queues_its_partials_only_to_be_recorded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
