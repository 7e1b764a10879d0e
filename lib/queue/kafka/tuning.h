/* The settings of new topics. */
#ifndef FC_QUEUE_KAFKA_TUNING_H
#define FC_QUEUE_KAFKA_TUNING_H

#include "queue/queue.h"

#include <librdkafka/rdkafka.h>

enum {
    FC_KAFKA_SAFE_REPLICATION = 3,
    FC_KAFKA_SEGMENT_MS = 10 * 60 * 1000,
    FC_KAFKA_SAFE_DELETE_RETENTION_MS = 24 * 60 * 60 * 1000, /* Kafka's default. */
};

/* How much to ask of brokers whose policy may refuse it. Each level keeps live records for as long
 * as the first does, and asks less than the one before. */
typedef enum fc_kafka_tuning {
    FC_KAFKA_FULL_TUNING,
    FC_KAFKA_NO_SIZES,
    FC_KAFKA_NO_TIMES,
    FC_KAFKA_ONLY_RETENTION,
    FC_KAFKA_ONLY_COMPACTION,
} fc_kafka_tuning;

fc_status fc_kafka_tuning_check(const fc_queue_options *options, fc_error *err);

/* The user's settings hold at every level. */
void fc_kafka_tuning_apply(const fc_queue_options *options, fc_topic topic, int replication,
                           fc_kafka_tuning level, rd_kafka_NewTopic_t *order);

/* A topic for results gets only what the user asks for, and its status topic what `runs` gets
 * unasked. */
void fc_kafka_tuning_apply_to_users(const fc_queue_options *options, fc_topic topic,
                                    int replication, fc_kafka_tuning level,
                                    rd_kafka_NewTopic_t *order);

#endif
