/* Questions and orders about a namespace's topics. Any thread may use an open fc_kafka_admin. */
#ifndef FC_QUEUE_KAFKA_ADMIN_H
#define FC_QUEUE_KAFKA_ADMIN_H

#include "queue/kafka/client.h"

typedef struct fc_kafka_admin {
    fc_kafka_client client;      /* First, because it is the callbacks' opaque. */
    rd_kafka_resp_err_t refusal; /* Why the login or the TLS handshake failed, and */
    char refusal_detail[512];    /* in whose words. */

    pthread_mutex_t askers_lock;
    fc_kafka_client askers[FC_TOPIC_COUNT]; /* Of each group's offsets; opened on first use. */
} fc_kafka_admin;

/* Connects, and has handles for all topics. Close it even after a failure. */
fc_status fc_kafka_admin_open(fc_kafka_cluster *cluster, fc_kafka_admin *admin, fc_error *err);
void fc_kafka_admin_close(fc_kafka_admin *admin); /* Accepts {0}. */

/* Partitions `first` to `last` of a topic. The caller destroys the list. */
rd_kafka_topic_partition_list_t *fc_kafka_partitions(const fc_kafka_cluster *cluster,
                                                     fc_topic topic, int32_t first, int32_t last);

/* Sets each element's offset to its partition's `edge`, RD_KAFKA_OFFSET_BEGINNING or _END. For a
 * consumer the end is where the first open transaction begins; for the admin it is the log's. */
fc_status fc_kafka_edges(const fc_kafka_client *client, int64_t edge,
                         rd_kafka_topic_partition_list_t *partitions, fc_error *err);
fc_status fc_kafka_edge(const fc_kafka_client *client, fc_topic topic, int32_t partition,
                        int64_t edge, int64_t *offset, fc_error *err);

/* One request of librdkafka's admin API, which is given `options` and `replies`. */
typedef struct fc_kafka_request {
    fc_kafka_cluster *cluster;
    rd_kafka_AdminOptions_t *options;
    rd_kafka_queue_t *replies;
    rd_kafka_event_t *reply; /* Set by fc_kafka_request_await. */
} fc_kafka_request;

fc_kafka_request fc_kafka_request_new(const fc_kafka_admin *admin, rd_kafka_admin_op_t operation);
fc_status fc_kafka_request_await(fc_kafka_request *request, fc_error *err);
void fc_kafka_request_free(fc_kafka_request *request);

/* Asks for the settings of topics or brokers. The answers last until the caller frees *request,
 * which it does even after a failure. */
fc_status fc_kafka_describe(const fc_kafka_admin *admin, rd_kafka_ConfigResource_t **questions,
                            size_t question_count, fc_kafka_request *request,
                            const rd_kafka_ConfigResource_t ***answers, size_t *answer_count,
                            fc_error *err);

/* Deletes the records below `offset`. FC_ERR_SYSTEM: the topic's ACLs or policy forbid it. */
fc_status fc_kafka_trim(const fc_kafka_admin *admin, fc_topic topic, int32_t partition,
                        int64_t offset, fc_error *err);

/* How many offsets lie between what the topic's group has committed and the ends. */
fc_status fc_kafka_group_lag(fc_kafka_admin *admin, fc_topic topic, int32_t partition_count,
                             int64_t *lag, fc_error *err);

#endif
