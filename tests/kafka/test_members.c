/* What consumer groups add to the contract: poll intervals, trimmed offsets and tombstones. */
#include "base/clock.h"
#include "broker.h"

enum { POLL_INTERVAL_MS = 6000, PATIENCE_MS = 60000 };

static int open_shared(void **state) {
    static const char *const settings[] = {"session.timeout.ms=6000", "max.poll.interval.ms=6000"};
    fc_queue_options options = fresh_options(shared_brokers());
    options.settings = settings;
    options.setting_count = FC_COUNT_OF(settings);
    *state = open_queue(options);
    return 0;
}

static int close_shared(void **state) {
    fc_queue_close(*state);
    return 0;
}

static void await_lag(fc_queue *queue, fc_topic topic, follower *member, int64_t wanted) {
    fc_error err;
    const int64_t deadline = fc_monotonic_ms() + PATIENCE_MS;
    for (int64_t lag = -1; lag != wanted; follower_poll(member, 20)) {
        if (fc_monotonic_ms() > deadline) fail_with("the lag stays at %d", (int)lag);
        assert_ok(fc_queue_lag(queue, topic, &lag, &err));
    }
}

static void long_work_keeps_its_partition_and_lets_others_join(void **state) {
    fc_queue *queue = *state;
    follower busy = {0}, late = {0};
    for (int32_t partition = 0; partition < 2; partition++) {
        send_text(queue, FC_TOPIC_TASKS, partition, "first", "value");
        send_text(queue, FC_TOPIC_TASKS, partition, "second", "value");
    }
    follower_join(&busy, queue, FC_TOPIC_TASKS);
    follower_await_records(&busy, 1);

    follower_join(&late, queue, FC_TOPIC_TASKS);
    const int64_t start = fc_monotonic_ms();
    while (late.record_count < 2 || fc_monotonic_ms() < start + POLL_INTERVAL_MS + 1500) {
        if (fc_monotonic_ms() > start + PATIENCE_MS) fail_with("the rebalance did not finish");
        fc_member_keep_alive(busy.member);
        follower_poll(&late, 50);
    }
    /* Had the busy member been thrown out, the other would have both partitions. */
    assert_int_equal(__builtin_popcount(late.owned), 1);
    assert_string_equal(fc_buffer_text(&late.keys), "first second ");

    /* Whichever partition it kept, that one's second record is still to come. */
    fc_member_acknowledge(busy.member, NULL, 0);
    while (!strstr(fc_buffer_text(&busy.keys), "second")) {
        if (fc_monotonic_ms() > start + PATIENCE_MS) fail_with("a record was lost");
        follower_poll(&busy, 50);
    }
    assert_int_equal(busy.owned ^ late.owned, 3);
    follower_leave(&busy);
    follower_leave(&late);
}

static void a_member_whose_offset_was_trimmed_goes_on_from_the_earliest(void **state) {
    fc_error err;
    fc_queue *queue = *state;
    follower first = {0}, second = {0};
    send_text(queue, FC_TOPIC_REQUESTS, 0, "handled", "value");
    follower_join(&first, queue, FC_TOPIC_REQUESTS);
    follower_await_records(&first, 1);
    fc_member_acknowledge(first.member, NULL, 0);
    follower_leave(&first);

    send_text(queue, FC_TOPIC_REQUESTS, 0, "trimmed", "value");
    const int64_t kept = send_text(queue, FC_TOPIC_REQUESTS, 0, "kept", "value");
    assert_ok(fc_kafka_trim(&fc_kafka_of(queue)->admin, FC_TOPIC_REQUESTS, 0, kept, &err));
    follower_join(&second, queue, FC_TOPIC_REQUESTS);
    follower_await_records(&second, 1);
    assert_string_equal(fc_buffer_text(&second.keys), "kept ");
    follower_leave(&second);
}

static void tombstones_neither_acknowledge_a_record_nor_count_as_lag(void **state) {
    fc_error err;
    fc_queue *queue = *state;
    follower member = {0};
    fc_record record = text_record(FC_TOPIC_PARTIALS, 0, "a/1/x", "value");
    assert_ok(fc_queue_send(queue, &record, 1, &err));
    assert_ok(fc_queue_release(queue, "a", 1, 1, &record, 1, &err));
    follower_join(&member, queue, FC_TOPIC_PARTIALS);
    follower_await_records(&member, 1);
    follower_poll(&member, 500); /* Long enough to commit, if it were going to. */
    await_lag(queue, FC_TOPIC_PARTIALS, &member, 2);
    fc_member_acknowledge(member.member, NULL, 0);
    await_lag(queue, FC_TOPIC_PARTIALS, &member, 0);
    assert_int_equal(member.record_count, 1);
    follower_leave(&member);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(long_work_keeps_its_partition_and_lets_others_join),
        cmocka_unit_test(a_member_whose_offset_was_trimmed_goes_on_from_the_earliest),
        cmocka_unit_test(tombstones_neither_acknowledge_a_record_nor_count_as_lag),
    };
    return cmocka_run_group_tests(tests, open_shared, close_shared);
}
