#include "queue/kafka/producer.h"

#include "base/clock.h"
#include "queue/kafka/identity.h"

enum {
    LAST_FLUSH_MS = 2000, /* How long closing waits for records that nobody waited for. */
    /* A transaction that is not aborted by then is left to its timeout, or to the next writer. */
    ABORT_TIMEOUT_MS = 3000,
    STALL_MS = 15000,
    STALL_POLL_MS = 200,
};

/* Travels with a message to its delivery report. */
typedef struct ticket {
    fc_kafka_batch *batch;
    fc_record *receipt;
    fc_topic topic;
} ticket;

/* Frees the ticket, and needs the producer's lock. */
static void settle(ticket *entry, rd_kafka_resp_err_t code) {
    fc_kafka_batch *batch = entry->batch;
    if (code && !batch->failure) {
        batch->failure = code;
        batch->failed_topic = entry->topic;
    }
    free(entry);
    if (--batch->pending == 0) pthread_cond_signal(&batch->settled);
}

/* Runs on librdkafka's background thread. */
static void take_reports(rd_kafka_t *handle, rd_kafka_event_t *event, void *opaque) {
    fc_kafka_producer *producer = opaque;
    const int64_t now_ms = fc_monotonic_ms();
    (void)handle;
    pthread_mutex_lock(&producer->lock);
    for (const rd_kafka_message_t *message; (message = rd_kafka_event_message_next(event));) {
        if (!message->err) producer->stored_ms = now_ms;
        ticket *entry = message->_private;
        if (!entry) continue;
        rd_kafka_resp_err_t code = message->err;
        if (entry->receipt && !code) {
            entry->receipt->partition = message->partition;
            entry->receipt->offset = message->offset;
            entry->receipt->timestamp_ms = rd_kafka_message_timestamp(message, NULL);
            /* A retry that the broker knows for a repeat may be confirmed without its offset. */
            if (message->offset < 0) code = RD_KAFKA_RESP_ERR_DUPLICATE_SEQUENCE_NUMBER;
        }
        settle(entry, code);
    }
    pthread_mutex_unlock(&producer->lock);
    rd_kafka_event_destroy(event);
}

static rd_kafka_conf_t *configure(const fc_kafka_cluster *cluster,
                                  const fc_kafka_transactions *transactions) {
    if (!transactions) return fc_kafka_settings_conf(&cluster->settings, FC_KAFKA_SENDER, NULL);
    char *id = fc_format("%s.%s", cluster->name_space, transactions->name);
    rd_kafka_conf_t *conf = fc_kafka_settings_conf(&cluster->settings, FC_KAFKA_WRITER, id);
    fc_kafka_settings_limit_transactions(conf, transactions->timeout_ms);
    free(id);
    return conf;
}

fc_status fc_kafka_producer_new(fc_kafka_cluster *cluster,
                                const fc_kafka_transactions *transactions, fc_kafka_producer **out,
                                fc_error *err) {
    fc_kafka_producer *producer = fc_alloc(1, sizeof *producer);
    fc_kafka_client *client = &producer->client;
    pthread_mutex_init(&producer->lock, NULL);
    rd_kafka_conf_t *conf = configure(cluster, transactions);
    rd_kafka_conf_set_events(conf, RD_KAFKA_EVENT_DR);
    rd_kafka_conf_set_background_event_cb(conf, take_reports);

    fc_status status = fc_kafka_client_open(cluster, RD_KAFKA_PRODUCER, conf, client, err);
    if (status == FC_OK) {
        fc_kafka_client_serve_in_background(client);
        status = fc_kafka_client_add_topics(client, 0, FC_TOPIC_COUNT - 1, err);
    }
    if (status == FC_OK) status = fc_kafka_client_find_leaders(client, err);
    if (status != FC_OK) fc_kafka_producer_free(producer);
    *out = status == FC_OK ? producer : NULL;
    return status;
}

