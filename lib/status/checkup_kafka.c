#include "status/checkup.h"

#include <inttypes.h>

enum {
    DAY_MS = 24 * 60 * 60 * 1000,
    SAFE_REPLICATION = 3,
    BATCH_BYTES = 1000000, /* The most that a producer sends at once; no record is larger. */
};

typedef struct subject {
    fc_topic topic;
    const fc_kafka_topic_report *is;
    int32_t brokers;
} subject;

static bool is_leaderless(subject s) {
    return s.is->leaderless_partitions > 0;
}

static bool refuses_writes(subject s) {
    return s.is->has_settings && s.is->in_sync_replicas < s.is->min_in_sync_replicas;
}

static bool lags(subject s) {
    return s.is->in_sync_replicas < s.is->replication && !refuses_writes(s);
}

static bool has_few_replicas(subject s) {
    return s.is->replication < FC_MIN(SAFE_REPLICATION, s.brokers);
}

static bool trusts_one_replica(subject s) {
    return s.is->has_settings && s.is->replication >= SAFE_REPLICATION &&
           s.is->min_in_sync_replicas < 2;
}

static bool needs_every_replica(subject s) {
    return s.is->has_settings && s.is->replication > 1 &&
           s.is->min_in_sync_replicas == s.is->replication;
}

static bool hides_settings(subject s) {
    return !s.is->has_settings;
}

static bool refuses_chunks(subject s) {
    return s.is->has_settings && s.is->max_message_bytes < BATCH_BYTES;
}

static bool may_lose_data(subject s) {
    return s.is->has_settings && s.is->deletes && s.topic != FC_TOPIC_EVENTS;
}

static bool expires_soon(subject s) {
    return may_lose_data(s) && s.is->retention_ms >= 0 && s.is->retention_ms < DAY_MS;
}

static bool expires(subject s) {
    return may_lose_data(s) && s.is->retention_ms >= DAY_MS;
}

static bool is_capped(subject s) {
    return may_lose_data(s) && s.is->retention_bytes >= 0;
}

static bool is_not_compacted(subject s) {
    return s.is->has_settings && !s.is->compacts;
}

static bool cannot_be_trimmed(subject s) {
    return s.is->has_settings && s.is->compacts && !s.is->deletes;
}

static bool forgets_markers(subject s) {
    return s.is->has_settings && s.is->compacts && s.is->replication > 1 &&
           s.is->delete_retention_ms < DAY_MS;
}

static bool is_rewritten_often(subject s) {
    return s.is->has_settings && s.is->compacts && s.topic > FC_TOPIC_EVENTS &&
           s.is->max_compaction_lag_ms < DAY_MS / 24;
}

static bool may_never_be_erased(subject s) {
    return s.is->has_settings && s.is->compacts && s.is->max_compaction_lag_ms > 7 * DAY_MS;
}

/* Each is asked only of a topic that exists. */
static const struct {
    bool (*applies)(subject s);
    fc_verdict verdict;
    const char *finding, *remedy;
} rules[] = {
    {is_leaderless, FC_VERDICT_PROBLEM, "partitions have no leader", "bring their brokers back"},
    {refuses_writes, FC_VERDICT_PROBLEM, "too few replicas are in sync, so writes are refused",
     "bring the missing brokers back, or lower min.insync.replicas"},
    {refuses_chunks, FC_VERDICT_PROBLEM, "large records are refused",
     "set max.message.bytes=1048588, which is Kafka's default"},
    {expires_soon, FC_VERDICT_PROBLEM, "records expire within a day, even those of live runs",
     "set retention.ms=-1, and let `fedcast gc` free space"},
    {is_capped, FC_VERDICT_PROBLEM, "a size limit deletes records, even those of live runs",
     "set retention.bytes=-1, and let `fedcast gc` free space"},
    {expires, FC_VERDICT_WARNING, "records expire, so a run older than retention.ms is lost",
     "set retention.ms=-1, unless every run is read sooner"},
    {is_not_compacted, FC_VERDICT_WARNING, "without compaction, spent records keep their space",
     "set cleanup.policy=compact,delete"},
    {cannot_be_trimmed, FC_VERDICT_WARNING, "old records cannot be trimmed, only compacted",
     "set cleanup.policy=compact,delete and retention.ms=-1 (a day for events)"},
    {forgets_markers, FC_VERDICT_WARNING,
     "a replica that returns from an outage may show aborted records as committed",
     "set delete.retention.ms=86400000, which is Kafka's default"},
    {is_rewritten_often, FC_VERDICT_WARNING, "small writes make brokers rewrite whole partitions",
     "set max.compaction.lag.ms=21600000"},
    {may_never_be_erased, FC_VERDICT_WARNING, "what `gc` frees may stay on the disks for long",
     "set max.compaction.lag.ms=21600000 (600000 for runs and events)"},
    {lags, FC_VERDICT_WARNING, "some replicas are out of sync", "bring their brokers back"},
    {has_few_replicas, FC_VERDICT_WARNING, "there are fewer replicas than the cluster allows",
     "reassign them to 3 replicas, or use a new namespace with --replication 3"},
    {trusts_one_replica, FC_VERDICT_WARNING, "a write may be confirmed by one replica alone",
     "set min.insync.replicas=2"},
    {needs_every_replica, FC_VERDICT_WARNING, "the loss of any one broker stops all writes",
     "set min.insync.replicas to one less than the replication"},
    {hides_settings, FC_VERDICT_WARNING, "retention and size limits could not be checked",
     "grant this user DescribeConfigs on the topics"},
};

