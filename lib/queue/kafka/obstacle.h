/* Kafka makes its topics for transactions and groups on first use, with 3 replicas by default. A
 * smaller cluster then only ever answers that the coordinator is not ready. */
#ifndef FC_QUEUE_KAFKA_OBSTACLE_H
#define FC_QUEUE_KAFKA_OBSTACLE_H

#include "queue/kafka/admin.h"

/* Gives true, and the cause, if that is so. It needs the right to DescribeConfigs on the cluster.
 */
bool fc_kafka_find_obstacle(const fc_kafka_admin *admin, fc_error *cause);

#endif
