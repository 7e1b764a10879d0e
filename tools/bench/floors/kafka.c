/* Kafka's own speed, through librdkafka alone, on topics that a fedcast namespace already has. */
#include "floor.h"

#include <librdkafka/rdkafka.h>

enum { TIMEOUT_MS = 30000, MESSAGE_BYTES = 512 * 1024 };

static rd_kafka_t *open_client(rd_kafka_type_t type, const char *brokers,
                               const char *transactional_id) {
    const bool produces = type == RD_KAFKA_PRODUCER;
    const char *const settings[][2] = {
        {"bootstrap.servers", brokers},
        {"socket.nagle.disable", "true"},
        {"retry.backoff.ms", "10"},
        {"linger.ms", produces ? "0" : NULL},
        {"enable.idempotence", produces ? "true" : NULL},
        {"transactional.id", transactional_id},
        {"queued.max.messages.kbytes", produces ? NULL : "1048576"}, /* A full queue stalls. */
    };
    char problem[256];
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    for (size_t i = 0; i < FC_COUNT_OF(settings); i++) {
        if (settings[i][1] && rd_kafka_conf_set(conf, settings[i][0], settings[i][1], problem,
                                                sizeof problem) != RD_KAFKA_CONF_OK)
            floor_die("%s", problem);
    }
    rd_kafka_t *client = rd_kafka_new(type, conf, problem, sizeof problem);
    if (!client) floor_die("%s", problem);
    return client;
}

static void check_code(rd_kafka_resp_err_t code) {
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR) floor_die("%s", rd_kafka_err2str(code));
}

static void check_transaction(const rd_kafka_error_t *error) {
    if (error) floor_die("%s", rd_kafka_error_string(error));
}

/* One client, connected to partition 0 of one topic. A consumer starts at its end. */
typedef struct endpoint {
    rd_kafka_t *client;
    rd_kafka_topic_t *topic;
} endpoint;

static endpoint open_endpoint(rd_kafka_type_t type, char **operands, const char *topic,
                              const char *transactional_id) {
    char *name = fc_format("%s.%s", operands[1], topic);
    endpoint end = {.client = open_client(type, operands[0], transactional_id)};
    end.topic = rd_kafka_topic_new(end.client, name, NULL);
    const rd_kafka_metadata_t *metadata;
    check_code(rd_kafka_metadata(end.client, 0, end.topic, &metadata, TIMEOUT_MS));
    rd_kafka_metadata_destroy(metadata);
    int64_t low, high;
    check_code(rd_kafka_query_watermark_offsets(end.client, name, 0, &low, &high, TIMEOUT_MS));
    if (type == RD_KAFKA_CONSUMER && rd_kafka_consume_start(end.topic, 0, high) != 0)
        check_code(rd_kafka_last_error());
    if (transactional_id) check_transaction(rd_kafka_init_transactions(end.client, TIMEOUT_MS));
    free(name);
    return end;
}

static void close_endpoint(endpoint end) {
    if (rd_kafka_type(end.client) == RD_KAFKA_CONSUMER) rd_kafka_consume_stop(end.topic, 0);
    rd_kafka_topic_destroy(end.topic);
    rd_kafka_destroy(end.client);
}

/* `value` must last until it is delivered. */
static void produce(endpoint to, fc_bytes value) {
    if (rd_kafka_produce(to.topic, 0, 0, (void *)value.data, value.size, "floor", 5, NULL) != 0)
        check_code(rd_kafka_last_error());
}

static rd_kafka_message_t *consume(endpoint from) {
    rd_kafka_message_t *message = rd_kafka_consume(from.topic, 0, TIMEOUT_MS);
    check_code(message ? message->err : rd_kafka_last_error());
    return message;
}

static fc_bytes piece_at(fc_bytes file, size_t at) {
    return (fc_bytes){file.data + at, FC_MIN(MESSAGE_BYTES, file.size - at)};
}

