#include "queue/kafka_topics.h"

#include "base/clock.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    MINUTE_MS = 60 * 1000,
    DAY_MS = 24 * 60 * MINUTE_MS,
    SAFE_REPLICATION = 3,
};

const rd_kafka_metadata_topic_t *fc_kafka_topic_entry(const fc_kafka_cluster *cluster,
                                                      const rd_kafka_metadata_t *metadata,
                                                      fc_topic topic) {
    for (int i = 0; i < metadata->topic_cnt; i++)
        if (strcmp(metadata->topics[i].topic, cluster->topic_names[topic]) == 0)
            return &metadata->topics[i];
    return NULL;
}

fc_status fc_kafka_topics_find(const fc_kafka_admin *admin, fc_kafka_layout *layout,
                               fc_error *err) {
    fc_kafka_cluster *cluster = admin->client.cluster;
    const rd_kafka_metadata_t *metadata = NULL;
    fc_status status = fc_kafka_client_metadata(&admin->client, &metadata, err);
    if (status != FC_OK) return status;

    *layout = (fc_kafka_layout){.broker_count = metadata->broker_cnt};
    for (fc_topic topic = 0; status == FC_OK && topic < FC_TOPIC_COUNT; topic++) {
        const rd_kafka_metadata_topic_t *entry = fc_kafka_topic_entry(cluster, metadata, topic);
        if (!entry) continue;
        layout->partitions[topic] = entry->partition_cnt;
        if (entry->err && fc_kafka_status(entry->err) != FC_ERR_UNAVAILABLE)
            status = fc_wrap(err, fc_kafka_fail(cluster, entry->err, NULL, err), "topic %s",
                             entry->topic);
    }
    rd_kafka_metadata_destroy(metadata);
    return status;
}

static void set_number(rd_kafka_NewTopic_t *order, const char *key, int64_t number) {
    char text[24];
    snprintf(text, sizeof text, "%" PRId64, number);
    rd_kafka_NewTopic_set_config(order, key, text);
}

static void set_cleanup(rd_kafka_NewTopic_t *order, fc_topic topic, int64_t retention_ms) {
    if (topic == FC_TOPIC_EVENTS && (retention_ms == 0 || retention_ms > DAY_MS))
        retention_ms = DAY_MS;
    /* A run that has lost its data fails with that cause, but one that has lost its own record
     * would only be forgotten. */
    if (topic == FC_TOPIC_RUNS) retention_ms = 0;
    /* Without "delete", brokers refuse to trim a prefix. */
    rd_kafka_NewTopic_set_config(order, "cleanup.policy", "compact,delete");
    set_number(order, "retention.ms", retention_ms ? retention_ms : -1);
    set_number(order, "retention.bytes", -1);

    /* The newest segment is never compacted, so segments close early. Tombstones are too small to
     * make a log count as dirty, so it is their age that starts the cleaner. */
    const bool table = fc_kafka_topic_is_table(topic);
    set_number(order, "segment.bytes", (int64_t)((table ? 2 : 64) * FC_MIB));
    set_number(order, "segment.ms", 10 * MINUTE_MS);
    set_number(order, "min.compaction.lag.ms", 0);
    set_number(order, "max.compaction.lag.ms", 10 * MINUTE_MS);
    set_number(order, "delete.retention.ms", 10 * MINUTE_MS); /* Commit markers go with them. */
    if (table) rd_kafka_NewTopic_set_config(order, "min.cleanable.dirty.ratio", "0.1");
}

static fc_status check_creation(const fc_kafka_request *request, fc_error *err) {
    size_t count = 0;
    const rd_kafka_topic_result_t **results = rd_kafka_CreateTopics_result_topics(
        rd_kafka_event_CreateTopics_result(request->reply), &count);
    for (size_t i = 0; i < count; i++) {
        const rd_kafka_resp_err_t code = rd_kafka_topic_result_error(results[i]);
        if (!code || code == RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS) continue;
        const char *detail = rd_kafka_topic_result_error_string(results[i]);
        return fc_wrap(err, fc_kafka_fail(request->cluster, code, detail, err),
                       "cannot create the topic %s", rd_kafka_topic_result_name(results[i]));
    }
    return FC_OK;
}

static fc_status order_missing(const fc_kafka_admin *admin, const fc_queue_options *options,
                               const fc_kafka_layout *layout, fc_error *err) {
    const int replication = options->replication
                                ? options->replication
                                : FC_MAX(1, FC_MIN(SAFE_REPLICATION, layout->broker_count));
    fc_kafka_request request = fc_kafka_request_new(admin, RD_KAFKA_ADMIN_OP_CREATETOPICS);
    rd_kafka_NewTopic_t *orders[FC_TOPIC_COUNT];
    size_t count = 0;
    fc_status status = FC_OK;
    for (fc_topic topic = 0; topic < FC_TOPIC_COUNT; topic++) {
        if (layout->partitions[topic]) continue;
        char reason[256];
        rd_kafka_NewTopic_t *order =
            rd_kafka_NewTopic_new(request.cluster->topic_names[topic],
                                  fc_kafka_topic_is_table(topic) ? 1 : options->partitions,
                                  replication, reason, sizeof reason);
        if (!order) {
            status = fc_fail(err, FC_ERR_INPUT, "cannot create topics: %s", reason);
            goto done;
        }
        orders[count++] = order;
        set_cleanup(order, topic, options->retention_ms);
        set_number(order, "min.insync.replicas", replication >= SAFE_REPLICATION ? 2 : 1);
    }
    rd_kafka_CreateTopics(admin->client.handle, orders, count, request.options, request.replies);
    status = fc_kafka_request_await(&request, err);
    if (status == FC_OK) status = check_creation(&request, err);
done:
    rd_kafka_NewTopic_destroy_array(orders, count);
    fc_kafka_request_free(&request);
    return status;
}

static bool is_complete(const fc_kafka_layout *layout) {
    for (fc_topic topic = 0; topic < FC_TOPIC_COUNT; topic++)
        if (!layout->partitions[topic]) return false;
    return true;
}

/* Metadata names a leader before that leader has made its log. */
static fc_status await_logs(const fc_kafka_admin *admin, const fc_kafka_layout *layout,
                            fc_error *err) {
    rd_kafka_topic_partition_list_t *all = rd_kafka_topic_partition_list_new(0);
    for (fc_topic topic = 0; topic < FC_TOPIC_COUNT; topic++)
        rd_kafka_topic_partition_list_add_range(all, admin->client.cluster->topic_names[topic], 0,
                                                layout->partitions[topic] - 1);
    const fc_status status = fc_kafka_edges(&admin->client, RD_KAFKA_OFFSET_END, all, err);
    rd_kafka_topic_partition_list_destroy(all);
    return status;
}

fc_status fc_kafka_topics_create(const fc_kafka_admin *admin, const fc_queue_options *options,
                                 fc_kafka_layout *layout, fc_error *err) {
    if (is_complete(layout)) return FC_OK;
    fc_status status = order_missing(admin, options, layout, err);
    /* The broker has answered by now, but a cold or busy one makes partitions slowly. */
    const int64_t deadline = fc_monotonic_ms() + 5 * FC_KAFKA_PATIENCE_MS;
    while (status == FC_OK && !is_complete(layout)) {
        if (fc_monotonic_ms() >= deadline)
            return fc_kafka_fail(admin->client.cluster, RD_KAFKA_RESP_ERR__TIMED_OUT,
                                 "the new topics have not appeared", err);
        fc_sleep_ms(10);
        status = fc_kafka_topics_find(admin, layout, err);
    }
    return status == FC_OK ? await_logs(admin, layout, err) : status;
}
