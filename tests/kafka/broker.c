#include "broker.h"

#include "base/clock.h"
#include "base/random.h"
#include "queue/kafka/topics.h"

#include <inttypes.h>
#include <stdio.h>

fc_queue_options fresh_options(const char *brokers) {
    static char name[32];
    snprintf(name, sizeof name, "test-%016" PRIx64, fc_random_nonce());
    return (fc_queue_options){.brokers = brokers, .name_space = name, .partitions = 2};
}

const char *shared_brokers(void) {
    const char *brokers = getenv("FEDCAST_TEST_BROKERS");
    if (!brokers || !*brokers)
        fail_with("set FEDCAST_TEST_BROKERS to the address that `ops/kafka start` prints");
    return brokers;
}

fc_queue *open_queue(fc_queue_options options) {
    fc_error err;
    fc_queue *queue = NULL;
    assert_ok(fc_queue_open(&options, &queue, &err));
    return queue;
}

fc_kafka_report inspect(fc_queue *queue) {
    fc_error err;
    fc_kafka_report report;
    assert_ok(fc_kafka_inspect(queue, &report, &err));
    assert_true(FC_ITEM_COUNT(fc_kafka_broker_report, &report.brokers) >= 1);
    fc_buffer_free(&report.brokers);
    return report;
}

void create_topic(fc_queue_options options, fc_topic topic, int partitions,
                  const char *const *settings) {
    fc_error err;
    options.read_only = true;
    fc_queue *queue = open_queue(options);
    fc_kafka *kafka = fc_kafka_of(queue);
    rd_kafka_NewTopic_t *order =
        rd_kafka_NewTopic_new(kafka->cluster.topic_names[topic], partitions, 1, NULL, 0);
    for (; settings && *settings; settings += 2)
        rd_kafka_NewTopic_set_config(order, settings[0], settings[1]);

    fc_kafka_request request = fc_kafka_request_new(&kafka->admin, RD_KAFKA_ADMIN_OP_CREATETOPICS);
    rd_kafka_CreateTopics(kafka->admin.client.handle, &order, 1, request.options, request.replies);
    assert_ok(fc_kafka_request_await(&request, &err));
    size_t count = 0;
    const rd_kafka_topic_result_t **results = rd_kafka_CreateTopics_result_topics(
        rd_kafka_event_CreateTopics_result(request.reply), &count);
    assert_int_equal(rd_kafka_topic_result_error(results[0]), RD_KAFKA_RESP_ERR_NO_ERROR);
    for (bool exists = false; !exists; fc_sleep_ms(5))
        assert_ok(fc_kafka_has_partition(kafka, topic, 0, &exists, &err));

    fc_kafka_request_free(&request);
    rd_kafka_NewTopic_destroy(order);
    fc_queue_close(queue);
}

void alter_topic(fc_queue *queue, fc_topic topic, const char *key, const char *value) {
    fc_error err;
    const fc_kafka *kafka = fc_kafka_of(queue);
    rd_kafka_ConfigResource_t *order =
        rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, kafka->cluster.topic_names[topic]);
    rd_kafka_ConfigResource_set_config(order, key, value);
    fc_kafka_request request = fc_kafka_request_new(&kafka->admin, RD_KAFKA_ADMIN_OP_ALTERCONFIGS);
    rd_kafka_AlterConfigs(kafka->admin.client.handle, &order, 1, request.options, request.replies);
    assert_ok(fc_kafka_request_await(&request, &err));
    fc_kafka_request_free(&request);
    rd_kafka_ConfigResource_destroy(order);
}

void add_partitions(fc_queue *queue, int total) {
    fc_error err;
    const fc_kafka *kafka = fc_kafka_of(queue);
    rd_kafka_NewPartitions_t *orders[FC_TOPIC_COUNT];
    size_t count = 0;
    for (fc_topic topic = FC_TOPIC_CLIENTS; topic < FC_TOPIC_COUNT; topic++)
        orders[count++] =
            rd_kafka_NewPartitions_new(kafka->cluster.topic_names[topic], (size_t)total, NULL, 0);
    fc_kafka_request request =
        fc_kafka_request_new(&kafka->admin, RD_KAFKA_ADMIN_OP_CREATEPARTITIONS);
    rd_kafka_CreatePartitions(kafka->admin.client.handle, orders, count, request.options,
                              request.replies);
    assert_ok(fc_kafka_request_await(&request, &err));
    fc_kafka_request_free(&request);
    rd_kafka_NewPartitions_destroy_array(orders, count);
    for (fc_kafka_layout layout = {0}; layout.partitions[FC_TOPIC_OUTPUT] < total; fc_sleep_ms(5))
        assert_ok(fc_kafka_topics_find(&kafka->admin, &layout, &err));
}

void delete_topic_range(fc_queue *queue, fc_topic first, fc_topic last) {
    fc_error err;
    const fc_kafka *kafka = fc_kafka_of(queue);
    rd_kafka_DeleteTopic_t *orders[FC_TOPIC_COUNT];
    size_t count = 0;
    for (fc_topic topic = first; topic <= last; topic++)
        orders[count++] = rd_kafka_DeleteTopic_new(kafka->cluster.topic_names[topic]);
    fc_kafka_request request = fc_kafka_request_new(&kafka->admin, RD_KAFKA_ADMIN_OP_DELETETOPICS);
    rd_kafka_DeleteTopics(kafka->admin.client.handle, orders, count, request.options,
                          request.replies);
    assert_ok(fc_kafka_request_await(&request, &err));
    fc_kafka_request_free(&request);
    rd_kafka_DeleteTopic_destroy_array(orders, count);
    for (fc_kafka_layout layout = {.partitions[0] = -1};
         layout.partitions[0] < 0 || layout.partitions[last]; fc_sleep_ms(5))
        assert_ok(fc_kafka_topics_find(&kafka->admin, &layout, &err));
}

void delete_topics(fc_queue *queue) {
    delete_topic_range(queue, 0, FC_TOPIC_COUNT - 1);
}

void send_unstamped(fc_queue_options options, fc_topic topic, const char *key) {
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_conf_set(conf, "bootstrap.servers", options.brokers, NULL, 0);
    rd_kafka_t *producer = rd_kafka_new(RD_KAFKA_PRODUCER, conf, NULL, 0);
    char *name = fc_format("%s.%s", options.name_space, fc_topic_name(topic));
    assert_int_equal(rd_kafka_producev(producer, RD_KAFKA_V_TOPIC(name), RD_KAFKA_V_PARTITION(0),
                                       RD_KAFKA_V_KEY(key, strlen(key)),
                                       RD_KAFKA_V_VALUE("value", 5), RD_KAFKA_V_END),
                     0);
    assert_int_equal(rd_kafka_flush(producer, 60000), 0);
    rd_kafka_destroy(producer);
    free(name);
}

const char *own_cluster_folder(void) {
    const char *folder = getenv("FEDCAST_TEST_CLUSTER");
    if (!folder || !*folder) fail_with("run this test through ctest, which starts its cluster");
    return folder;
}

printed_line own_cluster(const char *arguments) {
    printed_line line = {{0}};
    setenv("FEDCAST_KAFKA_DIR", own_cluster_folder(), 1);
    char *command = fc_format("'%s/ops/kafka' %s", FC_SOURCE_DIR, arguments);
    FILE *output = popen(command, "r");
    free(command);
    if (!output) fail_with("cannot run ops/kafka");
    while (fgets(line.text, sizeof line.text, output))
        line.text[strcspn(line.text, "\n")] = '\0';
    if (pclose(output) != 0) fail_with("ops/kafka %s failed", arguments);
    return line;
}