static void drop_unsent(const fc_kafka_producer *producer) {
    rd_kafka_purge(producer->client.handle, RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
}

void fc_kafka_producer_free(fc_kafka_producer *producer) {
    if (!producer) return;
    rd_kafka_t *handle = producer->client.handle;
    if (handle && rd_kafka_outq_len(handle) > 0) {
        /* Reports that are not served would leak their tickets. */
        drop_unsent(producer);
        rd_kafka_flush(handle, LAST_FLUSH_MS);
    }
    fc_kafka_client_close(&producer->client);
    pthread_mutex_destroy(&producer->lock);
    free(producer->evictable_name);
    free(producer);
}

/* To Kafka, NULL is the absence of a key or value, which is not the same as an empty one. */
static void *present(fc_bytes bytes) {
    return (void *)(bytes.data ? bytes.data : (const uint8_t *)"");
}

static rd_kafka_resp_err_t try_to_enqueue(const fc_kafka_producer *producer,
                                          const fc_record *record, fc_kafka_content content,
                                          ticket *entry) {
    const fc_kafka_client *client = &producer->client;
    const bool whole = content == FC_KAFKA_VALUE;
    rd_kafka_headers_t *headers = rd_kafka_headers_new(record->header_count + 2);
    for (size_t i = 0; whole && i < record->header_count; i++) {
        const fc_header *header = &record->headers[i];
        rd_kafka_header_add(headers, present(header->name), (ssize_t)header->name.size,
                            present(header->value), (ssize_t)header->value.size);
    }
    if (record->topic == FC_TOPIC_RUNS && producer->evictable_name)
        rd_kafka_header_add(headers, FC_KAFKA_WRITER_HEADER, -1, producer->evictable_name, -1);
    const fc_kafka_stamp stamp = fc_kafka_stamp_of(client->cluster->identity);
    if (!client->cluster->is_users)
        rd_kafka_header_add(headers, FC_KAFKA_STAMP_HEADER, -1, stamp.text, -1);
    const rd_kafka_resp_err_t code = rd_kafka_producev(
        client->handle, RD_KAFKA_V_RKT(client->topics[record->topic]),
        RD_KAFKA_V_PARTITION(record->partition), RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY),
        RD_KAFKA_V_KEY(present(record->key), record->key.size),
        RD_KAFKA_V_VALUE(whole ? present(record->value) : NULL, whole ? record->value.size : 0),
        RD_KAFKA_V_TIMESTAMP(content == FC_KAFKA_DATED_TOMBSTONE ? record->timestamp_ms : 0),
        RD_KAFKA_V_HEADERS(headers), RD_KAFKA_V_OPAQUE(entry), RD_KAFKA_V_END);
    if (code) rd_kafka_headers_destroy(headers);
    return code;
}

/* For one who has waited since `began_ms`, and does not hold the lock. A record that is queued just
 * as the producer is fenced gets no report until it is dropped. */
static void give_up_if_stalled(fc_kafka_producer *producer, int64_t began_ms) {
    const int64_t stored_ms = producer->stored_ms;
    if (fc_monotonic_ms() - FC_MAX(began_ms, stored_ms) < STALL_MS &&
        !*producer->client.cluster->is_lost &&
        !rd_kafka_fatal_error(producer->client.handle, NULL, 0))
        return;
    producer->has_given_up = true;
    drop_unsent(producer);
}

static rd_kafka_resp_err_t enqueue(fc_kafka_producer *producer, const fc_record *record,
                                   fc_kafka_content content, ticket *entry) {
    for (const int64_t began_ms = fc_monotonic_ms(); !producer->has_given_up;) {
        const rd_kafka_resp_err_t code = try_to_enqueue(producer, record, content, entry);
        if (code != RD_KAFKA_RESP_ERR__QUEUE_FULL) return code;
        fc_sleep_ms(1);
        give_up_if_stalled(producer, began_ms);
    }
    return RD_KAFKA_RESP_ERR__MSG_TIMED_OUT;
}

bool fc_kafka_produce(fc_kafka_producer *producer, fc_kafka_batch *batch, const fc_record *record,
                      fc_kafka_content content, fc_record *receipt) {
    if (!batch) return !enqueue(producer, record, content, NULL);

    pthread_mutex_lock(&producer->lock);
    const bool sound = !batch->failure;
    batch->pending += sound;
    pthread_mutex_unlock(&producer->lock);
    if (!sound) return false;

    ticket *entry = fc_alloc(1, sizeof *entry);
    *entry = (ticket){batch, receipt, record->topic};
    const rd_kafka_resp_err_t code = enqueue(producer, record, content, entry);
    if (!code) return true;
    pthread_mutex_lock(&producer->lock);
    settle(entry, code);
    pthread_mutex_unlock(&producer->lock);
    return false;
}

fc_status fc_kafka_producer_fail(const fc_kafka_producer *producer, rd_kafka_resp_err_t code,
                                 const char *detail, fc_error *err) {
    char reason[512];
    const rd_kafka_resp_err_t fatal =
        rd_kafka_fatal_error(producer->client.handle, reason, sizeof reason);
    if (fatal) return fc_kafka_fail(producer->client.cluster, fatal, reason, err);
    return fc_kafka_fail(producer->client.cluster, code, detail, err);
}

