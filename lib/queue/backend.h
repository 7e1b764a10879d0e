/* What an implementation of queue.h provides. Its own structs begin with the ones here. */
#ifndef FC_QUEUE_BACKEND_H
#define FC_QUEUE_BACKEND_H

#include "queue/queue.h"

#include <stdatomic.h>

/* Topics, partitions and record sizes have been checked before any of these is called. */
typedef struct fc_queue_ops {
    void (*close)(fc_queue *queue);
    fc_status (*send)(fc_queue *queue, fc_record *records, size_t count, fc_error *err);
    fc_status (*bounds)(fc_queue *queue, fc_topic topic, int32_t partition, int64_t *first,
                        int64_t *end, fc_error *err);
    fc_status (*scan)(fc_queue *queue, fc_scan *scan, fc_record_visitor visit, void *context,
                      fc_error *err);
    fc_status (*release)(fc_queue *queue, const char *run, int64_t first, int64_t last,
                         const fc_record *known, size_t known_count, fc_error *err);
    fc_status (*purge)(fc_queue *queue, const fc_purge *purge, uint64_t *freed_bytes,
                       fc_error *err);
    fc_status (*lag)(fc_queue *queue, fc_topic topic, int64_t *lag, fc_error *err);

    fc_status (*writer_open)(fc_queue *queue, const char *name, fc_writer **out, fc_error *err);
    fc_status (*writer_send)(fc_writer *writer, const fc_record *records, size_t count,
                             fc_error *err);
    fc_status (*writer_commit)(fc_writer *writer, fc_error *err);
    void (*writer_close)(fc_writer *writer);

    fc_status (*member_open)(fc_queue *queue, fc_topic topic, fc_member **out, fc_error *err);
    fc_status (*member_poll)(fc_member *member, int wait_ms, fc_delivery *delivery, fc_error *err);
    void (*member_acknowledge)(fc_member *member, const fc_place *unhandled, size_t count);
    void (*member_keep_alive)(fc_member *member);
    void (*member_close)(fc_member *member);

    /* Optional; without it the records stay, as on a broker that never compacts. */
    fc_status (*delete_run_keys)(fc_queue *queue, const fc_bytes *keys, size_t count,
                                 fc_error *err);

    /* Optional; writer_open stands in. */
    fc_status (*writer_open_brief)(fc_queue *queue, const char *name, fc_writer **out,
                                   fc_error *err);

    /* Optional. Calls fc_queue_lose if the queue is gone. It is called before every call, and
     * urgently after one that failed. */
    void (*check)(fc_queue *queue, bool is_urgent);
} fc_queue_ops;

struct fc_queue {
    const fc_queue_ops *ops;
    int32_t partitions[FC_TOPIC_COUNT];               /* At least 1. */
    _Atomic int32_t grown_partitions[FC_TOPIC_COUNT]; /* The most that `check` has seen, or 0. */

    atomic_bool has_loss_writer, is_lost; /* `loss` is written between the setting of the two. */
    fc_error loss;

    bool is_temporary;

    /* How users' own topics are reached and made; NULL if there are no brokers. One allocation. */
    fc_queue_options *user_topics;
};

/* Makes every call fail from now on. The first cause stays. */
void fc_queue_lose(fc_queue *queue, const char *format, ...) FC_PRINTF(2, 3);

struct fc_writer {
    fc_queue *queue;
};

struct fc_member {
    fc_queue *queue;
};

/* `options` has its namespace and partitions filled in and checked. */
fc_status fc_kafka_open(const fc_queue_options *options, fc_queue **out, fc_error *err);
fc_status fc_embedded_open(const fc_queue_options *options, fc_queue **out, fc_error *err);
char *fc_embedded_keep(fc_queue *queue); /* As fc_queue_keep. */

/* How far a partition is handled, if it has been delivered up to `end`. */
int64_t fc_handled_end(int32_t partition, int64_t end, const fc_place *unhandled, size_t count);

#endif
