/* A standing worker's copying of results to the topics that `submit --out kafka:TOPIC` names. Each
 * run has a thread and connections of its own, so a bad topic holds up no other. */
#ifndef FC_CLIENT_TOPIC_DELIVERIES_H
#define FC_CLIENT_TOPIC_DELIVERIES_H

#include "runner/runner.h"

typedef struct fc_topic_deliveries fc_topic_deliveries;

/* Borrows `queue`. */
fc_topic_deliveries *fc_topic_deliveries_new(fc_queue *queue, fc_log log);
void fc_topic_deliveries_free(fc_topic_deliveries *deliveries); /* Stops them. Accepts NULL. */

/* An fc_board_hook, whose context is the deliveries. It takes up the runs of the collector's
 * partitions, and lets go of the others. */
void fc_topic_deliveries_tend(void *deliveries, const fc_board *board, const bool *owned);

#endif
