#include "client/output.h"

#include "base/digest.h"
#include "client/defaults.h"
#include "store/payload.h"

#include <inttypes.h>

enum { WATCH_MS = 100 };

static fc_status report_freed(const fc_run_entry *entry, fc_error *err) {
    return fc_fail(err, FC_ERR_GONE, "the run %s has been freed by gc", entry->run.run);
}

static fc_shelf shelf_of(fc_queue *queue, const fc_run_entry *entry) {
    return (fc_shelf){.queue = queue, .topic = FC_TOPIC_BLOBS, .run = entry->run.run};
}

fc_status fc_run_load_job(fc_queue *queue, const fc_run_entry *entry, fc_job **out, fc_error *err) {
    *out = NULL;
    if (entry->is_freed) return report_freed(entry, err);
    fc_buffer scratch = {0};
    fc_bytes bytes;
    const fc_shelf shelf = shelf_of(queue, entry);
    fc_status status = fc_payload_load(&shelf, &entry->run.record.job, &scratch, &bytes, err);
    if (status == FC_OK) status = fc_job_decode(bytes, out, err);
    fc_buffer_free(&scratch);
    return status;
}

fc_status fc_run_load_state(fc_queue *queue, const fc_run_entry *entry, const fc_job *job,
                            fc_shared_value **state, fc_error *err) {
    const fc_shelf shelf = shelf_of(queue, entry);
    const fc_status status = fc_payload_load_value(
        &shelf, &entry->checkpoint.checkpoint.server_state, job->server_type, state, err);
    return status != FC_OK && entry->is_freed ? report_freed(entry, err) : status;
}

typedef struct reader {
    fc_queue *queue;
    const fc_run_entry *entry;
    const fc_job *job;
    const fc_output_sink *sink;
    uint64_t absent; /* For which `results` was made. */
    int64_t offset, sequence, chunk;
    fc_buffer joined;
    fc_results results;
    bool has_last;       /* It has read the run's end, unless the run is extended. */
    int64_t pause_at_ms; /* A long backlog must not keep `watch` waiting. */
    bool is_paused;
    fc_status status;
    fc_error *err;
} reader;

static fc_status report_gap(const reader *r, fc_error *err) {
    if (r->entry->is_freed) return report_freed(r->entry, err);
    return fc_fail(err, FC_ERR_GONE,
                   "part %" PRId64 " of the run's output is missing or damaged in the topic "
                   "output: it was freed, or lost to the topic's retention",
                   r->sequence);
}

static void expect(reader *r, uint64_t absent, bool is_last) {
    fc_type *type = fc_job_results_type(r->job, absent, is_last);
    fc_results_free(&r->results);
    r->results = fc_results_new(type);
    r->absent = absent;
    fc_type_free(type);
}

static fc_status deliver(reader *r, const fc_message *message, fc_bytes bytes, fc_error *err) {
    if (fc_digest(bytes) != message->output.digest) return report_gap(r, err);
    const uint64_t absent = message->output.absent;
    const bool is_servers = message->output.is_last && fc_job_server_result(r->job);
    if (absent != r->absent || is_servers) expect(r, absent, is_servers);
    fc_status status = fc_results_decode(bytes, &r->results, err);
    if (status != FC_OK) return status;
    fc_results *results = &r->results;
    const bool is_round_output = r->entry->run.record.has_fold && results->ids->rows == 0;
    results->epsilon =
        is_round_output && r->entry->run.record.noised_steps ? &message->output.epsilon : NULL;
    const size_t rows = is_servers        ? FC_MIN(results->values->rows, 1)
                        : is_round_output ? !fc_job_lacks_every_step(r->job, absent)
                                          : results->ids->rows;
    if (results->failures.count + results->values->rows != rows ||
        (is_servers && results->ids->rows > 0))
        return report_gap(r, err);
    r->sequence++;
    r->chunk = 0;
    r->joined.size = 0;
    r->has_last = message->output.is_last && r->sequence >= r->entry->checkpoint.checkpoint.outputs;
    return r->sink->take(r->sink->context, message->round, results, err);
}

static fc_status take_chunk(reader *r, const fc_message *message, fc_error *err) {
    const fc_output *output = &message->output;
    if (output->sequence < r->sequence) return FC_OK;
    if (output->sequence > r->sequence || output->chunk != r->chunk) return report_gap(r, err);
    if (output->chunks == 1) return deliver(r, message, output->data, err);
    fc_buffer_append(&r->joined, output->data.data, output->data.size);
    if (++r->chunk < output->chunks) return FC_OK;
    return deliver(r, message, fc_buffer_bytes(&r->joined), err);
}

