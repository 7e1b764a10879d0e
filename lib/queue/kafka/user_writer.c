/* Transactions over a user's topic and its status topic. */
#include "queue/kafka/obstacle.h"
#include "queue/kafka/user_topic.h"

enum { USUAL_BATCH_BYTES = 1000000, USUAL_QUEUE_KIB = 16384 };

/* A broker holds a whole batch to the topic's limit, and a record must fit the producer's queue. */
static void fit_to_topic(fc_user_topic *topic) {
    fc_kafka_settings *settings = &topic->cluster.settings;
    const int64_t limit = topic->max_message_bytes;
    fc_kafka_settings_add(settings, "message.max.bytes", FC_MAX(limit, USUAL_BATCH_BYTES));
    fc_kafka_settings_add(settings, "batch.size", FC_MAX(FC_MIN(limit, USUAL_BATCH_BYTES), 1));
    fc_kafka_settings_add(settings, "queue.buffering.max.kbytes", limit / 1024 + USUAL_QUEUE_KIB);
}

typedef struct search {
    fc_bytes key;
    fc_buffer *value;
} search;

static fc_status keep_latest(void *context, const fc_record *record, fc_error *err) {
    const search *s = context;
    (void)err;
    if (!fc_bytes_equal(record->key, s->key)) return FC_OK;
    s->value->size = 0;
    fc_buffer_append(s->value, record->value.data, record->value.size);
    return FC_OK;
}

fc_status fc_user_topic_take_over(fc_user_topic *topic, const char *writer_name, fc_bytes key,
                                  fc_pulse pulse, fc_buffer *status_value, fc_error *err) {
    fit_to_topic(topic);
    const fc_kafka_transactions transactions = {
        writer_name, fc_kafka_settings_transaction_ms(&topic->cluster.settings)};
    fc_status status = fc_kafka_producer_new(&topic->cluster, &transactions, &topic->producer, err);
    if (status != FC_OK) return status;
    status = fc_kafka_producer_check(
        topic->producer,
        rd_kafka_init_transactions(topic->producer->client.handle, FC_KAFKA_PATIENCE_MS), err);
    if (status == FC_ERR_UNAVAILABLE && fc_kafka_find_obstacle(&topic->admin, err))
        status = FC_ERR_SYSTEM;
    if (status != FC_OK) return fc_wrap(err, status, "cannot start transactions");
    return fc_kafka_users_read(topic, FC_KAFKA_USERS_STATUS, pulse, keep_latest,
                               &(search){key, status_value}, err);
}

static fc_status await_records(fc_user_topic *topic, fc_error *err) {
    return fc_kafka_batch_await_in_transaction(topic->producer, &topic->batch, err);
}

fc_status fc_user_topic_send(fc_user_topic *topic, const fc_record *records, size_t count,
                             fc_place *last, fc_error *err) {
    fc_status status = fc_kafka_producer_check(
        topic->producer, rd_kafka_begin_transaction(topic->producer->client.handle), err);
    if (status != FC_OK) return status;
    topic->in_transaction = true;
    fc_record receipt = {0};
    for (size_t i = 0; i < count; i++) {
        fc_record record = records[i];
        record.topic = FC_KAFKA_USERS_RECORDS;
        record.partition = RD_KAFKA_PARTITION_UA;
        if (!fc_kafka_produce(topic->producer, &topic->batch, &record, FC_KAFKA_VALUE,
                              i + 1 == count ? &receipt : NULL))
            break;
    }
    status = await_records(topic, err);
    if (status == FC_OK && count > 0) *last = (fc_place){receipt.partition, receipt.offset};
    return status;
}

fc_status fc_user_topic_commit(fc_user_topic *topic, fc_bytes key, fc_bytes status_value,
                               fc_error *err) {
    /* Always the first partition, so that a key stays in order if more are added. */
    const fc_record record = {.topic = FC_KAFKA_USERS_STATUS, .key = key, .value = status_value};
    fc_kafka_produce(topic->producer, &topic->batch, &record, FC_KAFKA_VALUE, NULL);
    fc_status status = await_records(topic, err);
    if (status != FC_OK) return status;
    status = fc_kafka_producer_check(
        topic->producer,
        rd_kafka_commit_transaction(topic->producer->client.handle, FC_KAFKA_PATIENCE_MS), err);
    topic->in_transaction = status != FC_OK;
    return fc_wrap(err, status, "cannot commit a transaction");
}

void fc_kafka_users_close_writer(fc_user_topic *topic) {
    if (topic->in_transaction) fc_kafka_producer_abort(topic->producer);
    fc_kafka_producer_free(topic->producer);
}
