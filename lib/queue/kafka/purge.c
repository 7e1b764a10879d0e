/* Purging. Kafka cannot find records by key, so one pass over the topics lists the keys that are
 * live, in a temporary database that keeps memory flat however many there are. The pass leaps over
 * the stretches that are known to be kept.
 *
 * Brokers delete or compact only segments that are closed, and close one only on a write that is
 * segment.ms later than its first. So a purge ends with a tombstone that is dated that far ahead.
 */
#include "base/clock.h"
#include "queue/kafka/kafka.h"
#include "queue/kafka/topics.h"
#include "queue/kafka/tuning.h"

#include <sqlite3.h>

#define CLOSING_KEY "fedcast.close-segment"

enum { MOST_AHEAD_MS = 55 * 60 * 1000 }; /* Kafka 4 refuses an hour. */

typedef enum query {
    ADD_RECORD,
    REMOVE_KEY,
    LIST_RUNS,
    END_RUN,
    FIRST_KEPT,
    LIST_ENDED,
    QUERY_COUNT,
} query;

/* `log` numbers a partition among those of all topics; `run` is NULL for a foreign key. */
static const char schema[] =
    "PRAGMA journal_mode = OFF; BEGIN;"
    "CREATE TABLE live(log, key, run, first, bytes, newest, PRIMARY KEY(log, key))"
    " WITHOUT ROWID;"
    "CREATE TABLE ended(run PRIMARY KEY) WITHOUT ROWID";

static const char *const query_texts[QUERY_COUNT] = {
    [ADD_RECORD] = ("INSERT INTO live VALUES(?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO UPDATE"
                    " SET bytes = bytes + ?5, newest = max(newest, ?6)"),
    [REMOVE_KEY] = "DELETE FROM live WHERE log = ?1 AND key = ?2",
    [LIST_RUNS] = "SELECT run, max(newest) FROM live WHERE run NOT NULL GROUP BY run",
    [END_RUN] = "INSERT INTO ended VALUES(?1)",
    [FIRST_KEPT] = ("SELECT coalesce(min(first), ?2) FROM live"
                    " WHERE log = ?1 AND (run IS NULL OR run NOT IN ended)"),
    [LIST_ENDED] = "SELECT key, bytes FROM live WHERE log = ?1 AND run IN ended",
};

typedef struct partition_log {
    fc_topic topic;
    int32_t partition;
    int64_t first, end; /* Of the records and tombstones that were seen; `first` is -1 if none. */
    int64_t newest_ms;
    bool has_values;
} partition_log;

typedef struct purge {
    fc_kafka *kafka;
    sqlite3 *db;
    sqlite3_stmt *queries[QUERY_COUNT];
    fc_buffer logs; /* Of partition_log; the last is the one being scanned. */
    fc_buffer kept; /* Of fc_stretch, in the order of their first offsets. */
    bool db_failed, has_freed;
} purge;

static fc_status fail_db(const purge *self, fc_error *err) {
    return fc_fail(err, FC_ERR_SYSTEM, "cannot list keys in a temporary file: %s",
                   sqlite3_errmsg(self->db));
}

static fc_status open_db(purge *self, fc_error *err) {
    if (sqlite3_open("", &self->db) || sqlite3_exec(self->db, schema, NULL, NULL, NULL))
        return fail_db(self, err);
    for (query i = 0; i < QUERY_COUNT; i++)
        if (sqlite3_prepare_v2(self->db, query_texts[i], -1, &self->queries[i], NULL))
            return fail_db(self, err);
    return FC_OK;
}

static void bind_bytes(sqlite3_stmt *statement, int index, fc_bytes bytes) {
    sqlite3_bind_blob(statement, index, bytes.size ? (const void *)bytes.data : "", (int)bytes.size,
                      SQLITE_STATIC);
}

static fc_bytes column_bytes(sqlite3_stmt *statement, int index) {
    const uint8_t *data = sqlite3_column_blob(statement, index);
    return (fc_bytes){data, (size_t)sqlite3_column_bytes(statement, index)};
}

static bool execute(sqlite3_stmt *statement) {
    sqlite3_step(statement);
    return sqlite3_reset(statement) == SQLITE_OK;
}

