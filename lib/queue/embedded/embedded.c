#include "queue/embedded/embedded.h"

#include "base/clock.h"
#include "queue/embedded/kept.h"

static void close_queue(fc_queue *base) {
    fc_embedded *queue = fc_embedded_of(base);
    fc_index_close(queue->index);
    fc_queue_folder_close(&queue->folder);
    free(queue);
}

/* Looking at every call would slow a short round by a tenth. Until it looks, a handle only goes on
 * using the files that it had. */
static void check(fc_queue *base, bool is_urgent) {
    fc_embedded *queue = fc_embedded_of(base);
    fc_queue_folder *folder = &queue->folder;
    const int64_t now_ms = fc_monotonic_ms();
    if (!is_urgent && now_ms < queue->next_check_ms) return;
    queue->next_check_ms = now_ms + FC_EMBEDDED_CHECK_MS;
    if (!fc_queue_folder_is_in_place(folder))
        fc_queue_lose(base, "the queue is gone: %s was removed, moved or replaced", folder->path);
}

static const fc_queue_ops ops = {
    .close = close_queue,
    .send = fc_embedded_send,
    .bounds = fc_embedded_bounds,
    .scan = fc_embedded_scan,
    .release = fc_embedded_release,
    .purge = fc_embedded_purge,
    .delete_run_keys = fc_embedded_delete_run_keys,
    .lag = fc_embedded_lag,
    .writer_open = fc_embedded_writer_open,
    .writer_send = fc_embedded_writer_send,
    .writer_commit = fc_embedded_writer_commit,
    .writer_close = fc_embedded_writer_close,
    .member_open = fc_embedded_member_open,
    .member_poll = fc_embedded_member_poll,
    .member_acknowledge = fc_embedded_member_acknowledge,
    .member_keep_alive = fc_embedded_member_keep_alive,
    .member_close = fc_embedded_member_close,
    .check = check,
};

char *fc_embedded_keep(fc_queue *queue) {
    fc_queue_folder *folder = &fc_embedded_of(queue)->folder;
    char *kept = fc_kept_folder_make(folder->path);
    if (kept) folder->kept_path = fc_format("%s/%s", kept, folder->name_space);
    return kept;
}

fc_status fc_embedded_open(const fc_queue_options *options, fc_queue **out, fc_error *err) {
    fc_embedded *queue = fc_alloc(1, sizeof *queue);
    int32_t partitions = options->partitions;
    fc_status status = fc_queue_folder_open(options, &queue->folder, err);
    if (status == FC_OK) status = fc_index_open(&queue->folder, &partitions, &queue->index, err);
    if (status == FC_OK && !options->read_only) status = fc_bulk_prepare(&queue->folder, err);
    if (status == FC_OK && options->folder && !options->read_only)
        status = fc_embedded_recover(queue, err);
    if (status != FC_OK) {
        close_queue(&queue->base);
        return status;
    }
    queue->base.ops = &ops;
    for (fc_topic topic = 0; topic < FC_TOPIC_COUNT; topic++)
        queue->base.partitions[topic] =
            topic == FC_TOPIC_RUNS || topic == FC_TOPIC_EVENTS ? 1 : partitions;
    *out = &queue->base;
    return FC_OK;
}
