/* What the Kafka tests do to brokers behind the queue's back. Each fails the test on any error. */
#ifndef FC_TESTS_KAFKA_BROKER_H
#define FC_TESTS_KAFKA_BROKER_H

#include "contract/records.h"
#include "queue/kafka/inspect.h"
#include "queue/kafka/kafka.h"

/* Options for a new namespace with 2 partitions, whose name lasts until the next call. */
fc_queue_options fresh_options(const char *brokers);
const char *shared_brokers(void); /* $FEDCAST_TEST_BROKERS */
fc_queue *open_queue(fc_queue_options options);
fc_kafka_report inspect(fc_queue *queue); /* Without its list of brokers. */

/* Makes a topic as an administrator would. `settings` is key, value, ..., NULL. */
void create_topic(fc_queue_options options, fc_topic topic, int partitions,
                  const char *const *settings);

/* Sets one setting of a topic, and resets the others to the broker's defaults. */
void alter_topic(fc_queue *queue, fc_topic topic, const char *key, const char *value);
void add_partitions(fc_queue *queue, int total); /* To each topic but runs and events. */
void delete_topics(fc_queue *queue);
void delete_topic_range(fc_queue *queue, fc_topic first, fc_topic last);

/* Writes to partition 0 as another program would. */
void send_unstamped(fc_queue_options options, fc_topic topic, const char *key);

/* Runs ops/kafka on this test's own cluster, and gives the last line that it printed. */
typedef struct printed_line {
    char text[200];
} printed_line;

printed_line own_cluster(const char *arguments);
const char *own_cluster_folder(void); /* $FEDCAST_TEST_CLUSTER */

#endif
