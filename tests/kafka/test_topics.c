/* How topics are made, and how their space comes back. */
#include "base/clock.h"
#include "broker.h"

static void new_topics_keep_records_until_they_are_freed(void **state) {
    (void)state;
    fc_queue *queue = open_queue(fresh_options(shared_brokers()));
    const fc_kafka_report report = inspect(queue);
    for (fc_topic topic = 0; topic < FC_TOPIC_COUNT; topic++) {
        const fc_kafka_topic_report *made = &report.topics[topic];
        assert_int_equal(made->partitions, topic <= FC_TOPIC_EVENTS ? 1 : 2);
        assert_true(made->has_settings && made->compacts && made->deletes);
        assert_int_equal(made->retention_ms, topic == FC_TOPIC_EVENTS ? 86400000 : -1);
        assert_int_equal(made->retention_bytes, -1);
        assert_int_equal(made->max_compaction_lag_ms, topic <= FC_TOPIC_EVENTS ? 600000 : 21600000);
    }
    fc_queue_close(queue);
}

static void a_retention_time_spares_the_records_of_runs(void **state) {
    (void)state;
    fc_queue_options options = fresh_options(shared_brokers());
    options.retention_ms = 3600000;
    fc_queue *queue = open_queue(options);
    const fc_kafka_report report = inspect(queue);
    for (fc_topic topic = 0; topic < FC_TOPIC_COUNT; topic++)
        assert_int_equal(report.topics[topic].retention_ms, topic == FC_TOPIC_RUNS ? -1 : 3600000);
    fc_queue_close(queue);
}

static void a_topic_made_beforehand_keeps_its_partitions_and_limits(void **state) {
    static const char *const settings[] = {"max.message.bytes", "50000", NULL};
    (void)state;
    fc_error err;
    const fc_queue_options options = fresh_options(shared_brokers());
    create_topic(options, FC_TOPIC_BLOBS, 5, settings);
    fc_queue *queue = open_queue(options);
    assert_int_equal(fc_queue_partitions(queue, FC_TOPIC_BLOBS), 5);
    assert_int_equal(inspect(queue).topics[FC_TOPIC_BLOBS].max_message_bytes, 50000);

    static const uint8_t zeros[60000];
    fc_record large = {.topic = FC_TOPIC_BLOBS, .partition = 4, .value = {zeros, sizeof zeros}};
    assert_fails(fc_queue_send(queue, &large, 1, &err), FC_ERR_SYSTEM, "raise max.message.bytes");
    assert_int_equal(send_noise(queue, FC_TOPIC_BLOBS, 4, "a/0/small", 40000), 0);

    fc_writer *writer = NULL;
    assert_ok(fc_writer_open(queue, "writer", &writer, &err));
    assert_ok(fc_writer_send(writer, &large, 1, &err));
    assert_fails(fc_writer_commit(writer, &err), FC_ERR_SYSTEM, "raise max.message.bytes");
    fc_writer_close(writer);
    fc_queue_close(queue);
}

static void the_users_topic_settings_come_before_ours(void **state) {
    static const char *const settings[] = {"max.message.bytes=1",
                                           "segment.bytes=", "max.message.bytes=2000000",
                                           "retention.bytes=5000000"};
    (void)state;
    fc_queue_options options = fresh_options(shared_brokers());
    options.topic_settings = settings;
    options.topic_setting_count = FC_COUNT_OF(settings);
    fc_queue *queue = open_queue(options);
    const fc_kafka_topic_report made = inspect(queue).topics[FC_TOPIC_BLOBS];
    assert_int_equal(made.max_message_bytes, 2000000);
    assert_int_equal(made.segment_bytes, FC_GIB);
    assert_int_equal(made.retention_bytes, 5000000);
    assert_int_equal(made.retention_ms, -1);
    fc_queue_close(queue);

    fc_error err;
    options = fresh_options(shared_brokers());
    options.topic_setting_count = 1;
    options.topic_settings = (const char *const[]){"segmnet.ms=5"};
    assert_fails(fc_queue_open(&options, &queue, &err), FC_ERR_SYSTEM, "segmnet.ms");
    options.topic_settings = (const char *const[]){"segment.ms"};
    assert_fails(fc_queue_open(&options, &queue, &err), FC_ERR_INPUT, "is not KEY=VALUE");
}

static void too_many_replicas_are_refused(void **state) {
    (void)state;
    fc_error err;
    fc_queue *queue = NULL;
    fc_queue_options options = fresh_options(shared_brokers());
    options.replication = 20;
    assert_fails(fc_queue_open(&options, &queue, &err), FC_ERR_INPUT, "no more replicas");
}

static void a_read_only_queue_sees_topics_that_appear_later(void **state) {
    (void)state;
    fc_queue_options options = fresh_options(shared_brokers());
    const fc_scan runs = {.topic = FC_TOPIC_RUNS, .reach = FC_SCAN_SETTLED};
    options.read_only = true;
    fc_queue *watcher = open_queue(options);
    assert_keys(watcher, runs, "");
    assert_int_equal(inspect(watcher).topics[FC_TOPIC_RUNS].partitions, 0);

    options.read_only = false;
    fc_queue *queue = open_queue(options);
    send_text(queue, FC_TOPIC_RUNS, 0, "a/0/run", "value");
    assert_keys(watcher, runs, "a/0/run ");
    fc_queue_close(queue);
    fc_queue_close(watcher);
}

