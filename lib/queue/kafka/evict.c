#include "queue/kafka/evict.h"

#include "base/clock.h"

enum { READ_MS = 2000 };

/* True for one caller, each time that the same offset has been the last visible one for long. */
static bool is_due(fc_kafka *kafka, int64_t offset) {
    const int64_t now_ms = fc_monotonic_ms();
    pthread_mutex_lock(&kafka->lock);
    const bool is_same = kafka->held_since_ms && offset == kafka->held_offset;
    const bool is_long = is_same && now_ms - kafka->held_since_ms >= FC_KAFKA_EVICTION_MS;
    if (!is_same || is_long) kafka->held_since_ms = now_ms;
    kafka->held_offset = offset;
    pthread_mutex_unlock(&kafka->lock);
    return is_long;
}

/* The admin reads what is not committed. The caller frees the name, which is NULL if there is none.
 */
static char *read_writers_name(const fc_kafka *kafka, int64_t offset) {
    rd_kafka_topic_t *runs = kafka->admin.client.topics[FC_TOPIC_RUNS];
    if (rd_kafka_consume_start(runs, 0, offset) != 0) return NULL;
    rd_kafka_message_t *message = rd_kafka_consume(runs, 0, READ_MS);
    rd_kafka_headers_t *headers = NULL;
    const void *value = NULL;
    size_t size = 0;
    char *name = NULL;
    if (message && !message->err && message->offset == offset &&
        !rd_kafka_message_headers(message, &headers) &&
        !rd_kafka_header_get_last(headers, FC_KAFKA_WRITER_HEADER, &value, &size) && value)
        name = fc_format("%.*s", (int)size, (const char *)value);
    if (message) rd_kafka_message_destroy(message);
    rd_kafka_consume_stop(runs, 0);
    return name;
}

void fc_kafka_evict_if_held_up(fc_kafka *kafka, const fc_kafka_cursor *cursor) {
    const int64_t offset = fc_kafka_cursor_offset(cursor);
    if (!kafka->sender || offset >= kafka->runs_end || !is_due(kafka, offset)) return;
    char *name = read_writers_name(kafka, offset);
    fc_error ignored;
    int64_t visible_end = 0;
    fc_writer *writer = NULL;
    if (name && fc_kafka_cursor_visible_end(cursor, &visible_end, &ignored) == FC_OK &&
        visible_end == offset)
        fc_kafka_writer_open_brief(&kafka->base, name, &writer, &ignored);
    fc_writer_close(writer);
    free(name);
}
