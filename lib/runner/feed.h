/* The records of one private run for one stage. */
#ifndef FC_RUNNER_FEED_H
#define FC_RUNNER_FEED_H

#include "queue/queue.h"

/* Runners on several threads may share it, and each record goes to the first that is free. */
typedef struct fc_feed fc_feed;

/* One that gives what is handed to it, and holds that in memory. `run` is borrowed. */
fc_feed *fc_feed_new(const char *run, int32_t partition);
void fc_feed_hand_over(fc_feed *feed, const fc_record *record); /* It is copied. */

/* One that reads the run's partition from its present end on, outside any consumer group. */
fc_status fc_feed_open(fc_queue *queue, fc_topic topic, const char *run, int32_t partition,
                       fc_feed **out, fc_error *err);
void fc_feed_close(fc_feed *feed); /* Accepts NULL. */

#endif
