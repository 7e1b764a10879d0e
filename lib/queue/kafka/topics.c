#include "queue/kafka/topics.h"

#include "base/clock.h"
#include "queue/kafka/tuning.h"

const rd_kafka_metadata_topic_t *fc_kafka_topic_entry(const fc_kafka_cluster *cluster,
                                                      const rd_kafka_metadata_t *metadata,
                                                      fc_topic topic) {
    for (int i = 0; cluster->topic_names[topic] && i < metadata->topic_cnt; i++)
        if (strcmp(metadata->topics[i].topic, cluster->topic_names[topic]) == 0)
            return &metadata->topics[i];
    return NULL;
}

fc_status fc_kafka_topics_find(const fc_kafka_admin *admin, fc_kafka_layout *layout,
                               fc_error *err) {
    fc_kafka_cluster *cluster = admin->client.cluster;
    const rd_kafka_metadata_t *metadata = NULL;
    fc_status status = fc_kafka_client_metadata(&admin->client, &metadata, err);
    if (status != FC_OK) return status;

    *layout = (fc_kafka_layout){0};
    for (fc_topic topic = 0; status == FC_OK && topic < FC_TOPIC_COUNT; topic++) {
        const rd_kafka_metadata_topic_t *entry = fc_kafka_topic_entry(cluster, metadata, topic);
        if (!entry) continue;
        layout->partitions[topic] = entry->partition_cnt;
        if (entry->err && fc_kafka_status(entry->err) != FC_ERR_UNAVAILABLE)
            status = fc_wrap(err, fc_kafka_fail(cluster, entry->err, NULL, err), "topic %s",
                             entry->topic);
    }
    rd_kafka_metadata_destroy(metadata);
    return status;
}

/* What to ask for next. A topic that the brokers have accepted is not asked for again. */
typedef struct creation {
    const fc_queue_options *options;
    bool exists[FC_TOPIC_COUNT];
    int replication;
    fc_kafka_tuning tuning;
    rd_kafka_resp_err_t refusal;
} creation;

static fc_status read_answers(creation *self, const fc_kafka_request *request, fc_error *err) {
    size_t count = 0;
    const rd_kafka_topic_result_t **results = rd_kafka_CreateTopics_result_topics(
        rd_kafka_event_CreateTopics_result(request->reply), &count);
    fc_status status = FC_OK;
    for (size_t i = 0; i < count; i++) {
        const rd_kafka_resp_err_t code = rd_kafka_topic_result_error(results[i]);
        const char *name = rd_kafka_topic_result_name(results[i]);
        if (!code || code == RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS) {
            for (fc_topic topic = 0; topic < FC_TOPIC_COUNT; topic++)
                self->exists[topic] =
                    self->exists[topic] || strcmp(name, request->cluster->topic_names[topic]) == 0;
        } else if (status == FC_OK) {
            const char *detail = rd_kafka_topic_result_error_string(results[i]);
            self->refusal = code;
            status = fc_wrap(err, fc_kafka_fail(request->cluster, code, detail, err),
                             "cannot create the topic %s", name);
        }
    }
    return status;
}

static fc_status order_once(const fc_kafka_admin *admin, creation *self, fc_error *err) {
    fc_kafka_request request = fc_kafka_request_new(admin, RD_KAFKA_ADMIN_OP_CREATETOPICS);
    rd_kafka_NewTopic_t *orders[FC_TOPIC_COUNT];
    size_t count = 0;
    fc_status status = FC_OK;
    self->refusal = RD_KAFKA_RESP_ERR_NO_ERROR;
    for (fc_topic topic = 0; topic < FC_TOPIC_COUNT; topic++) {
        if (self->exists[topic]) continue;
        char reason[256];
        rd_kafka_NewTopic_t *order =
            rd_kafka_NewTopic_new(request.cluster->topic_names[topic],
                                  fc_kafka_topic_is_table(topic) ? 1 : self->options->partitions,
                                  self->replication, reason, sizeof reason);
        if (!order) {
            status = fc_fail(err, FC_ERR_INPUT, "cannot create topics: %s", reason);
            goto done;
        }
        orders[count++] = order;
        if (request.cluster->is_users)
            fc_kafka_tuning_apply_to_users(self->options, topic, self->replication, self->tuning,
                                           order);
        else
            fc_kafka_tuning_apply(self->options, topic, self->replication, self->tuning, order);
    }
    rd_kafka_CreateTopics(admin->client.handle, orders, count, request.options, request.replies);
    status = fc_kafka_request_await(&request, err);
    if (status == FC_OK) status = read_answers(self, &request, err);
done:
    rd_kafka_NewTopic_destroy_array(orders, count);
    fc_kafka_request_free(&request);
    return status;
}

