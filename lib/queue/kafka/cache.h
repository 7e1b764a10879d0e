/* Copies of immutable records, in a nameless file of bounded size; the oldest make way. Any thread
 * may use it. It is only an aid: a disk that fails it makes it miss. */
#ifndef FC_QUEUE_KAFKA_CACHE_H
#define FC_QUEUE_KAFKA_CACHE_H

#include "queue/queue.h"

typedef struct fc_kafka_cache fc_kafka_cache;

/* For the records of one topic. */
fc_kafka_cache *fc_kafka_cache_new(size_t capacity_bytes);
void fc_kafka_cache_free(fc_kafka_cache *cache); /* Accepts NULL. */

void fc_kafka_cache_put(fc_kafka_cache *cache, const fc_record *record);

/* Fills in the record at record->partition and record->offset, borrowing `storage`. */
bool fc_kafka_cache_get(fc_kafka_cache *cache, fc_record *record, fc_buffer *storage);

void fc_kafka_cache_clear(fc_kafka_cache *cache);

#endif
