#include "status/record_report.h"

#include "formats/json/value.h"
#include "messages/results.h"
#include "store/payload.h"
#include "values/column_codec.h"
#include "values/key.h"

#include <inttypes.h>

/* Gathers the members of "values". One that is large, freed or damaged is left out. */
typedef struct decoder {
    const fc_job *job;
    fc_shelf shelf;
    fc_buffer scratch, members;
} decoder;

static void begin_member(decoder *d, const char *name) {
    fc_buffer_printf(&d->members, "%s\"%s\":", d->members.size ? "," : "", name);
}

static fc_bytes load(decoder *d, const fc_payload *payload) {
    fc_bytes bytes;
    fc_error ignored;
    if (payload->size > (int64_t)FC_MAX_REPORTED_VALUE_BYTES ||
        fc_payload_load(&d->shelf, payload, &d->scratch, &bytes, &ignored) != FC_OK)
        return (fc_bytes){0};
    return bytes;
}

static void put_value(decoder *d, const char *name, const fc_type *type, fc_bytes encoded) {
    fc_column *value = fc_column_new(type);
    fc_error ignored;
    if (fc_column_decode_one(encoded, value, &ignored) == FC_OK) {
        begin_member(d, name);
        fc_json_write_value(value, 0, &d->members);
    }
    fc_column_free(value);
}

/* Appends an element for each member, to an array that is open. */
static void append_members(const fc_results *results, const char *value_name, fc_buffer *out) {
    const fc_failures *failures = &results->failures;
    for (size_t i = 0, failed = 0; i < failures->count + results->values->rows; i++) {
        fc_buffer_append_text(out, out->data[out->size - 1] == '[' ? "{" : ",{");
        if (results->ids->rows > 0) {
            fc_buffer_append_text(out, "\"client_id\":");
            fc_json_write_string(fc_column_text(results->ids, i), out);
            fc_buffer_append_text(out, ",");
        }
        if (failed < failures->count && fc_failures_position(failures, failed) == i) {
            fc_buffer_append_text(out, "\"error\":");
            fc_json_write_string(fc_bytes_of(fc_failures_cause(failures, failed++)), out);
        } else {
            fc_buffer_printf(out, "\"%s\":", value_name);
            fc_json_write_value(results->values, i - failed, out);
        }
        fc_buffer_append_text(out, "}");
    }
}

static void put_results(decoder *d, const char *name, const fc_type *type, const fc_payload *parts,
                        size_t count) {
    const size_t start = d->members.size;
    fc_results results = fc_results_new(type);
    fc_error ignored;
    begin_member(d, name);
    fc_buffer_append_text(&d->members, "[");
    size_t done = 0;
    for (; done < count && fc_results_decode(load(d, &parts[done]), &results, &ignored) == FC_OK;
         done++)
        append_members(&results, "result", &d->members);
    fc_buffer_append_text(&d->members, "]");
    if (done < count) d->members.size = start;
    fc_results_free(&results);
}

static void put_output(decoder *d, const fc_output *output) {
    const fc_payload whole = {
        .size = (int64_t)output->data.size, .digest = output->digest, .bytes = output->data};
    if (output->chunks == 1) put_results(d, "data", d->job->output_type, &whole, 1);
}

/* Nodes of the index, and parts of a large page, lie in the same topic and do not decode. */
static void put_page(decoder *d, fc_bytes chunk) {
    fc_wire peek = fc_wire_over(chunk);
    fc_results page = fc_results_new(d->job->steps[0].data_type);
    fc_error ignored;
    if (fc_page_decode(chunk, fc_wire_get_block(&peek), page.ids, page.values, &ignored) == FC_OK) {
        begin_member(d, "clients");
        fc_buffer_append_text(&d->members, "[");
        append_members(&page, "data", &d->members);
        fc_buffer_append_text(&d->members, "]");
    }
    fc_results_free(&page);
}

