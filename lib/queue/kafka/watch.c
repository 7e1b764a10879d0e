/* librdkafka 2.0.2 has no topic ids, so a log is known by two numbers: its end, which never falls,
 * and the first offset with a timestamp at or after a fixed time, which never returns to 0. A log
 * that was made after that time gives 0 for the second, however far it has grown. */
#include "queue/kafka/watch.h"

#include "base/clock.h"
#include "base/thread.h"
#include "queue/kafka/kafka.h"
#include "queue/kafka/topics.h"

enum {
    PERIOD_MS = 1000,
    ANSWER_MS = 1500,
    OVERDUE_MS = 3000,
    PROPAGATION_MS = 900, /* A broker may not have heard of a new topic yet. */
};

typedef struct positions {
    int64_t time_ms;
    rd_kafka_topic_partition_list_t *ends, *at_time; /* In the same order. */
} positions;

struct fc_kafka_watch {
    fc_kafka *kafka;
    pthread_t thread;
    _Atomic int64_t checked_ms;

    pthread_mutex_t lock; /* Guards the rest, and is held through a check. */
    pthread_cond_t stopping;
    bool must_stop;
    positions last; /* {0} until the brokers have answered. */
    int64_t missing_since_ms[FC_TOPIC_COUNT];
};

void fc_kafka_note_remade(fc_kafka *kafka, fc_topic topic) {
    fc_queue_lose(&kafka->base, "the queue is gone: the topic %s was deleted and made again",
                  kafka->cluster.topic_names[topic]);
}

static void free_positions(positions *all) {
    if (all->ends) rd_kafka_topic_partition_list_destroy(all->ends);
    if (all->at_time) rd_kafka_topic_partition_list_destroy(all->at_time);
    *all = (positions){0};
}

/* `time` may be RD_KAFKA_OFFSET_END. An offset is negative where no record is that late. */
static bool ask_offsets(const fc_kafka *kafka, int64_t time,
                        rd_kafka_topic_partition_list_t *list) {
    for (int i = 0; i < list->cnt; i++) {
        list->elems[i].offset = time;
        list->elems[i].err = RD_KAFKA_RESP_ERR_NO_ERROR;
    }
    if (rd_kafka_offsets_for_times(kafka->admin.client.handle, list, ANSWER_MS)) return false;
    for (int i = 0; i < list->cnt; i++)
        if (list->elems[i].err) return false;
    return true;
}

static bool read_positions(const fc_kafka *kafka, positions *now) {
    now->ends = rd_kafka_topic_partition_list_new(0);
    for (fc_topic topic = 0; topic < FC_TOPIC_COUNT; topic++)
        rd_kafka_topic_partition_list_add_range(now->ends, kafka->cluster.topic_names[topic], 0,
                                                kafka->existing[topic] - 1);
    now->at_time = rd_kafka_topic_partition_list_copy(now->ends);
    now->time_ms = fc_wall_ms() + 1;
    if (now->ends->cnt == 0 || !ask_offsets(kafka, RD_KAFKA_OFFSET_END, now->ends) ||
        !ask_offsets(kafka, now->time_ms, now->at_time))
        return false;
    for (int i = 0; i < now->ends->cnt; i++) {
        int64_t *offset = &now->at_time->elems[i].offset;
        if (*offset < 0 || *offset > now->ends->elems[i].offset)
            *offset = now->ends->elems[i].offset;
    }
    return true;
}

/* An offset that has fallen, to `highest_proof` or below, shows a new log. */
static void compare(fc_kafka *kafka, const rd_kafka_topic_partition_list_t *before,
                    const rd_kafka_topic_partition_list_t *after, int64_t highest_proof) {
    if (before->cnt != after->cnt) return; /* A reader's topics were still being made. */
    for (int i = 0; i < before->cnt; i++) {
        const rd_kafka_topic_partition_t *now = &after->elems[i];
        if (now->offset < 0 || now->offset >= before->elems[i].offset ||
            now->offset > highest_proof)
            continue;
        for (fc_topic topic = 0; topic < FC_TOPIC_COUNT; topic++)
            if (strcmp(now->topic, kafka->cluster.topic_names[topic]) == 0)
                fc_kafka_note_remade(kafka, topic);
    }
}

