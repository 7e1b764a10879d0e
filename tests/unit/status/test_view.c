#include "base/file.h"
#include "beats.h"
#include "runner/runner.h"
#include "stages/stages.h"
#include "status/json_report.h"
#include "status/text_report.h"

static int open_monitor(void **state) {
    fc_queue *queue;
    fc_error err;
    assert_ok(fc_queue_open(&(fc_queue_options){0}, &queue, &err));
    fc_monitor *monitor = *state = fc_alloc(1, sizeof *monitor);
    *monitor = fc_monitor_new(queue, fc_stages);
    return 0;
}

static int close_monitor(void **state) {
    fc_monitor *monitor = *state;
    fc_monitor_free(monitor);
    fc_queue_close(monitor->board.queue);
    free(monitor);
    return 0;
}

#define monitor_test(test) cmocka_unit_test_setup_teardown(test, open_monitor, close_monitor)

/* Round 2 of 4, of 10 shards each: 130 of 400 clients in 2 s, and the last of them `idle_ms` ago.
 */
static fc_run_entry run_midway(int64_t idle_ms) {
    static const int64_t held[] = {5, 6};
    const int64_t then_ms = fc_wall_ms() - idle_ms;
    fc_run_entry entry = {.run = fc_message_of(FC_MESSAGE_RUN, "r", 0, FC_NO_SHARD),
                          .checkpoint = fc_message_of(FC_MESSAGE_CHECKPOINT, "r", 2, FC_NO_SHARD)};
    entry.run.record = (fc_run_record){
        .has_fold = true, .rounds = 4, .cohort = 100, .shard_size = 10, .window = 4};
    entry.checkpoint.checkpoint = (fc_checkpoint){.state = FC_RUN_RUNNING,
                                                  .next_shard = 3,
                                                  .held = held,
                                                  .held_count = FC_COUNT_OF(held),
                                                  .clients_done = 125,
                                                  .clients_failed = 5,
                                                  .started_ms = then_ms - 2000,
                                                  .updated_ms = then_ms};
    return entry;
}

static void hear(fc_monitor *monitor, const beat *beats, size_t count) {
    fc_error err;
    fc_roster_free(&monitor->roster);
    monitor->roster = (fc_roster){.queue = monitor->board.queue};
    for (size_t i = 0; i < count; i++)
        assert_ok(send_beat(monitor->board.queue, beats[i], &err));
    assert_ok(fc_roster_refresh(&monitor->roster, &err));
}

static void assert_waiting(fc_monitor *monitor, const fc_run_entry *entry, const char *start) {
    const fc_run_view view = fc_run_view_of(monitor, entry);
    if (*start ? strncmp(view.waiting.message, start, strlen(start)) != 0 : view.waiting.message[0])
        fail_with("waiting for \"%s\", not \"%s\"", view.waiting.message, start);
}

static void progress_rate_and_time_left_follow_from_the_checkpoint(void **state) {
    const fc_run_entry entry = run_midway(0);
    const fc_run_view view = fc_run_view_of(*state, &entry);
    assert_int_equal(view.clients_total, 400);
    assert_int_equal(view.rounds_done, 1);
    assert_true(view.clients_per_second == 65);
    assert_int_equal(view.left_ms, 270 * 1000 / 65);
    assert_int_equal(view.stages[FC_STAGE_CONTEXT].done, 2);
    assert_int_equal(view.stages[FC_STAGE_FANOUT].done, 16); /* Three quarters of a window on. */
    assert_int_equal(view.stages[FC_STAGE_MAP].done, 15);
    assert_int_equal(view.stages[FC_STAGE_COLLECT].done, 13);
    assert_int_equal(view.stages[FC_STAGE_COLLECT].total, 40);
}

