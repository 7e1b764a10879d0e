#include "jobs.h"

#include <fedcast/replay.h>
#include <fedcast/run.h>

static void append_value(fc_buffer *log, const fc_value *value) {
    char text[200];
    fc_value_describe(value, text, sizeof text);
    fc_buffer_printf(log, "%s\n", text);
}

static bool log_outcome(const fc_outcome *outcome, void *log) {
    fc_buffer_printf(log, "%d %s ", (int)outcome->round,
                     outcome->client_id ? outcome->client_id : "-");
    if (outcome->value)
        append_value(log, outcome->value);
    else
        fc_buffer_printf(log, "%.7s\n", outcome->error);
    return true;
}

static bool cancel(const fc_outcome *outcome, void *context) {
    (void)outcome, (void)context;
    return false;
}

static fc_run *new_shop_run(const fc_job *job) {
    import_items();
    fc_run *run = fc_run_new(job);
    fc_run_set_server_file(run, shop_state);
    fc_run_set_clients_file(run, shop_clients, NULL);
    fc_run_set_database(run, "items.db");
    fc_run_set_skip_failures(run, true);
    fc_run_set_rounds(run, 2);
    return run;
}

static void rounds_give_skipped_clients_outputs_and_a_state(void **state) {
    (void)state;
    fc_error err;
    fc_job *job;
    fc_buffer log = {0};
    assert_ok(fc_job_load(shop_job, &job, &err));
    fc_run *run = new_shop_run(job);
    assert_ok(fc_run_execute(run, log_outcome, &log, &err));
    append_value(&log, fc_run_final_state(run));

    assert_ok(fc_run_set_server(run, fc_run_final_state(run), &err));
    fc_run_set_rounds(run, 1);
    fc_run_set_workers(run, 1);
    assert_ok(fc_run_execute(run, log_outcome, &log, &err));
    assert_string_equal(fc_buffer_text(&log), "1 cy select:\n"
                                              "1 - <spent=float64 34.5, clients=int64 4>\n"
                                              "2 cy select:\n"
                                              "2 - <spent=float64 17.25, clients=int64 4>\n"
                                              "<rate=float64 0.5>\n"
                                              "1 cy select:\n"
                                              "1 - <spent=float64 8.625, clients=int64 4>\n");

    fc_run_set_skip_failures(run, false);
    assert_fails(fc_run_execute(run, NULL, NULL, &err), FC_ERR_COMPUTE, "client \"cy\"");
    assert_null(fc_run_final_state(run));
    fc_run_set_cohort(run, 6);
    assert_fails(fc_run_execute(run, NULL, NULL, &err), FC_ERR_INPUT, "only 5 clients");
    fc_buffer_free(&log);
    fc_run_free(run);
    fc_job_free(job);
}

static void a_handler_cancels_a_run_in_a_folder(void **state) {
    (void)state;
    fc_error err;
    fc_job *job;
    assert_ok(fc_job_load(shop_job, &job, &err));
    fc_run *run = new_shop_run(job);
    fc_run_set_rounds(run, 1000000);
    fc_run_set_queue_folder(run, "q");
    fc_run_set_id(run, "long");
    assert_fails(fc_run_execute(run, cancel, NULL, &err), FC_ERR_STOPPED, "cancelled");
    fc_test_run_fails(ARGS("results", "long", "--queue", "q"), NULL, 1, "was cancelled");
    fc_run_free(run);
    fc_job_free(job);
}

static void a_run_has_the_programs_limits_and_can_be_retried(void **state) {
    (void)state;
    fc_error err;
    fc_job *job;
    assert_ok(fc_job_load(shop_job, &job, &err));
    fc_run *run = new_shop_run(job);
    assert_fails(fc_run_retry(run, &err), FC_ERR_INPUT, "an id and a queue");
    fc_run_set_queue_folder(run, "q");
    fc_run_set_id(run, "r");
    free(fc_test_run_ok(ARGS("submit", shop_job, "--server", shop_state, "--clients", shop_clients,
                             "--db", "items.db", "--on-client-error", "skip", "--rounds", "2",
                             "--queue", "q", "--run-id", "r"),
                        NULL));
    /* Only once every option is the same does it come to how the run was begun. */
    assert_fails(fc_run_execute(run, NULL, NULL, &err), FC_ERR_INPUT, "begun with `submit`");
    fc_run_set_client_disk_bytes(run, 0);
    assert_fails(fc_run_execute(run, NULL, NULL, &err), FC_ERR_INPUT, "--client-disk-mb");
    fc_run_set_client_memory_bytes(run, 0);
    assert_fails(fc_run_execute(run, NULL, NULL, &err), FC_ERR_INPUT, "--client-memory-mb");
    fc_run_set_server_timeout_ms(run, 0);
    assert_fails(fc_run_execute(run, NULL, NULL, &err), FC_ERR_INPUT, "--server-timeout");
    fc_run_set_client_timeout_ms(run, 0);
    assert_fails(fc_run_execute(run, NULL, NULL, &err), FC_ERR_INPUT, "--client-timeout");
    fc_run_set_rounds(run, 3);
    assert_ok(fc_run_extend(run, &err));
    fc_run_set_rounds(run, 2);
    assert_fails(fc_run_extend(run, &err), FC_ERR_INPUT, "with --rounds 3");

    fc_run_set_id(run, "own");
    fc_run_set_skip_failures(run, false);
    assert_fails(fc_run_execute(run, NULL, NULL, &err), FC_ERR_COMPUTE, "client \"cy\"");
    assert_fails(fc_run_execute(run, NULL, NULL, &err), FC_ERR_COMPUTE, "failed earlier");
    assert_ok(fc_run_retry(run, &err));
    assert_fails(fc_run_execute(run, NULL, NULL, &err), FC_ERR_COMPUTE, "client \"cy\"");
    assert_null(strstr(err.message, "failed earlier"));
    fc_run_free(run);
    fc_job_free(job);
}