static bool list_record(void *context, const fc_record *record) {
    purge *self = context;
    const size_t index = FC_ITEM_COUNT(partition_log, &self->logs) - 1;
    partition_log *log = &FC_ITEMS(partition_log, &self->logs)[index];
    if (log->first < 0) log->first = record->offset;
    log->newest_ms = FC_MAX(log->newest_ms, record->timestamp_ms);
    log->has_values |= record->value.data != NULL;
    if (log->topic == FC_TOPIC_RUNS) return true;

    sqlite3_stmt *statement = self->queries[record->value.data ? ADD_RECORD : REMOVE_KEY];
    sqlite3_clear_bindings(statement);
    sqlite3_bind_int64(statement, 1, (int64_t)index);
    bind_bytes(statement, 2, record->key);
    if (record->value.data) {
        fc_bytes run;
        int64_t round;
        if (fc_key_parse(record->key, &run, &round)) bind_bytes(statement, 3, run);
        sqlite3_bind_int64(statement, 4, record->offset);
        sqlite3_bind_int64(statement, 5, (int64_t)(record->key.size + record->value.size));
        sqlite3_bind_int64(statement, 6, record->timestamp_ms);
    }
    self->db_failed = !execute(statement);
    return !self->db_failed;
}

typedef struct approach {
    purge *purge;
    const fc_stretch *stretch;
    bool is_confirmed;
} approach;

static bool list_before_stretch(void *context, const fc_record *record) {
    const approach *to = context;
    return list_record(to->purge, record) && record->offset + 1 < to->stretch->first;
}

static bool confirm_stretch(void *context, const fc_record *record) {
    approach *to = context;
    to->is_confirmed = record->offset == to->stretch->last && record->value.data &&
                       fc_bytes_equal(record->key, fc_bytes_of(to->stretch->last_key));
    if (!to->is_confirmed) return false;
    fc_record stand_in = *record;
    stand_in.offset = to->stretch->first;
    list_record(to->purge, &stand_in);
    return false;
}

/* Lists the log up to the stretch, and moves the scan past it if it is where it should be. */
static fc_status leap(purge *self, const fc_stretch *stretch, fc_scan *scan, fc_error *err) {
    approach to = {self, stretch, false};
    fc_status status = scan->offset < stretch->first
                           ? fc_kafka_scan_log(self->kafka, scan, list_before_stretch, &to, err)
                           : FC_OK;
    if (status != FC_OK || self->db_failed || scan->offset > stretch->last) return status;
    fc_scan probe = *scan;
    probe.offset = stretch->last;
    status = fc_kafka_scan_log(self->kafka, &probe, confirm_stretch, &to, err);
    if (to.is_confirmed) scan->offset = stretch->last + 1;
    return status;
}

static fc_status list_log(purge *self, partition_log *log, fc_error *err) {
    fc_scan scan = {.topic = log->topic, .partition = log->partition, .reach = FC_SCAN_SETTLED};
    fc_status status = FC_OK;
    for (size_t i = 0;
         status == FC_OK && !self->db_failed && i < FC_ITEM_COUNT(fc_stretch, &self->kept); i++) {
        const fc_stretch *stretch = &FC_ITEMS(fc_stretch, &self->kept)[i];
        if (stretch->topic == log->topic && stretch->partition == log->partition)
            status = leap(self, stretch, &scan, err);
    }
    if (status == FC_OK && !self->db_failed)
        status = fc_kafka_scan_log(self->kafka, &scan, list_record, self, err);
    log->end = scan.offset;
    return status == FC_OK && self->db_failed ? fail_db(self, err) : status;
}

static fc_status list_topic(purge *self, fc_topic topic, fc_error *err) {
    fc_status status = FC_OK;
    for (int32_t i = 0; status == FC_OK && i < self->kafka->base.partitions[topic]; i++) {
        partition_log *log = FC_PUSH(partition_log, &self->logs);
        *log = (partition_log){.topic = topic, .partition = i, .first = -1};
        status = list_log(self, log, err);
    }
    return status;
}

static int compare_stretches(const void *left, const void *right) {
    const fc_stretch *a = left, *b = right;
    return (a->first > b->first) - (a->first < b->first);
}

