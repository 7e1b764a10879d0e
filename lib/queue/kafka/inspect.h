/* How a Kafka queue's brokers and topics are set up. */
#ifndef FC_QUEUE_KAFKA_INSPECT_H
#define FC_QUEUE_KAFKA_INSPECT_H

#include "queue/queue.h"

typedef struct fc_kafka_broker_report {
    int32_t id;
    char host[256];
    int port;
} fc_kafka_broker_report;

typedef struct fc_kafka_topic_report {
    char name[256];
    int32_t partitions; /* 0 if the topic does not exist. */
    int32_t leaderless_partitions;
    int32_t replication, in_sync_replicas; /* The least of any partition. */

    bool has_settings;                     /* The rest needs the right to DescribeConfigs. */
    bool compacts, deletes;                /* cleanup.policy */
    int64_t retention_ms, retention_bytes; /* -1 is no limit. */
    int64_t max_message_bytes, min_in_sync_replicas;
    int64_t segment_bytes, delete_retention_ms, max_compaction_lag_ms;
} fc_kafka_topic_report;

typedef struct fc_kafka_report {
    const char *library_version; /* librdkafka's; static. */
    fc_buffer brokers;           /* Of fc_kafka_broker_report: those that are up. */
    fc_kafka_topic_report topics[FC_TOPIC_COUNT];
    fc_error
        obstacle; /* Why the cluster can have no transactions or groups; empty if none is known. */
} fc_kafka_report;

bool fc_queue_is_kafka(fc_queue *queue);

/* Works on a read-only queue too. FC_ERR_INPUT: the queue is not on Kafka. On FC_OK, the caller
 * frees report->brokers. */
fc_status fc_kafka_inspect(fc_queue *queue, fc_kafka_report *report, fc_error *err);

#endif
