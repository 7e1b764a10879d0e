#include "queue/kafka/inspect.h"

#include "queue/kafka/kafka.h"
#include "queue/kafka/obstacle.h"
#include "queue/kafka/topics.h"

#include <stdio.h>

static void describe_partitions(const rd_kafka_metadata_topic_t *entry,
                                fc_kafka_topic_report *topic) {
    topic->partitions = entry->partition_cnt;
    for (int i = 0; i < entry->partition_cnt; i++) {
        const rd_kafka_metadata_partition_t *partition = &entry->partitions[i];
        topic->leaderless_partitions += partition->leader < 0;
        if (i == 0 || partition->replica_cnt < topic->replication)
            topic->replication = partition->replica_cnt;
        if (i == 0 || partition->isr_cnt < topic->in_sync_replicas)
            topic->in_sync_replicas = partition->isr_cnt;
    }
}

static fc_status describe_layout(const fc_kafka *kafka, fc_kafka_report *report, fc_error *err) {
    const rd_kafka_metadata_t *metadata = NULL;
    const fc_status status = fc_kafka_client_metadata(&kafka->admin.client, &metadata, err);
    if (status != FC_OK) return status;
    for (int i = 0; i < metadata->broker_cnt; i++) {
        const rd_kafka_metadata_broker_t *entry = &metadata->brokers[i];
        fc_kafka_broker_report *broker = FC_PUSH(fc_kafka_broker_report, &report->brokers);
        *broker = (fc_kafka_broker_report){.id = entry->id, .port = entry->port};
        snprintf(broker->host, sizeof broker->host, "%s", entry->host);
    }
    for (fc_topic topic = 0; topic < FC_TOPIC_COUNT; topic++) {
        fc_kafka_topic_report *described = &report->topics[topic];
        snprintf(described->name, sizeof described->name, "%s", kafka->cluster.topic_names[topic]);
        const rd_kafka_metadata_topic_t *entry =
            fc_kafka_topic_entry(&kafka->cluster, metadata, topic);
        if (entry) describe_partitions(entry, described);
    }
    rd_kafka_metadata_destroy(metadata);
    return FC_OK;
}

static void read_settings(const rd_kafka_ConfigResource_t *resource, fc_kafka_topic_report *topic) {
    size_t count = 0;
    const rd_kafka_ConfigEntry_t **entries = rd_kafka_ConfigResource_configs(resource, &count);
    topic->has_settings = true;
    for (size_t i = 0; i < count; i++) {
        const char *key = rd_kafka_ConfigEntry_name(entries[i]);
        const char *value = rd_kafka_ConfigEntry_value(entries[i]);
        if (!value) continue;
        const int64_t number = strtoll(value, NULL, 10);
        if (strcmp(key, "retention.ms") == 0) topic->retention_ms = number;
        if (strcmp(key, "retention.bytes") == 0) topic->retention_bytes = number;
        if (strcmp(key, "max.message.bytes") == 0) topic->max_message_bytes = number;
        if (strcmp(key, "min.insync.replicas") == 0) topic->min_in_sync_replicas = number;
        if (strcmp(key, "segment.bytes") == 0) topic->segment_bytes = number;
        if (strcmp(key, "delete.retention.ms") == 0) topic->delete_retention_ms = number;
        if (strcmp(key, "max.compaction.lag.ms") == 0) topic->max_compaction_lag_ms = number;
        if (strcmp(key, "cleanup.policy") == 0) {
            topic->compacts = strstr(value, "compact") != NULL;
            topic->deletes = strstr(value, "delete") != NULL;
        }
    }
}

static fc_status describe_settings(const fc_kafka *kafka, fc_kafka_report *report, fc_error *err) {
    rd_kafka_ConfigResource_t *questions[FC_TOPIC_COUNT];
    for (fc_topic topic = 0; topic < FC_TOPIC_COUNT; topic++)
        questions[topic] =
            rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, report->topics[topic].name);
    fc_kafka_request request;
    size_t count;
    const rd_kafka_ConfigResource_t **answers;
    const fc_status status = fc_kafka_describe(&kafka->admin, questions, FC_TOPIC_COUNT, &request,
                                               &answers, &count, err);
    for (size_t i = 0; i < count; i++) {
        if (rd_kafka_ConfigResource_error(answers[i])) continue;
        for (fc_topic topic = 0; topic < FC_TOPIC_COUNT; topic++)
            if (strcmp(rd_kafka_ConfigResource_name(answers[i]), report->topics[topic].name) == 0)
                read_settings(answers[i], &report->topics[topic]);
    }
    rd_kafka_ConfigResource_destroy_array(questions, FC_TOPIC_COUNT);
    fc_kafka_request_free(&request);
    return status;
}

fc_status fc_kafka_inspect(fc_queue *queue, fc_kafka_report *report, fc_error *err) {
    const fc_kafka *kafka = fc_kafka_of(queue);
    *report = (fc_kafka_report){.library_version = rd_kafka_version_str()};
    if (!kafka) return fc_fail(err, FC_ERR_INPUT, "the queue is not on Kafka");
    fc_status status = describe_layout(kafka, report, err);
    if (status == FC_OK) status = describe_settings(kafka, report, err);
    if (status == FC_OK) fc_kafka_find_obstacle(&kafka->admin, &report->obstacle);
    if (status != FC_OK) fc_buffer_free(&report->brokers);
    return status;
}

bool fc_queue_is_kafka(fc_queue *queue) {
    return fc_kafka_of(queue) != NULL;
}
