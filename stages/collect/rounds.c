#include "stages/collect/collect.h"

#include "aggregate/finite.h"
#include "values/column_codec.h"

static fc_status merge_payload(fc_collector *collector, const fc_payload *payload, fc_error *err) {
    fc_bytes bytes;
    fc_status status = fc_scope_load(collector->scope, payload, &bytes, err);
    return status == FC_OK ? fc_aggregator_merge(collector->aggregator, bytes, err) : status;
}

static fc_status restore(fc_collector *collector, fc_program **program, fc_error *err) {
    fc_status status = fc_scope_program(collector->scope, collector->next.round, program, err);
    if (status != FC_OK || collector->is_restored) return status;
    if (!collector->aggregator || collector->aggregators_step != (*program)->step) {
        fc_aggregator_free(collector->aggregator);
        collector->aggregator = fc_aggregator_new(*program);
        collector->aggregators_step = (*program)->step;
    }
    const fc_payload *saved = &collector->saved.checkpoint.accumulator;
    fc_aggregator_clear(collector->aggregator);
    if (saved->size > 0) status = merge_payload(collector, saved, err);
    collector->is_restored = status == FC_OK;
    return status;
}

fc_status fc_collector_restore(fc_collector *collector, fc_error *err) {
    fc_program *program;
    return restore(collector, &program, err);
}

fc_status fc_collector_merge(fc_collector *collector, const fc_payload *accumulator,
                             fc_error *err) {
    fc_program *program;
    fc_status status = restore(collector, &program, err);
    if (status != FC_OK) return status;
    fc_program_set_shard(program, collector->next.checkpoint.next_shard);
    status = merge_payload(collector, accumulator, err);
    collector->is_restored = status == FC_OK;
    return status;
}

fc_status fc_collector_save_accumulator(fc_collector *collector, fc_error *err) {
    collector->next.checkpoint.accumulator = (fc_payload){0};
    if (!collector->is_restored) return FC_OK;
    collector->encoded_accumulator.size = 0;
    fc_aggregator_encode(collector->aggregator, &collector->encoded_accumulator);
    return fc_scope_store(collector->scope, collector->next.round,
                          fc_buffer_bytes(&collector->encoded_accumulator), FC_SMALL_PAYLOAD_BYTES,
                          &collector->next.checkpoint.accumulator, err);
}

static fc_status list_saved_state(fc_collector *collector, fc_error *err) {
    fc_checkpoint *next = &collector->next.checkpoint;
    fc_message entry =
        fc_message_of(FC_MESSAGE_SAVEDSTATE, "", fc_collector_round(collector), FC_NO_SHARD);
    entry.saved_state = (fc_saved_state){next->server_state, next->saved_states, next->ledger};
    fc_buffer encoded = {0};
    fc_message_encode(&entry, &encoded);
    const fc_status status =
        fc_scope_store(collector->scope, 0, fc_buffer_bytes(&encoded), 0, &next->saved_states, err);
    fc_buffer_free(&encoded);
    return status;
}

/* The state is stored with the exchange that will use it, or with the whole run if it is to be
 * saved or is the last, which an extension must not take from its readers. It is also kept decoded,
 * for that exchange's end. */
static fc_status keep_state(fc_collector *collector, const fc_column *state, fc_error *err) {
    const int64_t save_every = collector->scope->record->save_every;
    const bool is_saved = save_every > 0 && fc_collector_ends_round(collector) &&
                          fc_collector_round(collector) % save_every == 0;
    const bool is_last =
        fc_collector_ends_round(collector) && fc_collector_rounds_left(collector) == 0;
    fc_payload *payload = &collector->next.checkpoint.server_state;
    fc_column *kept = collector->state.column;
    if (state != kept) {
        fc_column_truncate(kept, 0);
        fc_column_append(kept, state, 0, 1);
    }
    collector->encoded_state.size = 0;
    fc_column_encode(kept, 0, 1, &collector->encoded_state);
    const fc_status status = fc_scope_store(
        collector->scope, is_saved || is_last ? 0 : fc_collector_next_exchange(collector),
        fc_buffer_bytes(&collector->encoded_state), FC_SMALL_PAYLOAD_BYTES, payload, err);
    collector->state.digest = payload->digest;
    return status == FC_OK && is_saved ? list_saved_state(collector, err) : status;
}

static fc_status call_update(fc_collector *collector, fc_program *program, fc_column *updated,
                             fc_error *err) {
    const fc_step *step = fc_program_step(program);
    const fc_column *report;
    fc_status status = fc_collector_set_terms(collector, program, err);
    if (status == FC_OK) status = fc_aggregator_report(collector->aggregator, &report, err);
    if (status != FC_OK) return status;
    const fc_argument arguments[] = {fc_loaded_argument(&collector->state),
                                     {.column = report, .shared = true}};
    status = fc_program_call(program, FC_PART_UPDATE, arguments, 2, updated, err);
    if (status == FC_OK && !step->fold->allows_non_finite_state &&
        fc_run_has_key(collector->scope->record))
        status = fc_wrap(
            err,
            fc_state_check_finite(collector->state.column, &updated->children[0], "state", err),
            "%s", step->part_names[FC_PART_UPDATE]);
    if (status != FC_OK || !step->parts[FC_PART_WRITE_BACK]) return status;
    return fc_collector_write_back(collector, program, report, err);
}

static fc_status call_stop(fc_program *program, const fc_column *state, bool *is_stopped,
                           fc_error *err) {
    fc_column *verdict = fc_program_new_result(program, FC_PART_STOP);
    const fc_status status = fc_program_call(
        program, FC_PART_STOP, &(fc_argument){.column = state, .shared = true}, 1, verdict, err);
    *is_stopped = status == FC_OK && *(const uint8_t *)fc_column_elements(verdict, 0);
    fc_column_free(verdict);
    return status;
}

/* A cohort that was empty or all skipped has no mean, and taking zero could wipe out a model. */
static bool has_aggregate(const fc_collector *collector, const fc_step *step) {
    const fc_run_record exchange = fc_collector_exchange(collector);
    return !fc_aggregator_is_empty(collector->aggregator) || !fc_run_cohort_varies(&exchange) ||
           fc_fold_has_zero(step->fold);
}

/* All that users' code can refuse comes before any change to `next`, which a failure commits. */
fc_status fc_collector_update(fc_collector *collector, fc_bytes *results, fc_error *err) {
    fc_program *program;
    fc_status status = fc_scope_program(collector->scope, collector->next.round, &program, err);
    if (status != FC_OK) return status;
    if (!collector->state.column)
        collector->state.column = fc_column_new(program->job->server_type);
    status = fc_scope_load_value(collector->scope, &collector->saved.checkpoint.server_state,
                                 &collector->state, err);
    if (status != FC_OK) return status;

    const fc_step *step = fc_program_step(program);
    const bool updates = has_aggregate(collector, step);
    fc_column *updated = fc_program_new_result(program, FC_PART_UPDATE);
    const fc_column *state = updates ? &updated->children[0] : collector->state.column;
    if (updates) status = call_update(collector, program, updated, err);
    if (status == FC_OK && step->parts[FC_PART_STOP] && fc_collector_ends_round(collector))
        status = call_stop(program, state, &collector->next.checkpoint.is_stopped, err);
    if (status == FC_OK) status = fc_collector_account(collector, program, err);
    if (status == FC_OK) status = keep_state(collector, state, err);
    if (status == FC_OK)
        status = fc_collector_add_output(collector, program, updates ? &updated->children[1] : NULL,
                                         results, err);
    fc_column_free(updated);
    collector->is_restored = status != FC_OK;
    return status;
}
