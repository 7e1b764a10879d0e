/* Which queue a Kafka handle belongs to, when topics of the same names may be made again.
 *
 * The identity is a random number that the first writer claims with a record in `runs`. Every
 * record that we write is stamped with it, in a header. A record with another stamp is never
 * delivered: either it is left from an earlier queue, or this handle is. */
#ifndef FC_QUEUE_KAFKA_IDENTITY_H
#define FC_QUEUE_KAFKA_IDENTITY_H

#include "queue/queue.h"

typedef struct fc_kafka fc_kafka;

#define FC_KAFKA_STAMP_HEADER "fedcast.queue"
#define FC_KAFKA_WRITER_HEADER "fedcast.writer" /* Just before the stamp; see kafka_evict.h. */

typedef struct fc_kafka_stamp {
    char text[17]; /* 16 hexadecimal digits. */
} fc_kafka_stamp;

fc_kafka_stamp fc_kafka_stamp_of(uint64_t identity);

/* Reads the identity, or claims one. A read-only handle learns it from the first stamp instead. */
fc_status fc_kafka_identity_establish(fc_kafka *kafka, fc_error *err);

/* Takes the stamp off a record from the broker, and says whether callers may see the record. */
fc_status fc_kafka_identity_admit(fc_kafka *kafka, fc_record *record, bool *is_admitted,
                                  fc_error *err);

#endif
