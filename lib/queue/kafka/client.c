#include "queue/kafka/client.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/thread.h"

#include <stdio.h>
#include <syslog.h>

enum {
    VERSION_WITH_QUEUE_BACKOFF = 0x02020000,
    VERSION_WITH_SAFE_EARLY_DESTROY = 0x02030000,
    VERSION_WITH_WORKING_SCRAM = 0x02060100,
    DESTROY_MS = 3000,
    TROUBLE_LIFE_MS = 60000, /* librdkafka repeats a lasting complaint every 30 s. */
};

fc_status fc_kafka_cluster_init(const fc_queue_options *options, fc_kafka_cluster *cluster,
                                fc_error *err) {
    *cluster = (fc_kafka_cluster){.name_space = fc_strdup(options->name_space)};
    pthread_mutex_init(&cluster->lock, NULL);
    for (fc_topic topic = 0; topic < FC_TOPIC_COUNT; topic++)
        cluster->topic_names[topic] = fc_format("%s.%s", options->name_space, fc_topic_name(topic));
    return fc_kafka_settings_load(options, &cluster->settings, err);
}

void fc_kafka_cluster_free(fc_kafka_cluster *cluster) {
    fc_kafka_settings_free(&cluster->settings);
    for (fc_topic topic = 0; topic < FC_TOPIC_COUNT; topic++)
        free(cluster->topic_names[topic]);
    free(cluster->name_space);
    pthread_mutex_destroy(&cluster->lock);
}

/* Runs on librdkafka's threads. */
static void note_trouble(const rd_kafka_t *handle, int level, const char *facility,
                         const char *line) {
    const bool useful = level <= LOG_ERR || (level < LOG_DEBUG && strcmp(facility, "FAIL") == 0);
    const fc_kafka_client *client = handle ? rd_kafka_opaque(handle) : NULL;
    if (!client || !useful || strstr(line, "brokers are down")) return;
    fc_kafka_cluster *cluster = client->cluster;
    pthread_mutex_lock(&cluster->lock);
    snprintf(cluster->trouble, sizeof cluster->trouble, "%s", line);
    cluster->trouble_ms = fc_monotonic_ms();
    pthread_mutex_unlock(&cluster->lock);
}

fc_status fc_kafka_client_open(fc_kafka_cluster *cluster, rd_kafka_type_t type,
                               rd_kafka_conf_t *conf, fc_kafka_client *client, fc_error *err) {
    char reason[512];
    client->cluster = cluster;
    rd_kafka_conf_set_opaque(conf, client);
    rd_kafka_conf_set_log_cb(conf, note_trouble);
    rd_kafka_conf_set(conf, "log.thread.name", "false", NULL, 0);
    client->handle = rd_kafka_new(type, conf, reason, sizeof reason);
    if (client->handle) return FC_OK;

    const bool exhausted = rd_kafka_last_error() == RD_KAFKA_RESP_ERR__CRIT_SYS_RESOURCE;
    rd_kafka_conf_destroy(conf);
    fc_kafka_settings_redact(&cluster->settings, reason);
    if (exhausted) return fc_fail(err, FC_ERR_SYSTEM, "cannot start a Kafka client: %s", reason);
    return fc_fail(err, FC_ERR_INPUT, "the Kafka settings are not usable: %s", reason);
}

