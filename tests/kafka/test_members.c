/* What consumer groups add to the contract: poll intervals, trimmed offsets, tombstones and early
 * leaving. */
#include "base/clock.h"
#include "broker.h"

enum { POLL_INTERVAL_MS = 6000, PATIENCE_MS = 60000, STALL_MS = 1500, JOIN_GROUP = 11 };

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

/* Holds back the answer to a request to join, if *is_armed, and so the group's next assignment. */
static rd_kafka_resp_err_t stall_join(rd_kafka_t *handle, int socket, const char *broker,
                                      int32_t broker_id, int16_t api, int16_t version,
                                      int32_t request, size_t size, int64_t time_us,
                                      rd_kafka_resp_err_t code, void *is_armed) {
    (void)handle, (void)socket, (void)broker, (void)broker_id, (void)version, (void)request,
        (void)size, (void)time_us, (void)code;
    if (api == JOIN_GROUP && atomic_exchange((atomic_bool *)is_armed, false)) fc_sleep_ms(STALL_MS);
    return RD_KAFKA_RESP_ERR_NO_ERROR;
}

static rd_kafka_resp_err_t add_stall(rd_kafka_t *handle, const rd_kafka_conf_t *conf,
                                     void *is_armed, char *reason, size_t reason_size) {
    (void)conf;
    snprintf(reason, reason_size, "cannot add the stall");
    return rd_kafka_interceptor_add_on_response_received(handle, "stall", stall_join, is_armed);
}

/* Returns once it leads the group. */
static void open_stalling_leader(fc_queue *queue, fc_topic topic, atomic_bool *is_armed,
                                 fc_kafka_client *leader) {
    fc_error err;
    fc_kafka_cluster *cluster = &fc_kafka_of(queue)->cluster;
    rd_kafka_conf_t *conf =
        fc_kafka_settings_conf(&cluster->settings, FC_KAFKA_MEMBER, cluster->topic_names[topic]);
    assert_int_equal(rd_kafka_conf_interceptor_add_on_new(conf, "stall", add_stall, is_armed), 0);
    assert_ok(fc_kafka_client_open(cluster, RD_KAFKA_CONSUMER, conf, leader, &err));
    rd_kafka_topic_partition_list_t *list =
        fc_kafka_partitions(cluster, topic, RD_KAFKA_PARTITION_UA, RD_KAFKA_PARTITION_UA);
    assert_int_equal(rd_kafka_subscribe(leader->handle, list), 0);
    const int64_t deadline = fc_monotonic_ms() + PATIENCE_MS;
    do {
        if (fc_monotonic_ms() > deadline) fail_with("the leader got no partition");
        rd_kafka_topic_partition_list_destroy(list);
        fc_sleep_ms(20);
        assert_int_equal(rd_kafka_assignment(leader->handle, &list), 0);
    } while (list->cnt == 0);
    rd_kafka_topic_partition_list_destroy(list);
}

static void a_member_may_leave_between_joining_and_its_first_assignment(void **state) {
    fc_queue *queue = *state;
    atomic_bool is_armed = false;
    fc_kafka_client leader = {0};
    open_stalling_leader(queue, FC_TOPIC_TASKS, &is_armed, &leader);
    is_armed = true;

    follower early = {0}, next = {0};
    follower_join(&early, queue, FC_TOPIC_TASKS);
    const int64_t deadline = fc_monotonic_ms() + PATIENCE_MS;
    while (is_armed && fc_monotonic_ms() < deadline)
        follower_poll(&early, 20);
    assert_false(is_armed);
    follower_poll(&early, STALL_MS / 4);
    assert_int_equal(early.owned, 0);
    follower_leave(&early);
    rd_kafka_consumer_close(leader.handle);
    fc_kafka_client_close(&leader);

    follower_join(&next, queue, FC_TOPIC_TASKS);
    while (next.owned != 3 && fc_monotonic_ms() < deadline)
        follower_poll(&next, 20);
    assert_int_equal(next.owned, 3);
    follower_leave(&next);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(long_work_keeps_its_partition_and_lets_others_join),
        cmocka_unit_test(a_member_whose_offset_was_trimmed_goes_on_from_the_earliest),
        cmocka_unit_test(tombstones_neither_acknowledge_a_record_nor_count_as_lag),
        cmocka_unit_test(a_member_may_leave_between_joining_and_its_first_assignment),
    };
    return cmocka_run_group_tests(tests, open_shared, close_shared);
}
