#include "queue/kafka/cursor.h"

#include "base/clock.h"
#include "queue/kafka/admin.h"

enum {
    MAX_IDLE_FOLLOWERS = 32,
    MAX_IDLE_READERS = 6,
    MAX_IDLE_MS = 30000,
    MAX_STRIDE = 16, /* Offsets that are cheaper to read through than to seek over. */
};

/* It uses librdkafka's simple consumer, which needs no group and so no coordinator or rights. */
struct fc_kafka_cursor {
    fc_kafka_client client;
    rd_kafka_queue_t *fetched;
    bool follows;

    fc_topic topic;
    int32_t partition;
    bool streaming;
    bool fresh; /* The stream began after the cursor was borrowed. */
    bool has_missed;
    int64_t position; /* Of the stream, which may be short of */
    int64_t wanted;   /* the offset asked for. */
    fc_kafka_intake intake;

    rd_kafka_message_t *message; /* Behind the last record. */
    fc_buffer headers;

    fc_kafka_cursor *next; /* In the pool. */
    int64_t idle_since_ms;
};

struct fc_kafka_pool {
    fc_kafka_cluster *cluster;
    pthread_mutex_t lock;
    fc_kafka_cursor *idle; /* The last one used comes first. */
};

static void drop_message(fc_kafka_cursor *cursor) {
    if (cursor->message) rd_kafka_message_destroy(cursor->message);
    cursor->message = NULL;
}

static const rd_kafka_message_t *take_message(fc_kafka_cursor *cursor, int wait_ms) {
    drop_message(cursor);
    cursor->message = rd_kafka_consume_queue(cursor->fetched, wait_ms);
    return cursor->message;
}

void fc_kafka_cursor_stop(fc_kafka_cursor *cursor) {
    if (!cursor->streaming) return;
    cursor->streaming = false;
    rd_kafka_consume_stop(cursor->client.topics[cursor->topic], cursor->partition);
    while (take_message(cursor, 0)) {
    }
}

static fc_status start(fc_kafka_cursor *cursor, fc_error *err) {
    fc_kafka_client *client = &cursor->client;
    if (!client->topics[cursor->topic]) {
        fc_status status = fc_kafka_client_add_topics(client, cursor->topic, cursor->topic, err);
        if (status == FC_OK) status = fc_kafka_client_find_leaders(client, err);
        if (status != FC_OK) return status;
    }
    if (rd_kafka_consume_start_queue(client->topics[cursor->topic], cursor->partition,
                                     cursor->wanted, cursor->fetched))
        return fc_kafka_fail(client->cluster, rd_kafka_last_error(), NULL, err);
    cursor->position = cursor->wanted;
    cursor->streaming = cursor->fresh = true;
    cursor->intake = (fc_kafka_intake){0};
    return FC_OK;
}

static void wake(fc_kafka_cursor *cursor) {
    rd_kafka_topic_partition_list_t *list = fc_kafka_partitions(
        cursor->client.cluster, cursor->topic, cursor->partition, cursor->partition);
    fc_kafka_client_wake(&cursor->client, list);
    rd_kafka_topic_partition_list_destroy(list);
    cursor->intake = (fc_kafka_intake){0};
}

/* Moves past the record that was just taken. Gives false if it comes before those wanted. */
static bool accept_record(fc_kafka_cursor *cursor, fc_record *record) {
    const rd_kafka_message_t *message = cursor->message;
    cursor->intake.bytes += message->len;
    cursor->intake.messages++;
    cursor->position = message->offset + 1;
    if (message->offset < cursor->wanted) return false;
    cursor->wanted = cursor->position;
    *record = fc_kafka_record(message, cursor->topic, &cursor->headers);
    return true;
}