static fc_value *new_scalar(fc_dtype dtype) {
    fc_error err;
    fc_tensor *tensor;
    fc_value *value;
    assert_ok(fc_tensor_new(dtype, NULL, 0, &tensor, &err));
    assert_ok(fc_value_take_tensor(&tensor, &value, &err));
    return value;
}

static void added_clients_are_checked(void **state) {
    (void)state;
    fc_error err;
    fc_type *type;
    fc_job_computation *triple;
    fc_job *job;
    fc_buffer log = {0};
    assert_ok(fc_type_parse("(<context=<>,n=int64> -> int64)", &type, &err));
    assert_ok(fc_job_computation_new_native(type, PLUGIN, "triple", &triple, &err));
    assert_ok(fc_job_new_broadcast(NULL, triple, NULL, NULL, &job, &err));
    fc_value *zero = new_scalar(FC_INT64), *wrong = new_scalar(FC_FLOAT32);
    fc_run *run = fc_run_new(job);

    assert_fails(fc_run_set_server(run, zero, &err), FC_ERR_INPUT, "the server data");
    assert_fails(fc_run_lend_server(run, zero, &err), FC_ERR_INPUT, "the server data");
    assert_fails(fc_run_add_client(run, "a", wrong, &err), FC_ERR_INPUT, "client \"a\"");
    assert_fails(fc_run_add_client(run, "\xff", zero, &err), FC_ERR_INPUT, "UTF-8");
    assert_ok(fc_run_add_client(run, "a", zero, &err));
    assert_ok(fc_run_execute(run, log_outcome, &log, &err));
    assert_string_equal(fc_buffer_text(&log), "1 a int64 0\n");
    assert_ok(fc_run_add_client(run, "a", zero, &err));
    assert_fails(fc_run_execute(run, NULL, NULL, &err), FC_ERR_INPUT, "\"a\" is repeated");
    fc_run_set_clients_file(run, shop_clients, NULL);
    assert_fails(fc_run_execute(run, NULL, NULL, &err), FC_ERR_INPUT, "named too");

    fc_run_free(run);
    fc_value_free(zero);
    fc_value_free(wrong);
    fc_buffer_free(&log);
    fc_job_free(job);
    fc_job_computation_free(triple);
    fc_type_free(type);
}

static void log_difference(const fc_difference *d, void *log) {
    fc_buffer_printf(log, "%d %s %s %s %s\n", (int)d->round, d->client_id, d->field, d->recorded,
                     d->replayed);
}

static void log_name(const char *name, const fc_value *value, void *log) {
    fc_buffer_printf(log, "%s:%s ", name, fc_type_kind_name(fc_type_kind_of(fc_value_type(value))));
}

static void a_replay_gives_differences_and_a_clients_values(void **state) {
    (void)state;
    fc_error err;
    fc_job *job;
    fc_buffer log = {0};
    write_words_job();
    assert_run(
        ARGS("run", "words.json", WORDS_INPUTS, "--on-client-error", "skip", "--record", "r"), 0,
        NULL);
    change_job("words.json", "1.5 /", "1.875 /", "new.json");
    assert_ok(fc_job_load("new.json", &job, &err));

    fc_replay *replay = fc_replay_new("r");
    assert_ok(fc_replay_execute(replay, &err));
    fc_replay_set_job(replay, job);
    assert_fails(fc_replay_execute(replay, &err), FC_ERR_COMPUTE,
                 "client \"y\": result[1].share: recorded 0.5, replayed 0.625");
    fc_replay_set_stage(replay, "context");
    assert_ok(fc_replay_execute(replay, &err));
    fc_replay_set_stage(replay, NULL);
    fc_replay_set_tolerance(replay, 0.125);
    assert_ok(fc_replay_execute(replay, &err));

    fc_replay_set_tolerance(replay, 0.124);
    fc_replay_set_client(replay, "x", 0);
    fc_replay_on_difference(replay, log_difference, &log);
    fc_replay_on_client_value(replay, log_name, &log);
    assert_fails(fc_replay_execute(replay, &err), FC_ERR_COMPUTE, "differs");
    assert_string_equal(fc_buffer_text(&log), "context:tensor data:tensor keys:tensor "
                                              "selected:sequence result:sequence "
                                              "1 x result[0].share 0.5 0.625\n");
    fc_replay_free(replay);
    fc_buffer_free(&log);
    fc_job_free(job);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(rounds_give_skipped_clients_outputs_and_a_state),
        folder_test(a_handler_cancels_a_run_in_a_folder),
        folder_test(a_run_has_the_programs_limits_and_can_be_retried),
        folder_test(added_clients_are_checked),
        folder_test(a_replay_gives_differences_and_a_clients_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
