/* Scans: how far each reach goes, and what the cache spares the broker. */
#include "base/clock.h"
#include "queue/kafka/evict.h"

enum {
    /* A scan this long may be chasing a producer, so it learns where to stop. */
    LONG_SCAN_RECORDS = 256,
    /* A reader waits in doubling slices, and asks the broker once one this long stays empty. */
    FIRST_SLICE_MS = 2,
    DOUBTFUL_SLICE_MS = 16,
    LONGEST_SLICE_MS = 128,
    /* A dead writer's transaction times out after 30 s, which brokers notice within 10 s more. */
    SETTLE_PATIENCE_MS = 50000,
};

typedef struct reading {
    fc_kafka *kafka;
    fc_scan *scan;
    fc_record_visitor visit;
    void *context;
    bool is_raw; /* Tombstones and stamps are delivered, and so are records of other queues. */
    fc_kafka_cache *cache; /* Or NULL. */

    fc_kafka_cursor *cursor;
    int64_t end; /* INT64_MAX until it is known. */
    size_t delivered;
    bool dismissed; /* By the visitor. */
} reading;

static bool goes_on(const reading *self) {
    return !self->dismissed && !self->kafka->base.is_lost && self->scan->offset < self->end;
}

static void deliver(reading *self, const fc_record *record) {
    self->scan->offset = record->offset + 1;
    if (!record->value.data && !self->is_raw) return;
    self->delivered++;
    self->dismissed = !self->visit(self->context, record);
}

static void read_cached(reading *self) {
    fc_buffer storage = {0};
    while (goes_on(self)) {
        const fc_scan *scan = self->scan;
        fc_record record = {
            .topic = scan->topic, .partition = scan->partition, .offset = scan->offset};
        if (!fc_kafka_cache_get(self->cache, &record, &storage)) break;
        deliver(self, &record);
    }
    fc_buffer_free(&storage);
}

/* A fetch brings the pages around the one asked for, and a later cohort will want them. */
static void keep_neighbours(reading *self) {
    fc_record record;
    fc_error ignored;
    for (size_t left = fc_kafka_cursor_count_at_hand(self->cursor);
         left > 0 && fc_kafka_cursor_next_at_hand(self->cursor, &record); left--) {
        bool is_admitted = false;
        if (fc_kafka_identity_admit(self->kafka, &record, &is_admitted, &ignored) != FC_OK) return;
        if (is_admitted && record.value.data) fc_kafka_cache_put(self->cache, &record);
    }
}

static fc_status step(reading *self, int wait_ms, fc_kafka_find *found, fc_error *err) {
    fc_record record;
    fc_status status = fc_kafka_cursor_next(self->cursor, wait_ms, found, &record, err);
    bool is_admitted = *found == FC_KAFKA_RECORD;
    if (status == FC_OK && is_admitted && !self->is_raw)
        status = fc_kafka_identity_admit(self->kafka, &record, &is_admitted, err);
    if (status != FC_OK) return status;
    if (is_admitted) {
        if (self->cache && record.value.data) fc_kafka_cache_put(self->cache, &record);
        deliver(self, &record);
    }
    self->scan->offset = fc_kafka_cursor_offset(self->cursor);
    return FC_OK;
}

static fc_status follow(reading *self, fc_error *err) {
    const int64_t deadline = fc_monotonic_ms() + self->scan->wait_ms;
    while (goes_on(self)) {
        const int wait_ms = self->delivered ? 0 : (int)FC_MAX(deadline - fc_monotonic_ms(), 0);
        fc_kafka_find found;
        const fc_status status = step(self, wait_ms, &found, err);
        if (status != FC_OK || found == FC_KAFKA_NOTHING) return status;
        if (found == FC_KAFKA_END) { /* The offset is beyond the log, where no fetch can wait. */
            if (wait_ms == 0) break;
            fc_sleep_ms(FC_MIN(wait_ms, DOUBTFUL_SLICE_MS));
        }
    }
    return FC_OK;
}

/* Steps to the next record or the end. The broker signals the end only to a fetch exactly there,
 * not to one behind an open transaction, so silence has to be looked into. */
static fc_status step_to_record_or_end(reading *self, fc_kafka_find *found, fc_error *err) {
    const int64_t deadline = fc_monotonic_ms() + 2 * FC_KAFKA_PATIENCE_MS;
    for (int slice_ms = FIRST_SLICE_MS;; slice_ms = FC_MIN(2 * slice_ms, LONGEST_SLICE_MS)) {
        fc_status status = step(self, slice_ms, found, err);
        if (status != FC_OK || *found != FC_KAFKA_NOTHING) return status;
        if (slice_ms < DOUBTFUL_SLICE_MS) continue;

        int64_t visible_end = 0;
        status = fc_kafka_cursor_visible_end(self->cursor, &visible_end, err);
        if (status != FC_OK) return status;
        if (self->scan->offset >= visible_end) {
            fc_kafka_cursor_stop(self->cursor);
            *found = FC_KAFKA_END;
            return FC_OK;
        }
        if (fc_monotonic_ms() >= deadline)
            return fc_kafka_fail(&self->kafka->cluster, RD_KAFKA_RESP_ERR__TIMED_OUT,
                                 "its records do not arrive", err);
    }
}