fc_status fc_kafka_batch_await(fc_kafka_producer *producer, fc_kafka_batch *batch, fc_error *err) {
    const int64_t began_ms = fc_monotonic_ms();
    pthread_mutex_lock(&producer->lock);
    while (batch->pending) {
        const struct timespec deadline = fc_wall_deadline(STALL_POLL_MS);
        pthread_cond_timedwait(&batch->settled, &producer->lock, &deadline);
        if (!batch->pending) break;
        pthread_mutex_unlock(&producer->lock);
        give_up_if_stalled(producer, began_ms);
        pthread_mutex_lock(&producer->lock);
    }
    pthread_mutex_unlock(&producer->lock);
    if (!batch->failure) return FC_OK;
    if (producer->has_given_up) batch->failure = RD_KAFKA_RESP_ERR__MSG_TIMED_OUT;
    return fc_wrap(err, fc_kafka_producer_fail(producer, batch->failure, NULL, err),
                   "cannot write to the topic %s",
                   producer->client.cluster->topic_names[batch->failed_topic]);
}

fc_status fc_kafka_producer_check(const fc_kafka_producer *producer, rd_kafka_error_t *error,
                                  fc_error *err) {
    if (!error) return FC_OK;
    const fc_status status = fc_kafka_producer_fail(producer, rd_kafka_error_code(error),
                                                    rd_kafka_error_string(error), err);
    rd_kafka_error_destroy(error);
    return status;
}

fc_status fc_kafka_batch_await_in_transaction(fc_kafka_producer *producer, fc_kafka_batch *batch,
                                              fc_error *err) {
    const fc_status status = fc_kafka_batch_await(producer, batch, err);
    if (batch->failure != RD_KAFKA_RESP_ERR__PURGE_QUEUE &&
        batch->failure != RD_KAFKA_RESP_ERR__STATE)
        return status;
    /* These only say that the transaction had failed already. Its commit is refused, and names the
     * cause. */
    const fc_status cause = fc_kafka_producer_check(
        producer, rd_kafka_commit_transaction(producer->client.handle, ABORT_TIMEOUT_MS), err);
    return cause == FC_OK ? status : cause;
}

void fc_kafka_producer_abort(const fc_kafka_producer *producer) {
    rd_kafka_error_t *error = rd_kafka_abort_transaction(producer->client.handle, ABORT_TIMEOUT_MS);
    if (error) rd_kafka_error_destroy(error);
}

struct fc_kafka_sender {
    fc_kafka_cluster *cluster;
    pthread_rwlock_t lock; /* Read-locked by those who hold the producer. */
    fc_kafka_producer *producer;
};

fc_status fc_kafka_sender_new(fc_kafka_cluster *cluster, fc_kafka_sender **out, fc_error *err) {
    fc_kafka_producer *producer = NULL;
    *out = NULL;
    const fc_status status = fc_kafka_producer_new(cluster, NULL, &producer, err);
    if (status != FC_OK) return status;
    *out = fc_alloc(1, sizeof **out);
    **out = (fc_kafka_sender){cluster, PTHREAD_RWLOCK_INITIALIZER, producer};
    return FC_OK;
}

void fc_kafka_sender_free(fc_kafka_sender *sender) {
    if (!sender) return;
    if (!*sender->cluster->is_lost) rd_kafka_flush(sender->producer->client.handle, LAST_FLUSH_MS);
    fc_kafka_producer_free(sender->producer);
    pthread_rwlock_destroy(&sender->lock);
    free(sender);
}

static bool is_dead(const fc_kafka_producer *producer) {
    return producer->has_given_up ||
           rd_kafka_fatal_error(producer->client.handle, NULL, 0) != RD_KAFKA_RESP_ERR_NO_ERROR;
}

fc_status fc_kafka_sender_borrow(fc_kafka_sender *sender, fc_kafka_producer **out, fc_error *err) {
    pthread_rwlock_rdlock(&sender->lock);
    if (is_dead(sender->producer)) {
        /* A fatal error fails all that is queued, so the other holders let go soon. */
        pthread_rwlock_unlock(&sender->lock);
        fc_kafka_producer *spare = NULL;
        const fc_status status = fc_kafka_producer_new(sender->cluster, NULL, &spare, err);
        if (status != FC_OK) return status;
        pthread_rwlock_wrlock(&sender->lock);
        if (is_dead(sender->producer)) {
            fc_kafka_producer *dead = sender->producer;
            sender->producer = spare;
            spare = dead;
        }
        pthread_rwlock_unlock(&sender->lock);
        fc_kafka_producer_free(spare);
        pthread_rwlock_rdlock(&sender->lock);
    }
    *out = sender->producer;
    return FC_OK;
}

void fc_kafka_sender_give_back(fc_kafka_sender *sender) {
    pthread_rwlock_unlock(&sender->lock);
}
