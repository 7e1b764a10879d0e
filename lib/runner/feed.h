/* The records of one private run for one stage. */
#ifndef FC_RUNNER_FEED_H
#define FC_RUNNER_FEED_H

#include "queue/queue.h"

/* The run's partition, from its present end on, outside any consumer group. Runners on several
 * threads may share it, and each record goes to the first that is free. */
typedef struct fc_feed fc_feed;

/* `run` is borrowed. */
fc_status fc_feed_open(fc_queue *queue, fc_topic topic, const char *run, int32_t partition,
                       fc_feed **out, fc_error *err);
void fc_feed_close(fc_feed *feed); /* Accepts NULL. */

#endif