/* Deals with a message that is no record, and sets *ended if it shows the partition's end. */
static fc_status accept_notice(fc_kafka_cursor *cursor, bool *ended, fc_error *err) {
    const rd_kafka_message_t *message = cursor->message;
    if (message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
        cursor->wanted = FC_MAX(cursor->wanted, message->offset);
        *ended = cursor->fresh;
        fc_kafka_cursor_stop(cursor);
        return FC_OK;
    }
    if (message->err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET) {
        /* The offset has been trimmed away, or lies beyond the end. */
        int64_t first = 0;
        fc_kafka_cursor_stop(cursor);
        const fc_status status = fc_kafka_edge(&cursor->client, cursor->topic, cursor->partition,
                                               RD_KAFKA_OFFSET_BEGINNING, &first, err);
        *ended = cursor->fresh && cursor->position >= first;
        cursor->has_missed |= cursor->wanted < first;
        cursor->wanted = FC_MAX(cursor->wanted, first);
        return status;
    }
    if (fc_kafka_status(message->err) == FC_ERR_UNAVAILABLE) return FC_OK; /* It is retried. */
    return fc_kafka_fail(cursor->client.cluster, message->err, rd_kafka_message_errstr(message),
                         err);
}

fc_status fc_kafka_cursor_next(fc_kafka_cursor *cursor, int wait_ms, fc_kafka_find *found,
                               fc_record *record, fc_error *err) {
    const int64_t deadline = fc_monotonic_ms() + wait_ms;
    fc_status status = FC_OK;
    bool ended = false;
    *found = FC_KAFKA_NOTHING;
    while (status == FC_OK && !ended) {
        if (!cursor->streaming) {
            status = start(cursor, err);
            if (status != FC_OK) return status;
        } else if (!take_message(cursor, 0)) {
            if (cursor->wanted - cursor->position > MAX_STRIDE) {
                fc_kafka_cursor_stop(cursor);
                continue;
            }
            if (!cursor->follows || fc_kafka_intake_is_heavy(cursor->intake)) wake(cursor);
        }
        if (!cursor->message) {
            const int64_t left_ms = deadline - fc_monotonic_ms();
            if (left_ms <= 0 || !take_message(cursor, (int)left_ms)) return FC_OK;
        }
        if (cursor->message->err) {
            status = accept_notice(cursor, &ended, err);
        } else if (accept_record(cursor, record)) {
            *found = FC_KAFKA_RECORD;
            return FC_OK;
        }
    }
    if (ended) *found = FC_KAFKA_END;
    return status;
}

bool fc_kafka_cursor_next_at_hand(fc_kafka_cursor *cursor, fc_record *record) {
    if (!cursor->streaming || !take_message(cursor, 0)) return false;
    if (!cursor->message->err) return accept_record(cursor, record);
    fc_kafka_cursor_stop(cursor); /* Whoever goes on from here meets the notice again. */
    return false;
}

size_t fc_kafka_cursor_count_at_hand(const fc_kafka_cursor *cursor) {
    return rd_kafka_queue_length(cursor->fetched);
}

int64_t fc_kafka_cursor_offset(const fc_kafka_cursor *cursor) {
    return cursor->wanted;
}

bool fc_kafka_cursor_has_missed_records(const fc_kafka_cursor *cursor) {
    return cursor->has_missed;
}

fc_status fc_kafka_cursor_visible_end(const fc_kafka_cursor *cursor, int64_t *end, fc_error *err) {
    return fc_kafka_edge(&cursor->client, cursor->topic, cursor->partition, RD_KAFKA_OFFSET_END,
                         end, err);
}

static void free_cursors(fc_kafka_cursor *cursor) {
    for (fc_kafka_cursor *next; cursor; cursor = next) {
        next = cursor->next;
        fc_kafka_cursor_stop(cursor);
        drop_message(cursor);
        if (cursor->fetched) rd_kafka_queue_destroy(cursor->fetched);
        fc_kafka_client_close(&cursor->client);
        fc_buffer_free(&cursor->headers);
        free(cursor);
    }
}

static fc_status new_cursor(fc_kafka_cluster *cluster, bool follows, fc_kafka_cursor **out,
                            fc_error *err) {
    fc_kafka_cursor *cursor = fc_alloc(1, sizeof *cursor);
    rd_kafka_conf_t *conf = fc_kafka_settings_conf(
        &cluster->settings, follows ? FC_KAFKA_FOLLOWER : FC_KAFKA_READER, NULL);
    const fc_status status =
        fc_kafka_client_open(cluster, RD_KAFKA_CONSUMER, conf, &cursor->client, err);
    if (status != FC_OK) {
        free(cursor);
        return status;
    }
    cursor->follows = follows;
    cursor->fetched = rd_kafka_queue_new(cursor->client.handle);
    *out = cursor;
    return FC_OK;
}

