/* Naming, finding and making a user's topic. */
#include "queue/kafka/user_topic.h"

#include "base/text.h"
#include "queue/backend.h"
#include "queue/kafka/tuning.h"

enum {
    MOST_NAME_BYTES = 249,
    USUAL_MESSAGE_BYTES = 1048588,
    MOST_MESSAGE_BYTES = 96 << 20, /* Brokers hang up on a request of 100 MiB. */
    FRAMING_BYTES = 128,           /* Of a batch of one record with a few headers. */
};

const char *fc_user_topic_named(const char *place) {
    static const char scheme[] = "kafka:";
    return place && strncmp(place, scheme, strlen(scheme)) == 0 ? place + strlen(scheme) : NULL;
}

static bool ends_with(const char *text, const char *end) {
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

static fc_status refuse_own(const char *name, fc_error *err) {
    return fc_fail(err, FC_ERR_INPUT, "the topic %s is one of fedcast's or Kafka's own", name);
}

static fc_status check_name(const char *name, fc_user_topic_use use, fc_error *err) {
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
    const size_t size = strlen(name);
    const size_t most =
        MOST_NAME_BYTES - (use == FC_USER_TOPIC_READ ? 0 : strlen(FC_STATUS_TOPIC_SUFFIX));
    if (size > most || strspn(name, allowed) != size || strspn(name, ".") == size)
        return fc_fail(err, FC_ERR_INPUT,
                       "%s is not a topic's name: expected kafka:TOPIC, with 1 to %zu letters, "
                       "digits, '.', '_' or '-'",
                       fc_quote(fc_bytes_of(name)).text, most);
    if (strncmp(name, "__", 2) == 0 || ends_with(name, FC_STATUS_TOPIC_SUFFIX))
        return refuse_own(name, err);
    return FC_OK;
}

static bool is_named_like_a_queues(const char *name) {
    const char *dot = strrchr(name, '.');
    for (fc_topic topic = 0; dot && topic < FC_TOPIC_COUNT; topic++)
        if (strcmp(dot + 1, fc_topic_name(topic)) == 0) return true;
    return false;
}

/* "shop.events" is a user's, unless "shop" is a namespace: this one, or one that has topics. */
static fc_status check_not_a_queues(const fc_user_topic *topic, const char *name, fc_error *err) {
    if (!is_named_like_a_queues(name)) return FC_OK;
    const fc_bytes prefix = {(const uint8_t *)name, (size_t)(strrchr(name, '.') - name)};
    if (fc_bytes_equal(prefix, fc_bytes_of(topic->cluster.name_space)))
        return refuse_own(name, err);

    const rd_kafka_metadata_t *all = NULL;
    const rd_kafka_resp_err_t code =
        rd_kafka_metadata(topic->admin.client.handle, 1, NULL, &all, FC_KAFKA_PATIENCE_MS);
    if (code) return fc_kafka_fail(topic->admin.client.cluster, code, NULL, err);
    int siblings = 0;
    for (int i = 0; i < all->topic_cnt; i++) {
        const char *other = all->topics[i].topic;
        siblings += strncmp(other, name, prefix.size + 1) == 0 &&
                    !strchr(other + prefix.size + 1, '.') && is_named_like_a_queues(other);
    }
    rd_kafka_metadata_destroy(all);
    return siblings > FC_TOPIC_COUNT / 2 ? refuse_own(name, err) : FC_OK;
}

static void read_settings(fc_user_topic *topic, const rd_kafka_ConfigResource_t *resource) {
    size_t count = 0;
    const rd_kafka_ConfigEntry_t **entries = rd_kafka_ConfigResource_configs(resource, &count);
    topic->facts.are_known = true;
    for (size_t i = 0; i < count; i++) {
        const char *key = rd_kafka_ConfigEntry_name(entries[i]);
        const char *value = rd_kafka_ConfigEntry_value(entries[i]);
        if (value && strcmp(key, "cleanup.policy") == 0)
            topic->facts.is_compacted = strstr(value, "compact") != NULL;
        if (value && strcmp(key, "max.message.bytes") == 0)
            topic->max_message_bytes = FC_MIN(strtoll(value, NULL, 10), MOST_MESSAGE_BYTES);
    }
}

static fc_status learn_facts(fc_user_topic *topic, const char *name, fc_error *err) {
    rd_kafka_ConfigResource_t *question =
        rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, name);
    fc_kafka_request request;
    size_t count;
    const rd_kafka_ConfigResource_t **answers;
    const fc_status status =
        fc_kafka_describe(&topic->admin, &question, 1, &request, &answers, &count, err);
    topic->max_message_bytes = USUAL_MESSAGE_BYTES;
    if (count > 0 && !rd_kafka_ConfigResource_error(answers[0])) read_settings(topic, answers[0]);
    topic->facts.most_record_bytes = (size_t)FC_MAX(topic->max_message_bytes - FRAMING_BYTES, 0);
    rd_kafka_ConfigResource_destroy(question);
    fc_kafka_request_free(&request);
    return status;
}

