/* Reading a user's topic up to where it ended at one moment. */
#include "queue/kafka/user_topic.h"

#include <inttypes.h>

enum {
    POLL_MS = 50,
    RECORDS_PER_BEAT = 1024,
    /* Java's clients have 60 s for a transaction, and brokers look for late ones every 10 s. */
    PATIENCE_MS = 90000,
};

typedef struct reading {
    fc_user_topic *topic;
    fc_topic which;
    fc_pulse pulse;
    fc_user_record_visitor *visit;
    void *context;
} reading;

static fc_status report_stall(const reading *r, const fc_scan *scan, bool is_held, fc_error *err) {
    if (!is_held) return fc_kafka_fail(&r->topic->cluster, RD_KAFKA_RESP_ERR__TIMED_OUT, NULL, err);
    return fc_fail(err, FC_ERR_UNAVAILABLE,
                   "%s, partition %" PRId32 ": a transaction at offset %" PRId64
                   " has been open for %d s, and hides the records after it",
                   r->topic->cluster.topic_names[r->which], scan->partition, scan->offset,
                   PATIENCE_MS / 1000);
}

static fc_status read_to(const reading *r, fc_kafka_cursor *cursor, fc_scan *scan, int64_t end,
                         fc_error *err) {
    int64_t stalled_ms = 0;
    for (size_t count = 0; scan->offset < end; count++) {
        fc_kafka_find found;
        fc_record record;
        fc_status status = fc_kafka_cursor_next(cursor, POLL_MS, &found, &record, err);
        if (status != FC_OK) return status;
        if (fc_kafka_cursor_has_missed_records(cursor))
            return fc_fail(err, FC_ERR_GONE,
                           "%s, partition %" PRId32 ": records from offset %" PRId64
                           " on were deleted before they could be read: try again",
                           r->topic->cluster.topic_names[r->which], scan->partition, scan->offset);
        const bool has_moved = fc_kafka_cursor_offset(cursor) > scan->offset;
        scan->offset = fc_kafka_cursor_offset(cursor);
        if ((!has_moved || count % RECORDS_PER_BEAT == 0) && !fc_pulse_beat(r->pulse))
            return fc_fail(err, FC_ERR_STOPPED, "interrupted");
        if (found == FC_KAFKA_RECORD && record.offset < end)
            status = r->visit(r->context, &record, err);
        if (status != FC_OK) return status;

        stalled_ms = has_moved ? 0 : stalled_ms + POLL_MS;
        if (has_moved) continue;
        const bool is_held = found == FC_KAFKA_END;
        if (is_held) fc_sleep_ms(POLL_MS);
        if (stalled_ms >= PATIENCE_MS) return report_stall(r, scan, is_held, err);
    }
    return FC_OK;
}

static fc_status read_partition(const reading *r, int32_t partition, int64_t end, fc_error *err) {
    fc_scan scan = {.topic = r->which, .partition = partition, .reach = FC_SCAN_SETTLED};
    if (end == 0) return FC_OK;
    fc_status status = fc_kafka_edge(&r->topic->admin.client, r->which, partition,
                                     RD_KAFKA_OFFSET_BEGINNING, &scan.offset, err);
    if (status != FC_OK || scan.offset >= end) return status;
    fc_kafka_cursor *cursor = NULL;
    status = fc_kafka_pool_borrow(r->topic->pool, &scan, &cursor, err);
    if (status != FC_OK) return status;
    status = read_to(r, cursor, &scan, end, err);
    fc_kafka_cursor_stop(cursor);
    fc_kafka_pool_give_back(r->topic->pool, cursor, status != FC_OK);
    return status;
}

fc_status fc_kafka_users_read(fc_user_topic *topic, fc_topic which, fc_pulse pulse,
                              fc_user_record_visitor *visit, void *context, fc_error *err) {
    const reading r = {topic, which, pulse, visit, context};
    rd_kafka_topic_partition_list_t *ends =
        fc_kafka_partitions(&topic->cluster, which, 0, topic->layout.partitions[which] - 1);
    fc_status status = fc_kafka_edges(&topic->admin.client, RD_KAFKA_OFFSET_END, ends, err);
    for (int i = 0; status == FC_OK && i < ends->cnt; i++)
        status = read_partition(&r, ends->elems[i].partition, ends->elems[i].offset, err);
    rd_kafka_topic_partition_list_destroy(ends);
    return status;
}

fc_status fc_user_topic_read(fc_user_topic *topic, fc_pulse pulse, fc_user_record_visitor *visit,
                             void *context, fc_error *err) {
    return fc_kafka_users_read(topic, FC_KAFKA_USERS_RECORDS, pulse, visit, context, err);
}

static bool has_header(const fc_record *record, fc_header header) {
    for (size_t i = 0; i < record->header_count; i++) {
        if (fc_bytes_equal(record->headers[i].name, header.name))
            return fc_bytes_equal(record->headers[i].value, header.value);
    }
    return false;
}

fc_status fc_user_topic_ends_before(const fc_user_topic *topic, fc_place place, bool *is_short,
                                    fc_error *err) {
    int64_t end = 0;
    const fc_status status = fc_kafka_edge(&topic->admin.client, FC_KAFKA_USERS_RECORDS,
                                           place.partition, RD_KAFKA_OFFSET_END, &end, err);
    *is_short = status == FC_OK && end <= place.offset;
    return status;
}

/* A record that is merely absent proves nothing: retention or compaction may have taken it. */
fc_status fc_user_topic_was_remade(fc_user_topic *topic, fc_place place, fc_header header,
                                   bool *was_remade, fc_error *err) {
    const fc_scan scan = {.topic = FC_KAFKA_USERS_RECORDS,
                          .partition = place.partition,
                          .offset = place.offset,
                          .reach = FC_SCAN_VISIBLE};
    *was_remade = place.partition >= topic->layout.partitions[scan.topic];
    if (*was_remade) return FC_OK;
    fc_status status = fc_user_topic_ends_before(topic, place, was_remade, err);
    if (status != FC_OK || *was_remade) return status;

    fc_kafka_cursor *cursor = NULL;
    fc_kafka_find found;
    fc_record record;
    status = fc_kafka_pool_borrow(topic->pool, &scan, &cursor, err);
    if (status != FC_OK) return status;
    status = fc_kafka_cursor_next(cursor, FC_KAFKA_PATIENCE_MS, &found, &record, err);
    *was_remade = status == FC_OK && found == FC_KAFKA_RECORD && record.offset == place.offset &&
                  !has_header(&record, header);
    fc_kafka_pool_give_back(topic->pool, cursor, true);
    return status;
}
