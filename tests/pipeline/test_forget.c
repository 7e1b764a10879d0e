/* gc of named runs and of old ones. */
#include "client/hold.h"
#include "store/collector.h"
#include "store/outbox.h"
#include "workload.h"

static const clients all = {0, 6}, others = {20, 9};

static void run_to_its_end(const char *run) {
    succeed("run jobs/broadcast.json --clients %s --run-id %s", clients_file(all), run);
}

static void only_named_runs_are_freed(void **state) {
    (void)state;
    run_to_its_end("a");
    run_to_its_end("b");
    run_to_its_end("c");
    submit("live", "broadcast", all, "");
    finish(start("gc a nobody"), 2, "no run \"nobody\"");
    fail_saying("live is still pending", "gc a live");
    assert_results("a", broadcast_results(all));
    assert_non_null(strstr(succeed("gc a c"), "freed 2 ended runs"));
    fail_saying("freed by gc", "results a");
    fail_saying("freed by gc", "results c");
    assert_results("b", broadcast_results(all));
    succeed("gc a --older-than 0");
    finish(start("status a"), 2, "no run");
    succeed("status c");
}

static void a_cancelled_run_is_as_old_as_its_cancellation(void **state) {
    (void)state;
    submit("r", "broadcast", all, "");
    fc_message checkpoint = find_run("r")->checkpoint;
    checkpoint.checkpoint.serial++;
    checkpoint.checkpoint.updated_ms -= 7200000;
    fc_error err;
    assert_ok(fc_message_send(rig_queue(), FC_TOPIC_RUNS, 0, &checkpoint, &err));
    fc_sleep_ms(20);
    const int64_t before_ms = fc_wall_ms();
    succeed("cancel r");
    assert_in_range(fc_run_entry_ended_ms(find_run("r")), before_ms, fc_wall_ms());
    assert_non_null(strstr(succeed("gc --older-than 1h"), "freed 0 ended runs"));
    succeed("retry r");
}

static void an_old_runs_id_can_be_used_again(void **state) {
    (void)state;
    start_worker("all");
    submit("r", "broadcast", all, "");
    assert_results("r", broadcast_results(all));
    succeed("run jobs/plain.json --clients %s --run-id freed", clients_file(all));
    succeed("gc freed");
    assert_non_null(strstr(succeed("gc --older-than 0"), "forgot 2"));
    assert_null(find_run("r"));
    finish(start("results r"), 2, "no run");
    if (!rig_is_kafka()) assert_int_equal(count_messages(FC_TOPIC_RUNS, NULL), 2); /* The marks. */

    submit("r", "rounds", others, "--rounds 2");
    assert_string_equal(succeed("results r --wait"), rounds_results(others, 2));
    assert_non_null(strstr(succeed("gc --older-than 1h"), "forgot 0"));
    assert_string_equal(succeed("results r"), rounds_results(others, 2));
    assert_non_null(strstr(succeed("gc --older-than 0"), "forgot 1"));
    assert_null(find_run("r"));
}

static void live_and_held_runs_are_not_forgotten(void **state) {
    (void)state;
    run_to_its_end("held");
    submit("live", "broadcast", all, "");
    fc_hold *hold;
    fc_error err;
    assert_ok(fc_hold_take(rig_queue(), "held", &hold, &err));
    const char *report = succeed("gc --older-than 0");
    fc_hold_release(hold);
    assert_non_null(strstr(report, "forgot 0\nleft 1"));
    assert_results("held", broadcast_results(all));
    assert_int_equal(state_of("live"), FC_RUN_PENDING);
}

static void counts_of_work_outlast_the_run(void **state) {
    (void)state;
    succeed("run jobs/rounds.json --clients %s --rounds 3", clients_file(all));
    fc_board board = {.queue = rig_queue()};
    fc_error err;
    assert_ok(fc_board_refresh(&board, FC_SCAN_SETTLED, &err));
    succeed("gc --older-than 0");
    assert_ok(fc_board_refresh(&board, FC_SCAN_SETTLED, &err));
    fc_board_sweep(&board);
    assert_int_equal(fc_board_count(&board), 0);
    assert_int_equal((int)fc_board_work(&board).clients_done, 3 * all.count);
    assert_int_equal((int)fc_board_work(&board).rounds, 3);
    fc_board_free(&board);
}

static void a_paused_collector_cannot_commit_into_the_ids_next_run(void **state) {
    (void)state;
    submit("r", "broadcast", all, "");
    fc_error err;
    fc_writer *paused;
    fc_outbox late = {0};
    fc_message checkpoint = find_run("r")->checkpoint;
    checkpoint.checkpoint.serial = 100;
    fc_outbox_add(&late, FC_TOPIC_RUNS, 0, &checkpoint);
    const fc_writer_name name = fc_collector_writer_name(rig_queue(), find_run("r"));
    assert_ok(fc_writer_open(rig_queue(), name.text, &paused, &err));

    succeed("cancel r");
    succeed("gc --older-than 0");
    submit("r", "broadcast", others, "");
    fc_status status = fc_outbox_write(&late, paused, &err);
    if (status == FC_OK) status = fc_writer_commit(paused, &err);
    assert_int_equal(status, FC_ERR_FENCED);
    fc_writer_close(paused);
    fc_outbox_free(&late);
}

int main(int argc, char **argv) {
    rig_choose_queue(argc, argv);
    const struct CMUnitTest tests[] = {
        rig_test(only_named_runs_are_freed),
        rig_test(a_cancelled_run_is_as_old_as_its_cancellation),
        rig_test(an_old_runs_id_can_be_used_again),
        rig_test(a_paused_collector_cannot_commit_into_the_ids_next_run),
        rig_test(live_and_held_runs_are_not_forgotten),
        rig_test(counts_of_work_outlast_the_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
