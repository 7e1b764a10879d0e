/* Finding and creating the topics of a namespace. */
#ifndef FC_QUEUE_KAFKA_TOPICS_H
#define FC_QUEUE_KAFKA_TOPICS_H

#include "queue/kafka/admin.h"

typedef struct fc_kafka_layout {
    int32_t partitions[FC_TOPIC_COUNT]; /* 0 for a topic that does not exist. */
} fc_kafka_layout;

fc_status fc_kafka_topics_find(const fc_kafka_admin *admin, fc_kafka_layout *layout, fc_error *err);

/* Creates what `layout` lacks, waits until it can be used, and brings `layout` up to date. */
fc_status fc_kafka_topics_create(const fc_kafka_admin *admin, const fc_queue_options *options,
                                 fc_kafka_layout *layout, fc_error *err);

/* The entry for `topic` in a metadata reply, or NULL. */
const rd_kafka_metadata_topic_t *fc_kafka_topic_entry(const fc_kafka_cluster *cluster,
                                                      const rd_kafka_metadata_t *metadata,
                                                      fc_topic topic);

/* Whether the topic is a single log of the latest record of each key. */
static inline bool fc_kafka_topic_is_table(fc_topic topic) {
    return topic == FC_TOPIC_RUNS || topic == FC_TOPIC_EVENTS;
}

#endif
