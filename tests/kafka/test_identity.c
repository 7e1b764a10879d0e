/* Topics that are deleted and made again under an open handle. */
#include "base/clock.h"
#include "broker.h"

enum { PATIENCE_MS = 60000 };

static const fc_scan all_tasks = {FC_TOPIC_TASKS, .reach = FC_SCAN_SETTLED};
static const fc_scan all_runs = {FC_TOPIC_RUNS, .reach = FC_SCAN_SETTLED};

static void await_loss(fc_queue *queue, const char *words) {
    fc_error err;
    const int64_t deadline = fc_monotonic_ms() + PATIENCE_MS;
    while (fc_queue_check(queue, &err) == FC_OK && fc_monotonic_ms() < deadline)
        fc_sleep_ms(20);
    fc_record record = text_record(FC_TOPIC_TASKS, 0, "a/1/late", "value");
    assert_fails(fc_queue_send(queue, &record, 1, &err), FC_ERR_GONE, words);
}

/* Until it is told to look, the handle is like one in a process that has not been woken yet. */
static void stop_watching(fc_queue *queue, fc_queue_ops *ops) {
    fc_kafka *kafka = fc_kafka_of(queue);
    fc_kafka_watch_stop(kafka->watch);
    kafka->watch = NULL;
    *ops = *queue->ops;
    ops->check = NULL;
    queue->ops = ops;
}

static void remake(fc_queue *queue, fc_queue_options options, fc_topic topic) {
    delete_topic_range(queue, topic, topic);
    create_topic(options, topic, topic == FC_TOPIC_RUNS ? 1 : options.partitions, NULL);
}

static void one_deleted_topic_ends_the_handle(void **state) {
    (void)state;
    fc_error err;
    fc_queue_options options = fresh_options(shared_brokers());
    fc_queue *queue = open_queue(options), *later;
    delete_topic_range(queue, FC_TOPIC_SLICES, FC_TOPIC_SLICES);
    await_loss(queue, ".slices was deleted");
    fc_queue_close(queue);
    options.must_exist = true;
    assert_fails(fc_queue_open(&options, &later, &err), FC_ERR_GONE, ".slices does not exist");
}

static void a_new_log_is_noticed_whether_shorter_or_longer(void **state) {
    (void)state;
    for (int records = 1; records <= 5; records += 4) {
        const fc_queue_options options = fresh_options(shared_brokers());
        fc_queue *early = open_queue(options);
        for (int i = 0; i < 3; i++)
            send_text(early, FC_TOPIC_TASKS, 0, "a/1/old", "value");
        fc_queue *queue = open_queue(options);
        remake(early, options, FC_TOPIC_TASKS);
        fc_queue *fresh = open_queue(options);
        for (int i = 0; i < records; i++)
            send_text(fresh, FC_TOPIC_TASKS, 0, "a/1/new", "value");
        await_loss(queue, ".tasks was deleted");
        assert_int_equal(fc_kafka_of(fresh)->cluster.identity,
                         fc_kafka_of(queue)->cluster.identity);
        fc_queue_close(fresh);
        fc_queue_close(queue);
        fc_queue_close(early);
    }
}

static void no_record_passes_to_or_from_a_handle_that_has_not_noticed(void **state) {
    (void)state;
    fc_error err;
    const fc_queue_options options = fresh_options(shared_brokers());
    fc_queue *old = open_queue(options), *helper = open_queue(options);
    fc_queue_ops ops;
    stop_watching(old, &ops);
    send_text(old, FC_TOPIC_TASKS, 0, "a/1/before", "value");
    remake(helper, options, FC_TOPIC_RUNS);
    send_text(old, FC_TOPIC_RUNS, 0, "a/0/before-the-claim", "value");

    fc_queue *fresh = open_queue(options);
    send_text(old, FC_TOPIC_TASKS, 0, "a/1/after", "value");
    send_text(fresh, FC_TOPIC_TASKS, 0, "a/1/new", "value");
    assert_keys(fresh, all_runs, "");
    assert_keys(fresh, all_tasks, "a/1/new ");
    follower member = {0};
    follower_join(&member, fresh, FC_TOPIC_TASKS);
    follower_await_records(&member, 1);
    assert_string_equal(fc_buffer_text(&member.keys), "a/1/new ");
    follower_leave(&member);

    fc_buffer keys = {0};
    fc_scan scan = all_tasks;
    assert_fails(fc_queue_scan(old, &scan, note_key, &keys, &err), FC_ERR_GONE, "made again");
    assert_string_equal(fc_buffer_text(&keys), "a/1/before a/1/after ");
    fc_buffer_free(&keys);
    fc_queue_close(fresh);
    fc_queue_close(helper);
    fc_queue_close(old);
}

static void topics_with_unstamped_records_open_whole(void **state) {
    (void)state;
    fc_queue_options options = fresh_options(shared_brokers());
    create_topic(options, FC_TOPIC_RUNS, 1, NULL);
    send_unstamped(options, FC_TOPIC_RUNS, "a/0/before");
    options.read_only = true;
    fc_queue *reader = open_queue(options);
    assert_keys(reader, all_runs, "a/0/before ");
    options.read_only = false;
    fc_queue *queue = open_queue(options);
    send_text(queue, FC_TOPIC_RUNS, 0, "a/0/stamped", "value");
    send_unstamped(options, FC_TOPIC_RUNS, "a/0/after");
    assert_keys(queue, all_runs, "a/0/before a/0/stamped a/0/after ");
    assert_keys(reader, all_runs, "a/0/before a/0/stamped a/0/after ");
    fc_queue_close(queue);
    fc_queue_close(reader);
}

static void the_identity_outlasts_the_expiry_of_its_claim(void **state) {
    (void)state;
    fc_error err;
    const fc_queue_options options = fresh_options(shared_brokers());
    fc_queue *queue = open_queue(options);
    const int64_t kept = send_text(queue, FC_TOPIC_RUNS, 0, "a/0/kept", "value");
    assert_ok(fc_kafka_trim(&fc_kafka_of(queue)->admin, FC_TOPIC_RUNS, 0, kept, &err));
    fc_queue *later = open_queue(options);
    send_text(later, FC_TOPIC_RUNS, 0, "b/0/new", "value");
    fc_kafka_watch_check(queue, true);
    assert_keys(later, all_runs, "a/0/kept b/0/new ");
    assert_keys(queue, all_runs, "a/0/kept b/0/new ");
    fc_queue_close(later);
    fc_queue_close(queue);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_deleted_topic_ends_the_handle),
        cmocka_unit_test(a_new_log_is_noticed_whether_shorter_or_longer),
        cmocka_unit_test(no_record_passes_to_or_from_a_handle_that_has_not_noticed),
        cmocka_unit_test(topics_with_unstamped_records_open_whole),
        cmocka_unit_test(the_identity_outlasts_the_expiry_of_its_claim),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
