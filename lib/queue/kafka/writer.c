/* Writers: each is a transactional producer whose id is "NAMESPACE.NAME".
 *
 * A transaction's timeout is also how long a writer that dies holds readers up, and is fixed when
 * the writer opens. So it starts short, and a name whose records did not fit gets more next time.
 */
#include "base/clock.h"
#include "base/digest.h"
#include "queue/kafka/evict.h"
#include "queue/kafka/obstacle.h"

enum {
    /* A broker confirms a commit before it writes the markers. A transaction that begins before it
     * has done so is turned away, and librdkafka asks again only 20 ms later. */
    MARKER_PAUSE_MS = 4,
    LONGEST_TIMEOUT_MS = 15 * 60 * 1000, /* The most that brokers allow by default. */
    BRIEF_TIMEOUT_MS = 5000,
    TIMEOUT_GROWTH = 4,
    BULK_BYTES = 1 << 20,
};

typedef struct kafka_writer {
    fc_writer base;
    uint64_t name_digest;
    int timeout_ms;
    bool has_longest_timeout;
    fc_kafka_producer *producer;
    fc_kafka_batch batch;
    int64_t committed_ms;

    bool in_transaction;
    int64_t began_ms, reached_runs_ms; /* The second is 0 until it has. */
    size_t bytes, awaited_bytes;
} kafka_writer;

typedef struct slow_writer {
    uint64_t name_digest;
    int timeout_ms;
} slow_writer;

/* Sets the timeout for the name's next writer, and gives what it was. 0 is the usual one. */
static int exchange_next_timeout(const kafka_writer *writer, int timeout_ms) {
    fc_kafka *kafka = (fc_kafka *)writer->base.queue;
    int before_ms = 0;
    pthread_mutex_lock(&kafka->lock);
    slow_writer *all = FC_ITEMS(slow_writer, &kafka->slow_writers);
    const size_t count = FC_ITEM_COUNT(slow_writer, &kafka->slow_writers);
    for (size_t i = 0; i < count; i++) {
        if (all[i].name_digest != writer->name_digest) continue;
        before_ms = all[i].timeout_ms;
        all[i] = all[count - 1];
        kafka->slow_writers.size -= sizeof *all;
        break;
    }
    if (timeout_ms)
        *FC_PUSH(slow_writer, &kafka->slow_writers) =
            (slow_writer){writer->name_digest, timeout_ms};
    pthread_mutex_unlock(&kafka->lock);
    return before_ms;
}

/* Takes the result of one of librdkafka's transaction calls. */
static fc_status check(const kafka_writer *writer, rd_kafka_error_t *error, fc_error *err) {
    return fc_kafka_producer_check(writer->producer, error, err);
}

static rd_kafka_t *handle_of(const kafka_writer *writer) {
    return writer->producer->client.handle;
}

/* Halves a timeout that the brokers find too long, down to `least_ms`. */
static fc_status connect_writer(kafka_writer *writer, const char *name, int least_ms,
                                fc_error *err) {
    fc_kafka *kafka = (fc_kafka *)writer->base.queue;
    for (;;) {
        const fc_kafka_transactions transactions = {name, writer->timeout_ms};
        const fc_status status =
            fc_kafka_producer_new(&kafka->cluster, &transactions, &writer->producer, err);
        if (status != FC_OK) return status;
        rd_kafka_error_t *error =
            rd_kafka_init_transactions(handle_of(writer), FC_KAFKA_PATIENCE_MS);
        if (rd_kafka_error_code(error) != RD_KAFKA_RESP_ERR_INVALID_TRANSACTION_TIMEOUT ||
            writer->timeout_ms <= least_ms)
            return check(writer, error, err);
        rd_kafka_error_destroy(error);
        fc_kafka_producer_free(writer->producer);
        writer->timeout_ms = FC_MAX(writer->timeout_ms / 2, least_ms);
        writer->has_longest_timeout = true;
    }
}

static fc_status open_writer(fc_queue *queue, const char *name, int usual_ms, fc_writer **out,
                             fc_error *err) {
    fc_kafka *kafka = (fc_kafka *)queue;
    fc_status status = fc_kafka_check_writable(kafka, err);
    if (status != FC_OK) return status;

    kafka_writer *writer = fc_alloc(1, sizeof *writer);
    *writer = (kafka_writer){
        .base = {queue}, .name_digest = fc_digest(fc_bytes_of(name)), .batch = FC_KAFKA_BATCH_INIT};
    const int granted_ms = exchange_next_timeout(writer, 0);
    writer->timeout_ms = FC_MAX(usual_ms, granted_ms);
    writer->has_longest_timeout = writer->timeout_ms >= LONGEST_TIMEOUT_MS;
    status = connect_writer(writer, name, usual_ms, err);
    if (status == FC_OK) {
        /* One that is known to be slow must be left to finish. */
        if (!granted_ms) writer->producer->evictable_name = fc_strdup(name);
        *out = &writer->base;
        return FC_OK;
    }
    if (status == FC_ERR_UNAVAILABLE && writer->producer &&
        fc_kafka_find_obstacle(&kafka->admin, err))
        status = FC_ERR_SYSTEM;
    exchange_next_timeout(writer, granted_ms);
    fc_kafka_writer_close(&writer->base);
    return fc_wrap(err, status, "cannot start transactions");
}

