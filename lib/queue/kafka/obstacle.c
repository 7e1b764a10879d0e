#include "queue/kafka/obstacle.h"

#include <stdio.h>

static bool is_missing(const fc_kafka_admin *admin, const char *name) {
    rd_kafka_topic_t *topic = rd_kafka_topic_new(admin->client.handle, name, NULL);
    const rd_kafka_metadata_t *metadata = NULL;
    if (!topic) return false;
    const bool is_answered =
        !rd_kafka_metadata(admin->client.handle, 0, topic, &metadata, FC_KAFKA_PATIENCE_MS);
    const bool is_unknown = is_answered && metadata->topic_cnt == 1 &&
                            metadata->topics[0].err == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART;
    if (is_answered) rd_kafka_metadata_destroy(metadata);
    rd_kafka_topic_destroy(topic);
    return is_unknown;
}

static long read_number(const rd_kafka_ConfigResource_t *broker, const char *key) {
    size_t count = 0;
    const rd_kafka_ConfigEntry_t **entries = rd_kafka_ConfigResource_configs(broker, &count);
    for (size_t i = 0; i < count; i++) {
        const char *value = rd_kafka_ConfigEntry_value(entries[i]);
        if (value && strcmp(rd_kafka_ConfigEntry_name(entries[i]), key) == 0)
            return strtol(value, NULL, 10);
    }
    return 0;
}

static bool judge(const fc_kafka_admin *admin, const rd_kafka_ConfigResource_t *broker,
                  int broker_count, fc_error *cause) {
    static const struct {
        const char *topic, *key, *feature;
    } needs[] = {
        {"__transaction_state", "transaction.state.log.replication.factor", "transactions"},
        {"__consumer_offsets", "offsets.topic.replication.factor", "consumer groups"},
    };
    for (size_t i = 0; i < FC_COUNT_OF(needs); i++) {
        const long replicas = read_number(broker, needs[i].key);
        if (replicas <= broker_count || !is_missing(admin, needs[i].topic)) continue;
        fc_error_set(cause, "the cluster has no %s: %s is %ld, but it has %d broker%s",
                     needs[i].feature, needs[i].key, replicas, broker_count,
                     broker_count == 1 ? "" : "s");
        return true;
    }
    return false;
}

bool fc_kafka_find_obstacle(const fc_kafka_admin *admin, fc_error *cause) {
    fc_error ignored;
    const rd_kafka_metadata_t *metadata = NULL;
    if (rd_kafka_metadata(admin->client.handle, 0, NULL, &metadata, FC_KAFKA_PATIENCE_MS / 4))
        return false;
    const int broker_count = metadata->broker_cnt;
    char id[16];
    snprintf(id, sizeof id, "%d", broker_count ? metadata->brokers[0].id : 0);
    rd_kafka_metadata_destroy(metadata);

    rd_kafka_ConfigResource_t *question = rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_BROKER, id);
    fc_kafka_request request;
    size_t count;
    const rd_kafka_ConfigResource_t **answers;
    fc_kafka_describe(admin, &question, 1, &request, &answers, &count, &ignored);
    const bool is_found = count == 1 && judge(admin, answers[0], broker_count, cause);
    rd_kafka_ConfigResource_destroy(question);
    fc_kafka_request_free(&request);
    return is_found;
}
