/* Messages, encoded and waiting to be sent together. */
#ifndef FC_STORE_OUTBOX_H
#define FC_STORE_OUTBOX_H

#include "messages/message.h"
#include "queue/queue.h"

/* Past this many bytes, a sender should empty its outbox. */
#define FC_OUTBOX_BYTES (4 * FC_MIB)

/* Starts as {0}. */
typedef struct fc_outbox {
    fc_buffer bytes;   /* Every key and value, in order. */
    fc_buffer records; /* fc_record */
} fc_outbox;

void fc_outbox_add(fc_outbox *outbox, fc_topic topic, int32_t partition, const fc_message *message);
void fc_outbox_add_keyed(fc_outbox *outbox, fc_topic topic, int32_t partition, fc_bytes key,
                         const fc_message *message);

/* Borrowed until the outbox changes. */
fc_record *fc_outbox_records(fc_outbox *outbox, size_t *count);

/* Both empty the outbox, even on failure. */
fc_status fc_outbox_send(fc_outbox *outbox, fc_queue *queue, fc_error *err);
fc_status fc_outbox_write(fc_outbox *outbox, fc_writer *writer, fc_error *err);

void fc_outbox_clear(fc_outbox *outbox);
void fc_outbox_free(fc_outbox *outbox);

/* Sends one message by itself. */
fc_status fc_message_send(fc_queue *queue, fc_topic topic, int32_t partition,
                          const fc_message *message, fc_error *err);

#endif
