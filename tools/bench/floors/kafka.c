/* Deletes a namespace's topics, so that the broker does not compact them during later timings. */
#include "floor.h"

#include <librdkafka/rdkafka.h>

enum { TIMEOUT_MS = 30000 };

static rd_kafka_t *open_client(const char *brokers) {
    char problem[256];
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    if (rd_kafka_conf_set(conf, "bootstrap.servers", brokers, problem, sizeof problem) !=
        RD_KAFKA_CONF_OK)
        floor_die("%s", problem);
    rd_kafka_t *client = rd_kafka_new(RD_KAFKA_PRODUCER, conf, problem, sizeof problem);
    if (!client) floor_die("%s", problem);
    return client;
}

static void check_code(rd_kafka_resp_err_t code) {
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR) floor_die("%s", rd_kafka_err2str(code));
}

void floor_kafka_drop(char **operands) {
    rd_kafka_t *client = open_client(operands[0]);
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
