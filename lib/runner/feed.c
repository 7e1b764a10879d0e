#include "runner/feed.h"

#include "base/thread.h"
#include "runner/intake.h"

struct fc_feed {
    fc_queue *queue;
    const char *run;
    fc_lock *lock;
    fc_scan scan;
};

fc_status fc_feed_open(fc_queue *queue, fc_topic topic, const char *run, int32_t partition,
                       fc_feed **out, fc_error *err) {
    int64_t first, end;
    *out = NULL;
    fc_status status = fc_queue_bounds(queue, topic, partition, &first, &end, err);
    if (status != FC_OK) return status;
    *out = fc_alloc(1, sizeof **out);
    **out =
        (fc_feed){queue,
                  run,
                  fc_lock_new(),
                  {.topic = topic, .partition = partition, .offset = end, .reach = FC_SCAN_FOLLOW}};
    return FC_OK;
}

void fc_feed_close(fc_feed *feed) {
    if (!feed) return;
    fc_lock_free(feed->lock);
    free(feed);
}

typedef struct reader {
    fc_intake base;
    fc_feed *feed;
    fc_buffer storage;
} reader;

static fc_status poll(fc_intake *base, int wait_ms, fc_delivery *delivery, fc_error *err) {
    reader *self = (reader *)base;
    fc_feed *feed = self->feed;
    *delivery = (fc_delivery){0};
    /* A bounded wait keeps a runner that is last in line as quick to stop as the first. */
    if (!fc_lock_take_within(feed->lock, wait_ms)) return FC_OK;
    feed->scan.wait_ms = wait_ms;
    bool found;
    const fc_status status =
        fc_queue_next(feed->queue, &feed->scan, &self->storage, &delivery->record, &found, err);
    if (found) delivery->kind = FC_DELIVERY_RECORD;
    fc_lock_release(feed->lock);
    return status;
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
