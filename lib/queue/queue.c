#include "queue/backend.h"

#include <inttypes.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>

const char *fc_topic_name(fc_topic topic) {
    static const char *const names[FC_TOPIC_COUNT] = {
        "runs",  "events",   "clients", "blobs",    "rounds", "contexts",
        "tasks", "requests", "slices",  "partials", "output",
    };
    return names[topic];
}

bool fc_key_parse(fc_bytes key, fc_bytes *run, int64_t *round) {
    const uint8_t *slash = key.size ? memchr(key.data, '/', key.size) : NULL;
    if (!slash || slash == key.data) return false;
    *run = (fc_bytes){key.data, (size_t)(slash - key.data)};
    *round = 0;
    const uint8_t *at = slash + 1, *end = key.data + key.size;
    for (; at < end && at - slash <= 18 && *at >= '0' && *at <= '9'; at++)
        *round = *round * 10 + (*at - '0');
    return at > slash + 1 && at < end && *at == '/';
}

void fc_queue_close(fc_queue *queue) {
    if (!queue) return;
    free(queue->user_topics);
    queue->user_topics = NULL;
    queue->ops->close(queue);
}

bool fc_queue_is_temporary(const fc_queue *queue) {
    return queue->is_temporary;
}

int32_t fc_queue_partitions(const fc_queue *queue, fc_topic topic) {
    return queue->partitions[topic];
}

void fc_queue_lose(fc_queue *queue, const char *format, ...) {
    if (atomic_exchange(&queue->has_loss_writer, true)) {
        while (!queue->is_lost)
            sched_yield();
        return;
    }
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(queue->loss.message, sizeof queue->loss.message, format, arguments);
    va_end(arguments);
    queue->is_lost = true;
}

/* Gives `status`, or in its place the loss of the queue, which may well have caused a failure. */
static fc_status unless_lost(fc_queue *queue, fc_status status, fc_error *err) {
    if (status != FC_OK && !queue->is_lost && queue->ops->check) queue->ops->check(queue, true);
    if (!queue->is_lost) return status;
    *err = queue->loss;
    return FC_ERR_GONE;
}

fc_status fc_queue_check(fc_queue *queue, fc_error *err) {
    if (!queue->is_lost && queue->ops->check) queue->ops->check(queue, false);
    return unless_lost(queue, FC_OK, err);
}

bool fc_queue_has_new_partitions(const fc_queue *queue) {
    for (fc_topic topic = 0; topic < FC_TOPIC_COUNT; topic++)
        if (queue->grown_partitions[topic] > queue->partitions[topic]) return true;
    return false;
}

static fc_status check_partition(fc_queue *queue, fc_topic topic, int32_t partition,
                                 fc_error *err) {
    if (partition >= 0 && partition < queue->partitions[topic]) return FC_OK;
    if (partition >= queue->grown_partitions[topic] && queue->ops->check)
        queue->ops->check(queue, true);
    if (partition >= 0 && partition < queue->grown_partitions[topic]) return FC_OK;
    return fc_fail(err, FC_ERR_CORRUPT, "the topic %s has no partition %" PRId32,
                   fc_topic_name(topic), partition);
}

static fc_status check_read(fc_queue *queue, fc_topic topic, int32_t partition, fc_error *err) {
    const fc_status status = fc_queue_check(queue, err);
    return status == FC_OK ? check_partition(queue, topic, partition, err) : status;
}

static fc_status check_write(fc_queue *queue, const fc_record *records, size_t count,
                             fc_error *err) {
    for (size_t i = 0; i < count; i++) {
        const fc_record *record = &records[i];
        fc_status status = check_partition(queue, record->topic, record->partition, err);
        if (status != FC_OK) return status;
        if (record->key.size + record->value.size > FC_MAX_RECORD_BYTES)
            return fc_fail(err, FC_ERR_SYSTEM, "a record for the topic %s is over %zu bytes",
                           fc_topic_name(record->topic), FC_MAX_RECORD_BYTES);
    }
    return fc_queue_check(queue, err);
}

fc_status fc_queue_send(fc_queue *queue, fc_record *records, size_t count, fc_error *err) {
    if (count == 0) return FC_OK;
    const fc_status status = check_write(queue, records, count, err);
    if (status != FC_OK) return status;
    return unless_lost(queue, queue->ops->send(queue, records, count, err), err);
}

fc_status fc_queue_bounds(fc_queue *queue, fc_topic topic, int32_t partition, int64_t *first,
                          int64_t *end, fc_error *err) {
    const fc_status status = check_read(queue, topic, partition, err);
    if (status != FC_OK) return status;
    return unless_lost(queue, queue->ops->bounds(queue, topic, partition, first, end, err), err);
}

fc_status fc_queue_scan(fc_queue *queue, fc_scan *scan, fc_record_visitor visit, void *context,
                        fc_error *err) {
    const fc_status status = check_read(queue, scan->topic, scan->partition, err);
    if (status != FC_OK) return status;
    scan->offset = FC_MAX(scan->offset, 0);
    return unless_lost(queue, queue->ops->scan(queue, scan, visit, context, err), err);
}

typedef struct keeper {
    fc_buffer *storage;
    fc_record *record;
    bool *found;
    fc_status *status;
    fc_error *err;
} keeper;

