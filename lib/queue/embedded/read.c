#include "base/clock.h"
#include "base/random.h"
#include "queue/embedded/cursor.h"

fc_status fc_embedded_bounds(fc_queue *queue, fc_topic topic, int32_t partition, int64_t *first,
                             int64_t *end, fc_error *err) {
    const int64_t log = fc_log_id(topic, partition), base = fc_record_id(log, 0);
    fc_index_link *link = fc_index_read(fc_embedded_of(queue)->index);
    fc_index_rows *rows = fc_index_query(
        link,
        "SELECT next, coalesce((SELECT min(id) FROM records WHERE id >= ?2 AND id < ?2 + next)"
        " - ?2, next) FROM logs WHERE id = ?1",
        FC_SQL_ARGS(FC_SQL_INT(log), FC_SQL_INT(base)));
    const bool used = fc_index_next(link, rows);
    *end = used ? fc_index_int(rows, 0) : 0;
    *first = used ? fc_index_int(rows, 1) : 0;
    return fc_index_end(link, err);
}

static bool is_of_scans_run(const fc_scan *scan, const fc_record *record) {
    fc_bytes owner, wanted = fc_bytes_of(scan->run ? scan->run : "");
    int64_t round;
    if (!scan->run && !fc_key_parse(scan->sought_key, &wanted, &round)) return false;
    return fc_key_parse(record->key, &owner, &round) && fc_bytes_equal(owner, wanted);
}

static fc_status visit_present(fc_embedded *queue, fc_scan *scan, fc_record_visitor visit,
                               void *context, fc_error *err) {
    fc_embedded_cursor cursor;
    fc_embedded_cursor_init(&cursor, queue);
    fc_embedded_cursor_seek(&cursor, scan->topic, scan->partition, scan->offset);
    cursor.room = scan->room;
    fc_status status = FC_OK;
    for (bool more = true; more;) {
        fc_record record;
        fc_error cause;
        status = fc_embedded_cursor_next(&cursor, &record, &more, &cause);
        if (status == FC_ERR_CORRUPT && record.offset >= 0 && !is_of_scans_run(scan, &record)) {
            record.value.size = record.header_count = 0;
            record.damage = cause.message;
            status = FC_OK;
        } else if (!more) {
            if (status != FC_OK) *err = cause;
            break;
        }
        scan->offset = record.offset + 1;
        more = visit(context, &record);
    }
    fc_embedded_cursor_free(&cursor);
    return status;
}

/* Equal for as long as a follower need not look again: nothing has been signalled since. It also
 * changes with time, since a process may die between a change and its signal. */
static uint64_t quiet_mark(uint32_t seen, const fc_scan *scan) {
    const int64_t period = fc_monotonic_ms() / FC_SIGNAL_MAX_WAIT_MS;
    const int64_t id = fc_record_id(fc_log_id(scan->topic, scan->partition), scan->offset);
    return fc_random_derive(fc_random_derive(seen, (uint64_t)id), (uint64_t)period) | 1;
}

fc_status fc_embedded_scan(fc_queue *queue, fc_scan *scan, fc_record_visitor visit, void *context,
                           fc_error *err) {
    fc_embedded *self = fc_embedded_of(queue);
    if (scan->reach != FC_SCAN_FOLLOW) return visit_present(self, scan, visit, context, err);
    fc_signal *changed = &self->folder.signals->topic[scan->topic];
    const int64_t start = scan->offset;
    const int64_t deadline_ms = fc_monotonic_ms() + scan->wait_ms;
    for (;;) {
        const uint32_t seen = *changed;
        const uint64_t mark = quiet_mark(seen, scan);
        if (mark != scan->quiet) {
            const fc_status status = visit_present(self, scan, visit, context, err);
            if (status != FC_OK || scan->offset != start) return status;
            scan->quiet = mark;
        }
        const int64_t left_ms = deadline_ms - fc_monotonic_ms();
        if (left_ms <= 0) return FC_OK;
        fc_signal_wait(changed, seen, left_ms);
    }
}

fc_status fc_embedded_lag(fc_queue *queue, fc_topic topic, int64_t *lag, fc_error *err) {
    fc_index_link *link = fc_index_read(fc_embedded_of(queue)->index);
    *lag =
        fc_index_run(link,
                     "SELECT count(*) FROM logs CROSS JOIN records"
                     " ON records.id >= logs.id * ?3 + acknowledged"
                     " AND records.id < logs.id * ?3 + next WHERE logs.id >= ?1 AND logs.id < ?2",
                     FC_SQL_ARGS(FC_SQL_INT(fc_log_id(topic, 0)),
                                 FC_SQL_INT(fc_log_id(topic, queue->partitions[topic])),
                                 FC_SQL_INT(FC_OFFSET_LIMIT)));
    return fc_index_end(link, err);
}
