/* Where a runner's records come from. */
#ifndef FC_RUNNER_FEED_H
#define FC_RUNNER_FEED_H

#include "queue/queue.h"

/* One partition, from its present end on, outside any consumer group. Runners on several threads
 * may share it, and each record goes to the first that is free. */
typedef struct fc_feed fc_feed;

fc_status fc_feed_open(fc_queue *queue, fc_topic topic, int32_t partition, fc_feed **out,
                       fc_error *err);
void fc_feed_close(fc_feed *feed); /* Accepts NULL. */

/* A delivered record borrows from `storage`. */
fc_status fc_feed_poll(fc_feed *feed, int wait_ms, fc_buffer *storage, fc_delivery *delivery,
                       fc_error *err);

#endif
