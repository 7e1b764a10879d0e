/* Holds each run to the promises, by what is on the queue. */
#include "simulation/simulation.h"

#include "base/digest.h"
#include "client/output.h"

#include <inttypes.h>

static fc_sim_run *find_run(fc_simulation *sim, const char *id) {
    for (fc_sim_run *run = sim->runs; run < sim->runs + sim->run_count; run++) {
        if (strcmp(run->id, id) == 0) return run;
    }
    return NULL;
}

static void count_partial(fc_sim_run *run, const fc_message *partial) {
    const int64_t identity = partial->round << 32 | partial->shard;
    bool is_repeat = false;
    for (size_t i = 0; i < FC_ITEM_COUNT(int64_t, &run->done); i++)
        is_repeat |= FC_ITEMS(int64_t, &run->done)[i] == identity;
    run->repeats += is_repeat;
    if (!is_repeat) *FC_PUSH(int64_t, &run->done) = identity;
}

static void observe_message(fc_simulation *sim, const fc_message *message) {
    fc_sim_run *run = find_run(sim, message->run);
    if (!run) return;
    if (message->kind == FC_MESSAGE_PARTIAL) count_partial(run, message);
    if (message->kind == FC_MESSAGE_REQUEST) fc_sim_audit_request(sim, run, message);
    if (!run->workload->is_training) return;
    if (message->kind == FC_MESSAGE_RUN) fc_sim_model_training(sim, run, message);
    if (message->kind == FC_MESSAGE_SLICES && message->slices.slices.size > 0)
        fc_sim_audit_reply(sim, run, message);
}

void fc_sim_observe_release(void *simulation, const char *run, int64_t first, int64_t last) {
    const fc_sim_run *known = find_run(simulation, run);
    if (known->workload->is_training) fc_sim_audit_release(simulation, known, first, last);
}

static void log_message(const fc_simulation *sim, const fc_record *record,
                        const fc_message *message) {
    fc_buffer text = {0};
    if (message->kind != FC_MESSAGE_NONE) fc_message_describe(message, &text);
    fc_sim_log(sim, "%s[%" PRId32 "] %.*s %s", fc_topic_name(record->topic), record->partition,
               (int)record->key.size, (const char *)record->key.data, fc_buffer_text(&text));
    fc_buffer_free(&text);
}

static void check_rejection(fc_simulation *sim, const fc_rejection *rejection) {
    for (size_t i = 0; i < FC_ITEM_COUNT(fc_sim_spot, &sim->foreign); i++) {
        const fc_sim_spot *spot = &FC_ITEMS(fc_sim_spot, &sim->foreign)[i];
        if (fc_bytes_equal(rejection->topic, fc_bytes_of(fc_topic_name(spot->topic))) &&
            rejection->partition == spot->place.partition &&
            rejection->offset == spot->place.offset)
            return;
    }
    fc_sim_fail(sim, "record %" PRId64 " of %.*s is sound, but was set aside: %.*s",
                rejection->offset, (int)rejection->topic.size, (const char *)rejection->topic.data,
                (int)rejection->cause.size, (const char *)rejection->cause.data);
}

static void observe_event(fc_simulation *sim, const fc_record *record) {
    fc_error ignored;
    fc_message message = {0};
    if (fc_message_decode(record->value, &message, &ignored) == FC_OK &&
        message.kind == FC_MESSAGE_REJECTION)
        check_rejection(sim, &message.rejection);
    fc_message_free(&message);
}

void fc_sim_observe(void *simulation, const fc_record *record) {
    fc_simulation *sim = simulation;
    if (fc_bytes_equal(record->key, fc_bytes_of("foreign"))) {
        *FC_PUSH(fc_sim_spot, &sim->foreign) =
            (fc_sim_spot){record->topic, {record->partition, record->offset}};
    } else if (record->topic == FC_TOPIC_EVENTS) {
        observe_event(sim, record);
        return; /* Heartbeats name the real host and process, so they are not traced. */
    }
    const uint64_t facts = fc_digest(record->value) ^ (uint64_t)record->timestamp_ms;
    sim->tally->trace = fc_random_derive(sim->tally->trace, facts);
    sim->tally->records++;
    const bool is_audited = record->topic == FC_TOPIC_PARTIALS ||
                            record->topic == FC_TOPIC_REQUESTS ||
                            record->topic == FC_TOPIC_SLICES || record->topic == FC_TOPIC_RUNS;
    if (!is_audited && !sim->log) return;

    fc_error ignored;
    fc_message message = {0};
    fc_message_decode(record->value, &message, &ignored);
    if (sim->log) log_message(sim, record, &message);
    observe_message(sim, &message);
    fc_message_free(&message);
}

/* The output topic as any consumer sees it. Our own reader would pass over repeats. */
typedef struct tape {
    const char *run;
    int64_t sequence, chunk;
    int64_t extended_round; /* Which may be marked as the last, or 0. */
    bool is_in_order, is_marked_last, may_go_on;
    uint64_t digest;
} tape;

