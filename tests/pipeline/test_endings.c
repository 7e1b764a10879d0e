/* Runs that must not pass for a success, or for the same run again. */
#include "workload.h"

#include <unistd.h>

/* Each round multiplies the state's `weight` by 1e200. Its `least` is infinite from the start. */
static void write_growing_job(const char *more_members) {
    fc_test_write_file(
        "growing.json",
        keep(fc_format(
            "{\"format\": 1, \"form\": \"mapreduce\", \"aggregate\": \"sum\"%s,"
            "\"work\": {\"engine\": \"sql\", \"query\": \"SELECT 1\","
            " \"type\": \"(<x=int64,s=<least=float64,weight=float64>> -> int64)\"},"
            "\"update\": {\"engine\": \"sql\", \"type\": \"(<s=<least=float64,weight=float64>,"
            "r=int64> -> <s=<least=float64,weight=float64>,x=int64>)\","
            " \"query\": {\"s\": \"SELECT least, weight * 1e200 AS weight FROM s\","
            " \"x\": \"SELECT value FROM r\"}}}",
            more_members)));
    fc_test_write_file("state.json", "{\"least\": \"Infinity\", \"weight\": 1}");
}

static const char growing[] =
    "run growing.json --server state.json --state-out state.json --rounds 3";

static void a_round_that_loses_finiteness_fails_and_keeps_the_state(void **state) {
    (void)state;
    write_growing_job("");
    assert_string_equal(fail_saying("round 2: update: \"state.weight\" is no longer finite",
                                    "%s --clients %s", growing, clients_file((clients){0, 4})),
                        "{\"round\":1,\"output\":4}\n");
    assert_string_equal(keep(fc_test_read_file("state.json")),
                        "{\"least\":\"Infinity\",\"weight\":1e+200}\n");
}

static void a_job_may_mean_to_hold_infinity(void **state) {
    (void)state;
    write_growing_job(", \"allow_non_finite_state\": true");
    start_worker("all");
    succeed("submit growing.json --server state.json --rounds 3 --run-id r --clients %s",
            clients_file((clients){0, 4}));
    succeed("results r --wait --state-out state.json");
    assert_string_equal(keep(fc_test_read_file("state.json")),
                        "{\"least\":\"Infinity\",\"weight\":\"Infinity\"}\n");
}

static bool is_last_output(const fc_message *message) {
    return message->kind == FC_MESSAGE_OUTPUT && message->output.is_last;
}

static void a_run_whose_every_client_fails_has_failed(void **state) {
    (void)state;
    const clients all = {0, 5};
    for (int n = 0; n < all.count; n++)
        set_trap("crash", 1, n);
    const char *command =
        keep(fc_format("run jobs/broadcast.json --clients %s --on-client-error skip --out o.jsonl",
                       clients_file(all)));
    fail_saying("every client failed, such as \"4\": client_processing", "%s", command);
    assert_int_not_equal(access("o.jsonl", F_OK), 0);
    assert_int_equal(count_messages(FC_TOPIC_OUTPUT, is_last_output), 0);

    clear_trap("crash", 1, 2);
    finish(start("%s", command), 0, "skipped 4 of 5 clients");
}

static void so_has_one_with_such_a_round_unless_it_is_a_small_sample(void **state) {
    (void)state;
    const clients all = {0, 12};
    for (int n = 0; n < all.count; n++)
        set_trap("crash", 2, n);
    const char *command = keep(fc_format(
        "run jobs/rounds.json --clients %s --on-client-error skip --rounds 3", clients_file(all)));
    assert_string_equal(fail_saying("round 2: every client failed", "%s", command),
                        rounds_results(all, 1));
    fail_saying("round 2: every client failed", "%s --cohort 10", command);
    finish(start("%s --cohort 9", command), 0, "skipped 9 of 27 clients");
}

static void submitting_again_names_the_option_that_changed(void **state) {
    static const char *const changes[][2] = {
        {"--client-timeout 5s", "--client-timeout"},
        {"--keep", "--keep"},
        {"--seed 0", "--seed"},
        {"--key-file key", "--key-file"},
        {"--first-round 2", "--first-round"},
        {"--cohort 2", "--cohort"},
        {"--on-client-error skip", "--on-client-error"},
        {"--shard-size 3", "input or --shard-size"},
    };
    (void)state;
    const clients all = {0, 4};
    submit("r", "rounds", all, "");
    for (size_t i = 0; i < FC_COUNT_OF(changes); i++)
        finish(start("submit jobs/rounds.json --clients %s --run-id r %s", clients_file(all),
                     changes[i][0]),
               2, keep(fc_format("with another %s", changes[i][1])));
    submit("r", "rounds", all, "--client-timeout 10m");
}

int main(int argc, char **argv) {
    rig_choose_queue(argc, argv);
    const struct CMUnitTest tests[] = {
        rig_test(a_round_that_loses_finiteness_fails_and_keeps_the_state),
        rig_test(a_job_may_mean_to_hold_infinity),
        rig_test(a_run_whose_every_client_fails_has_failed),
        rig_test(so_has_one_with_such_a_round_unless_it_is_a_small_sample),
        rig_test(submitting_again_names_the_option_that_changed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
