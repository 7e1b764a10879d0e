/* The embedded queue: a folder that the threads and processes of one host share.
 *
 * Large values are first appended to bulk files, under no lock. One SQLite transaction then gives
 * the records their offsets, so a process that dies leaves at worst bytes that nothing names. A
 * writer does the same with a longer wait in between, so open transactions hide nothing. */
#ifndef FC_QUEUE_EMBEDDED_EMBEDDED_H
#define FC_QUEUE_EMBEDDED_EMBEDDED_H

#include "queue/backend.h"
#include "queue/embedded/bulk.h"
#include "queue/embedded/index.h"

#define FC_EMBEDDED_CHECK_MS 10 /* How late a handle may notice that its folder is gone. */

typedef struct fc_embedded {
    fc_queue base;
    fc_queue_folder folder;
    fc_index *index;
    _Atomic int64_t next_check_ms;
} fc_embedded;

static inline fc_embedded *fc_embedded_of(fc_queue *queue) {
    return (fc_embedded *)queue;
}

/* embedded_write.c */
fc_status fc_embedded_send(fc_queue *queue, fc_record *records, size_t count, fc_error *err);
fc_status fc_embedded_writer_open(fc_queue *queue, const char *name, fc_writer **out,
                                  fc_error *err);
fc_status fc_embedded_writer_send(fc_writer *base, const fc_record *records, size_t count,
                                  fc_error *err);
fc_status fc_embedded_writer_commit(fc_writer *base, fc_error *err);
void fc_embedded_writer_close(fc_writer *base);

/* embedded_read.c */
fc_status fc_embedded_bounds(fc_queue *queue, fc_topic topic, int32_t partition, int64_t *first,
                             int64_t *end, fc_error *err);
fc_status fc_embedded_scan(fc_queue *queue, fc_scan *scan, fc_record_visitor visit, void *context,
                           fc_error *err);
fc_status fc_embedded_lag(fc_queue *queue, fc_topic topic, int64_t *lag, fc_error *err);

/* embedded_member.c */
fc_status fc_embedded_member_open(fc_queue *queue, fc_topic topic, fc_member **out, fc_error *err);
fc_status fc_embedded_member_poll(fc_member *base, int wait_ms, fc_delivery *delivery,
                                  fc_error *err);
void fc_embedded_member_acknowledge(fc_member *base, const fc_place *unhandled, size_t count);
void fc_embedded_member_keep_alive(fc_member *base);
void fc_embedded_member_close(fc_member *base);

/* embedded_free.c */
fc_status fc_embedded_release(fc_queue *queue, const char *run, int64_t first, int64_t last,
                              const fc_record *known, size_t known_count, fc_error *err);
fc_status fc_embedded_delete_run_keys(fc_queue *queue, const fc_bytes *keys, size_t count,
                                      fc_error *err);
fc_status fc_embedded_purge(fc_queue *queue, const fc_purge *asked, uint64_t *freed_bytes,
                            fc_error *err);

/* Once after each start of the host, drops the records whose values a power cut kept from reaching
 * the disk. */
fc_status fc_embedded_recover(fc_embedded *queue, fc_error *err);

#endif
