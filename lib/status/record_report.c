#include "status/record_report.h"

#include "formats/json/value.h"
#include "messages/results.h"
#include "store/cohort.h"
#include "store/payload.h"
#include "store/populations.h"
#include "values/column_codec.h"
#include "values/key.h"

#include <inttypes.h>

/* Gathers the members of "values". One that is large, freed or damaged is left out. */
typedef struct decoder {
    fc_monitor *monitor;
    const fc_message *run;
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
    fc_type *type = fc_job_results_type(d->job, output->absent, output->is_last);
    if (output->chunks == 1) put_results(d, "data", type, &whole, 1);
    fc_type_free(type);
}

static void put_latest_output(decoder *d, const fc_checkpoint *checkpoint) {
    fc_type *type = fc_job_round_type(d->job, checkpoint->latest_absent);
    if (checkpoint->latest_output.size > 0)
        put_value(d, "latest_output", type, checkpoint->latest_output);
    fc_type_free(type);
}

/* The type in which a population is stored, or NULL. The caller owns it. */
static fc_type *new_stored_type(const decoder *d, size_t population) {
    const fc_run_record *run = &d->run->record;
    if (population == FC_COHORT_LINES) return fc_cohort_line_type();
    size_t step = population == FC_SHARED_POPULATION ? 0 : population - FC_FIRST_STEPS_POPULATION;
    while (population == FC_SHARED_POPULATION && step + 1 < run->step_count &&
           run->steps[step].index.size > 0)
        step++;
    const fc_bytes spelled = fc_run_in_exchange(run, fc_exchange_of(run, 1, step), 0).data_type;
    if (spelled.size == 0) return fc_type_copy(d->job->steps[step].data_type);
    char *text = fc_strndup((const char *)spelled.data, spelled.size);
    fc_type *type = NULL;
    fc_error ignored;
    fc_type_parse(text, &type, &ignored);
    free(text);
    return type;
}

/* Nodes of the index, and parts of a large page, lie in the same topic and do not decode. */
static void put_page(decoder *d, const fc_record *record, fc_bytes chunk) {
    size_t population;
    if (!fc_page_owners_find(&d->monitor->page_owners, d->shelf.queue, d->run, record, &population))
        return;
    fc_type *type = new_stored_type(d, population);
    if (!type) return;
    fc_wire peek = fc_wire_over(chunk);
    fc_results page = fc_results_new(type);
    fc_error ignored;
    if (fc_page_decode(chunk, fc_wire_get_block(&peek), page.ids, page.values, &ignored) == FC_OK) {
        if (population >= FC_FIRST_STEPS_POPULATION) {
            begin_member(d, "step");
            fc_json_write_string(d->run->record.steps[population - FC_FIRST_STEPS_POPULATION].name,
                                 &d->members);
        }
        if (population == FC_COHORT_LINES) fc_column_truncate(page.ids, 0);
        begin_member(d, population == FC_COHORT_LINES ? "cohorts" : "clients");
        fc_buffer_append_text(&d->members, "[");
        append_members(&page, population == FC_COHORT_LINES ? "positions" : "data", &d->members);
        fc_buffer_append_text(&d->members, "]");
    }
    fc_results_free(&page);
    fc_type_free(type);
}

static void put_rows(decoder *d, const char *name, const fc_column *rows) {
    if (rows->rows == 0) return;
    begin_member(d, name);
    for (size_t i = 0; i < rows->rows; i++) {
        fc_buffer_append_text(&d->members, i ? "," : "[");
        fc_json_write_value(rows, i, &d->members);
    }
    fc_buffer_append_text(&d->members, "]");
}

static void put_request(decoder *d, const fc_step *step, const fc_request *request) {
    if (!request->is_for_states && !step->select) return;
    fc_column *keys = fc_key_column_new(request->is_for_states ? FC_STR : step->select->key_dtype);
    const fc_bytes encoded = load(d, &request->keys);
    fc_wire ids = fc_wire_over(encoded);
    fc_error ignored;
    const fc_status status = request->is_for_states ? fc_column_decode(&ids, keys, &ignored)
                                                    : fc_keys_decode(encoded, keys, &ignored);
    if (status == FC_OK) put_rows(d, request->is_for_states ? "client_ids" : "keys", keys);
    fc_column_free(keys);
}

/* A step that asks about its clients does so in its odd batches. */
static void put_slices(decoder *d, const fc_step *step, const fc_slices *slices) {
    if (fc_step_asks_about_clients(step) && slices->batch % 2 != 0)
        put_results(d, "states", fc_step_answer_type(step), &slices->slices, 1);
    else if (step->select)
        put_results(d, "slices", step->select->slice_type, &slices->slices, 1);
}

static void put_values(decoder *d, const fc_record *record, const fc_message *m) {
    const fc_job *job = d->job;
    const fc_step *step = &job->steps[fc_exchange_step(&d->run->record, m->round)];
    switch (m->kind) {
    case FC_MESSAGE_CHUNK:
        if (record->topic == FC_TOPIC_CLIENTS) put_page(d, record, m->chunk);
        break;
    case FC_MESSAGE_CHECKPOINT: put_latest_output(d, &m->checkpoint); break;
    case FC_MESSAGE_ROUND:
        put_value(d, "server_state", step->state_type, load(d, &m->task.server_state));
        break;
    case FC_MESSAGE_CONTEXT:
        put_value(d, "context", step->context_type, load(d, &m->task.context));
        break;
    case FC_MESSAGE_REQUEST: put_request(d, step, &m->request); break;
    case FC_MESSAGE_SLICES: put_slices(d, step, &m->slices); break;
    case FC_MESSAGE_PARTIAL:
        put_results(d, "parts", job->output_type, m->partial.parts, m->partial.part_count);
        break;
    case FC_MESSAGE_OUTPUT: put_output(d, &m->output); break;
    default: break;
    }
}

/* In a job of steps, the `round` of the stages' messages counts exchanges. */
static void put_exchange(const fc_run_record *run, const fc_message *message, fc_buffer *out) {
    if (run->step_count == 0 || message->round < 1 || message->kind == FC_MESSAGE_OUTPUT) return;
    fc_buffer_printf(out,
                     ",\"round\":%" PRId64 ",\"step\":", fc_exchange_round(run, message->round));
    fc_json_write_string(run->steps[fc_exchange_step(run, message->round)].name, out);
}

static void put_message(fc_monitor *monitor, const fc_record *record, const fc_message *message,
                        fc_bytes run, fc_buffer *out) {
    fc_buffer_printf(out, ",\"kind\":\"%s\",\"message\":", fc_message_name(message->kind));
    fc_message_describe(message, out);
    const fc_run_entry *entry = fc_board_find(&monitor->board, run);
    if (!entry) return;
    put_exchange(&entry->run.record, message, out);
    const fc_job *job = fc_monitor_job(monitor, entry);
    if (!job || (int64_t)job->step_count != fc_run_step_count(&entry->run.record)) return;
    decoder d = {
        .monitor = monitor,
        .run = &entry->run,
        .job = job,
        .shelf = {.queue = monitor->board.queue, .topic = FC_TOPIC_BLOBS, .run = entry->run.run}};
    put_values(&d, record, message);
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
            put_message(monitor, record, &message, run, out);
        } else {
            fc_buffer_append_text(out, ",\"kind\":\"foreign\",\"error\":");
            fc_json_write_string(fc_bytes_of(why.message), out);
        }
        fc_buffer_append_text(out, "}");
    }
    fc_message_free(&message);
    return is_wanted;
}