/* Gives false if asking for less cannot help. */
static bool ask_for_less(creation *self) {
    switch (self->refusal) {
    case RD_KAFKA_RESP_ERR_INVALID_REPLICATION_FACTOR:
        /* The controller also counts brokers that are down for now, which metadata does not. */
        return !self->options->replication && --self->replication > 0;
    case RD_KAFKA_RESP_ERR_POLICY_VIOLATION:
    case RD_KAFKA_RESP_ERR_INVALID_CONFIG:
    case RD_KAFKA_RESP_ERR_INVALID_REQUEST: return self->tuning++ < FC_KAFKA_ONLY_COMPACTION;
    default: return false;
    }
}

static bool is_missing(const fc_kafka_admin *admin, const fc_kafka_layout *layout, fc_topic topic) {
    return admin->client.cluster->topic_names[topic] && !layout->partitions[topic];
}

static fc_status order_missing(const fc_kafka_admin *admin, const fc_queue_options *options,
                               const fc_kafka_layout *layout, fc_error *err) {
    creation self = {.options = options,
                     .replication =
                         options->replication ? options->replication : FC_KAFKA_SAFE_REPLICATION};
    for (fc_topic topic = 0; topic < FC_TOPIC_COUNT; topic++)
        self.exists[topic] = !is_missing(admin, layout, topic);
    for (;;) {
        const fc_status status = order_once(admin, &self, err);
        if (status == FC_OK || !ask_for_less(&self)) return status;
    }
}

static bool is_complete(const fc_kafka_admin *admin, const fc_kafka_layout *layout) {
    for (fc_topic topic = 0; topic < FC_TOPIC_COUNT; topic++)
        if (is_missing(admin, layout, topic)) return false;
    return true;
}

/* Metadata names a leader before that leader has made its log. */
static fc_status await_logs(const fc_kafka_admin *admin, const fc_kafka_layout *layout,
                            fc_error *err) {
    rd_kafka_topic_partition_list_t *all = rd_kafka_topic_partition_list_new(0);
    for (fc_topic topic = 0; topic < FC_TOPIC_COUNT; topic++)
        if (layout->partitions[topic])
            rd_kafka_topic_partition_list_add_range(all, admin->client.cluster->topic_names[topic],
                                                    0, layout->partitions[topic] - 1);
    const fc_status status = fc_kafka_edges(&admin->client, RD_KAFKA_OFFSET_END, all, err);
    rd_kafka_topic_partition_list_destroy(all);
    return status;
}

fc_status fc_kafka_topics_create(const fc_kafka_admin *admin, const fc_queue_options *options,
                                 fc_kafka_layout *layout, fc_error *err) {
    if (is_complete(admin, layout)) return FC_OK;
    fc_status status = order_missing(admin, options, layout, err);
    /* The broker has answered by now, but a cold or busy one makes partitions slowly. */
    const int64_t deadline = fc_monotonic_ms() + 5 * FC_KAFKA_PATIENCE_MS;
    while (status == FC_OK && !is_complete(admin, layout)) {
        if (fc_monotonic_ms() >= deadline)
            return fc_kafka_fail(admin->client.cluster, RD_KAFKA_RESP_ERR__TIMED_OUT,
                                 "the new topics have not appeared", err);
        fc_sleep_ms(10);
        status = fc_kafka_topics_find(admin, layout, err);
    }
    return status == FC_OK ? await_logs(admin, layout, err) : status;
}