fc_status fc_kafka_writer_open(fc_queue *queue, const char *name, fc_writer **out, fc_error *err) {
    const fc_kafka_settings *settings = &((fc_kafka *)queue)->cluster.settings;
    return open_writer(queue, name, fc_kafka_settings_transaction_ms(settings), out, err);
}

fc_status fc_kafka_writer_open_brief(fc_queue *queue, const char *name, fc_writer **out,
                                     fc_error *err) {
    return open_writer(queue, name, BRIEF_TIMEOUT_MS, out, err);
}

static bool may_have_been_evicted(const kafka_writer *writer) {
    return writer->producer->evictable_name && writer->reached_runs_ms &&
           fc_monotonic_ms() - writer->reached_runs_ms >= FC_KAFKA_EVICTION_MS;
}

/* To its producer, a transaction that was aborted for its age looks like one that was fenced. */
static fc_status judge_failure(const kafka_writer *writer, fc_status status, fc_error *err) {
    const int64_t age_ms = fc_monotonic_ms() - writer->began_ms;
    if ((status != FC_ERR_FENCED && status != FC_ERR_UNAVAILABLE) ||
        (age_ms < writer->timeout_ms && !may_have_been_evicted(writer)))
        return status;
    if (writer->bytes < BULK_BYTES)
        return status == FC_ERR_UNAVAILABLE
                   ? status
                   : fc_fail(err, FC_ERR_UNAVAILABLE, "a transaction was aborted after %d s",
                             (int)(age_ms / 1000));
    const double megabytes = (double)writer->bytes / 1e6;
    if (writer->has_longest_timeout && age_ms >= writer->timeout_ms && status == FC_ERR_FENCED)
        return fc_fail(err, FC_ERR_SYSTEM,
                       "a transaction of %.0f MB or more does not reach the brokers in the %d s "
                       "that they allow; "
                       "raise this client's quota, or use a smaller --shard-size",
                       megabytes, writer->timeout_ms / 1000);
    exchange_next_timeout(
        writer, (int)FC_MIN((int64_t)writer->timeout_ms * TIMEOUT_GROWTH, LONGEST_TIMEOUT_MS));
    return fc_fail(
        err, FC_ERR_UNAVAILABLE,
        "a transaction of %.0f MB or more was aborted after %d s; the next gets more time",
        megabytes, (int)(age_ms / 1000));
}

static fc_status await_records(kafka_writer *writer, fc_error *err) {
    writer->awaited_bytes = writer->bytes;
    return fc_kafka_batch_await_in_transaction(writer->producer, &writer->batch, err);
}

static fc_status begin(kafka_writer *writer, fc_error *err) {
    const int64_t pause_ms = writer->committed_ms + MARKER_PAUSE_MS - fc_monotonic_ms();
    if (pause_ms > 0) fc_sleep_ms(pause_ms);
    const fc_status status = check(writer, rd_kafka_begin_transaction(handle_of(writer)), err);
    writer->in_transaction = status == FC_OK;
    writer->began_ms = fc_monotonic_ms();
    writer->reached_runs_ms = 0;
    writer->bytes = writer->awaited_bytes = 0;
    return status;
}

static fc_status send_one(kafka_writer *writer, const fc_record *record, fc_error *err) {
    /* An open transaction in `runs` holds up every command, so it gets there after its bulk. */
    if (record->topic == FC_TOPIC_RUNS && writer->bytes - writer->awaited_bytes >= BULK_BYTES) {
        const fc_status status = await_records(writer, err);
        if (status != FC_OK) return status;
    }
    if (record->topic == FC_TOPIC_RUNS && !writer->reached_runs_ms)
        writer->reached_runs_ms = fc_monotonic_ms();
    writer->bytes += record->value.size;
    if (fc_kafka_produce(writer->producer, &writer->batch, record, FC_KAFKA_VALUE, NULL))
        return FC_OK;
    return await_records(writer, err);
}

fc_status fc_kafka_writer_send(fc_writer *base, const fc_record *records, size_t count,
                               fc_error *err) {
    kafka_writer *writer = (kafka_writer *)base;
    fc_status status = writer->in_transaction ? FC_OK : begin(writer, err);
    for (size_t i = 0; status == FC_OK && i < count; i++)
        status = send_one(writer, &records[i], err);
    return judge_failure(writer, status, err);
}

fc_status fc_kafka_writer_commit(fc_writer *base, fc_error *err) {
    kafka_writer *writer = (kafka_writer *)base;
    if (!writer->in_transaction) return FC_OK;
    fc_status status = await_records(writer, err);
    /* After a pause the records may have gone to a later queue, and could displace its own. */
    if (status == FC_OK) status = fc_queue_check(base->queue, err);
    if (status != FC_OK) return judge_failure(writer, status, err);
    status =
        check(writer, rd_kafka_commit_transaction(handle_of(writer), FC_KAFKA_PATIENCE_MS), err);
    writer->in_transaction = status != FC_OK;
    writer->committed_ms = fc_monotonic_ms();
    return fc_wrap(err, judge_failure(writer, status, err), "cannot commit a transaction");
}

void fc_kafka_writer_close(fc_writer *base) {
    kafka_writer *writer = (kafka_writer *)base;
    if (writer->in_transaction) fc_kafka_producer_abort(writer->producer);
    fc_kafka_producer_free(writer->producer);
    free(writer);
}
