/* A Kafka topic that belongs to a user, not to the queue: one of clients, or one for results.
 *
 * A topic for results has a companion, its status topic, which keeps the latest record of each key.
 * A transaction writes records to the one and their count to the other.
 *
 * A handle is for one thread at a time. Failures are those of queue.h. */
#ifndef FC_QUEUE_USER_TOPIC_H
#define FC_QUEUE_USER_TOPIC_H

#include "base/clock.h"
#include "queue/queue.h"

#define FC_STATUS_TOPIC_SUFFIX ".fedcast-status"

/* The TOPIC of "kafka:TOPIC". NULL for any other text, and for NULL. */
const char *fc_user_topic_named(const char *place);

typedef enum fc_user_topic_use {
    FC_USER_TOPIC_READ,
    FC_USER_TOPIC_WRITE,  /* The topic and its status topic must exist. */
    FC_USER_TOPIC_CREATE, /* To write, having made whichever of the two is missing. */
} fc_user_topic_use;

typedef struct fc_user_topic fc_user_topic;

/* The topic is on the queue's brokers, or its topic_brokers. FC_ERR_INPUT: there are none, the name
 * is malformed or that of a topic of fedcast's, or the topic is missing. */
fc_status fc_user_topic_open(const fc_queue *queue, const char *name, fc_user_topic_use use,
                             fc_user_topic **out, fc_error *err);
void fc_user_topic_close(fc_user_topic *topic); /* Aborts what is not committed. Accepts NULL. */

typedef struct fc_user_topic_facts {
    bool
        are_known; /* That takes the right to DescribeConfigs. If not, they are Kafka's defaults. */
    bool is_compacted;
    size_t most_record_bytes; /* Of key, value and headers together. */
} fc_user_topic_facts;

fc_user_topic_facts fc_user_topic_facts_of(const fc_user_topic *topic);

/* Gets a borrowed record, whose `topic` means nothing. An absent key or value has no `data`. */
typedef fc_status fc_user_record_visitor(void *context, const fc_record *record, fc_error *err);

/* Delivers the committed records among those written before the call, by partition and then by
 * offset. It waits for the transactions that are open then. FC_ERR_GONE: records were deleted
 * before they could be read. */
fc_status fc_user_topic_read(fc_user_topic *topic, fc_pulse pulse, fc_user_record_visitor *visit,
                             void *context, fc_error *err);

/* Fences the last writer of this name, whose open transaction is aborted, and then appends the
 * latest value of `key` in the status topic, if any. After any later failure, close the topic. */
fc_status fc_user_topic_take_over(fc_user_topic *topic, const char *writer_name, fc_bytes key,
                                  fc_pulse pulse, fc_buffer *status_value, fc_error *err);

/* Whether the topic is provably not the one in which a record with this header was written there.
 */
fc_status fc_user_topic_was_remade(fc_user_topic *topic, fc_place place, fc_header header,
                                   bool *was_remade, fc_error *err);

/* The quick half of that, for a partition that the topic has had since it was opened. */
fc_status fc_user_topic_ends_before(const fc_user_topic *topic, fc_place place, bool *is_short,
                                    fc_error *err);

/* Begins a transaction and stores the records, in partitions that their keys choose. *last becomes
 * the place of the last one, if there are any. */
fc_status fc_user_topic_send(fc_user_topic *topic, const fc_record *records, size_t count,
                             fc_place *last, fc_error *err);

/* Adds a record to the status topic, and commits. One that fails may still have happened. */
fc_status fc_user_topic_commit(fc_user_topic *topic, fc_bytes key, fc_bytes status_value,
                               fc_error *err);

#endif
