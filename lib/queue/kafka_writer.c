/* Writers: each is a transactional producer whose id is "NAMESPACE.NAME". */
#include "base/clock.h"
#include "queue/kafka.h"

enum {
    /* A transaction that is not aborted by then is left to its timeout, or to the next writer. */
    ABORT_TIMEOUT_MS = 3000,
    /* A broker confirms a commit before it writes the markers. A transaction that begins before it
     * has done so is turned away, and librdkafka asks again only 20 ms later. */
    MARKER_PAUSE_MS = 4,
};

typedef struct kafka_writer {
    fc_writer base;
    fc_kafka_producer *producer;
    fc_kafka_batch batch;
    bool in_transaction;
    int64_t committed_ms;
} kafka_writer;

/* Takes the result of one of librdkafka's transaction calls. */
static fc_status check(const kafka_writer *writer, rd_kafka_error_t *error, fc_error *err) {
    if (!error) return FC_OK;
    const fc_status status = fc_kafka_producer_fail(writer->producer, rd_kafka_error_code(error),
                                                    rd_kafka_error_string(error), err);
    rd_kafka_error_destroy(error);
    return status;
}

static rd_kafka_t *handle_of(const kafka_writer *writer) {
    return writer->producer->client.handle;
}

fc_status fc_kafka_writer_open(fc_queue *queue, const char *name, fc_writer **out, fc_error *err) {
    fc_kafka *kafka = (fc_kafka *)queue;
    fc_status status = fc_kafka_check_writable(kafka, err);
    if (status != FC_OK) return status;

    kafka_writer *writer = fc_alloc(1, sizeof *writer);
    *writer = (kafka_writer){.base = {queue}, .batch = FC_KAFKA_BATCH_INIT};
    char *id = fc_format("%s.%s", kafka->cluster.name_space, name);
    status = fc_kafka_producer_new(&kafka->cluster, id, &writer->producer, err);
    free(id);
    if (status == FC_OK)
        status =
            check(writer, rd_kafka_init_transactions(handle_of(writer), FC_KAFKA_PATIENCE_MS), err);
    if (status == FC_OK)
        *out = &writer->base;
    else
        fc_kafka_writer_close(&writer->base);
    return fc_wrap(err, status, "cannot start transactions");
}

static fc_status await_records(kafka_writer *writer, fc_error *err) {
    const fc_status status = fc_kafka_batch_await(writer->producer, &writer->batch, err);
    const rd_kafka_resp_err_t code = writer->batch.failure;
    if (code != RD_KAFKA_RESP_ERR__PURGE_QUEUE && code != RD_KAFKA_RESP_ERR__STATE) return status;
    /* These only say that the transaction had failed already. Its commit is refused, and names the
     * cause. */
    const fc_status cause =
        check(writer, rd_kafka_commit_transaction(handle_of(writer), ABORT_TIMEOUT_MS), err);
    return cause == FC_OK ? status : cause;
}

fc_status fc_kafka_writer_send(fc_writer *base, const fc_record *records, size_t count,
                               fc_error *err) {
    kafka_writer *writer = (kafka_writer *)base;
    if (!writer->in_transaction) {
        const int64_t pause_ms = writer->committed_ms + MARKER_PAUSE_MS - fc_monotonic_ms();
        if (pause_ms > 0) fc_sleep_ms(pause_ms);
        const fc_status status = check(writer, rd_kafka_begin_transaction(handle_of(writer)), err);
        if (status != FC_OK) return status;
        writer->in_transaction = true;
    }
    for (size_t i = 0; i < count; i++)
        if (!fc_kafka_produce(writer->producer, &writer->batch, &records[i], FC_KAFKA_VALUE, NULL))
            return await_records(writer, err);
    return FC_OK;
}

fc_status fc_kafka_writer_commit(fc_writer *base, fc_error *err) {
    kafka_writer *writer = (kafka_writer *)base;
    if (!writer->in_transaction) return FC_OK;
    fc_status status = await_records(writer, err);
    /* After a pause the records may have gone to a later queue, and could displace its own. */
    if (status == FC_OK) status = fc_queue_check(base->queue, err);
    if (status != FC_OK) return status;
    status =
        check(writer, rd_kafka_commit_transaction(handle_of(writer), FC_KAFKA_PATIENCE_MS), err);
    writer->in_transaction = status != FC_OK;
    writer->committed_ms = fc_monotonic_ms();
    return fc_wrap(err, status, "cannot commit a transaction");
}

void fc_kafka_writer_close(fc_writer *base) {
    kafka_writer *writer = (kafka_writer *)base;
    if (writer->in_transaction) {
        rd_kafka_error_t *error = rd_kafka_abort_transaction(handle_of(writer), ABORT_TIMEOUT_MS);
        if (error) rd_kafka_error_destroy(error);
    }
    fc_kafka_producer_free(writer->producer);
    free(writer);
}
