/* Replicas of the select stage, with the right database and with wrong ones. */
#include "workload.h"

static const clients all = {0, 36};

static bool is_refusal(const fc_message *message) {
    return message->slices.refusal.size > 0;
}

/* Gives the id of a run that has succeeded. */
static const char *run_once_more(int *serial) {
    const char *run = keep(fc_format("run-%d", ++*serial));
    submit(run, "select", all, "--db server.db --shard-size 9");
    assert_results(run, select_results(all));
    return run;
}

/* Until their group has settled, one replica may hold every partition. Gives a run that both
 * served. */
static const char *await_both(fc_test_process *const replicas[2], int *serial) {
    const char *run = run_once_more(serial);
    while (!has_logged(replicas[0], run) || !has_logged(replicas[1], run))
        run = run_once_more(serial);
    return run;
}

static void two_replicas_and_three_maps_give_the_embedded_bytes(void **state) {
    (void)state;
    write_database("server.db", 0);
    start_stages_but("map select", "");
    fc_test_process *replicas[] = {start_worker("select"), start_worker("select")};
    fc_test_process *maps[] = {start_worker("map"), start_worker("map"), start_worker("map")};
    await_map_workers(maps, 3);

    int serial = 0;
    const char *run = await_both(replicas, &serial);
    assert_results(run, succeed("run jobs/select.json --clients %s --db server.db --queue alone",
                                clients_file(all)));
}

static void a_replica_with_another_database_refuses_while_a_right_one_serves(void **state) {
    (void)state;
    write_database("server.db", 0);
    write_database("other.db", 1);
    start_worker("all");
    int serial = 0;
    run_once_more(&serial);
    start("worker --stage select --db other.db");
    while (count_messages(FC_TOPIC_SLICES, is_refusal) == 0)
        run_once_more(&serial);
}

static void a_replica_refuses_once_its_database_changes(void **state) {
    (void)state;
    write_database("server.db", 0);
    write_database("copy.db", 0);
    start_stages_but("select", "");
    fc_test_process *replicas[] = {start_worker("select"),
                                   start("worker --stage select --db copy.db")};
    int serial = 0;
    await_both(replicas, &serial);
    assert_int_equal(count_messages(FC_TOPIC_SLICES, is_refusal), 0);

    write_database("copy.db", 1);
    while (count_messages(FC_TOPIC_SLICES, is_refusal) == 0)
        run_once_more(&serial);
}

static void the_run_waits_while_every_replica_is_wrong(void **state) {
    (void)state;
    write_database("server.db", 0);
    write_database("yesterday.db", 0);
    start_stages_but("fanout", "--db server.db --patience 500ms");
    submit("run", "select", all, "--db server.db --shard-size 1 --on-client-error skip");
    write_database("server.db", 1);
    start_worker("fanout");

    await_waiting("run", "no select worker can serve it: select: server.db has changed");

    start("worker --stage select --db yesterday.db");
    assert_results("run", select_results(all));
}

int main(int argc, char **argv) {
    rig_choose_queue(argc, argv);
    const struct CMUnitTest tests[] = {
        rig_test(two_replicas_and_three_maps_give_the_embedded_bytes),
        rig_test(a_replica_with_another_database_refuses_while_a_right_one_serves),
        rig_test(a_replica_refuses_once_its_database_changes),
        rig_test(the_run_waits_while_every_replica_is_wrong),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