/* Sends two files through a topic, and prints how long that took once it was connected. */
void floor_kafka_bytes(char **operands) {
    const fc_bytes files[] = {floor_map_file(operands[2]), floor_map_file(operands[3])};
    const endpoint from = open_endpoint(RD_KAFKA_CONSUMER, operands, "clients", NULL);
    const endpoint to = open_endpoint(RD_KAFKA_PRODUCER, operands, "clients", NULL);
    const double start = floor_seconds();
    for (size_t i = 0; i < FC_COUNT_OF(files); i++) {
        for (size_t at = 0; at < files[i].size; at += MESSAGE_BYTES)
            produce(to, piece_at(files[i], at));
    }
    for (size_t i = 0; i < FC_COUNT_OF(files); i++) {
        for (size_t at = 0; at < files[i].size; at += MESSAGE_BYTES) {
            rd_kafka_message_t *message = consume(from);
            const fc_bytes sent = piece_at(files[i], at);
            if (message->len != sent.size || memcmp(message->payload, sent.data, sent.size) != 0)
                floor_die("other bytes came back");
            rd_kafka_message_destroy(message);
        }
    }
    printf("%.6f\n", floor_seconds() - start);
    close_endpoint(to);
    close_endpoint(from);
}

typedef struct ring {
    endpoint from[FLOOR_HOPS], to[FLOOR_HOPS];
    size_t laps;
    bool ends_in_transaction;
} ring;

static void pass_on(const ring *all, size_t hop) {
    static const uint8_t value[100];
    const bool transacts = all->ends_in_transaction && hop == FLOOR_HOPS - 1;
    const endpoint to = all->to[hop];
    if (transacts) check_transaction(rd_kafka_begin_transaction(to.client));
    produce(to, (fc_bytes){value, sizeof value});
    if (transacts) check_transaction(rd_kafka_commit_transaction(to.client, TIMEOUT_MS));
}

static void relay(void *context, size_t hop, size_t thread) {
    (void)thread;
    const ring *all = context;
    for (size_t lap = 0; lap < all->laps; lap++) {
        rd_kafka_message_destroy(consume(all->from[hop]));
        if (hop == 0) printf("%.6f\n", floor_seconds());
        pass_on(all, hop);
    }
}

/* A small record goes round a ring of threads and topics. Prints the time at which each lap ends.
 */
void floor_kafka_hops(char **operands) {
    static const char *const topics[FLOOR_HOPS] = {"rounds", "contexts", "tasks", "partials"};
    ring all = {.laps = floor_number(operands[2]),
                .ends_in_transaction = strcmp(operands[3], "transaction") == 0};
    for (size_t hop = 0; hop < FLOOR_HOPS; hop++) {
        const bool transacts = all.ends_in_transaction && hop == FLOOR_HOPS - 1;
        all.from[hop] = open_endpoint(RD_KAFKA_CONSUMER, operands, topics[hop], NULL);
        all.to[hop] = open_endpoint(RD_KAFKA_PRODUCER, operands, topics[(hop + 1) % FLOOR_HOPS],
                                    transacts ? operands[1] : NULL);
    }
    pass_on(&all, FLOOR_HOPS - 1);
    floor_threads(FLOOR_HOPS, relay, &all);
    for (size_t hop = 0; hop < FLOOR_HOPS; hop++) {
        check_code(rd_kafka_flush(all.to[hop].client, TIMEOUT_MS));
        close_endpoint(all.to[hop]);
        close_endpoint(all.from[hop]);
    }
}

/* Deletes a namespace's topics, so that the broker does not compact them during later timings. */
void floor_kafka_drop(char **operands) {
    rd_kafka_t *client = open_client(RD_KAFKA_PRODUCER, operands[0], NULL);
    const rd_kafka_metadata_t *metadata;
    check_code(rd_kafka_metadata(client, 1, NULL, &metadata, TIMEOUT_MS));
    char *prefix = fc_format("%s.", operands[1]);
    rd_kafka_DeleteTopic_t **doomed = fc_alloc((size_t)metadata->topic_cnt, sizeof *doomed);
    size_t count = 0;
    for (int i = 0; i < metadata->topic_cnt; i++) {
        const char *name = metadata->topics[i].topic;
        if (strncmp(name, prefix, strlen(prefix)) == 0)
            doomed[count++] = rd_kafka_DeleteTopic_new(name);
    }
    if (count > 0) {
        rd_kafka_queue_t *replies = rd_kafka_queue_new(client);
        rd_kafka_DeleteTopics(client, doomed, count, NULL, replies);
        rd_kafka_event_t *reply = rd_kafka_queue_poll(replies, TIMEOUT_MS);
        check_code(reply ? rd_kafka_event_error(reply) : RD_KAFKA_RESP_ERR__TIMED_OUT);
        rd_kafka_event_destroy(reply);
        rd_kafka_queue_destroy(replies);
    }
    rd_kafka_DeleteTopic_destroy_array(doomed, count);
    free(doomed);
    free(prefix);
    rd_kafka_metadata_destroy(metadata);
    rd_kafka_destroy(client);
}
