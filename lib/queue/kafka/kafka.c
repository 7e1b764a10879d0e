#include "queue/kafka/kafka.h"

#include "queue/kafka/topics.h"
#include "queue/kafka/tuning.h"

static void close_queue(fc_queue *queue) {
    fc_kafka *kafka = (fc_kafka *)queue;
    fc_kafka_watch_stop(kafka->watch);
    fc_kafka_cache_free(kafka->clients);
    fc_kafka_pool_free(kafka->pool);
    fc_kafka_sender_free(kafka->sender);
    fc_kafka_admin_close(&kafka->admin);
    fc_kafka_cluster_free(&kafka->cluster);
    fc_buffer_free(&kafka->slow_writers);
    pthread_mutex_destroy(&kafka->lock);
    free(kafka);
}

fc_status fc_kafka_check_writable(const fc_kafka *kafka, fc_error *err) {
    return kafka->sender ? FC_OK : fc_fail(err, FC_ERR_INPUT, "the queue was opened read-only");
}

fc_status fc_kafka_has_partition(fc_kafka *kafka, fc_topic topic, int32_t partition, bool *exists,
                                 fc_error *err) {
    fc_status status = FC_OK;
    if (kafka->existing[topic] == 0) {
        fc_kafka_layout layout = {0};
        status = fc_kafka_topics_find(&kafka->admin, &layout, err);
        if (layout.partitions[topic]) kafka->existing[topic] = layout.partitions[topic];
    }
    *exists = partition < kafka->existing[topic] || partition < kafka->base.grown_partitions[topic];
    return status;
}

static fc_status borrow_producer(fc_kafka *kafka, fc_kafka_producer **producer, fc_error *err) {
    const fc_status status = fc_kafka_check_writable(kafka, err);
    return status == FC_OK ? fc_kafka_sender_borrow(kafka->sender, producer, err) : status;
}

fc_status fc_kafka_send(fc_queue *queue, fc_record *records, size_t count, fc_error *err) {
    fc_kafka *kafka = (fc_kafka *)queue;
    fc_kafka_producer *producer = NULL;
    fc_status status = borrow_producer(kafka, &producer, err);
    if (status != FC_OK) return status;

    fc_kafka_batch batch = FC_KAFKA_BATCH_INIT;
    for (size_t i = 0; i < count; i++)
        if (!fc_kafka_produce(producer, &batch, &records[i], FC_KAFKA_VALUE, &records[i])) break;
    status = fc_kafka_batch_await(producer, &batch, err);
    fc_kafka_sender_give_back(kafka->sender);
    /* Nobody competes with the shared producer: its epoch went stale, and a new one will work. */
    return status == FC_ERR_FENCED ? FC_ERR_UNAVAILABLE : status;
}

static fc_status find_bounds(fc_queue *queue, fc_topic topic, int32_t partition, int64_t *first,
                             int64_t *end, fc_error *err) {
    fc_kafka *kafka = (fc_kafka *)queue;
    const fc_kafka_client *client = &kafka->admin.client;
    bool exists = false;
    *first = *end = 0;
    fc_status status = fc_kafka_has_partition(kafka, topic, partition, &exists, err);
    if (status == FC_OK && exists)
        status = fc_kafka_edge(client, topic, partition, RD_KAFKA_OFFSET_BEGINNING, first, err);
    if (status == FC_OK && exists)
        status = fc_kafka_edge(client, topic, partition, RD_KAFKA_OFFSET_END, end, err);
    return fc_wrap(err, status, "cannot read the topic %s", kafka->cluster.topic_names[topic]);
}

static bool is_released(const fc_record *record, const char *run, int64_t first, int64_t last) {
    fc_bytes owner;
    int64_t round = 0;
    return record->topic != FC_TOPIC_RUNS && record->topic != FC_TOPIC_OUTPUT &&
           fc_key_parse(record->key, &owner, &round) && fc_bytes_equal(owner, fc_bytes_of(run)) &&
           round >= first && round <= last;
}

/* A tombstone that gets lost only leaves its record for a purge, so none is waited for. */
static fc_status release_known(fc_queue *queue, const char *run, int64_t first, int64_t last,
                               const fc_record *known, size_t known_count, fc_error *err) {
    fc_kafka *kafka = (fc_kafka *)queue;
    fc_kafka_producer *producer = NULL;
    const fc_status status = borrow_producer(kafka, &producer, err);
    if (status != FC_OK) return status;
    for (size_t i = 0; i < known_count; i++)
        if (is_released(&known[i], run, first, last))
            fc_kafka_produce(producer, NULL, &known[i], FC_KAFKA_TOMBSTONE, NULL);
    fc_kafka_sender_give_back(kafka->sender);
    return FC_OK;
}