static bool is_old(void *context, fc_bytes run, int64_t newest_ms) {
    (void)context;
    (void)newest_ms;
    return fc_bytes_equal(run, fc_bytes_of("old"));
}

static bool note_tombstone(void *keys, const fc_record *record) {
    return record->value.data || note_key(keys, record);
}

static void a_purge_trims_the_dead_prefix_and_buries_the_rest(void **state) {
    static const char *const keys[] = {"old/1/a", "new/1/released", "foreign", "old/1/b",
                                       "new/2/c"};
    (void)state;
    fc_error err;
    fc_queue *queue = open_queue(fresh_options(shared_brokers()));
    for (size_t i = 0; i < FC_COUNT_OF(keys); i++)
        send_text(queue, FC_TOPIC_BLOBS, 0, keys[i], "123");
    const fc_record released = text_record(FC_TOPIC_BLOBS, 0, "new/1/released", "");
    assert_ok(fc_queue_release(queue, "new", 1, 1, &released, 1, &err));
    send_text(queue, FC_TOPIC_BLOBS, 0, "new/2/after-the-tombstone", "123");

    uint64_t freed = 0;
    int64_t first = 0, end = 0;
    assert_ok(fc_queue_purge(queue, &(fc_purge){.ended = is_old}, &freed, &err));
    assert_int_equal(freed, 2 * (strlen("old/1/a") + strlen("123")));
    assert_ok(fc_queue_bounds(queue, FC_TOPIC_BLOBS, 0, &first, &end, &err));
    assert_int_equal(first, 2);

    fc_buffer buried = {0};
    fc_scan scan = {.topic = FC_TOPIC_BLOBS, .reach = FC_SCAN_VISIBLE};
    assert_ok(fc_kafka_scan_log(fc_kafka_of(queue), &scan, note_tombstone, &buried, &err));
    assert_string_equal(fc_buffer_text(&buried),
                        "new/1/released old/1/a old/1/b fedcast.close-segment ");
    fc_buffer_free(&buried);

    assert_ok(fc_queue_purge(queue, &(fc_purge){.ended = is_old}, &freed, &err));
    assert_int_equal(freed, 0);
    fc_queue_close(queue);
}

static void list_both_stretches(void *context, fc_buffer *stretches) {
    (void)context;
    for (int32_t partition = 0; partition < 2; partition++)
        *FC_PUSH(fc_stretch, stretches) = (fc_stretch){FC_TOPIC_BLOBS, partition, 1, 3, "new/0/z"};
}

/* Each stretch hides a record that a purge would free if it read there. */
static void a_purge_leaps_over_a_kept_stretch_only_if_it_ends_as_said(void **state) {
    static const char *const keys[2][5] = {{"old/0/a", "new/0/b", "old/0/c", "new/0/z", "old/0/e"},
                                           {"old/0/a", "new/0/b", "old/0/c", "new/0/d", "old/0/e"}};
    (void)state;
    fc_error err;
    fc_queue *queue = open_queue(fresh_options(shared_brokers()));
    for (int32_t partition = 0; partition < 2; partition++) {
        for (size_t i = 0; i < FC_COUNT_OF(keys[0]); i++)
            send_text(queue, FC_TOPIC_BLOBS, partition, keys[partition][i], "123");
    }
    uint64_t freed = 0;
    assert_ok(fc_queue_purge(queue, &(fc_purge){is_old, NULL, list_both_stretches}, &freed, &err));
    assert_int_equal(freed, (2 + 3) * (strlen("old/0/a") + strlen("123")));
    for (int32_t partition = 0; partition < 2; partition++) {
        int64_t first = 0, end = 0;
        assert_ok(fc_queue_bounds(queue, FC_TOPIC_BLOBS, partition, &first, &end, &err));
        assert_int_equal(first, 1);
    }
    fc_queue_close(queue);
}

static void compaction_shortens_runs_and_scans_cross_its_gaps(void **state) {
    enum { UPDATES = 30, SIZE = 200000, PATIENCE_MS = 120000 };
    (void)state;
    fc_queue *queue = open_queue(fresh_options(shared_brokers()));
    for (int i = 0; i < UPDATES; i++)
        send_noise(queue, FC_TOPIC_RUNS, 0, "a/0/checkpoint", SIZE);
    const int64_t deadline = fc_monotonic_ms() + PATIENCE_MS;
    while (count_noise(queue, FC_TOPIC_RUNS, 0) > UPDATES / 2) {
        if (fc_monotonic_ms() > deadline) fail_with("the topic was not compacted");
        fc_sleep_ms(300);
    }
    assert_true(count_noise(queue, FC_TOPIC_RUNS, 0) >= 1);
    fc_queue_close(queue);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(new_topics_keep_records_until_they_are_freed),
        cmocka_unit_test(a_retention_time_spares_the_records_of_runs),
        cmocka_unit_test(a_topic_made_beforehand_keeps_its_partitions_and_limits),
        cmocka_unit_test(the_users_topic_settings_come_before_ours),
        cmocka_unit_test(too_many_replicas_are_refused),
        cmocka_unit_test(a_read_only_queue_sees_topics_that_appear_later),
        cmocka_unit_test(a_purge_trims_the_dead_prefix_and_buries_the_rest),
        cmocka_unit_test(a_purge_leaps_over_a_kept_stretch_only_if_it_ends_as_said),
        cmocka_unit_test(compaction_shortens_runs_and_scans_cross_its_gaps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