static void learn_kept(purge *self, const fc_purge *asked) {
    if (asked->list_kept) asked->list_kept(asked->context, &self->kept);
    if (self->kept.size > 0)
        qsort(self->kept.data, FC_ITEM_COUNT(fc_stretch, &self->kept), sizeof(fc_stretch),
              compare_stretches);
}

static fc_status choose_runs(purge *self, fc_run_filter ended, void *context, fc_error *err) {
    sqlite3_stmt *runs = self->queries[LIST_RUNS], *end_run = self->queries[END_RUN];
    while (sqlite3_step(runs) == SQLITE_ROW) {
        const fc_bytes run = column_bytes(runs, 0);
        if (!ended(context, run, sqlite3_column_int64(runs, 1))) continue;
        bind_bytes(end_run, 1, run);
        if (!execute(end_run)) return fail_db(self, err);
    }
    return sqlite3_reset(runs) == SQLITE_OK ? FC_OK : fail_db(self, err);
}

static partition_log *log_at(const purge *self, size_t index) {
    return &FC_ITEMS(partition_log, &self->logs)[index];
}

/* The offset of the log's first live record, or its end. */
static fc_status find_first_kept(purge *self, size_t index, int64_t *kept, fc_error *err) {
    sqlite3_stmt *first_kept = self->queries[FIRST_KEPT];
    sqlite3_bind_int64(first_kept, 1, (int64_t)index);
    sqlite3_bind_int64(first_kept, 2, log_at(self, index)->end);
    if (sqlite3_step(first_kept) != SQLITE_ROW) return fail_db(self, err);
    *kept = sqlite3_column_int64(first_kept, 0);
    sqlite3_reset(first_kept);
    return FC_OK;
}

/* Also for keys in a prefix that is trimmed, since their segment may stay for its other records. */
static fc_status bury_keys(purge *self, size_t index, int64_t *buried, uint64_t *freed_bytes,
                           fc_error *err) {
    const partition_log *log = log_at(self, index);
    fc_kafka_producer *producer = NULL;
    fc_status status = fc_kafka_sender_borrow(self->kafka->sender, &producer, err);
    if (status != FC_OK) return status;

    fc_kafka_batch batch = FC_KAFKA_BATCH_INIT;
    sqlite3_stmt *keys = self->queries[LIST_ENDED];
    sqlite3_bind_int64(keys, 1, (int64_t)index);
    while (sqlite3_step(keys) == SQLITE_ROW) {
        const fc_record record = {
            .topic = log->topic, .partition = log->partition, .key = column_bytes(keys, 0)};
        if (!fc_kafka_produce(producer, &batch, &record, FC_KAFKA_TOMBSTONE, NULL)) break;
        ++*buried;
        *freed_bytes += (uint64_t)sqlite3_column_int64(keys, 1);
    }
    status = fc_kafka_batch_await(producer, &batch, err);
    fc_kafka_sender_give_back(self->kafka->sender);
    return sqlite3_reset(keys) == SQLITE_OK ? status : fail_db(self, err);
}

/* Sets *start to where the new segment begins. It is -1 if the brokers refuse the date, and the old
 * segment then closes at a later write. */
static fc_status close_segment(purge *self, const partition_log *log, int64_t *start,
                               fc_error *err) {
    const int64_t now_ms = fc_wall_ms();
    /* The open segment may itself begin with the tombstone of an earlier purge. */
    const int64_t newest_ms = FC_MIN(FC_MAX(now_ms, log->newest_ms), now_ms + MOST_AHEAD_MS);
    fc_record record = {.topic = log->topic,
                        .partition = log->partition,
                        .offset = -1,
                        .timestamp_ms =
                            FC_MIN(newest_ms + FC_KAFKA_SEGMENT_MS + 1000, now_ms + MOST_AHEAD_MS),
                        .key = fc_bytes_of(CLOSING_KEY)};
    fc_kafka_producer *producer = NULL;
    fc_status status = fc_kafka_sender_borrow(self->kafka->sender, &producer, err);
    if (status != FC_OK) return status;
    fc_kafka_batch batch = FC_KAFKA_BATCH_INIT;
    fc_kafka_produce(producer, &batch, &record, FC_KAFKA_DATED_TOMBSTONE, &record);
    status = fc_kafka_batch_await(producer, &batch, err);
    fc_kafka_sender_give_back(self->kafka->sender);
    *start = record.offset;
    return batch.failure == RD_KAFKA_RESP_ERR_INVALID_TIMESTAMP ? FC_OK : status;
}

