#include "replay/load.h"

#include "client/shape.h"
#include "replay/relocation.h"

typedef struct loader {
    const fc_recording *recording;
    fc_queue *queue;
    fc_message run, checkpoint; /* With their places in this queue. */
    fc_writer *writer;
    fc_relocation relocation;
} loader;

/* The caller frees them. */
static fc_record *place_copies(const loader *l, const fc_record *records, size_t count) {
    const fc_topic topic = records[0].topic;
    fc_record *copies = memcpy(fc_alloc(count, sizeof *copies), records, count * sizeof *copies);
    for (size_t i = 0; i < count; i++) {
        copies[i].partition = fc_topic_is_at_home(topic)
                                  ? (int32_t)l->run.record.home
                                  : records[i].partition % fc_queue_partitions(l->queue, topic);
    }
    return copies;
}

static fc_status send_records(void *context, fc_record *records, size_t count, fc_error *err) {
    loader *l = context;
    fc_record *copies = place_copies(l, records, count);
    const fc_status status = fc_queue_send(l->queue, copies, count, err);
    for (size_t i = 0; status == FC_OK && records[0].topic == FC_TOPIC_BLOBS && i < count; i++)
        fc_relocation_add(&l->relocation, &copies[i]);
    free(copies);
    return status;
}

/* Heartbeats, whose keys name no run, stay behind: their workers do not serve this queue. */
static fc_status send_timings(void *context, fc_record *records, size_t count, fc_error *err) {
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (fc_key_parse(records[i].key, &(fc_bytes){0}, &(int64_t){0}))
            records[kept++] = records[i];
    }
    return kept ? send_records(context, records, kept, err) : FC_OK;
}

static fc_status write_records(void *context, fc_record *records, size_t count, fc_error *err) {
    const loader *l = context;
    fc_record *copies = place_copies(l, records, count);
    const fc_status status = fc_writer_send(l->writer, copies, count, err);
    free(copies);
    return status;
}

static fc_status send_topics(loader *l, fc_topic first, fc_topic last, fc_error *err) {
    fc_status status = FC_OK;
    for (fc_topic topic = first; status == FC_OK && topic <= last; topic++)
        status = fc_recording_read(l->recording, topic, send_records, l, err);
    return status;
}

/* One transaction, so that no worker ever sees the run live, and a load that is killed leaves no
 * output for the next to repeat. */
static fc_status commit_run(loader *l, fc_error *err) {
    fc_run_record *run = &l->run.record;
    int64_t first;
    fc_status status = fc_queue_bounds(l->queue, FC_TOPIC_OUTPUT, (int32_t)run->home, &first,
                                       &run->output_offset, err);
    if (status != FC_OK) return status;
    status = fc_recording_read(l->recording, FC_TOPIC_OUTPUT, write_records, l, err);
    if (status != FC_OK) return status;

    fc_outbox outbox = {0};
    fc_outbox_add(&outbox, FC_TOPIC_RUNS, 0, &l->run);
    if (l->recording->entry.is_cancelled) {
        fc_message mark = fc_message_of(FC_MESSAGE_MARK, l->run.run, 0, FC_NO_SHARD);
        mark.mark.action = FC_MARK_CANCELLED;
        fc_outbox_add(&outbox, FC_TOPIC_RUNS, 0, &mark);
    }
    fc_outbox_add(&outbox, FC_TOPIC_RUNS, 0, &l->checkpoint);
    status = fc_outbox_write(&outbox, l->writer, err);
    fc_outbox_free(&outbox);
    return status == FC_OK ? fc_writer_commit(l->writer, err) : status;
}

static fc_status adopt(loader *l, const fc_run_entry *present, fc_error *err) {
    const fc_run_record *theirs = &present->run.record;
    fc_run_record *ours = &l->run.record;
    if (present->is_freed || theirs->fingerprint != ours->fingerprint ||
        theirs->created_ms != ours->created_ms)
        return fc_fail(err, FC_ERR_INPUT,
                       "this namespace has %s run %s: choose another --namespace",
                       present->is_freed ? "a freed" : "a different", l->run.run);
    ours->home = theirs->home;
    return FC_OK;
}

/* Opening the writer aborts what an earlier load left open, and stops one that is under way. */
static fc_status publish(loader *l, fc_error *err) {
    fc_board board = {.queue = l->queue};
    l->run.record.home %= fc_home_count(l->queue);
    char *name = fc_format("submit.%s", l->run.run);
    fc_status status = fc_writer_open(l->queue, name, &l->writer, err);
    if (status != FC_OK) goto done;
    status = fc_board_refresh(&board, FC_SCAN_SETTLED, err);
    if (status != FC_OK) goto done;
    const fc_run_entry *present = fc_board_find(&board, fc_bytes_of(l->run.run));
    if (present) {
        status = adopt(l, present, err);
        goto done;
    }
    status = send_topics(l, FC_TOPIC_CLIENTS, FC_TOPIC_BLOBS, err);
    if (status == FC_OK)
        status =
            fc_relocation_apply(&l->relocation, &l->run.record, &l->checkpoint.checkpoint, err);
    if (status == FC_OK) status = commit_run(l, err);
done:
    fc_board_free(&board);
    fc_writer_close(l->writer);
    fc_relocation_free(&l->relocation);
    free(name);
    return status;
}

fc_status fc_recording_load(const fc_recording *recording, fc_queue *queue, fc_error *err) {
    fc_random nonces = {fc_random_nonce()};
    loader l = {recording, queue, recording->entry.run, recording->entry.checkpoint,
                .relocation.blobs = {queue, FC_TOPIC_BLOBS, recording->entry.run.run, &nonces}};
    l.run.record.out_topic = (fc_bytes){0}; /* Loading is for looking, and delivers nothing. */
    fc_status status = publish(&l, err);
    if (status == FC_OK)
        status = fc_recording_read(recording, FC_TOPIC_EVENTS, send_timings, &l, err);
    /* Workers would reject these before the run is known, and pass over them once it has ended. */
    return status == FC_OK ? send_topics(&l, FC_TOPIC_ROUNDS, FC_TOPIC_PARTIALS, err) : status;
}