static void a_stage_is_served_only_by_live_standing_workers(void **state) {
    static const beat beats[] = {
        {.worker = "a", .stage = "context"},
        {.worker = "b", .stage = "fanout"},
        {.worker = "c", .stage = "collect"},
        {"silent", "map", .skew_ms = -FC_SILENCE_MS - 100},
        {.worker = "left", .stage = "map"},
        {"left", "map", .has_left = true},
        {"private", "map", .private_run = "other"},
    };
    fc_run_entry entry = run_midway(0);
    assert_waiting(*state, &entry, "no worker serves context, fanout, map or collect");
    hear(*state, beats, FC_COUNT_OF(beats));
    assert_waiting(*state, &entry, "no worker serves map");
    hear(*state, &(beat){.worker = "d", .stage = "map"}, 1);
    assert_waiting(*state, &entry, "");
    entry.run.record.db_digest = 1;
    assert_waiting(*state, &entry, "no worker serves select");
    entry.is_cancelled = true;
    assert_waiting(*state, &entry, "");
    entry = run_midway(60000);
    assert_waiting(*state, &entry, "shard 3 of round 2 is awaited");
}

static void a_private_run_waits_once_its_process_is_gone(void **state) {
    fc_run_entry fresh = run_midway(0), old = run_midway(60000);
    fresh.run.record.is_private = old.run.record.is_private = true;
    hear(*state, (beat[]){{.worker = "standing", .stage = "map"}, {"x", "map", "other", 0, false}},
         2);
    assert_waiting(*state, &fresh, "");
    assert_waiting(*state, &old, "the `fedcast run` that serves it is gone");
    hear(*state, &(beat){"own", "map", .private_run = "r"}, 1);
    assert_waiting(*state, &old, "shard 3 of round 2 is awaited");
}

static void only_the_tail_is_read_and_a_record_is_set_aside_once(void **state) {
    fc_monitor *monitor = *state;
    fc_outbox outbox = {0};
    fc_message message = fc_message_of(FC_MESSAGE_REJECTION, "", 0, FC_NO_SHARD);
    message.rejection = (fc_rejection){.topic = fc_bytes_of("tasks"), .offset = 999};
    fc_outbox_add(&outbox, FC_TOPIC_EVENTS, 0, &message);
    for (int i = 0; i < FC_ROSTER_TAIL_RECORDS; i++)
        add_beat(&outbox, (beat){"gone", "map", .has_left = true});
    for (int i = 0; i < 60; i++) {
        message.rejection.offset = i / 2;
        fc_outbox_add(&outbox, FC_TOPIC_EVENTS, 0, &message);
    }
    fc_error err;
    assert_ok(fc_outbox_send(&outbox, monitor->board.queue, &err));
    fc_outbox_free(&outbox);
    hear(monitor, NULL, 0);
    assert_int_equal(monitor->roster.rejection_count, 30);
    assert_int_equal(fc_roster_listed_rejections(&monitor->roster), 20);
    assert_int_equal(fc_roster_rejection(&monitor->roster, 0)->offset, 29);
    assert_int_equal(fc_roster_rejection(&monitor->roster, 19)->offset, 10);
}

static void the_largest_numbers_and_oddest_texts_are_reported(void **state) {
    const fc_client_failure failure = {1, fc_bytes_of("\033[2J"), fc_bytes_of("\033]0;x\a")};
    fc_run_entry entry = run_midway(0);
    fc_checkpoint *at = &entry.checkpoint.checkpoint;
    entry.run.record.rounds = FC_MAX_ROUNDS;
    entry.run.record.cohort = at->next_shard = FC_MAX_CLIENTS;
    entry.run.record.created_ms = at->updated_ms = at->slice_bytes = INT64_MAX / 2;
    at->error = failure.cause;
    at->failures = &failure;
    at->failure_count = 1;
    fc_buffer out = {0};
    fc_show_run(*state, &entry, &out);
    fc_report_run(*state, &entry, &out);
    assert_null(strpbrk(fc_buffer_text(&out), "\033\a"));
    assert_non_null(strstr(fc_buffer_text(&out), "\"clients_total\":1152921504606846976,"));
    fc_buffer_free(&out);
}