static void put_keys(decoder *d, fc_bytes encoded) {
    fc_column *keys = fc_key_column_new(d->job->steps[0].select->key_dtype);
    fc_error ignored;
    if (fc_keys_decode(encoded, keys, &ignored) == FC_OK && keys->rows > 0) {
        begin_member(d, "keys");
        for (size_t i = 0; i < keys->rows; i++) {
            fc_buffer_append_text(&d->members, i ? "," : "[");
            fc_json_write_value(keys, i, &d->members);
        }
        fc_buffer_append_text(&d->members, "]");
    }
    fc_column_free(keys);
}

static void put_values(decoder *d, fc_topic topic, const fc_message *m) {
    const fc_job *job = d->job;
    switch (m->kind) {
    case FC_MESSAGE_CHUNK:
        if (topic == FC_TOPIC_CLIENTS) put_page(d, m->chunk);
        break;
    case FC_MESSAGE_CHECKPOINT:
        put_value(d, "latest_output", job->output_type, m->checkpoint.latest_output);
        break;
    case FC_MESSAGE_ROUND:
        put_value(d, "server_state", job->server_type, load(d, &m->task.server_state));
        break;
    case FC_MESSAGE_CONTEXT:
        put_value(d, "context", job->steps[0].context_type, load(d, &m->task.context));
        break;
    case FC_MESSAGE_REQUEST:
        if (job->steps[0].select) put_keys(d, load(d, &m->request.keys));
        break;
    case FC_MESSAGE_SLICES:
        if (job->steps[0].select)
            put_results(d, "slices", job->steps[0].select->slice_type, &m->slices.slices, 1);
        break;
    case FC_MESSAGE_PARTIAL:
        put_results(d, "parts", job->output_type, m->partial.parts, m->partial.part_count);
        break;
    case FC_MESSAGE_OUTPUT: put_output(d, &m->output); break;
    default: break;
    }
}

static void put_message(fc_monitor *monitor, fc_topic topic, const fc_message *message,
                        fc_bytes run, fc_buffer *out) {
    fc_buffer_printf(out, ",\"kind\":\"%s\",\"message\":", fc_message_name(message->kind));
    fc_message_describe(message, out);
    const fc_run_entry *entry = fc_board_find(&monitor->board, run);
    const fc_job *job = entry ? fc_monitor_job(monitor, entry) : NULL;
    if (!job) return;
    decoder d = {
        .job = job,
        .shelf = {.queue = monitor->board.queue, .topic = FC_TOPIC_BLOBS, .run = entry->run.run}};
    put_values(&d, topic, message);
    if (d.members.size) fc_buffer_printf(out, ",\"values\":{%s}", fc_buffer_text(&d.members));
    fc_buffer_free(&d.scratch);
    fc_buffer_free(&d.members);
}

bool fc_report_record(fc_monitor *monitor, const fc_record *record, const char *only_run,
                      fc_buffer *out) {
    fc_message message = {0};
    fc_error why;
    const bool is_ours = fc_message_decode(record->value, &message, &why) == FC_OK;
    fc_bytes run = fc_bytes_of(message.run), keyed;
    int64_t round;
    if (run.size == 0 && fc_key_parse(record->key, &keyed, &round)) run = keyed;

    const bool is_wanted = !only_run || fc_bytes_equal(run, fc_bytes_of(only_run));
    if (is_wanted) {
        fc_buffer_printf(out,
                         "{\"partition\":%" PRId32 ",\"offset\":%" PRId64
                         ",\"timestamp_ms\":%" PRId64 ",\"bytes\":%zu,\"key\":",
                         record->partition, record->offset, record->timestamp_ms,
                         record->value.size);
        fc_json_write_string(record->key, out);
        if (is_ours) {
            put_message(monitor, record->topic, &message, run, out);
        } else {
            fc_buffer_append_text(out, ",\"kind\":\"foreign\",\"error\":");
            fc_json_write_string(fc_bytes_of(why.message), out);
        }
        fc_buffer_append_text(out, "}");
    }
    fc_message_free(&message);
    return is_wanted;
}
