/* A thread that notices when a handle's topics are deleted, or deleted and made again. */
#ifndef FC_QUEUE_KAFKA_WATCH_H
#define FC_QUEUE_KAFKA_WATCH_H

#include "queue/queue.h"

typedef struct fc_kafka fc_kafka;
typedef struct fc_kafka_watch fc_kafka_watch;

fc_status fc_kafka_watch_start(fc_kafka *kafka, fc_error *err); /* Sets kafka->watch. */
void fc_kafka_watch_stop(fc_kafka_watch *watch);                /* Accepts NULL. */

/* The `check` of fc_queue_ops. Unless urgent, it asks the brokers only if the thread has not done
 * so lately, as when the process was paused. */
void fc_kafka_watch_check(fc_queue *queue, bool is_urgent);

void fc_kafka_note_remade(fc_kafka *kafka, fc_topic topic);

#endif
