/* Ending the open transaction of a writer that has died, while it hides the rest of `runs`.
 *
 * Brokers look for late transactions only every 10 s, so no timeout is short enough. Instead a
 * writer names itself in its records of `runs`, and whoever is held up opens that name. */
#ifndef FC_QUEUE_KAFKA_EVICT_H
#define FC_QUEUE_KAFKA_EVICT_H

#include "queue/kafka/kafka.h"

#define FC_KAFKA_EVICTION_MS 4000

/* Hears that `cursor` can see no further in `runs`. Evicts once that has lasted; a failure to do so
 * leaves the transaction to its timeout. */
void fc_kafka_evict_if_held_up(fc_kafka *kafka, const fc_kafka_cursor *cursor);

#endif
