/* A user's topic, as its own files see it. It has a cluster of its own that names only two topics,
 * so that the queue's admin, cursors and producer serve it too. */
#ifndef FC_QUEUE_KAFKA_USER_TOPIC_H
#define FC_QUEUE_KAFKA_USER_TOPIC_H

#include "queue/kafka/cursor.h"
#include "queue/kafka/producer.h"
#include "queue/kafka/topics.h"
#include "queue/user_topic.h"

#define FC_KAFKA_USERS_RECORDS FC_TOPIC_OUTPUT
#define FC_KAFKA_USERS_STATUS FC_TOPIC_RUNS

struct fc_user_topic {
    fc_kafka_cluster cluster;
    atomic_bool is_lost; /* Never set. */
    fc_kafka_admin admin;
    fc_kafka_layout layout;
    fc_kafka_pool *pool;
    fc_user_topic_facts facts;
    int64_t max_message_bytes;

    fc_kafka_producer *producer;
    fc_kafka_batch batch;
    bool in_transaction;
};

/* As fc_user_topic_read, for either of the two topics. */
fc_status fc_kafka_users_read(fc_user_topic *topic, fc_topic which, fc_pulse pulse,
                              fc_user_record_visitor *visit, void *context, fc_error *err);

void fc_kafka_users_close_writer(fc_user_topic *topic);

#endif
