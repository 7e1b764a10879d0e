#include "client/patient_queue.h"

#include "base/clock.h"
#include "queue/backend.h"

enum { PAUSE_MS = 200 };

typedef struct patient_queue {
    fc_queue base;
    fc_queue *inner;
    fc_patience patience;
} patient_queue;

bool fc_patience_lasts(fc_patience patience, int64_t began_ms) {
    if (!fc_pulse_beat(patience.pulse)) return false;
    return fc_monotonic_ms() - began_ms < patience.outage_ms;
}

static bool waits_to_try_again(const patient_queue *self, fc_status status, int64_t began_ms) {
    if (status != FC_ERR_UNAVAILABLE || !fc_patience_lasts(self->patience, began_ms)) return false;
    fc_sleep_ms(PAUSE_MS);
    return true;
}

static fc_status send_records(fc_queue *queue, fc_record *records, size_t count, fc_error *err) {
    const patient_queue *self = (patient_queue *)queue;
    for (const int64_t began_ms = fc_monotonic_ms();;) {
        const fc_status status = fc_queue_send(self->inner, records, count, err);
        if (!waits_to_try_again(self, status, began_ms)) return status;
    }
}

static fc_status find_bounds(fc_queue *queue, fc_topic topic, int32_t partition, int64_t *first,
                             int64_t *end, fc_error *err) {
    const patient_queue *self = (patient_queue *)queue;
    for (const int64_t began_ms = fc_monotonic_ms();;) {
        const fc_status status = fc_queue_bounds(self->inner, topic, partition, first, end, err);
        if (!waits_to_try_again(self, status, began_ms)) return status;
    }
}

static fc_status scan_records(fc_queue *queue, fc_scan *scan, fc_record_visitor visit,
                              void *context, fc_error *err) {
    const patient_queue *self = (patient_queue *)queue;
    for (const int64_t began_ms = fc_monotonic_ms();;) {
        const fc_status status = fc_queue_scan(self->inner, scan, visit, context, err);
        if (!waits_to_try_again(self, status, began_ms)) return status;
    }
}

static void close_view(fc_queue *queue) {
    free(queue);
}

fc_queue *fc_patient_queue_new(fc_queue *queue, fc_patience patience) {
    static const fc_queue_ops ops = {
        .close = close_view, .send = send_records, .bounds = find_bounds, .scan = scan_records};
    patient_queue *self = fc_alloc(1, sizeof *self);
    self->base.ops = &ops;
    for (fc_topic topic = 0; topic < FC_TOPIC_COUNT; topic++)
        self->base.partitions[topic] = fc_queue_partitions(queue, topic);
    self->inner = queue;
    self->patience = patience;
    return &self->base;
}
