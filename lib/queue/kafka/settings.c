#include "queue/kafka/settings.h"

#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

#define ROLE(name) (1U << FC_KAFKA_##name)
enum {
    PRODUCERS = ROLE(SENDER) | ROLE(WRITER),
    CONSUMERS = ROLE(READER) | ROLE(FOLLOWER) | ROLE(MEMBER),
    EVERY_ROLE = PRODUCERS | CONSUMERS | ROLE(ADMIN),
};

typedef struct preset {
    unsigned roles;
    const char *key, *value;
} preset;

/* The user may change these. A key that the installed librdkafka lacks is passed over. */
static const preset defaults[] = {
    {EVERY_ROLE, "client.id", "fedcast"},
    {EVERY_ROLE, "socket.nagle.disable", "true"},
    {EVERY_ROLE, "socket.timeout.ms", "15000"},
    {EVERY_ROLE, "reconnect.backoff.ms", "20"},
    {EVERY_ROLE, "reconnect.backoff.max.ms", "1000"},
    {EVERY_ROLE, "retry.backoff.ms", "10"},
    {EVERY_ROLE, "retry.backoff.max.ms", "100"},
    {EVERY_ROLE, "topic.metadata.refresh.interval.ms", "10000"},
    {EVERY_ROLE, "topic.metadata.refresh.fast.interval.ms", "20"},
    {EVERY_ROLE, "enable.metrics.push", "false"},
    {PRODUCERS, "linger.ms", "0"},
    {PRODUCERS, "queue.buffering.max.kbytes", "16384"},
    /* Retries that run out report the broker's error, such as a full disk. A timeout hides it. */
    {PRODUCERS, "retries", "100"},
    {PRODUCERS, "retry.backoff.max.ms", "50"},
    {PRODUCERS, "partitioner", "murmur2_random"}, /* For users' topics: as Java places a key. */
    {ROLE(SENDER), "retry.backoff.ms", "50"},
    {ROLE(WRITER), "transaction.timeout.ms", "30000"},
    {CONSUMERS, "fetch.error.backoff.ms", "20"},
    {CONSUMERS, "fetch.queue.backoff.ms", "5"},
    {ROLE(READER), "fetch.queue.backoff.ms", "1"},
    {ROLE(READER), "max.partition.fetch.bytes", "1740800"}, /* Two chunks of a large value. */
    {ROLE(MEMBER), "fetch.max.bytes", "1048576"},
    {ROLE(MEMBER), "fetch.wait.max.ms", "400"}, /* A new partition waits this out. */
    {ROLE(MEMBER), "session.timeout.ms", "10000"},
    {ROLE(MEMBER), "heartbeat.interval.ms", "500"}, /* How members learn of a rebalance. */
    {ROLE(MEMBER), "auto.commit.interval.ms", "100"},
};

static const preset fixed[] = {
    {EVERY_ROLE, "allow.auto.create.topics", "false"},
    {ROLE(ADMIN), "isolation.level", "read_uncommitted"},
    {PRODUCERS, "enable.idempotence", "true"},
    /* A full queue takes long over a slow link. Producers give up sooner if nothing moves. */
    {ROLE(SENDER), "message.timeout.ms", "120000"},
    {CONSUMERS, "isolation.level", "read_committed"},
    {CONSUMERS, "enable.auto.offset.store", "false"},
    {CONSUMERS, "queued.max.messages.kbytes", "2048"},
    {CONSUMERS, "queued.min.messages", "10000"},
    {ROLE(READER) | ROLE(FOLLOWER), "auto.offset.reset", "error"},
    {ROLE(READER) | ROLE(FOLLOWER), "enable.auto.commit", "false"},
    {ROLE(READER) | ROLE(FOLLOWER), "auto.commit.enable", "false"},
    {ROLE(READER) | ROLE(MEMBER), "enable.partition.eof", "true"},
    /* Anything unread, be it only the end of the partition, halts a reader's fetching. */
    {ROLE(READER), "queued.min.messages", "1"},
    {ROLE(READER), "fetch.wait.max.ms", "0"},
    {ROLE(MEMBER), "auto.offset.reset", "earliest"},
    {ROLE(MEMBER), "partition.assignment.strategy", "cooperative-sticky"},
    /* Only stored offsets are committed. Unlike explicit commits, these keep clear of a rebalance,
     * during which one would cost the member all its partitions. */
    {ROLE(MEMBER), "enable.auto.commit", "true"},
};

