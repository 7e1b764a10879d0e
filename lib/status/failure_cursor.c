#include "status/failure_cursor.h"

typedef struct reading {
    fc_failure_cursor *cursor;
    const fc_checkpoint *checkpoint;
    fc_failure_visitor *visit;
    void *context;
} reading;

static bool was_delivered(const reading *r, const fc_client_failure *failure) {
    fc_failure_cursor *cursor = r->cursor;
    for (size_t i = 0; cursor->awaited && i < FC_MIN(cursor->listed, r->checkpoint->failure_count);
         i++) {
        const fc_client_failure *listed = &r->checkpoint->failures[i];
        if (!(cursor->awaited >> i & 1) || listed->round != failure->round ||
            !fc_bytes_equal(listed->client_id, failure->client_id) ||
            !fc_bytes_equal(listed->cause, failure->cause))
            continue;
        cursor->awaited &= ~(UINT32_C(1) << i);
        return true;
    }
    return false;
}

static bool take_results(void *context, const fc_message *output, const fc_results *results) {
    const reading *r = context;
    const fc_failures *failures = &results->failures;
    for (size_t i = 0; i < failures->count; i++) {
        const size_t position = fc_failures_position(failures, i);
        if (position >= results->ids->rows) break;
        const fc_client_failure failure = {output->round, fc_column_text(results->ids, position),
                                           fc_bytes_of(fc_failures_cause(failures, i))};
        if (was_delivered(r, &failure)) continue;
        r->cursor->count++;
        r->visit(r->context, &failure);
    }
    return r->cursor->count < r->checkpoint->clients_failed;
}

bool fc_failure_cursor_has_all(const fc_failure_cursor *cursor, const fc_run_entry *entry) {
    return cursor->count >= entry->checkpoint.checkpoint.clients_failed ||
           (!entry->is_freed && fc_output_cursor_is_at_end(&cursor->output, entry));
}

fc_status fc_failure_cursor_read(fc_failure_cursor *cursor, fc_monitor *monitor,
                                 const fc_run_entry *entry, int64_t deadline_ms,
                                 fc_failure_visitor *visit, void *context, fc_error *err) {
    const fc_checkpoint *at = &entry->checkpoint.checkpoint;
    for (; cursor->listed < FC_MIN(at->failure_count, FC_LISTED_FAILURES); cursor->listed++) {
        cursor->awaited |= UINT32_C(1) << cursor->listed;
        cursor->count++;
        visit(context, &at->failures[cursor->listed]);
    }
    if (fc_failure_cursor_has_all(cursor, entry)) return FC_OK;
    reading r = {cursor, at, visit, context};
    return fc_output_cursor_read(&cursor->output, monitor, entry, deadline_ms, take_results, &r,
                                 err);
}
