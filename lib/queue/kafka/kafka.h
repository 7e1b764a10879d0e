/* The Kafka queue, as its own files see it. The functions are entries of fc_queue_ops. */
#ifndef FC_QUEUE_KAFKA_KAFKA_H
#define FC_QUEUE_KAFKA_KAFKA_H

#include "queue/backend.h"
#include "queue/kafka/admin.h"
#include "queue/kafka/cache.h"
#include "queue/kafka/cursor.h"
#include "queue/kafka/identity.h"
#include "queue/kafka/producer.h"
#include "queue/kafka/watch.h"

#include <stdatomic.h>

typedef struct fc_kafka {
    fc_queue base;
    fc_kafka_cluster cluster;
    fc_kafka_admin admin;
    fc_kafka_sender *sender; /* NULL if the queue is read-only. */
    fc_kafka_pool *pool;
    fc_kafka_cache *clients;
    fc_kafka_watch *watch;

    _Atomic uint64_t stale_stamps[16]; /* The latest that were found to be of earlier queues. */
    _Atomic size_t stale_count;

    _Atomic int64_t runs_end; /* As the watch last saw it. */

    pthread_mutex_t lock;               /* Guards: */
    fc_buffer slow_writers;             /* See kafka_writer.c. */
    int64_t held_offset, held_since_ms; /* See kafka_evict.c. */

    /* The partitions that exist. A read-only queue may have been opened before its topics. */
    _Atomic int32_t existing[FC_TOPIC_COUNT];
} fc_kafka;

/* NULL for a queue of another kind. */
fc_kafka *fc_kafka_of(fc_queue *queue);

fc_status fc_kafka_has_partition(fc_kafka *kafka, fc_topic topic, int32_t partition, bool *exists,
                                 fc_error *err);
fc_status fc_kafka_check_writable(const fc_kafka *kafka, fc_error *err);

fc_status fc_kafka_send(fc_queue *queue, fc_record *records, size_t count, fc_error *err);

fc_status fc_kafka_scan(fc_queue *queue, fc_scan *scan, fc_record_visitor visit, void *context,
                        fc_error *err);

/* A scan of the log as the broker has it: not from the cache, with tombstones and any stamps. */
fc_status fc_kafka_scan_log(fc_kafka *kafka, fc_scan *scan, fc_record_visitor visit, void *context,
                            fc_error *err);

fc_status fc_kafka_delete_run_keys(fc_queue *queue, const fc_bytes *keys, size_t count,
                                   fc_error *err);
fc_status fc_kafka_purge(fc_queue *queue, const fc_purge *asked, uint64_t *freed_bytes,
                         fc_error *err);

fc_status fc_kafka_writer_open(fc_queue *queue, const char *name, fc_writer **out, fc_error *err);
fc_status fc_kafka_writer_open_brief(fc_queue *queue, const char *name, fc_writer **out,
                                     fc_error *err);
fc_status fc_kafka_writer_send(fc_writer *base, const fc_record *records, size_t count,
                               fc_error *err);
fc_status fc_kafka_writer_commit(fc_writer *base, fc_error *err);
void fc_kafka_writer_close(fc_writer *base);

fc_status fc_kafka_member_open(fc_queue *queue, fc_topic topic, fc_member **out, fc_error *err);
fc_status fc_kafka_member_poll(fc_member *base, int wait_ms, fc_delivery *delivery, fc_error *err);
void fc_kafka_member_acknowledge(fc_member *base, const fc_place *unhandled, size_t count);
void fc_kafka_member_keep_alive(fc_member *base);
void fc_kafka_member_close(fc_member *base);

#endif
