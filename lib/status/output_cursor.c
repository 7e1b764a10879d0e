#include "status/output_cursor.h"

#include "base/digest.h"
#include "status/json_writer.h"

typedef struct reading {
    fc_output_cursor *cursor;
    const fc_run_entry *entry;
    const fc_job *job;
    int64_t deadline_ms;
    fc_results_visitor *visit;
    void *context;
    fc_buffer joined; /* The first `chunks` chunks of the next Results. */
    int64_t chunks;
} reading;

static void pass(reading *r, int64_t next_sequence, int64_t next_offset) {
    r->cursor->sequence = next_sequence;
    r->cursor->offset = next_offset;
    r->joined.size = 0;
    r->chunks = 0;
}

static void deliver(reading *r, const fc_message *message, fc_bytes bytes) {
    const fc_output *output = &message->output;
    fc_type *type = fc_job_results_type(r->job, output->absent, output->is_last);
    fc_results results = fc_results_new(type);
    fc_error ignored;
    if (fc_digest(bytes) != output->digest || fc_results_decode(bytes, &results, &ignored) != FC_OK)
        r->cursor->skipped++;
    else
        r->cursor->is_paused = !r->visit(r->context, message, &results);
    fc_results_free(&results);
    fc_type_free(type);
}

static void take_chunk(reading *r, const fc_message *message, int64_t offset) {
    fc_output_cursor *cursor = r->cursor;
    const fc_output *output = &message->output;
    const int64_t counted = r->entry->checkpoint.checkpoint.outputs;
    if (output->sequence > cursor->sequence) {
        const int64_t next = FC_MIN(output->sequence, counted);
        cursor->skipped += next - cursor->sequence;
        pass(r, next, offset);
    }
    if (output->sequence != cursor->sequence || cursor->sequence == counted) return;

    const bool is_too_large =
        !cursor->has_any_size &&
        output->chunks > (int64_t)(FC_MAX_OBSERVED_OUTPUT_BYTES / FC_CHUNK_BYTES) + 1;
    if (is_too_large || output->chunk != r->chunks) {
        cursor->skipped++;
        pass(r, output->sequence + 1, offset + 1);
        return;
    }
    fc_buffer_append(&r->joined, output->data.data, output->data.size);
    if (++r->chunks < output->chunks) return;
    const fc_bytes whole = fc_buffer_bytes(&r->joined);
    pass(r, output->sequence + 1, offset + 1);
    deliver(r, message, whole);
}

static bool take_record(void *context, const fc_record *record) {
    reading *r = context;
    fc_message message = {0};
    fc_error ignored;
    if (fc_message_decode(record->value, &message, &ignored) == FC_OK &&
        message.kind == FC_MESSAGE_OUTPUT && strcmp(message.run, r->entry->run.run) == 0)
        take_chunk(r, &message, record->offset);
    fc_message_free(&message);
    if (r->chunks > 0) return true;
    if (fc_output_cursor_is_at_end(r->cursor, r->entry)) return false;
    r->cursor->offset = FC_MAX(r->cursor->offset, record->offset + 1);
    r->cursor->is_paused |= fc_monotonic_ms() >= r->deadline_ms;
    return !r->cursor->is_paused;
}

fc_status fc_output_cursor_read(fc_output_cursor *cursor, fc_monitor *monitor,
                                const fc_run_entry *entry, int64_t deadline_ms,
                                fc_results_visitor *visit, void *context, fc_error *err) {
    cursor->is_paused = false;
    if (fc_output_cursor_is_at_end(cursor, entry)) return FC_OK;
    reading r = {cursor, entry, fc_monitor_job(monitor, entry), deadline_ms, visit, context,
                 {0},    0};
    if (!r.job) return FC_OK;
    fc_scan scan = {.topic = FC_TOPIC_OUTPUT,
                    .partition = (int32_t)entry->run.record.home,
                    .offset = FC_MAX(cursor->offset, entry->run.record.output_offset),
                    .reach = FC_SCAN_VISIBLE};
    const fc_status status = fc_queue_scan(monitor->board.queue, &scan, take_record, &r, err);
    fc_buffer_free(&r.joined);
    return status;
}

void fc_output_cursor_report(const fc_output_cursor *cursor, bool has_all, fc_buffer *out) {
    fc_put_flag(out, "reading", !has_all && cursor->is_paused);
    fc_put_flag(out, "incomplete", cursor->skipped > 0 || (!has_all && !cursor->is_paused));
}