/* What the user may not set, unless to a value that changes nothing. */
static const struct {
    const char *key, *harmless[2];
} reserved[] = {
    {"acks", {"all", "-1"}},
    {"allow.auto.create.topics", {"false"}},
    {"auto.commit.enable", {0}},
    {"auto.offset.reset", {0}},
    {"delivery.report.only.error", {"false"}},
    {"delivery.timeout.ms", {0}},
    {"enable.auto.commit", {0}},
    {"enable.auto.offset.store", {"false"}},
    {"enable.idempotence", {"true"}},
    {"enable.partition.eof", {0}},
    {"enabled_events", {0}},
    {"fetch.min.bytes", {"1"}},
    {"group.id", {0}},
    {"group.instance.id", {0}},
    {"group.protocol", {"classic"}},
    {"isolation.level", {"read_committed"}},
    {"log.queue", {"false"}},
    {"message.timeout.ms", {0}},
    {"offset.store.method", {"broker"}},
    {"partition.assignment.strategy", {"cooperative-sticky"}},
    {"queued.max.messages.kbytes", {0}},
    {"queued.min.messages", {0}},
    {"request.required.acks", {"all", "-1"}},
    {"transactional.id", {0}},
};

/* Steps through the user's settings; `pair` starts as {0}. */
static bool next_pair(const fc_kafka_settings *settings, preset *pair) {
    if (!settings->pairs.size) return false;
    const char *first = (const char *)settings->pairs.data;
    pair->key = pair->key ? strchr(pair->value, '\0') + 1 : first;
    if (pair->key == first + settings->pairs.size) return false;
    pair->value = strchr(pair->key, '\0') + 1;
    return true;
}

static bool is_secret(const char *key) {
    static const char *const marks[] = {"password", "passphrase", "secret",
                                        "key.pem",  "jaas",       "oauthbearer.config"};
    for (size_t i = 0; i < FC_COUNT_OF(marks); i++)
        if (strcasestr(key, marks[i])) return true;
    return false;
}

static bool is_reserved(const preset *pair) {
    for (size_t i = 0; i < FC_COUNT_OF(reserved); i++) {
        if (strcmp(reserved[i].key, pair->key) != 0) continue;
        for (size_t j = 0; j < FC_COUNT_OF(reserved[i].harmless); j++)
            if (reserved[i].harmless[j] && strcasecmp(reserved[i].harmless[j], pair->value) == 0)
                return false;
        return true;
    }
    return false;
}

static fc_status check_pair(const fc_kafka_settings *settings, const preset *pair, fc_error *err) {
    const fc_quoted key = fc_quote(fc_bytes_of(pair->key));
    if (is_reserved(pair))
        return fc_fail(err, FC_ERR_INPUT,
                       "the Kafka setting %s cannot be changed: fedcast's guarantees rest on it",
                       key.text);

    char reason[512];
    rd_kafka_conf_t *trial = rd_kafka_conf_new();
    const rd_kafka_conf_res_t result =
        rd_kafka_conf_set(trial, pair->key, pair->value, reason, sizeof reason);
    rd_kafka_conf_destroy(trial);
    if (result == RD_KAFKA_CONF_OK) return FC_OK;
    if (result == RD_KAFKA_CONF_UNKNOWN)
        return fc_fail(err, FC_ERR_INPUT, "unknown Kafka setting %s (librdkafka %s)", key.text,
                       rd_kafka_version_str());
    fc_kafka_settings_redact(settings, reason);
    return fc_fail(err, FC_ERR_INPUT, "the Kafka setting %s: %s", key.text, reason);
}

/* Whether the last of the user's settings that begins with `key` has a value that begins so. */
static bool is_set_to(const fc_kafka_settings *settings, const char *key, const char *value) {
    bool matches = false;
    for (preset pair = {0}; next_pair(settings, &pair);)
        if (strncmp(pair.key, key, strlen(key)) == 0)
            matches = strncasecmp(pair.value, value, strlen(value)) == 0;
    return matches;
}

/* Otherwise librdkafka waits for a token from the program, and never connects. */
static fc_status check_token_source(const fc_kafka_settings *settings, fc_error *err) {
    if (!is_set_to(settings, "security.protocol", "sasl") ||
        !is_set_to(settings, "sasl.mechanism", "OAUTHBEARER") ||
        is_set_to(settings, "sasl.oauthbearer.method", "oidc") ||
        is_set_to(settings, "enable.sasl.oauthbearer.unsecure.jwt", "true"))
        return FC_OK;
    return fc_fail(err, FC_ERR_INPUT,
                   "OAUTHBEARER has no source of tokens: set sasl.oauthbearer.method=oidc and its "
                   "endpoint, which needs a librdkafka that was built with OIDC");
}

