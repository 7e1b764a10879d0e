/* Consumers that each stream one partition, and the pool that keeps them between scans.
 *
 * A broker answers a connection's requests in order, so a fetch that waits for records holds up
 * whatever comes after it. Hence two kinds: a follower's fetches wait, and it only ever moves on
 * within its partition; a reader's never wait, and it goes anywhere. */
#ifndef FC_QUEUE_KAFKA_CURSOR_H
#define FC_QUEUE_KAFKA_CURSOR_H

#include "queue/kafka/client.h"

typedef struct fc_kafka_cursor fc_kafka_cursor;
typedef struct fc_kafka_pool fc_kafka_pool; /* Any thread may use it. */

fc_kafka_pool *fc_kafka_pool_new(fc_kafka_cluster *cluster);
void fc_kafka_pool_free(fc_kafka_pool *pool); /* Accepts NULL. */

/* Lends a cursor at the scan's offset, a follower for FC_SCAN_FOLLOW. It never waits for one to be
 * given back, so scans may nest; what is bounded is the number of idle ones. */
fc_status fc_kafka_pool_borrow(fc_kafka_pool *pool, const fc_scan *scan, fc_kafka_cursor **out,
                               fc_error *err);

/* A cursor that has failed is not used again. */
void fc_kafka_pool_give_back(fc_kafka_pool *pool, fc_kafka_cursor *cursor, bool failed);

typedef enum fc_kafka_find {
    FC_KAFKA_NOTHING, /* Within the wait. */
    FC_KAFKA_RECORD,  /* Or a tombstone. */
    FC_KAFKA_END,     /* There was nothing more, at some time since the cursor was borrowed. */
} fc_kafka_find;

/* *record is borrowed until the next call. */
fc_status fc_kafka_cursor_next(fc_kafka_cursor *cursor, int wait_ms, fc_kafka_find *found,
                               fc_record *record, fc_error *err);

/* Gives a record that has been fetched already, if there is one, and causes no fetch. */
bool fc_kafka_cursor_next_at_hand(fc_kafka_cursor *cursor, fc_record *record);
size_t fc_kafka_cursor_count_at_hand(const fc_kafka_cursor *cursor); /* Or more. */

/* The lowest offset that the cursor may still give. */
int64_t fc_kafka_cursor_offset(const fc_kafka_cursor *cursor);

/* Whether it has passed over records that were trimmed away, since it was borrowed. */
bool fc_kafka_cursor_has_missed_records(const fc_kafka_cursor *cursor);

/* Asks the broker where a reader's partition ends, or its first open transaction begins. */
fc_status fc_kafka_cursor_visible_end(const fc_kafka_cursor *cursor, int64_t *end, fc_error *err);

/* Ends the fetching, until the next call of fc_kafka_cursor_next. */
void fc_kafka_cursor_stop(fc_kafka_cursor *cursor);

#endif
