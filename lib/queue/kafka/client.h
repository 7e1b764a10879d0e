/* A librdkafka handle on one namespace, and the translation of its errors and messages. */
#ifndef FC_QUEUE_KAFKA_CLIENT_H
#define FC_QUEUE_KAFKA_CLIENT_H

#include "queue/kafka/settings.h"

#include <pthread.h>
#include <stdatomic.h>

/* How long a call goes on trying while the brokers do not answer. */
enum { FC_KAFKA_PATIENCE_MS = 12000 };

/* What the clients of one queue share. Any thread may use it. */
typedef struct fc_kafka_cluster {
    fc_kafka_settings settings;
    char *name_space;
    char *topic_names[FC_TOPIC_COUNT];
    bool is_users;              /* See user_topic.h. Most of the names are then NULL. */
    _Atomic uint64_t identity;  /* See kafka_identity.h; 0 until it is known. */
    const atomic_bool *is_lost; /* The queue's. Nothing is worth waiting for once it is set. */

    pthread_mutex_t lock;
    char trouble[512]; /* The last useful line of librdkafka's log. */
    int64_t trouble_ms;
} fc_kafka_cluster;

/* Free *cluster even after a failure. */
fc_status fc_kafka_cluster_init(const fc_queue_options *options, fc_kafka_cluster *cluster,
                                fc_error *err);
void fc_kafka_cluster_free(fc_kafka_cluster *cluster);

/* Starts as {0}, and must not move while it is open. */
typedef struct fc_kafka_client {
    fc_kafka_cluster *cluster;
    rd_kafka_t *handle;
    rd_kafka_topic_t *topics[FC_TOPIC_COUNT];
    bool awaits_assignment; /* It has subscribed, and its group has not yet given it a share. */
} fc_kafka_client;

/* Takes `conf`, which comes from fc_kafka_settings_conf. Callbacks get `client` as their opaque. */
fc_status fc_kafka_client_open(fc_kafka_cluster *cluster, rd_kafka_type_t type,
                               rd_kafka_conf_t *conf, fc_kafka_client *client, fc_error *err);
void fc_kafka_client_close(fc_kafka_client *client); /* Never waits for more than seconds. */

/* Hands the client's events to the background_event_cb of its configuration, in place of a poll. */
void fc_kafka_client_serve_in_background(const fc_kafka_client *client);

/* Makes the handles client->topics[first .. last]. */
fc_status fc_kafka_client_add_topics(fc_kafka_client *client, fc_topic first, fc_topic last,
                                     fc_error *err);

/* Asks for the leaders of the added topics, which librdkafka would do only up to a second later. */
fc_status fc_kafka_client_find_leaders(const fc_kafka_client *client, fc_error *err);

/* Describes the brokers and the topics that the client has handles for. The caller destroys it. */
fc_status fc_kafka_client_metadata(const fc_kafka_client *client, const rd_kafka_metadata_t **out,
                                   fc_error *err);

/* Before version 2.2, a consumer whose queue was full sleeps for up to a second after it empties.
 * This wakes its threads that fetch from `partitions`, without waiting. */
void fc_kafka_client_wake(const fc_kafka_client *client,
                          rd_kafka_topic_partition_list_t *partitions);

/* Whether a consumer's queue may have been full, given what was taken from it since it was last
 * woken. Starts as {0}. */
typedef struct fc_kafka_intake {
    size_t bytes, messages;
} fc_kafka_intake;

static inline bool fc_kafka_intake_is_heavy(fc_kafka_intake intake) {
    return intake.bytes >= FC_MIB || intake.messages >= 1000;
}

/* librdkafka reports a connection that closes during the handshake or the login, as that of a
 * broker that is restarting does, as if it had been refused. Only `detail`, which may be NULL,
 * tells. */
rd_kafka_resp_err_t fc_kafka_true_cause(rd_kafka_resp_err_t code, const char *detail);

/* What a caller should do about `code`: never FC_OK. */
fc_status fc_kafka_status(rd_kafka_resp_err_t code);

/* States the cause of `code` and what to change. `detail`, from the broker or librdkafka, may be
 * NULL. */
void fc_kafka_explain(fc_kafka_cluster *cluster, rd_kafka_resp_err_t code, const char *detail,
                      fc_error *err);

static inline fc_status fc_kafka_fail(fc_kafka_cluster *cluster, rd_kafka_resp_err_t code,
                                      const char *detail, fc_error *err) {
    code = fc_kafka_true_cause(code, detail);
    const fc_status status = fc_kafka_status(code);
    fc_kafka_explain(cluster, code, detail, err);
    return status == FC_OK ? FC_ERR_SYSTEM : status; /* For static analysis. */
}

/* A view of `message` and of `headers`, which it refills. A tombstone's value.data is NULL. */
fc_record fc_kafka_record(const rd_kafka_message_t *message, fc_topic topic, fc_buffer *headers);

#endif