/* A foreign record is passed over. One of ours that is damaged shows as a gap. */
static bool take_record(void *context, const fc_record *record) {
    reader *r = context;
    fc_message message = {0};
    fc_error ignored;
    if (fc_message_decode(record->value, &message, &ignored) == FC_OK &&
        message.kind == FC_MESSAGE_OUTPUT && strcmp(message.run, r->entry->run.run) == 0)
        r->status = take_chunk(r, &message, r->err);
    fc_message_free(&message);
    r->is_paused = fc_monotonic_ms() >= r->pause_at_ms;
    return r->status == FC_OK && !r->has_last && !r->is_paused;
}

static fc_status read_on(reader *r, fc_scan_reach reach, fc_error *err) {
    fc_scan scan = {.topic = FC_TOPIC_OUTPUT,
                    .partition = (int32_t)r->entry->run.record.home,
                    .offset = r->offset,
                    .reach = reach,
                    .wait_ms = WATCH_MS / 2,
                    .run = r->entry->run.run};
    r->err = err;
    r->is_paused = false;
    fc_status status = fc_queue_scan(r->queue, &scan, take_record, r, err);
    r->offset = scan.offset;
    return r->status != FC_OK ? r->status : status;
}

static reader new_reader(fc_queue *queue, const fc_run_entry *entry, const fc_job *job,
                         const fc_output_sink *sink) {
    return (reader){.queue = queue,
                    .entry = entry,
                    .sink = sink,
                    .offset = entry->run.record.output_offset,
                    .job = job,
                    .results = fc_results_new(job->output_type),
                    .pause_at_ms = INT64_MAX};
}

static void free_reader(reader *r) {
    fc_buffer_free(&r->joined);
    fc_results_free(&r->results);
}

fc_status fc_run_read_output(fc_queue *queue, const fc_run_entry *entry, const fc_job *job,
                             const fc_output_sink *sink, fc_error *err) {
    reader r = new_reader(queue, entry, job, sink);
    fc_status status = read_on(&r, FC_SCAN_VISIBLE, err);
    free_reader(&r);
    return status;
}

static bool is_caught_up(const reader *r) {
    return r->sequence >= r->entry->checkpoint.checkpoint.outputs;
}

static fc_status advance(reader *r, fc_board *board, fc_error *err) {
    if (r->has_last || fc_monotonic_ms() >= r->pause_at_ms) {
        fc_status status = fc_board_refresh(board, FC_SCAN_VISIBLE, err);
        if (status == FC_OK && r->has_last && !fc_run_entry_has_ended(r->entry))
            status = fc_board_refresh(board, FC_SCAN_SETTLED, err);
        if (status == FC_OK && r->sink->watch)
            status = r->status = r->sink->watch(r->sink->context, r->entry, err);
        if (status != FC_OK) return status;
        r->pause_at_ms = fc_monotonic_ms() + WATCH_MS;
    }
    if (r->has_last && r->entry->checkpoint.checkpoint.outputs < r->sequence &&
        !fc_run_entry_has_ended(r->entry))
        return fc_fail(err, FC_ERR_CORRUPT, "the output ends before the run does");
    r->has_last = false;
    if (!fc_run_entry_has_ended(r->entry)) return read_on(r, FC_SCAN_FOLLOW, err);
    if (is_caught_up(r)) return FC_OK;
    fc_status status = read_on(r, FC_SCAN_SETTLED, err);
    return status == FC_OK && !r->is_paused && !is_caught_up(r) ? report_gap(r, err) : status;
}

static fc_status verdict(const fc_run_entry *entry, fc_error *err) {
    const fc_bytes cause = entry->checkpoint.checkpoint.error;
    switch (fc_run_entry_state(entry)) {
    case FC_RUN_FAILED:
        return fc_fail(err, FC_ERR_COMPUTE, "%.*s", (int)cause.size, (const char *)cause.data);
    case FC_RUN_CANCELLED:
        return fc_fail(err, FC_ERR_STOPPED, "the run %s was cancelled", entry->run.run);
    default: return FC_OK;
    }
}

fc_status fc_follow_run(fc_board *board, const fc_run_entry *entry, const fc_job *job,
                        const fc_output_sink *sink, fc_error *err) {
    reader r = new_reader(board->queue, entry, job, sink);
    r.pause_at_ms = 0;
    fc_status status = FC_OK;
    int64_t heard_ms = fc_monotonic_ms();
    while (status == FC_OK && !(fc_run_entry_has_ended(entry) && is_caught_up(&r))) {
        status = advance(&r, board, err);
        if (status == FC_OK) heard_ms = fc_monotonic_ms();
        if (status != FC_ERR_UNAVAILABLE || r.status != FC_OK) continue;
        if (sink->watch) r.status = sink->watch(sink->context, entry, err);
        if (r.status != FC_OK) status = r.status;
        if (r.status != FC_OK || fc_monotonic_ms() - heard_ms > FC_DEFAULT_OUTAGE_MS) break;
        fc_sleep_ms(WATCH_MS);
        status = FC_OK;
    }
    free_reader(&r);
    return status == FC_OK ? verdict(entry, err) : status;
}
