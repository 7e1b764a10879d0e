#include "runner/feed.h"

#include "base/thread.h"
#include "runner/intake.h"

typedef struct handed {
    struct handed *next;
    fc_record record;
    uint8_t bytes[];
} handed;

struct fc_feed {
    fc_queue *queue; /* NULL if records are handed over. */
    const char *run;
    fc_lock *lock;
    fc_scan scan;
    handed *first, **end;
};

fc_feed *fc_feed_new(const char *run, int32_t partition) {
    fc_feed *feed = fc_alloc(1, sizeof *feed);
    *feed = (fc_feed){
        .run = run, .lock = fc_lock_new(), .scan.partition = partition, .end = &feed->first};
    return feed;
}

void fc_feed_hand_over(fc_feed *feed, const fc_record *record) {
    const size_t key_size = record->key.size, value_size = record->value.size;
    handed *copy = fc_realloc(NULL, 1, sizeof *copy + key_size + value_size);
    *copy = (handed){.record = *record};
    copy->record.key.data = memcpy(copy->bytes, record->key.data, key_size);
    copy->record.value.data = memcpy(copy->bytes + key_size, record->value.data, value_size);
    fc_lock_take(feed->lock);
    copy->record.offset = feed->scan.offset++;
    *feed->end = copy;
    feed->end = &copy->next;
    fc_lock_wake(feed->lock);
    fc_lock_release(feed->lock);
}

fc_status fc_feed_open(fc_queue *queue, fc_topic topic, const char *run, int32_t partition,
                       fc_feed **out, fc_error *err) {
    int64_t first, end;
    *out = NULL;
    fc_status status = fc_queue_bounds(queue, topic, partition, &first, &end, err);
    if (status != FC_OK) return status;
    *out = fc_feed_new(run, partition);
    (*out)->queue = queue;
    (*out)->scan =
        (fc_scan){.topic = topic, .partition = partition, .offset = end, .reach = FC_SCAN_FOLLOW};
    return FC_OK;
}

/* NULL if there is none. */
static handed *take_first(fc_feed *feed) {
    handed *first = feed->first;
    if (first) feed->first = first->next;
    if (!feed->first) feed->end = &feed->first;
    return first;
}

void fc_feed_close(fc_feed *feed) {
    if (!feed) return;
    while (feed->first)
        free(take_first(feed));
    fc_lock_free(feed->lock);
    free(feed);
}

typedef struct reader {
    fc_intake base;
    fc_feed *feed;
    /* One of these holds the last record delivered. */
    fc_buffer storage;
    handed *taken;
} reader;

static void poll_memory(reader *self, int wait_ms, fc_delivery *delivery) {
    fc_feed *feed = self->feed;
    free(self->taken);
    fc_lock_take(feed->lock);
    if (!feed->first && wait_ms > 0) fc_lock_wait(feed->lock, wait_ms);
    self->taken = take_first(feed);
    fc_lock_release(feed->lock);
    if (self->taken) *delivery = (fc_delivery){FC_DELIVERY_RECORD, self->taken->record};
}

static fc_status poll_queue(reader *self, int wait_ms, fc_delivery *delivery, fc_error *err) {
    fc_feed *feed = self->feed;
    bool found;
    fc_lock_take(feed->lock);
    feed->scan.wait_ms = wait_ms;
    const fc_status status =
        fc_queue_next(feed->queue, &feed->scan, &self->storage, &delivery->record, &found, err);
    fc_lock_release(feed->lock);
    if (found) delivery->kind = FC_DELIVERY_RECORD;
    return status;
}

static fc_status poll(fc_intake *base, int wait_ms, fc_delivery *delivery, fc_error *err) {
    reader *self = (reader *)base;
    *delivery = (fc_delivery){0};
    if (self->feed->queue) return poll_queue(self, wait_ms, delivery, err);
    poll_memory(self, wait_ms, delivery);
    return FC_OK;
}

static void keep_alive(fc_intake *base) {
    (void)base;
}

static void acknowledge(fc_intake *base, const fc_place *unhandled, size_t count) {
    (void)base, (void)unhandled, (void)count;
}

static bool serves(const fc_intake *base, const fc_message *run) {
    return strcmp(run->run, base->only_run) == 0;
}

static bool owns(const fc_intake *base, int32_t partition) {
    return partition == ((const reader *)base)->feed->scan.partition;
}

static void close_reader(fc_intake *base) {
    fc_buffer_free(&((reader *)base)->storage);
    free(((reader *)base)->taken);
    free(base);
}

/* A person is waiting, and the run's follower stops the runners as soon as it ends. */
fc_intake *fc_intake_of_feed(fc_feed *feed) {
    static const fc_intake_ops ops = {poll, keep_alive, acknowledge, serves, owns, close_reader};
    reader *self = fc_alloc(1, sizeof *self);
    *self = (reader){.base = {.ops = &ops,
                              .only_run = feed->run,
                              .wait_ms = 10,
                              .refresh_ms = 1000,
                              .outage_ms = 60000},
                     .feed = feed};
    return &self->base;
}
