/* Making topics on three brokers, of which one is down. */
#include "base/clock.h"
#include "broker.h"

static size_t count_brokers(fc_queue *queue) {
    fc_error err;
    fc_kafka_report report;
    assert_ok(fc_kafka_inspect(queue, &report, &err));
    const size_t count = FC_ITEM_COUNT(fc_kafka_broker_report, &report.brokers);
    fc_buffer_free(&report.brokers);
    return count;
}

static void a_broker_that_is_down_still_gets_its_replicas(void **state) {
    (void)state;
    const printed_line brokers = own_cluster("address");
    own_cluster("kill-node 3");
    fc_queue_options options = fresh_options(brokers.text);
    options.read_only = true;
    fc_queue *observer = open_queue(options);
    while (count_brokers(observer) > 2)
        fc_sleep_ms(200);
    fc_queue_close(observer);

    options.read_only = false;
    fc_queue *queue = open_queue(options);
    const fc_kafka_report report = inspect(queue);
    for (fc_topic topic = 0; topic < FC_TOPIC_COUNT; topic++) {
        assert_int_equal(report.topics[topic].replication, 3);
        assert_int_equal(report.topics[topic].min_in_sync_replicas, 2);
        assert_int_equal(report.topics[topic].delete_retention_ms, 86400000);
    }
    fc_queue_close(queue);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_broker_that_is_down_still_gets_its_replicas),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