static void *destroy(void *handle) {
    rd_kafka_destroy_flags(handle, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
    return NULL;
}

/* Before librdkafka 2.1, destroying a consumer whose topic was deleted may never return. Before
 * 2.3, destroying one between its joining a group and its first assignment aborts the process. Such
 * a handle is abandoned, and must not log to a client that is gone. */
static void destroy_or_abandon(const fc_kafka_client *client) {
    rd_kafka_t *handle = client->handle;
    pthread_t thread;
    fc_error ignored;
    rd_kafka_set_log_level(handle, -1);
    if (client->awaits_assignment && rd_kafka_version() < VERSION_WITH_SAFE_EARLY_DESTROY) return;
    if (rd_kafka_type(handle) == RD_KAFKA_PRODUCER ||
        fc_thread_start(destroy, handle, &thread, &ignored) != FC_OK) {
        destroy(handle);
        return;
    }
    const struct timespec deadline = fc_wall_deadline(DESTROY_MS);
    if (pthread_timedjoin_np(thread, NULL, &deadline) != 0) pthread_detach(thread);
}

void fc_kafka_client_close(fc_kafka_client *client) {
    for (fc_topic topic = 0; topic < FC_TOPIC_COUNT; topic++)
        if (client->topics[topic]) rd_kafka_topic_destroy(client->topics[topic]);
    if (client->handle) destroy_or_abandon(client);
    *client = (fc_kafka_client){0};
}

void fc_kafka_client_serve_in_background(const fc_kafka_client *client) {
    rd_kafka_queue_t *events = rd_kafka_queue_get_main(client->handle);
    rd_kafka_queue_t *background = rd_kafka_queue_get_background(client->handle);
    rd_kafka_queue_forward(events, background);
    rd_kafka_queue_destroy(background);
    rd_kafka_queue_destroy(events);
}

fc_status fc_kafka_client_metadata(const fc_kafka_client *client, const rd_kafka_metadata_t **out,
                                   fc_error *err) {
    const int64_t deadline = fc_monotonic_ms() + FC_KAFKA_PATIENCE_MS;
    for (int left = FC_KAFKA_PATIENCE_MS;;) {
        const rd_kafka_resp_err_t code = rd_kafka_metadata(client->handle, 0, NULL, out, left);
        if (!code) return FC_OK;
        fc_sleep_ms(20);
        left = (int)(deadline - fc_monotonic_ms());
        if (left <= 0) return fc_kafka_fail(client->cluster, code, NULL, err);
    }
}

/* The first error among the topics of a reply. */
static rd_kafka_resp_err_t topics_error(const rd_kafka_metadata_t *metadata) {
    for (int i = 0; i < metadata->topic_cnt; i++)
        if (metadata->topics[i].err) return metadata->topics[i].err;
    return RD_KAFKA_RESP_ERR_NO_ERROR;
}

fc_status fc_kafka_client_add_topics(fc_kafka_client *client, fc_topic first, fc_topic last,
                                     fc_error *err) {
    for (fc_topic topic = first; topic <= last; topic++) {
        if (!client->cluster->topic_names[topic]) continue;
        client->topics[topic] =
            rd_kafka_topic_new(client->handle, client->cluster->topic_names[topic], NULL);
        if (!client->topics[topic])
            return fc_kafka_fail(client->cluster, rd_kafka_last_error(), NULL, err);
    }
    return FC_OK;
}

fc_status fc_kafka_client_find_leaders(const fc_kafka_client *client, fc_error *err) {
    /* The broker that answers may not have heard of a new topic yet. */
    const int64_t deadline = fc_monotonic_ms() + FC_KAFKA_PATIENCE_MS;
    for (;; fc_sleep_ms(20)) {
        const rd_kafka_metadata_t *metadata = NULL;
        const fc_status status = fc_kafka_client_metadata(client, &metadata, err);
        if (status != FC_OK) return status;
        const rd_kafka_resp_err_t code = topics_error(metadata);
        rd_kafka_metadata_destroy(metadata);
        if (!code) return FC_OK;
        if (fc_kafka_status(code) != FC_ERR_UNAVAILABLE || fc_monotonic_ms() >= deadline ||
            *client->cluster->is_lost)
            return fc_kafka_fail(client->cluster, code, NULL, err);
    }
}

void fc_kafka_client_wake(const fc_kafka_client *client,
                          rd_kafka_topic_partition_list_t *partitions) {
    if (rd_kafka_version() >= VERSION_WITH_QUEUE_BACKOFF || partitions->cnt == 0) return;
    /* Any request for a partition's leader will do, and its reply is not needed. */
    for (int i = 0; i < partitions->cnt; i++)
        partitions->elems[i].offset = RD_KAFKA_OFFSET_END;
    rd_kafka_offsets_for_times(client->handle, partitions, 0);
}

/* Errors that a retry may not mend. All others count as an outage. */
typedef struct lasting_error {
    rd_kafka_resp_err_t code;
    fc_status status;
    const char *advice;
} lasting_error;

static const lasting_error *find_lasting_error(rd_kafka_resp_err_t code) {
    static const char size[] = "raise max.message.bytes on the topic to 1048588 or more, and do "
                               "not lower the client's message.max.bytes";
    static const char fenced[] = "another process has taken over";
    static const char topic[] =
        "check the topic's settings; --topic-config gives those of new topics";
    static const char version[] = "the brokers and librdkafka lack a common protocol: upgrade one";
    static const char damage[] = "stored records are damaged";
    static const lasting_error errors[] = {
        {RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE, FC_ERR_SYSTEM, size},
        {RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE, FC_ERR_SYSTEM,
         "raise segment.bytes on the topic above its max.message.bytes"},
        {RD_KAFKA_RESP_ERR_KAFKA_STORAGE_ERROR, FC_ERR_UNAVAILABLE,
         "if it lasts, a broker's disk is full or has failed: free space or replace it"},
        {RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED, FC_ERR_SYSTEM,
         "grant this user Describe, Read and Write on the namespace's topics, Create to make them "
         "and Delete to trim them"},
        {RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED, FC_ERR_SYSTEM,
         "grant this user Read on the groups that begin with the namespace"},
        {RD_KAFKA_RESP_ERR_TRANSACTIONAL_ID_AUTHORIZATION_FAILED, FC_ERR_SYSTEM,
         "grant this user Write on the transactional ids that begin with the namespace"},
        {RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED, FC_ERR_SYSTEM,
         "grant this user Write on the namespace's topics, or IdempotentWrite on the cluster"},
        {RD_KAFKA_RESP_ERR__AUTHENTICATION, FC_ERR_SYSTEM,
         "check sasl.mechanism, sasl.username and sasl.password"},
        {RD_KAFKA_RESP_ERR__SSL, FC_ERR_SYSTEM, "check security.protocol and ssl.ca.location"},
        {RD_KAFKA_RESP_ERR_POLICY_VIOLATION, FC_ERR_SYSTEM, topic},
        {RD_KAFKA_RESP_ERR_INVALID_CONFIG, FC_ERR_SYSTEM, topic},
        {RD_KAFKA_RESP_ERR_INVALID_RECORD, FC_ERR_SYSTEM, topic},
        {RD_KAFKA_RESP_ERR_INVALID_TIMESTAMP, FC_ERR_SYSTEM, "check this machine's clock"},
        {RD_KAFKA_RESP_ERR_UNSUPPORTED_VERSION, FC_ERR_SYSTEM, version},
        {RD_KAFKA_RESP_ERR__UNSUPPORTED_FEATURE, FC_ERR_SYSTEM, version},
        {RD_KAFKA_RESP_ERR__NOT_IMPLEMENTED, FC_ERR_SYSTEM, version},
        {RD_KAFKA_RESP_ERR_INCONSISTENT_GROUP_PROTOCOL, FC_ERR_SYSTEM,
         "another program uses this consumer group"},
        {RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION, FC_ERR_INPUT, "choose another namespace"},
        {RD_KAFKA_RESP_ERR_INVALID_PARTITIONS, FC_ERR_INPUT, "ask for fewer partitions"},
        {RD_KAFKA_RESP_ERR_INVALID_REPLICATION_FACTOR, FC_ERR_INPUT,
         "ask for no more replicas than there are brokers"},
        {RD_KAFKA_RESP_ERR_INVALID_SESSION_TIMEOUT, FC_ERR_INPUT,
         "set session.timeout.ms within the brokers' limits"},
        {RD_KAFKA_RESP_ERR_INVALID_TRANSACTION_TIMEOUT, FC_ERR_INPUT,
         "set transaction.timeout.ms within the brokers' limit"},
        {RD_KAFKA_RESP_ERR__INVALID_ARG, FC_ERR_INPUT, "check the Kafka settings"},
        {RD_KAFKA_RESP_ERR__BAD_MSG, FC_ERR_CORRUPT, damage},
        {RD_KAFKA_RESP_ERR__BAD_COMPRESSION, FC_ERR_CORRUPT, damage},
        {RD_KAFKA_RESP_ERR__FENCED, FC_ERR_FENCED, fenced},
        {RD_KAFKA_RESP_ERR_PRODUCER_FENCED, FC_ERR_FENCED, fenced},
        {RD_KAFKA_RESP_ERR_INVALID_PRODUCER_EPOCH, FC_ERR_FENCED, fenced},
    };
    for (size_t i = 0; i < FC_COUNT_OF(errors); i++)
        if (errors[i].code == code) return &errors[i];
    return NULL;
}

rd_kafka_resp_err_t fc_kafka_true_cause(rd_kafka_resp_err_t code, const char *detail) {
    static const char *const signs[] = {"disconnected", "connection reset", "unexpected eof",
                                        "broken pipe",  "timed out",        "transport failure"};
    if ((code != RD_KAFKA_RESP_ERR__SSL && code != RD_KAFKA_RESP_ERR__AUTHENTICATION) || !detail)
        return code;
    for (size_t i = 0; i < FC_COUNT_OF(signs); i++)
        if (strcasestr(detail, signs[i])) return RD_KAFKA_RESP_ERR__TRANSPORT;
    return code;
}

fc_status fc_kafka_status(rd_kafka_resp_err_t code) {
    const lasting_error *lasting = find_lasting_error(code);
    return lasting ? lasting->status : FC_ERR_UNAVAILABLE;
}

static const char *advice_on(const fc_kafka_cluster *cluster, const lasting_error *lasting) {
    if (cluster->is_users && lasting->code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED)
        return "grant this user Read on the topic; for results, Read and Write on it and its "
               "status "
               "topic, and Create unless both exist";
    if (cluster->is_users && lasting->code == RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION)
        return "choose another topic";
    return lasting->advice;
}

void fc_kafka_explain(fc_kafka_cluster *cluster, rd_kafka_resp_err_t code, const char *detail,
                      fc_error *err) {
    const lasting_error *lasting = find_lasting_error(code);
    fc_buffer text = {0}, printable = {0};
    if (!lasting)
        fc_buffer_printf(&text,
                         "Kafka at %s is unreachable or not ready: ", cluster->settings.brokers);
    fc_buffer_append_text(&text, detail && *detail ? detail : rd_kafka_err2str(code));
    if (lasting) fc_buffer_printf(&text, "; %s", advice_on(cluster, lasting));

    pthread_mutex_lock(&cluster->lock);
    if (!lasting && *cluster->trouble && fc_monotonic_ms() - cluster->trouble_ms < TROUBLE_LIFE_MS)
        fc_buffer_printf(&text, " (%s)", cluster->trouble);
    pthread_mutex_unlock(&cluster->lock);

    if (code == RD_KAFKA_RESP_ERR__AUTHENTICATION &&
        rd_kafka_version() < VERSION_WITH_WORKING_SCRAM &&
        fc_kafka_settings_use_scram(&cluster->settings))
        fc_buffer_printf(&text,
                         "; SCRAM on Kafka 4 needs librdkafka 2.6.1 or later, and this is %s",
                         rd_kafka_version_str());

    fc_buffer_append(&text, "", 1);
    fc_kafka_settings_redact(&cluster->settings, (char *)text.data);
    fc_text_append_printable(&printable, fc_bytes_of((char *)text.data));
    fc_error_set(err, "%s", fc_buffer_text(&printable));
    fc_buffer_free(&text);
    fc_buffer_free(&printable);
}

fc_record fc_kafka_record(const rd_kafka_message_t *message, fc_topic topic, fc_buffer *headers) {
    rd_kafka_headers_t *list = NULL;
    headers->size = 0;
    if (!rd_kafka_message_headers(message, &list)) {
        const char *name = NULL;
        const void *value = NULL;
        for (size_t i = 0, size = 0; !rd_kafka_header_get_all(list, i, &name, &value, &size); i++)
            *FC_PUSH(fc_header, headers) = (fc_header){fc_bytes_of(name), {value, size}};
    }
    return (fc_record){
        .topic = topic,
        .partition = message->partition,
        .offset = message->offset,
        .timestamp_ms = rd_kafka_message_timestamp(message, NULL),
        .key = {message->key, message->key_len},
        .value = {message->payload, message->len},
        .headers = FC_ITEMS(fc_header, headers),
        .header_count = FC_ITEM_COUNT(fc_header, headers),
    };
}
