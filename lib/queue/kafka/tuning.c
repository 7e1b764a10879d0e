#include "queue/kafka/tuning.h"

#include "base/text.h"
#include "queue/kafka/topics.h"

#include <inttypes.h>
#include <stdio.h>

enum { MINUTE_MS = 60 * 1000, HOUR_MS = 60 * MINUTE_MS, DAY_MS = 24 * HOUR_MS };

fc_status fc_kafka_tuning_check(const fc_queue_options *options, fc_error *err) {
    if (options->replication < 0 || options->retention_ms < 0)
        return fc_fail(err, FC_ERR_INPUT, "replication and retention may not be negative");
    for (size_t i = 0; i < options->topic_setting_count; i++) {
        const char *setting = options->topic_settings[i];
        if (!strchr(setting, '=') || setting[0] == '=')
            return fc_fail(err, FC_ERR_INPUT, "the topic setting %s is not KEY=VALUE",
                           fc_quote(fc_bytes_of(setting)).text);
    }
    return FC_OK;
}

typedef struct request {
    const fc_queue_options *options;
    rd_kafka_NewTopic_t *order;
} request;

/* Unless one of the user's settings from number `first` on has the key. */
static void set_unless_given(const request *to, size_t first, const char *key, const char *value) {
    const size_t size = strlen(key);
    for (size_t i = first; i < to->options->topic_setting_count; i++) {
        const char *given = to->options->topic_settings[i];
        if (strncmp(given, key, size) == 0 && given[size] == '=') return;
    }
    if (*value) rd_kafka_NewTopic_set_config(to->order, key, value);
}

static void set_number(const request *to, const char *key, int64_t number) {
    char text[24];
    snprintf(text, sizeof text, "%" PRId64, number);
    set_unless_given(to, 0, key, text);
}

static int64_t retention_of(fc_topic topic, int64_t wanted_ms) {
    if (topic == FC_TOPIC_EVENTS) return wanted_ms ? FC_MIN(wanted_ms, DAY_MS) : DAY_MS;
    /* A run that has lost its data fails with that cause, but one that has lost its own record
     * would only be forgotten. */
    return wanted_ms && topic != FC_TOPIC_RUNS ? wanted_ms : -1;
}

static void set_ours(const request *to, fc_topic topic, int replication, fc_kafka_tuning level) {
    /* Without "delete", brokers refuse to trim a prefix, and nothing expires. */
    const bool only_compacts = level == FC_KAFKA_ONLY_COMPACTION && !to->options->retention_ms;
    set_unless_given(to, 0, "cleanup.policy", only_compacts ? "compact" : "compact,delete");
    if (only_compacts) return;
    set_number(to, "retention.ms", retention_of(topic, to->options->retention_ms));
    set_number(to, "retention.bytes", -1);
    if (level >= FC_KAFKA_ONLY_RETENTION) return;
    set_number(to, "min.insync.replicas", replication >= FC_KAFKA_SAFE_REPLICATION ? 2 : 1);
    if (level >= FC_KAFKA_NO_TIMES) return;

    /* The newest segment is never compacted, so segments close early. Tombstones are too small to
     * make a log count as dirty, so it is their age that starts the cleaner. It then rewrites the
     * whole partition, which only a small one can afford often. */
    const bool table = fc_kafka_topic_is_table(topic);
    set_number(to, "segment.ms", FC_KAFKA_SEGMENT_MS);
    set_number(to, "min.compaction.lag.ms", 0);
    set_number(to, "max.compaction.lag.ms", table ? 10 * MINUTE_MS : 6 * HOUR_MS);
    /* Transactions' markers go with the tombstones. A replica that is away for longer than this
     * misses them, and may then show aborted records as committed. */
    set_number(to, "delete.retention.ms",
               replication > 1 ? FC_KAFKA_SAFE_DELETE_RETENTION_MS : 10 * MINUTE_MS);
    if (level >= FC_KAFKA_NO_SIZES) return;
    set_number(to, "segment.bytes", (int64_t)((table ? 2 : 64) * FC_MIB));
    if (table) set_unless_given(to, 0, "min.cleanable.dirty.ratio", "0.1");
}

static void set_given(const request *to) {
    for (size_t i = 0; i < to->options->topic_setting_count; i++) {
        char *key = fc_strdup(to->options->topic_settings[i]), *value = key;
        strsep(&value, "=");
        set_unless_given(to, i + 1, key, value);
        free(key);
    }
}

void fc_kafka_tuning_apply(const fc_queue_options *options, fc_topic topic, int replication,
                           fc_kafka_tuning level, rd_kafka_NewTopic_t *order) {
    const request to = {options, order};
    set_ours(&to, topic, replication, level);
    set_given(&to);
}

void fc_kafka_tuning_apply_to_users(const fc_queue_options *options, fc_topic topic,
                                    int replication, fc_kafka_tuning level,
                                    rd_kafka_NewTopic_t *order) {
    if (fc_kafka_topic_is_table(topic)) {
        fc_kafka_tuning_apply(&(fc_queue_options){0}, topic, replication, level, order);
        return;
    }
    const request to = {options, order};
    if (options->retention_ms) set_number(&to, "retention.ms", options->retention_ms);
    if (replication >= FC_KAFKA_SAFE_REPLICATION && level < FC_KAFKA_ONLY_RETENTION)
        set_number(&to, "min.insync.replicas", 2);
    set_given(&to);
}