fc_status fc_kafka_settings_load(const fc_queue_options *options, fc_kafka_settings *settings,
                                 fc_error *err) {
    *settings = (fc_kafka_settings){.brokers = fc_strdup(options->brokers)};
    /* Neither this text nor a malformed setting is quoted, since either may hold a password. */
    if (!settings->brokers[strspn(settings->brokers, ", ")] || strchr(settings->brokers, '@'))
        return fc_fail(err, FC_ERR_INPUT, "brokers must be given as HOST:PORT,HOST:PORT,...");
    for (size_t i = 0; i < options->setting_count; i++) {
        const char *setting = options->settings[i];
        const size_t key_size = strspn(setting, "abcdefghijklmnopqrstuvwxyz"
                                                "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-");
        if (key_size == 0 || setting[key_size] != '=')
            return fc_fail(err, FC_ERR_INPUT, "Kafka setting number %zu is not key=value", i + 1);
        const size_t start = settings->pairs.size;
        fc_buffer_append(&settings->pairs, setting, strlen(setting) + 1);
        settings->pairs.data[start + key_size] = '\0';
    }
    fc_status status = FC_OK;
    for (preset pair = {0}; status == FC_OK && next_pair(settings, &pair);)
        status = check_pair(settings, &pair, err);
    return status == FC_OK ? check_token_source(settings, err) : status;
}

void fc_kafka_settings_free(fc_kafka_settings *settings) {
    free(settings->brokers);
    fc_buffer_free(&settings->pairs);
}

void fc_kafka_settings_add(fc_kafka_settings *settings, const char *key, int64_t number) {
    fc_buffer_printf(&settings->pairs, "%s%c%" PRId64 "%c", key, '\0', number, '\0');
}

static void apply(rd_kafka_conf_t *conf, const preset *presets, size_t count, fc_kafka_role role) {
    for (size_t i = 0; i < count; i++)
        if (presets[i].roles & (1U << role))
            rd_kafka_conf_set(conf, presets[i].key, presets[i].value, NULL, 0);
}

rd_kafka_conf_t *fc_kafka_settings_conf(const fc_kafka_settings *settings, fc_kafka_role role,
                                        const char *identity) {
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    apply(conf, defaults, FC_COUNT_OF(defaults), role);
    for (preset pair = {0}; next_pair(settings, &pair);)
        rd_kafka_conf_set(conf, pair.key, pair.value, NULL, 0);
    apply(conf, fixed, FC_COUNT_OF(fixed), role);
    const preset particular[] = {
        {EVERY_ROLE, "bootstrap.servers", settings->brokers},
        {ROLE(WRITER), "transactional.id", identity},
        {ROLE(MEMBER), "group.id", identity},
    };
    apply(conf, particular, FC_COUNT_OF(particular), role);
    return conf;
}

static int get_number(const rd_kafka_conf_t *conf, const char *key) {
    char text[24] = {0};
    rd_kafka_conf_get(conf, key, text, &(size_t){sizeof text});
    return (int)strtol(text, NULL, 10);
}

static void set_number(rd_kafka_conf_t *conf, const char *key, int number) {
    char text[24];
    snprintf(text, sizeof text, "%d", number);
    rd_kafka_conf_set(conf, key, text, NULL, 0);
}

int fc_kafka_settings_transaction_ms(const fc_kafka_settings *settings) {
    rd_kafka_conf_t *conf = fc_kafka_settings_conf(settings, FC_KAFKA_WRITER, "");
    const int timeout_ms = get_number(conf, "transaction.timeout.ms");
    rd_kafka_conf_destroy(conf);
    return timeout_ms;
}

void fc_kafka_settings_limit_transactions(rd_kafka_conf_t *conf, int timeout_ms) {
    set_number(conf, "transaction.timeout.ms", timeout_ms);
    set_number(conf, "message.timeout.ms", timeout_ms);
    if (get_number(conf, "socket.timeout.ms") > timeout_ms)
        set_number(conf, "socket.timeout.ms", timeout_ms);
}

void fc_kafka_settings_redact(const fc_kafka_settings *settings, char *text) {
    /* Anything shorter occurs by chance, and blotting it out would show what it is. */
    enum { SHORTEST_SECRET = 4 };
    for (preset pair = {0}; next_pair(settings, &pair);) {
        const size_t size = strlen(pair.value);
        if (size < SHORTEST_SECRET || !is_secret(pair.key)) continue;
        for (char *at = text; (at = strstr(at, pair.value)); at += size)
            memset(at, '*', size);
    }
}

bool fc_kafka_settings_use_scram(const fc_kafka_settings *settings) {
    return is_set_to(settings, "sasl.mechanism", "SCRAM");
}
