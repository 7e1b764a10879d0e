/* The librdkafka configuration of each kind of client: our defaults, then the user's settings, then
 * what our guarantees rest on. */
#ifndef FC_QUEUE_KAFKA_SETTINGS_H
#define FC_QUEUE_KAFKA_SETTINGS_H

#include "queue/queue.h"

#include <librdkafka/rdkafka.h>

typedef enum fc_kafka_role {
    FC_KAFKA_ADMIN,    /* Metadata and offsets; it counts uncommitted records too. */
    FC_KAFKA_SENDER,   /* An idempotent producer. */
    FC_KAFKA_WRITER,   /* A transactional producer. */
    FC_KAFKA_READER,   /* Fetches when asked, and is answered at once. */
    FC_KAFKA_FOLLOWER, /* Always has a fetch waiting at the broker. */
    FC_KAFKA_MEMBER,   /* A consumer in a group. */
} fc_kafka_role;

typedef struct fc_kafka_settings {
    char *brokers;
    fc_buffer pairs; /* The user's, as key, NUL, value, NUL. */
} fc_kafka_settings;

/* FC_ERR_INPUT: a setting is malformed, unknown or unsafe. Free *settings in any case. */
fc_status fc_kafka_settings_load(const fc_queue_options *options, fc_kafka_settings *settings,
                                 fc_error *err);
void fc_kafka_settings_free(fc_kafka_settings *settings);

/* Adds a setting, which wins over the user's. */
void fc_kafka_settings_add(fc_kafka_settings *settings, const char *key, int64_t number);

/* The caller owns it. `identity` is a writer's transactional id or a member's group, else NULL. */
rd_kafka_conf_t *fc_kafka_settings_conf(const fc_kafka_settings *settings, fc_kafka_role role,
                                        const char *identity);

int fc_kafka_settings_transaction_ms(const fc_kafka_settings *settings); /* Ours or the user's. */

/* Sets a writer's transaction timeout, and the timeouts that may not exceed it. */
void fc_kafka_settings_limit_transactions(rd_kafka_conf_t *conf, int timeout_ms);

/* Overwrites the user's passwords and keys wherever they occur in `text`. */
void fc_kafka_settings_redact(const fc_kafka_settings *settings, char *text);

bool fc_kafka_settings_use_scram(const fc_kafka_settings *settings);

#endif