/* The old positions are checked after the new are read, so the two are of the same logs. */
static bool check_logs(fc_kafka_watch *watch) {
    positions now = {0};
    bool is_answered = read_positions(watch->kafka, &now);
    if (is_answered && watch->last.ends) {
        rd_kafka_topic_partition_list_t *again =
            rd_kafka_topic_partition_list_copy(watch->last.at_time);
        compare(watch->kafka, watch->last.ends, now.ends, INT64_MAX);
        is_answered = ask_offsets(watch->kafka, watch->last.time_ms, again);
        if (is_answered) compare(watch->kafka, watch->last.at_time, again, 0);
        rd_kafka_topic_partition_list_destroy(again);
    }
    free_positions(is_answered ? &watch->last : &now);
    if (!is_answered) return false;
    watch->last = now;
    if (watch->kafka->existing[FC_TOPIC_RUNS])
        watch->kafka->runs_end = rd_kafka_topic_partition_list_find(
                                     now.ends, watch->kafka->cluster.topic_names[FC_TOPIC_RUNS], 0)
                                     ->offset;
    return true;
}

static bool lacks_partitions(const rd_kafka_metadata_topic_t *entry, int32_t count) {
    if (!entry || count == 0) return false;
    if (entry->err) return entry->err == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART;
    return entry->partition_cnt < count;
}

/* Gives true if all the topics are there. */
static bool check_topics(fc_kafka_watch *watch) {
    fc_kafka *kafka = watch->kafka;
    const rd_kafka_metadata_t *metadata = NULL;
    if (rd_kafka_metadata(kafka->admin.client.handle, 0, NULL, &metadata, ANSWER_MS)) return false;
    bool is_whole = true;
    for (fc_topic topic = 0; topic < FC_TOPIC_COUNT; topic++) {
        int64_t *since_ms = &watch->missing_since_ms[topic];
        const rd_kafka_metadata_topic_t *entry =
            fc_kafka_topic_entry(&kafka->cluster, metadata, topic);
        if (entry && !fc_kafka_topic_is_table(topic) &&
            entry->partition_cnt > kafka->base.grown_partitions[topic])
            kafka->base.grown_partitions[topic] = entry->partition_cnt;
        if (!lacks_partitions(entry, kafka->existing[topic])) {
            *since_ms = 0;
            continue;
        }
        is_whole = false;
        if (!*since_ms) *since_ms = fc_monotonic_ms();
        if (fc_monotonic_ms() - *since_ms >= PROPAGATION_MS)
            fc_queue_lose(&kafka->base, "the queue is gone: the topic %s was deleted",
                          kafka->cluster.topic_names[topic]);
    }
    rd_kafka_metadata_destroy(metadata);
    return is_whole;
}

/* Brokers that do not answer prove nothing, and the caller will meet that fault itself. */
static void check(fc_kafka_watch *watch) {
    const int64_t began_ms = fc_monotonic_ms();
    const bool is_answered = check_topics(watch) && check_logs(watch);
    watch->checked_ms = is_answered ? began_ms : fc_monotonic_ms();
}

static bool is_overdue(const fc_kafka_watch *watch) {
    return fc_monotonic_ms() - watch->checked_ms > OVERDUE_MS;
}

void fc_kafka_watch_check(fc_queue *queue, bool is_urgent) {
    fc_kafka_watch *watch = ((fc_kafka *)queue)->watch;
    if (!is_urgent && !is_overdue(watch)) return;
    pthread_mutex_lock(&watch->lock);
    if (!queue->is_lost && (is_urgent || is_overdue(watch))) check(watch);
    pthread_mutex_unlock(&watch->lock);
}

static void *keep_checking(void *context) {
    fc_kafka_watch *watch = context;
    pthread_mutex_lock(&watch->lock);
    while (!watch->must_stop && !watch->kafka->base.is_lost) {
        const struct timespec deadline = fc_wall_deadline(PERIOD_MS);
        if (pthread_cond_timedwait(&watch->stopping, &watch->lock, &deadline) && !watch->must_stop)
            check(watch);
    }
    pthread_mutex_unlock(&watch->lock);
    return NULL;
}

static void free_watch(fc_kafka_watch *watch) {
    free_positions(&watch->last);
    pthread_cond_destroy(&watch->stopping);
    pthread_mutex_destroy(&watch->lock);
    free(watch);
}

fc_status fc_kafka_watch_start(fc_kafka *kafka, fc_error *err) {
    fc_kafka_watch *watch = fc_alloc(1, sizeof *watch);
    watch->kafka = kafka;
    pthread_mutex_init(&watch->lock, NULL);
    pthread_cond_init(&watch->stopping, NULL);
    check_logs(watch);
    watch->checked_ms = fc_monotonic_ms();
    const fc_status status = fc_thread_start(keep_checking, watch, &watch->thread, err);
    if (status == FC_OK)
        kafka->watch = watch;
    else
        free_watch(watch);
    return status;
}

void fc_kafka_watch_stop(fc_kafka_watch *watch) {
    if (!watch) return;
    pthread_mutex_lock(&watch->lock);
    watch->must_stop = true;
    pthread_cond_signal(&watch->stopping);
    pthread_mutex_unlock(&watch->lock);
    pthread_join(watch->thread, NULL);
    free_watch(watch);
}