static void send_timing(fc_monitor *monitor, uint64_t nonce, fc_timing timing) {
    fc_error err;
    fc_message message = fc_message_of(FC_MESSAGE_TIMING, "r", 0, FC_NO_SHARD);
    message.nonce = nonce;
    message.timing = timing;
    message.timing.stage = fc_bytes_of("map");
    assert_ok(fc_message_send(monitor->board.queue, FC_TOPIC_EVENTS, 0, &message, &err));
}

/* The fixture's worker has 1.2 s of code, 0.3 s of waiting, 0.03 s of the rest and 2 s of loading.
 * The run has done a round and a half. */
static void the_latest_times_of_each_worker_add_up_to_a_mean_round(void **state) {
    fc_monitor *monitor = *state;
    fc_run_entry entry = run_midway(0);
    entry.checkpoint.checkpoint.clients_failed = 0;
    const fc_bytes a = fc_bytes_of("map-a"), b = fc_bytes_of("map-b");
    const fc_slow_call again = {1, fc_bytes_of("work"), fc_bytes_of("ada"), 50000, false};
    fc_buffer stored = {0}, out = {0};
    fc_message fixture = {0};
    fc_error err;
    send_timing(monitor, 0, (fc_timing){.worker = a, .code_us = 77000});
    fc_show_run(monitor, &entry, &out);
    assert_ok(
        fc_file_read(FC_SOURCE_DIR "/tests/fixtures/values/timing-v1.bin", FC_MIB, &stored, &err));
    assert_ok(fc_message_decode(fc_buffer_bytes(&stored), &fixture, &err));
    send_timing(monitor, 0, fixture.timing);
    send_timing(monitor, 0, (fc_timing){.worker = a, .serial = 1, .code_us = 300000});
    send_timing(
        monitor, 0,
        (fc_timing){.worker = b, .code_us = 1500000, .slow_calls = &again, .slow_call_count = 1});
    send_timing(monitor, 9,
                (fc_timing){.worker = fc_bytes_of("of a namesake"), .code_us = 99000000});

    out.size = 0;
    fc_show_run(monitor, &entry, &out);
    assert_string_equal(
        strstr(fc_buffer_text(&out), "STAGE     WORKERS     BUSY"),
        "STAGE     WORKERS     BUSY     CODE   SLICES    OTHER  LOADING IN ALL\n"
        "map             2    2.22s    2.00s    200ms   20.0ms           2.00s\n"
        "\nSlowest clients:\n"
        "    450ms  round 2, client \"ada\", in work\n"
        "   20.0ms  round 1, client \"bo\", in work, as a new process's first call\n");
    fc_message_free(&fixture);
    fc_buffer_free(&stored);
    fc_buffer_free(&out);
}

static void a_runner_is_heard_until_it_leaves(void **state) {
    fc_monitor *monitor = *state;
    const fc_runner_options options = {.queue = monitor->board.queue};
    fc_runner *runner = fc_runner_new(fc_stages[FC_STAGE_MAP], &options, NULL);
    fc_error err;
    for (int turn = 0; turn <= FC_DEFAULT_PARTITIONS; turn++) /* The first are assignments. */
        assert_ok(fc_runner_turn(runner, 0, &err));
    hear(monitor, NULL, 0);
    assert_int_equal(fc_monitor_workers(monitor, FC_STAGE_MAP, NULL), 1);
    fc_runner_free(runner);
    hear(monitor, NULL, 0);
    assert_int_equal(fc_monitor_workers(monitor, FC_STAGE_MAP, NULL), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        monitor_test(progress_rate_and_time_left_follow_from_the_checkpoint),
        monitor_test(a_stage_is_served_only_by_live_standing_workers),
        monitor_test(a_private_run_waits_once_its_process_is_gone),
        monitor_test(only_the_tail_is_read_and_a_record_is_set_aside_once),
        monitor_test(the_largest_numbers_and_oddest_texts_are_reported),
        monitor_test(the_latest_times_of_each_worker_add_up_to_a_mean_round),
        monitor_test(a_runner_is_heard_until_it_leaves),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