static fc_status read_visible(reading *self, fc_error *err) {
    fc_status status = FC_OK;
    fc_kafka_find found = FC_KAFKA_NOTHING;
    while (status == FC_OK && found != FC_KAFKA_END && goes_on(self)) {
        if (self->end == INT64_MAX && self->delivered >= LONG_SCAN_RECORDS)
            status = fc_kafka_cursor_visible_end(self->cursor, &self->end, err);
        else
            status = step_to_record_or_end(self, &found, err);
    }
    if (found == FC_KAFKA_END && self->scan->topic == FC_TOPIC_RUNS)
        fc_kafka_evict_if_held_up(self->kafka, self->cursor);
    return status;
}

static fc_status read_settled(reading *self, fc_error *err) {
    int64_t deadline = fc_monotonic_ms() + SETTLE_PATIENCE_MS;
    for (int pause_ms = 1;; pause_ms = FC_MIN(2 * pause_ms, LONGEST_SLICE_MS)) {
        const int64_t before = self->scan->offset;
        const fc_status status = read_visible(self, err);
        if (status != FC_OK || !goes_on(self)) return status;
        if (self->scan->offset > before) deadline = fc_monotonic_ms() + SETTLE_PATIENCE_MS;
        if (fc_monotonic_ms() >= deadline)
            return fc_fail(err, FC_ERR_UNAVAILABLE, "a transaction has stayed open for %d s",
                           SETTLE_PATIENCE_MS / 1000);
        fc_sleep_ms(pause_ms);
    }
}

/* The caller knows that its record was stored. A follower or a new leader may not show it yet, but
 * a leader names no end until that end is as far as any that was named before. */
static fc_status read_sought(reading *self, fc_error *err) {
    const int64_t deadline = fc_monotonic_ms() + FC_KAFKA_PATIENCE_MS;
    for (;; fc_sleep_ms(DOUBTFUL_SLICE_MS)) {
        fc_status status = read_visible(self, err);
        if (status == FC_OK && goes_on(self))
            status = fc_kafka_cursor_visible_end(self->cursor, &self->end, err);
        if (status != FC_OK || !goes_on(self)) return status;
        if (fc_monotonic_ms() >= deadline)
            return fc_kafka_fail(&self->kafka->cluster, RD_KAFKA_RESP_ERR__TIMED_OUT,
                                 "its replica lags", err);
    }
}

static fc_status read_from_broker(reading *self, fc_error *err) {
    fc_kafka *kafka = self->kafka;
    const fc_scan *scan = self->scan;
    bool exists = false;
    fc_status status = fc_kafka_has_partition(kafka, scan->topic, scan->partition, &exists, err);
    if (status != FC_OK) return status;
    if (!exists) {
        if (scan->reach == FC_SCAN_FOLLOW) fc_sleep_ms(scan->wait_ms);
        return FC_OK;
    }
    if (scan->reach == FC_SCAN_SETTLED)
        status = fc_kafka_edge(&kafka->admin.client, scan->topic, scan->partition,
                               RD_KAFKA_OFFSET_END, &self->end, err);
    if (status != FC_OK || !goes_on(self)) return status;

    status = fc_kafka_pool_borrow(kafka->pool, scan, &self->cursor, err);
    if (status != FC_OK) return status;
    switch (scan->reach) {
    case FC_SCAN_FOLLOW: status = follow(self, err); break;
    case FC_SCAN_VISIBLE:
        status = scan->sought_key.size ? read_sought(self, err) : read_visible(self, err);
        break;
    case FC_SCAN_SETTLED: status = read_settled(self, err); break;
    }
    if (status == FC_OK && self->cache) keep_neighbours(self);
    /* A reader that is left streaming keeps waking to see whether it may fetch. */
    if (scan->reach != FC_SCAN_FOLLOW && !self->dismissed) fc_kafka_cursor_stop(self->cursor);
    fc_kafka_pool_give_back(kafka->pool, self->cursor, status != FC_OK);
    return status;
}

static fc_status read_partition(reading *self, fc_error *err) {
    self->end = INT64_MAX;
    if (self->cache) read_cached(self);
    if (self->dismissed) return FC_OK;
    return fc_wrap(err, read_from_broker(self, err), "cannot read the topic %s",
                   self->kafka->cluster.topic_names[self->scan->topic]);
}

fc_status fc_kafka_scan(fc_queue *queue, fc_scan *scan, fc_record_visitor visit, void *context,
                        fc_error *err) {
    reading self = {.kafka = (fc_kafka *)queue, .scan = scan, .visit = visit, .context = context};
    if (scan->topic == FC_TOPIC_CLIENTS && scan->reach == FC_SCAN_VISIBLE)
        self.cache = self.kafka->clients;
    return read_partition(&self, err);
}

fc_status fc_kafka_scan_log(fc_kafka *kafka, fc_scan *scan, fc_record_visitor visit, void *context,
                            fc_error *err) {
    reading self = {
        .kafka = kafka, .scan = scan, .visit = visit, .context = context, .is_raw = true};
    return read_partition(&self, err);
}