static bool take_record(void *context, const fc_record *record) {
    tape *t = context;
    fc_error ignored;
    fc_message message = {0};
    if (fc_message_decode(record->value, &message, &ignored) == FC_OK &&
        message.kind == FC_MESSAGE_OUTPUT && strcmp(message.run, t->run) == 0) {
        const fc_output *output = &message.output;
        t->is_in_order = output->sequence == t->sequence && output->chunk == t->chunk &&
                         (t->may_go_on || output->chunk > 0);
        t->is_marked_last = output->is_last;
        t->may_go_on = !output->is_last || message.round == t->extended_round;
        t->chunk = output->chunk + 1 < output->chunks ? output->chunk + 1 : 0;
        t->sequence += t->is_in_order && t->chunk == 0;
        t->digest = fc_random_derive(t->digest ^ fc_digest(output->data), (uint64_t)message.round);
    }
    fc_message_free(&message);
    return t->is_in_order;
}

static void audit_records(fc_simulation *sim, const fc_sim_run *run, const fc_run_entry *entry) {
    const fc_checkpoint *last = &entry->checkpoint.checkpoint;
    tape t = {.run = run->id,
              .extended_round =
                  run->first_rounds ? entry->run.record.rounds_before + run->first_rounds : 0,
              .is_in_order = true,
              .may_go_on = true,
              .digest = fc_digest(last->error)};
    fc_scan scan = {.topic = FC_TOPIC_OUTPUT,
                    .partition = (int32_t)entry->run.record.home,
                    .reach = FC_SCAN_VISIBLE};
    fc_error err;
    if (fc_queue_scan(sim->board.queue, &scan, take_record, &t, &err) != FC_OK) abort();
    if (!t.is_in_order || t.sequence != last->outputs)
        fc_sim_fail(sim, "%s: part %" PRId64 " of the output is repeated or missing", run->id,
                    t.sequence);
    if (entry->is_cancelled) return;
    if (last->state == FC_RUN_SUCCEEDED ? !t.is_marked_last : !t.may_go_on)
        fc_sim_fail(sim, "%s: the output does not say rightly whether it is whole", run->id);

    t.digest =
        fc_random_derive(t.digest ^ (uint64_t)last->clients_done, (uint64_t)last->clients_failed);
    if (!run->workload->calm_digest) run->workload->calm_digest = t.digest;
    if (t.digest != run->workload->calm_digest)
        fc_sim_fail(sim, "%s: the output's bytes or counts are not those of a run without faults",
                    run->id);
}

static fc_status describe(void *text, int64_t round, const fc_results *results, fc_error *err) {
    (void)err;
    fc_workload_describe(round, results, text);
    return FC_OK;
}

static void audit_values(fc_simulation *sim, const fc_sim_run *run, const fc_run_entry *entry) {
    fc_error err;
    fc_buffer text = {0};
    const fc_output_sink sink = {.take = describe, .context = &text};
    if (fc_run_read_output(sim->board.queue, entry, run->workload->submission.job, &sink, &err) !=
        FC_OK)
        fc_sim_fail(sim, "%s: the output cannot be read: %s", run->id, err.message);
    fc_bytes expected = fc_buffer_bytes(&run->workload->expected);
    if (entry->is_cancelled) expected.size = FC_MIN(expected.size, text.size);
    if (!fc_bytes_equal(fc_buffer_bytes(&text), expected))
        fc_sim_fail(sim, "%s: wrong results:\n%.600s\nin place of\n%.600s", run->id,
                    fc_buffer_text(&text), fc_buffer_text(&run->workload->expected));
    fc_buffer_free(&text);
}

static void audit_ending(fc_simulation *sim, const fc_sim_run *run, const fc_run_entry *entry) {
    const fc_run_state state = fc_run_entry_state(entry);
    if (state == FC_RUN_CANCELLED && run->may_be_cancelled) return;
    const fc_bytes cause = entry->checkpoint.checkpoint.error;
    const int64_t culprit = run->workload->failing_client;
    char name[32];
    snprintf(name, sizeof name, "client \"c%" PRId64 "\"", culprit);
    const bool is_right =
        culprit < 0 ? state == FC_RUN_SUCCEEDED
                    : state == FC_RUN_FAILED && memmem(cause.data, cause.size, name, strlen(name));
    if (!is_right)
        fc_sim_fail(sim, "%s: wrong ending: %s: %.*s", run->id, fc_run_state_name(state),
                    (int)cause.size, (const char *)cause.data);
}

static void audit_effort(fc_simulation *sim, const fc_sim_run *run, const fc_run_entry *entry) {
    const int64_t allowed = sim->weather == FC_WEATHER_CALM ? 0 : entry->run.record.window;
    if (sim->weather != FC_WEATHER_STORM && run->repeats > allowed)
        fc_sim_fail(sim, "%s: %" PRId64 " shards were redone, not at most %" PRId64, run->id,
                    run->repeats, allowed);
}

void fc_sim_audit(fc_simulation *sim, const fc_sim_run *run) {
    const fc_run_entry *entry = fc_board_find(&sim->board, fc_bytes_of(run->id));
    if (!entry || !fc_run_entry_has_ended(entry)) {
        fc_sim_fail(sim, "%s: the run never ended", run->id);
        return;
    }
    audit_ending(sim, run, entry);
    audit_values(sim, run, entry);
    audit_records(sim, run, entry);
    audit_effort(sim, run, entry);
    if (run->workload->is_training) fc_sim_audit_training(sim, run, &entry->checkpoint);
}
