/* Making, sending and checking records in tests of queues. Each fails the test on any error. */
#ifndef FC_TESTS_CONTRACT_RECORDS_H
#define FC_TESTS_CONTRACT_RECORDS_H

#include "queue/queue.h"
#include "support/support.h"

/* Borrows its strings. */
fc_record text_record(fc_topic topic, int32_t partition, const char *key, const char *value);

/* Both give the record's offset. */
int64_t send_text(fc_queue *queue, fc_topic topic, int32_t partition, const char *key,
                  const char *value);
int64_t send_noise(fc_queue *queue, fc_topic topic, int32_t partition, const char *key,
                   size_t size);

/* Noise is bytes that follow from a record's key and size, so any reader can check them. */
void make_noise(fc_bytes key, size_t size, fc_buffer *out);
bool is_noise(const fc_record *record);

/* A VISIBLE scan for what is sent from now on. */
fc_scan scan_from_end(fc_queue *queue, fc_topic topic, int32_t partition);

/* A visitor that adds the key and a space to an fc_buffer. */
bool note_key(void *keys, const fc_record *record);

/* What the scan delivers, each key followed by a space. */
#define assert_keys(queue, scan, wanted) check_keys(__FILE__, __LINE__, queue, scan, wanted)
void check_keys(const char *file, int line, fc_queue *queue, fc_scan scan, const char *wanted);

/* Scans a whole partition of noise, and gives the number of records. */
size_t count_noise(fc_queue *queue, fc_topic topic, int32_t partition);

/* A member, and what it has been told. Starts as {0}. */
typedef struct follower {
    fc_member *member;
    uint32_t owned; /* A bit for each partition. */
    fc_buffer keys; /* As note_key leaves them. */
    size_t record_count;
} follower;

void follower_join(follower *self, fc_queue *queue, fc_topic topic);
void follower_leave(follower *self);

/* Polls once, and checks that records come only between ASSIGNED and REVOKED. */
fc_delivery_kind follower_poll(follower *self, int wait_ms);
void follower_await_records(follower *self, size_t total);

/* Polls them all until they share `partitions` partitions evenly. */
void followers_await_balance(follower *followers, size_t count, int partitions);

#endif