fc_kafka_pool *fc_kafka_pool_new(fc_kafka_cluster *cluster) {
    fc_kafka_pool *pool = fc_alloc(1, sizeof *pool);
    pool->cluster = cluster;
    pthread_mutex_init(&pool->lock, NULL);
    return pool;
}

void fc_kafka_pool_free(fc_kafka_pool *pool) {
    if (!pool) return;
    free_cursors(pool->idle);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

/* Whether the cursor's stream will come to the scan's offset, and is worth keeping for that. */
static bool leads_to(const fc_kafka_cursor *cursor, const fc_scan *scan) {
    if (!cursor->streaming || cursor->topic != scan->topic || cursor->partition != scan->partition)
        return false;
    return cursor->position <= scan->offset &&
           (cursor->follows || scan->offset - cursor->position <= MAX_STRIDE);
}

/* The link to the idle cursor that suits the scan best, or NULL if a new one would. */
static fc_kafka_cursor **choose(fc_kafka_pool *pool, const fc_scan *scan, bool follows) {
    fc_kafka_cursor **nearest = NULL, **stopped = NULL, **oldest = NULL;
    int count = 0;
    for (fc_kafka_cursor **link = &pool->idle; *link; link = &(*link)->next) {
        const fc_kafka_cursor *cursor = *link;
        if (cursor->follows != follows) continue;
        if (leads_to(cursor, scan) && (!nearest || cursor->position > (*nearest)->position))
            nearest = link;
        if (!cursor->streaming && !stopped) stopped = link;
        oldest = link;
        count++;
    }
    if (nearest) return nearest;
    if (stopped) return stopped;
    return !follows && count >= MAX_IDLE_READERS / 2 ? oldest : NULL;
}

fc_status fc_kafka_pool_borrow(fc_kafka_pool *pool, const fc_scan *scan, fc_kafka_cursor **out,
                               fc_error *err) {
    const bool follows = scan->reach == FC_SCAN_FOLLOW;
    pthread_mutex_lock(&pool->lock);
    fc_kafka_cursor **link = choose(pool, scan, follows);
    fc_kafka_cursor *cursor = link ? *link : NULL;
    if (cursor) *link = cursor->next;
    pthread_mutex_unlock(&pool->lock);

    if (!cursor) {
        const fc_status status = new_cursor(pool->cluster, follows, &cursor, err);
        if (status != FC_OK) return status;
    }
    if (!leads_to(cursor, scan)) fc_kafka_cursor_stop(cursor);
    cursor->next = NULL;
    cursor->topic = scan->topic;
    cursor->partition = scan->partition;
    cursor->wanted = scan->offset;
    cursor->fresh = cursor->has_missed = false;
    *out = cursor;
    return FC_OK;
}

/* Unlinks the cursors that are too many or have been idle too long, and gives them as a list. */
static fc_kafka_cursor *take_surplus(fc_kafka_pool *pool, int64_t now_ms) {
    fc_kafka_cursor *surplus = NULL;
    int followers = 0, readers = 0;
    for (fc_kafka_cursor **link = &pool->idle; *link;) {
        fc_kafka_cursor *cursor = *link;
        const bool too_many =
            cursor->follows ? ++followers > MAX_IDLE_FOLLOWERS : ++readers > MAX_IDLE_READERS;
        if (too_many || now_ms - cursor->idle_since_ms > MAX_IDLE_MS) {
            *link = cursor->next;
            cursor->next = surplus;
            surplus = cursor;
        } else {
            link = &cursor->next;
        }
    }
    return surplus;
}

void fc_kafka_pool_give_back(fc_kafka_pool *pool, fc_kafka_cursor *cursor, bool failed) {
    if (failed) {
        free_cursors(cursor);
        return;
    }
    drop_message(cursor);
    cursor->idle_since_ms = fc_monotonic_ms();
    pthread_mutex_lock(&pool->lock);
    cursor->next = pool->idle;
    pool->idle = cursor;
    fc_kafka_cursor *surplus = take_surplus(pool, cursor->idle_since_ms);
    pthread_mutex_unlock(&pool->lock);
    free_cursors(surplus);
}