static void add_name(fc_buffer *names, const char *name) {
    fc_buffer_printf(names, "%s%s", names->size ? ", " : "", name);
}

static int32_t check_brokers(const fc_checkup *checkup, const fc_kafka_report *report) {
    const fc_kafka_broker_report *brokers = FC_ITEMS(fc_kafka_broker_report, &report->brokers);
    const size_t count = FC_ITEM_COUNT(fc_kafka_broker_report, &report->brokers);
    fc_buffer names = {0};
    for (size_t i = 0; i < count; i++) {
        add_name(&names, brokers[i].host);
        fc_buffer_printf(&names, ":%d", brokers[i].port);
    }
    fc_checkup_note(checkup, FC_VERDICT_OK, NULL, "brokers (through librdkafka %s): %s",
                    report->library_version, fc_buffer_text(&names));
    if (count < SAFE_REPLICATION)
        fc_checkup_note(checkup, FC_VERDICT_WARNING, "use 3 or more where runs must survive that",
                        "with %zu broker%s up, a lost disk can lose runs", count,
                        count == 1 ? "" : "s");
    fc_buffer_free(&names);
    return (int32_t)count;
}

static void check_existence(const fc_checkup *checkup, const fc_kafka_report *report) {
    fc_buffer missing = {0};
    for (fc_topic topic = 0; topic < FC_TOPIC_COUNT; topic++)
        if (report->topics[topic].partitions == 0) add_name(&missing, report->topics[topic].name);
    const fc_kafka_topic_report *tasks = &report->topics[FC_TOPIC_TASKS];
    if (missing.size)
        fc_checkup_note(checkup, FC_VERDICT_WARNING,
                        "the first `submit` or `worker` creates them, if it has that right",
                        "topics are missing: %s", fc_buffer_text(&missing));
    else
        fc_checkup_note(checkup, FC_VERDICT_OK, NULL,
                        "all %d topics exist; %s has partitions=%" PRId32 " replication=%" PRId32,
                        FC_TOPIC_COUNT, tasks->name, tasks->partitions, tasks->replication);
    fc_buffer_free(&missing);
}

void fc_check_kafka(const fc_checkup *checkup, const fc_kafka_report *report) {
    const int32_t brokers = check_brokers(checkup, report);
    if (report->obstacle.message[0])
        fc_checkup_note(
            checkup, FC_VERDICT_PROBLEM,
            "add brokers, or lower that setting of theirs (and transaction.state.log.min.isr)",
            "%s", report->obstacle.message);
    check_existence(checkup, report);
    bool is_sound = true;
    for (size_t i = 0; i < FC_COUNT_OF(rules); i++) {
        fc_buffer names = {0};
        for (fc_topic topic = 0; topic < FC_TOPIC_COUNT; topic++) {
            const subject s = {topic, &report->topics[topic], brokers};
            if (s.is->partitions > 0 && rules[i].applies(s)) add_name(&names, s.is->name);
        }
        if (names.size)
            fc_checkup_note(checkup, rules[i].verdict, rules[i].remedy, "%s: %s", rules[i].finding,
                            fc_buffer_text(&names));
        is_sound &= names.size == 0;
        fc_buffer_free(&names);
    }
    if (is_sound && report->topics[FC_TOPIC_RUNS].partitions > 0)
        fc_checkup_note(checkup, FC_VERDICT_OK, NULL,
                        "replicas, retention, cleanup policy and size limits suit fedcast");
}