static fc_status require_topics(const fc_user_topic *topic, fc_error *err) {
    static const fc_topic both[] = {FC_KAFKA_USERS_RECORDS, FC_KAFKA_USERS_STATUS};
    for (size_t i = 0; i < FC_COUNT_OF(both); i++) {
        const char *name = topic->cluster.topic_names[both[i]];
        if (name && !topic->layout.partitions[both[i]])
            return fc_fail(err, FC_ERR_INPUT, "the topic %s does not exist at %s", name,
                           topic->cluster.settings.brokers);
    }
    return FC_OK;
}

static fc_status connect_topic(fc_user_topic *topic, const fc_queue_options *options,
                               const char *name, fc_user_topic_use use, fc_error *err) {
    fc_kafka_cluster *cluster = &topic->cluster;
    fc_status status = fc_kafka_cluster_init(options, cluster, err);
    if (status == FC_OK) status = fc_kafka_tuning_check(options, err);
    if (status != FC_OK) return status;
    cluster->is_users = true;
    cluster->is_lost = &topic->is_lost;
    for (fc_topic each = 0; each < FC_TOPIC_COUNT; each++) {
        free(cluster->topic_names[each]);
        cluster->topic_names[each] = NULL;
    }
    cluster->topic_names[FC_KAFKA_USERS_RECORDS] = fc_strdup(name);
    if (use != FC_USER_TOPIC_READ)
        cluster->topic_names[FC_KAFKA_USERS_STATUS] = fc_format("%s" FC_STATUS_TOPIC_SUFFIX, name);
    topic->pool = fc_kafka_pool_new(cluster);

    status = fc_kafka_admin_open(cluster, &topic->admin, err);
    if (status == FC_OK) status = check_not_a_queues(topic, name, err);
    if (status == FC_OK) status = fc_kafka_topics_find(&topic->admin, &topic->layout, err);
    if (status != FC_OK) return status;
    status = use == FC_USER_TOPIC_CREATE
                 ? fc_kafka_topics_create(&topic->admin, options, &topic->layout, err)
                 : require_topics(topic, err);
    return status == FC_OK ? learn_facts(topic, name, err) : status;
}

fc_status fc_user_topic_open(const fc_queue *queue, const char *name, fc_user_topic_use use,
                             fc_user_topic **out, fc_error *err) {
    *out = NULL;
    fc_status status = check_name(name, use, err);
    if (status != FC_OK) return status;
    if (!queue->user_topics)
        return fc_fail(err, FC_ERR_INPUT,
                       "kafka:%s needs brokers: give --brokers, or --topic-brokers to keep the "
                       "queue out of Kafka",
                       name);
    fc_user_topic *topic = fc_alloc(1, sizeof *topic);
    topic->batch = FC_KAFKA_BATCH_INIT;
    status = connect_topic(topic, queue->user_topics, name, use, err);
    if (status == FC_OK)
        *out = topic;
    else
        fc_user_topic_close(topic);
    return status;
}

void fc_user_topic_close(fc_user_topic *topic) {
    if (!topic) return;
    fc_kafka_users_close_writer(topic);
    fc_kafka_pool_free(topic->pool);
    fc_kafka_admin_close(&topic->admin);
    fc_kafka_cluster_free(&topic->cluster);
    free(topic);
}

fc_user_topic_facts fc_user_topic_facts_of(const fc_user_topic *topic) {
    return topic->facts;
}