static bool keep_record(void *context, const fc_record *record) {
    const keeper *to = context;
    if (record->damage) {
        *to->status = fc_fail(to->err, FC_ERR_CORRUPT, "%s", record->damage);
        return false;
    }
    fc_buffer *storage = to->storage;
    const bool is_there = record->value.data == storage->data;
    storage->size = is_there ? record->value.size : 0;
    if (!is_there) fc_buffer_append(storage, record->value.data, record->value.size);
    fc_buffer_reserve(storage, record->key.size);
    fc_buffer_append(storage, record->key.data, record->key.size);
    *to->record = *record;
    to->record->value.data = storage->data;
    to->record->key.data = storage->data + record->value.size;
    to->record->header_count = 0;
    *to->found = true;
    return false;
}

fc_status fc_queue_next(fc_queue *queue, fc_scan *scan, fc_buffer *storage, fc_record *record,
                        bool *found, fc_error *err) {
    *found = false;
    scan->room = storage;
    fc_status kept = FC_OK;
    const fc_status status =
        fc_queue_scan(queue, scan, keep_record, &(keeper){storage, record, found, &kept, err}, err);
    scan->room = NULL;
    return status == FC_OK ? kept : status;
}

fc_status fc_queue_release(fc_queue *queue, const char *run, int64_t first, int64_t last,
                           const fc_record *known, size_t known_count, fc_error *err) {
    const fc_status status = check_write(queue, known, known_count, err);
    if (status != FC_OK) return status;
    return unless_lost(queue, queue->ops->release(queue, run, first, last, known, known_count, err),
                       err);
}

fc_status fc_queue_purge(fc_queue *queue, const fc_purge *purge, uint64_t *freed_bytes,
                         fc_error *err) {
    *freed_bytes = 0;
    const fc_status status = fc_queue_check(queue, err);
    if (status != FC_OK) return status;
    return unless_lost(queue, queue->ops->purge(queue, purge, freed_bytes, err), err);
}

fc_status fc_queue_delete_run_keys(fc_queue *queue, const fc_bytes *keys, size_t count,
                                   fc_error *err) {
    const fc_status status = fc_queue_check(queue, err);
    if (status != FC_OK || count == 0 || !queue->ops->delete_run_keys) return status;
    return unless_lost(queue, queue->ops->delete_run_keys(queue, keys, count, err), err);
}

fc_status fc_queue_lag(fc_queue *queue, fc_topic topic, int64_t *lag, fc_error *err) {
    *lag = 0;
    const fc_status status = fc_queue_check(queue, err);
    if (status != FC_OK) return status;
    return unless_lost(queue, queue->ops->lag(queue, topic, lag, err), err);
}

static fc_status open_writer(fc_queue *queue, const char *name, bool is_brief, fc_writer **out,
                             fc_error *err) {
    const fc_queue_ops *ops = queue->ops;
    *out = NULL;
    fc_status status = fc_queue_check(queue, err);
    if (status != FC_OK) return status;
    status = is_brief && ops->writer_open_brief ? ops->writer_open_brief(queue, name, out, err)
                                                : ops->writer_open(queue, name, out, err);
    return status == FC_OK ? FC_OK : unless_lost(queue, status, err);
}

fc_status fc_writer_open(fc_queue *queue, const char *name, fc_writer **out, fc_error *err) {
    return open_writer(queue, name, false, out, err);
}

fc_status fc_writer_open_brief(fc_queue *queue, const char *name, fc_writer **out, fc_error *err) {
    return open_writer(queue, name, true, out, err);
}

fc_status fc_writer_send(fc_writer *writer, const fc_record *records, size_t count, fc_error *err) {
    if (count == 0) return FC_OK;
    fc_queue *queue = writer->queue;
    const fc_status status = check_write(queue, records, count, err);
    if (status != FC_OK) return status;
    return unless_lost(queue, queue->ops->writer_send(writer, records, count, err), err);
}

fc_status fc_writer_commit(fc_writer *writer, fc_error *err) {
    fc_queue *queue = writer->queue;
    fc_status status = fc_queue_check(queue, err);
    if (status == FC_OK) status = queue->ops->writer_commit(writer, err);
    return status == FC_OK ? fc_queue_check(queue, err) : unless_lost(queue, status, err);
}

void fc_writer_close(fc_writer *writer) {
    if (writer) writer->queue->ops->writer_close(writer);
}

fc_status fc_member_open(fc_queue *queue, fc_topic topic, fc_member **out, fc_error *err) {
    *out = NULL;
    fc_status status = fc_queue_check(queue, err);
    if (status == FC_OK) status = queue->ops->member_open(queue, topic, out, err);
    return status == FC_OK ? FC_OK : unless_lost(queue, status, err);
}

fc_status fc_member_poll(fc_member *member, int wait_ms, fc_delivery *delivery, fc_error *err) {
    fc_queue *queue = member->queue;
    *delivery = (fc_delivery){0};
    const fc_status status = fc_queue_check(queue, err);
    if (status != FC_OK) return status;
    return unless_lost(queue, queue->ops->member_poll(member, wait_ms, delivery, err), err);
}

void fc_member_acknowledge(fc_member *member, const fc_place *unhandled, size_t count) {
    member->queue->ops->member_acknowledge(member, unhandled, count);
}

int64_t fc_handled_end(int32_t partition, int64_t end, const fc_place *unhandled, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (unhandled[i].partition == partition) end = FC_MIN(end, unhandled[i].offset);
    }
    return end;
}

void fc_member_keep_alive(fc_member *member) {
    member->queue->ops->member_keep_alive(member);
}

void fc_member_close(fc_member *member) {
    if (member) member->queue->ops->member_close(member);
}
