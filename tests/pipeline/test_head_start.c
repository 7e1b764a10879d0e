/* `fedcast run` computes the first context while it is still reading the clients. */
#include "workload.h"

#include <sys/stat.h>

enum { SERVER = -6 }; /* The number by which probe.c knows the context's call. */

static const clients all = {0, 100};

/* The clients come through a pipe, which stays empty until the context's call has begun. */
static fc_test_process *run_until_context(call *made) {
    fc_test_write_file("server.json", "{\"data\": -6, \"context\": -1}");
    assert_int_equal(mkfifo("clients", 0600), 0);
    fc_test_process *run =
        start("run jobs/early.json --server server.json --clients clients --seed 5 --run-id run");
    *made = first_call(1, SERVER);
    return run;
}

static void the_context_is_computed_early_and_once(void **state) {
    (void)state;
    call made;
    fc_test_process *run = run_until_context(&made);
    fc_test_write_file("clients", clients_text(all));
    assert_string_equal(finish(run, 0, ""), broadcast_results(all));
    assert_int_equal(count_calls(1, SERVER), 1);
}

static void an_early_crash_fails_the_run_by_name(void **state) {
    (void)state;
    call made;
    set_trap("crash", 1, SERVER);
    fc_test_process *run = run_until_context(&made);
    fc_test_write_file("clients", clients_text(all));
    finish(run, 1, "compute_server_context: the computation crashed");
    assert_int_equal(state_of("run"), FC_RUN_FAILED);
    assert_in_range(count_calls(1, SERVER), 1, 3);
}

static void bad_clients_do_not_wait_for_an_endless_context(void **state) {
    (void)state;
    call made;
    set_trap("hold", 1, SERVER);
    fc_test_process *run = run_until_context(&made);
    fc_test_write_file("clients", "{\"client_id\": \"a\"}\n");
    finish(run, 2, "clients: line 1");
    assert_false(host_lives(made));
    assert_null(find_run("run"));
}

static void cancel_ends_an_endless_context(void **state) {
    (void)state;
    call made;
    set_trap("hold", 1, SERVER);
    fc_test_process *run = run_until_context(&made);
    fc_test_write_file("clients", clients_text(all));
    await(find_run("run"));
    succeed("cancel run");
    finish(run, 1, "was cancelled");
    assert_false(host_lives(made));
}

int main(int argc, char **argv) {
    rig_choose_queue(argc, argv);
    const struct CMUnitTest tests[] = {
        rig_test(the_context_is_computed_early_and_once),
        rig_test(an_early_crash_fails_the_run_by_name),
        rig_test(bad_clients_do_not_wait_for_an_endless_context),
        rig_test(cancel_ends_an_endless_context),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
