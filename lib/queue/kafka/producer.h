/* A producer that tells each of many threads how its own records fared. */
#ifndef FC_QUEUE_KAFKA_PRODUCER_H
#define FC_QUEUE_KAFKA_PRODUCER_H

#include "queue/kafka/client.h"

typedef struct fc_kafka_producer {
    fc_kafka_client client;    /* First, because it is the callbacks' opaque. */
    pthread_mutex_t lock;      /* Guards its batches. */
    _Atomic int64_t stored_ms; /* When a record of its was last stored. */
    atomic_bool has_given_up;  /* It has dropped its records, and is of no more use. */
    char *evictable_name;      /* Owned. If set, its records in `runs` carry it. */
} fc_kafka_producer;

typedef struct fc_kafka_transactions {
    const char *name; /* The transactional id is "NAMESPACE.NAME". */
    int timeout_ms;
} fc_kafka_transactions;

/* `transactions` may be NULL. The caller owns *out, which is NULL on failure. */
fc_status fc_kafka_producer_new(fc_kafka_cluster *cluster,
                                const fc_kafka_transactions *transactions, fc_kafka_producer **out,
                                fc_error *err);
void fc_kafka_producer_free(fc_kafka_producer *producer); /* Drops what is unsent. Accepts NULL. */

/* Records on their way. It must be awaited, or outlive its producer. */
typedef struct fc_kafka_batch {
    pthread_cond_t settled;
    size_t pending;
    rd_kafka_resp_err_t failure; /* The first, and */
    fc_topic failed_topic;       /* where it was. */
} fc_kafka_batch;

#define FC_KAFKA_BATCH_INIT ((fc_kafka_batch){.settled = PTHREAD_COND_INITIALIZER})

typedef enum fc_kafka_content {
    FC_KAFKA_VALUE,
    FC_KAFKA_TOMBSTONE,
    FC_KAFKA_DATED_TOMBSTONE, /* With the record's own timestamp. */
} fc_kafka_content;

/* Queues a copy of `record`, waiting for room. Its offset and time go to *receipt once it is
 * stored. Without a batch, nobody learns of a failure; `receipt` may be NULL too. Gives false once
 * anything in the batch has failed. */
bool fc_kafka_produce(fc_kafka_producer *producer, fc_kafka_batch *batch, const fc_record *record,
                      fc_kafka_content content, fc_record *receipt);

/* Waits until each record of the batch is stored or has failed. They fail once the producer has had
 * nothing stored for 15 s. */
fc_status fc_kafka_batch_await(fc_kafka_producer *producer, fc_kafka_batch *batch, fc_error *err);

/* As fc_kafka_fail, but it reports the fatal error behind `code` if the producer has one. */
fc_status fc_kafka_producer_fail(const fc_kafka_producer *producer, rd_kafka_resp_err_t code,
                                 const char *detail, fc_error *err);

/* Takes the result of one of librdkafka's transaction calls. */
fc_status fc_kafka_producer_check(const fc_kafka_producer *producer, rd_kafka_error_t *error,
                                  fc_error *err);

/* As fc_kafka_batch_await, but it names the cause if the transaction had failed already. */
fc_status fc_kafka_batch_await_in_transaction(fc_kafka_producer *producer, fc_kafka_batch *batch,
                                              fc_error *err);
void fc_kafka_producer_abort(const fc_kafka_producer *producer); /* Its open transaction. */

/* The idempotent producer that a queue's threads share, replaced after a fatal error. */
typedef struct fc_kafka_sender fc_kafka_sender;

fc_status fc_kafka_sender_new(fc_kafka_cluster *cluster, fc_kafka_sender **out, fc_error *err);
void fc_kafka_sender_free(fc_kafka_sender *sender); /* Accepts NULL. */

/* Lends a working producer until it is given back; several threads may hold it at once. */
fc_status fc_kafka_sender_borrow(fc_kafka_sender *sender, fc_kafka_producer **out, fc_error *err);
void fc_kafka_sender_give_back(fc_kafka_sender *sender);

#endif
