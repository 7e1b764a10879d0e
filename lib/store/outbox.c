#include "store/outbox.h"

#include <inttypes.h>

/* The key is already in `bytes`, from `start` on. */
static void add_value(fc_outbox *outbox, fc_topic topic, int32_t partition, size_t start,
                      const fc_message *message) {
    const size_t key_end = outbox->bytes.size;
    fc_message_encode(message, &outbox->bytes);
    *FC_PUSH(fc_record, &outbox->records) = (fc_record){
        .topic = topic,
        .partition = partition,
        .key.size = key_end - start,
        .value.size = outbox->bytes.size - key_end,
    };
}

void fc_outbox_add(fc_outbox *outbox, fc_topic topic, int32_t partition,
                   const fc_message *message) {
    const size_t start = outbox->bytes.size;
    /* Fan-out's copy of a checkpoint belongs to its round, and so is freed with it. */
    if (message->kind == FC_MESSAGE_CHECKPOINT && topic != FC_TOPIC_RUNS)
        fc_buffer_printf(&outbox->bytes, "%s/%" PRId64 "/Checkpoint", message->run, message->round);
    else
        fc_message_key(message, &outbox->bytes);
    add_value(outbox, topic, partition, start, message);
}

void fc_outbox_add_keyed(fc_outbox *outbox, fc_topic topic, int32_t partition, fc_bytes key,
                         const fc_message *message) {
    const size_t start = outbox->bytes.size;
    fc_buffer_append(&outbox->bytes, key.data, key.size);
    add_value(outbox, topic, partition, start, message);
}

fc_record *fc_outbox_records(fc_outbox *outbox, size_t *count) {
    fc_record *records = FC_ITEMS(fc_record, &outbox->records);
    *count = FC_ITEM_COUNT(fc_record, &outbox->records);
    const uint8_t *at = outbox->bytes.data;
    for (size_t i = 0; i < *count; i++) {
        records[i].key.data = at;
        records[i].value.data = at + records[i].key.size;
        at += records[i].key.size + records[i].value.size;
    }
    return records;
}

fc_status fc_outbox_send(fc_outbox *outbox, fc_queue *queue, fc_error *err) {
    size_t count;
    fc_record *records = fc_outbox_records(outbox, &count);
    fc_status status = fc_queue_send(queue, records, count, err);
    fc_outbox_clear(outbox);
    return status;
}

fc_status fc_outbox_write(fc_outbox *outbox, fc_writer *writer, fc_error *err) {
    size_t count;
    const fc_record *records = fc_outbox_records(outbox, &count);
    fc_status status = fc_writer_send(writer, records, count, err);
    fc_outbox_clear(outbox);
    return status;
}

void fc_outbox_clear(fc_outbox *outbox) {
    outbox->bytes.size = outbox->records.size = 0;
}

void fc_outbox_free(fc_outbox *outbox) {
    fc_buffer_free(&outbox->bytes);
    fc_buffer_free(&outbox->records);
}

fc_status fc_message_send(fc_queue *queue, fc_topic topic, int32_t partition,
                          const fc_message *message, fc_error *err) {
    fc_outbox outbox = {0};
    fc_outbox_add(&outbox, topic, partition, message);
    fc_status status = fc_outbox_send(&outbox, queue, err);
    fc_outbox_free(&outbox);
    return status;
}
