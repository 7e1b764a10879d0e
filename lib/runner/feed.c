#include "runner/feed.h"

#include "base/thread.h"

struct fc_feed {
    fc_queue *queue;
    fc_lock *lock;
    fc_scan scan;
};

fc_status fc_feed_open(fc_queue *queue, fc_topic topic, int32_t partition, fc_feed **out,
                       fc_error *err) {
    int64_t first, end;
    *out = NULL;
    fc_status status = fc_queue_bounds(queue, topic, partition, &first, &end, err);
    if (status != FC_OK) return status;
    fc_feed *feed = fc_alloc(1, sizeof *feed);
    feed->queue = queue;
    feed->scan =
        (fc_scan){.topic = topic, .partition = partition, .offset = end, .reach = FC_SCAN_FOLLOW};
    feed->lock = fc_lock_new();
    *out = feed;
    return FC_OK;
}

void fc_feed_close(fc_feed *feed) {
    if (!feed) return;
    fc_lock_free(feed->lock);
    free(feed);
}

fc_status fc_feed_poll(fc_feed *feed, int wait_ms, fc_buffer *storage, fc_delivery *delivery,
                       fc_error *err) {
    *delivery = (fc_delivery){0};
    /* A bounded wait keeps a runner that is last in line as quick to stop as the first. */
    if (!fc_lock_take_within(feed->lock, wait_ms)) return FC_OK;
    feed->scan.wait_ms = wait_ms;
    bool found;
    const fc_status status =
        fc_queue_next(feed->queue, &feed->scan, storage, &delivery->record, &found, err);
    if (found) delivery->kind = FC_DELIVERY_RECORD;
    fc_lock_release(feed->lock);
    return status;
}