static fc_status purge_log(purge *self, size_t index, uint64_t *freed_bytes, fc_error *err) {
    const partition_log *log = log_at(self, index);
    /* A log that shows nothing may still have trimmed or aborted records in its open segment. */
    if (log->first < 0 ? log->end == 0 : !log->has_values) return FC_OK;
    int64_t kept = 0, buried = 0, start = -1;
    fc_status status = find_first_kept(self, index, &kept, err);
    if (status == FC_OK) status = bury_keys(self, index, &buried, freed_bytes, err);
    if (status != FC_OK) return status;

    const bool is_dead = kept == log->end;
    self->has_freed |= buried > 0;
    if (is_dead || buried > 0) status = close_segment(self, log, &start, err);
    /* Then nobody else has written since the log was read. */
    if (is_dead && start == log->end + buried) kept = start;
    if (status != FC_OK || kept <= log->first) return status;
    status = fc_kafka_trim(&self->kafka->admin, log->topic, log->partition, kept, err);
    return status == FC_ERR_SYSTEM ? FC_OK : status; /* If it is forbidden, tombstones will do. */
}

/* So that compaction drops the superseded records of the runs that were freed. */
static fc_status close_segment_of_runs(purge *self, fc_error *err) {
    const size_t index = FC_ITEM_COUNT(partition_log, &self->logs);
    const fc_status status = list_topic(self, FC_TOPIC_RUNS, err);
    return status == FC_OK ? close_segment(self, log_at(self, index), &(int64_t){0}, err) : status;
}

fc_status fc_kafka_purge(fc_queue *queue, const fc_purge *asked, uint64_t *freed_bytes,
                         fc_error *err) {
    purge self = {.kafka = (fc_kafka *)queue};
    fc_status status = fc_kafka_check_writable(self.kafka, err);
    if (status == FC_OK) status = open_db(&self, err);
    if (status == FC_OK) learn_kept(&self, asked);
    for (fc_topic topic = 0; status == FC_OK && topic < FC_TOPIC_COUNT; topic++)
        if (topic != FC_TOPIC_RUNS) status = list_topic(&self, topic, err);
    if (status == FC_OK) status = choose_runs(&self, asked->ended, asked->context, err);

    for (size_t i = 0; status == FC_OK && i < FC_ITEM_COUNT(partition_log, &self.logs); i++)
        status = purge_log(&self, i, freed_bytes, err);
    if (status == FC_OK && self.has_freed) status = close_segment_of_runs(&self, err);
    fc_kafka_cache_clear(self.kafka->clients);

    for (query i = 0; i < QUERY_COUNT; i++)
        sqlite3_finalize(self.queries[i]);
    sqlite3_close(self.db);
    fc_buffer_free(&self.kept);
    fc_buffer_free(&self.logs);
    return status;
}

fc_status fc_kafka_delete_run_keys(fc_queue *queue, const fc_bytes *keys, size_t count,
                                   fc_error *err) {
    purge self = {.kafka = (fc_kafka *)queue};
    fc_kafka_producer *producer = NULL;
    fc_status status = fc_kafka_check_writable(self.kafka, err);
    if (status == FC_OK) status = fc_kafka_sender_borrow(self.kafka->sender, &producer, err);
    if (status != FC_OK) return status;

    fc_kafka_batch batch = FC_KAFKA_BATCH_INIT;
    for (size_t i = 0; i < count; i++) {
        const fc_record record = {.topic = FC_TOPIC_RUNS, .key = keys[i]};
        if (!fc_kafka_produce(producer, &batch, &record, FC_KAFKA_TOMBSTONE, NULL)) break;
    }
    status = fc_kafka_batch_await(producer, &batch, err);
    fc_kafka_sender_give_back(self.kafka->sender);
    if (status == FC_OK) status = close_segment_of_runs(&self, err);
    fc_buffer_free(&self.logs);
    return status;
}