static fc_status find_lag(fc_queue *queue, fc_topic topic, int64_t *lag, fc_error *err) {
    fc_kafka *kafka = (fc_kafka *)queue;
    bool exists = false;
    const fc_status status = fc_kafka_has_partition(kafka, topic, 0, &exists, err);
    if (status != FC_OK || !exists) return status;
    return fc_kafka_group_lag(&kafka->admin, topic, kafka->existing[topic], lag, err);
}

static const fc_queue_ops ops = {
    .close = close_queue,
    .send = fc_kafka_send,
    .bounds = find_bounds,
    .scan = fc_kafka_scan,
    .release = release_known,
    .purge = fc_kafka_purge,
    .delete_run_keys = fc_kafka_delete_run_keys,
    .lag = find_lag,
    .writer_open = fc_kafka_writer_open,
    .writer_open_brief = fc_kafka_writer_open_brief,
    .writer_send = fc_kafka_writer_send,
    .writer_commit = fc_kafka_writer_commit,
    .writer_close = fc_kafka_writer_close,
    .member_open = fc_kafka_member_open,
    .member_poll = fc_kafka_member_poll,
    .member_acknowledge = fc_kafka_member_acknowledge,
    .member_keep_alive = fc_kafka_member_keep_alive,
    .member_close = fc_kafka_member_close,
    .check = fc_kafka_watch_check,
};

fc_kafka *fc_kafka_of(fc_queue *queue) {
    return queue->ops == &ops ? (fc_kafka *)queue : NULL;
}

static fc_status require_topics(const fc_kafka *kafka, const fc_kafka_layout *layout,
                                fc_error *err) {
    for (fc_topic topic = 0; topic < FC_TOPIC_COUNT; topic++) {
        if (!layout->partitions[topic])
            return fc_fail(err, FC_ERR_GONE, "the queue is gone: the topic %s does not exist",
                           kafka->cluster.topic_names[topic]);
    }
    return FC_OK;
}

static fc_status open_topics(fc_kafka *kafka, const fc_queue_options *options, fc_error *err) {
    fc_kafka_layout layout = {0};
    fc_status status = fc_kafka_topics_find(&kafka->admin, &layout, err);
    if (status == FC_OK && options->must_exist) status = require_topics(kafka, &layout, err);
    if (status == FC_OK && !options->read_only)
        status = fc_kafka_topics_create(&kafka->admin, options, &layout, err);
    if (status != FC_OK) return status;
    for (fc_topic topic = 0; topic < FC_TOPIC_COUNT; topic++) {
        const int32_t existing = layout.partitions[topic];
        kafka->existing[topic] = existing;
        kafka->base.partitions[topic] = existing ? existing : options->partitions;
        if (fc_kafka_topic_is_table(topic)) kafka->base.partitions[topic] = 1;
    }
    return FC_OK;
}

static fc_status connect_queue(fc_kafka *kafka, const fc_queue_options *options, fc_error *err) {
    fc_status status = fc_kafka_cluster_init(options, &kafka->cluster, err);
    if (status != FC_OK) return status;
    kafka->cluster.is_lost = &kafka->base.is_lost;
    kafka->pool = fc_kafka_pool_new(&kafka->cluster);
    kafka->clients = fc_kafka_cache_new(FC_GIB);
    status = fc_kafka_admin_open(&kafka->cluster, &kafka->admin, err);
    if (status == FC_OK) status = open_topics(kafka, options, err);
    if (status == FC_OK && !options->read_only) {
        status = fc_kafka_sender_new(&kafka->cluster, &kafka->sender, err);
        if (status == FC_OK) status = fc_kafka_identity_establish(kafka, err);
    }
    return status == FC_OK ? fc_kafka_watch_start(kafka, err) : status;
}

fc_status fc_kafka_open(const fc_queue_options *options, fc_queue **out, fc_error *err) {
    *out = NULL;
    fc_status status = fc_kafka_tuning_check(options, err);
    if (status != FC_OK) return status;

    fc_kafka *kafka = fc_alloc(1, sizeof *kafka);
    kafka->base.ops = &ops;
    pthread_mutex_init(&kafka->lock, NULL);
    status = connect_queue(kafka, options, err);
    if (status == FC_OK)
        *out = &kafka->base;
    else
        close_queue(&kafka->base);
    return status;
}
