#include "stages/collect/collect.h"

#include "aggregate/finite.h"
#include "messages/results.h"
#include "values/column_codec.h"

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

static bool saves_state(const fc_collector *collector) {
    const int64_t save_every = collector->scope->record->save_every;
    return save_every > 0 && fc_collector_ends_round(collector) &&
           fc_collector_round(collector) % save_every == 0;
}

/* The state is stored with the exchange that will replace it, or with the whole run if it is to be
 * saved or is the last, which an extension must not take from its readers. */
static fc_status store_state(fc_collector *collector, fc_error *err) {
    const bool is_saved = saves_state(collector);
    const bool is_last =
        fc_collector_ends_round(collector) && fc_collector_rounds_left(collector) == 0;
    const int64_t replacer =
        fc_exchange_of_owner(collector->scope->record, fc_collector_next_exchange(collector));
    const fc_status status = fc_scope_store_pieces(
        collector->scope, is_saved || is_last ? 0 : replacer, &collector->encoded_state,
        FC_SMALL_PAYLOAD_BYTES, &collector->next.checkpoint.server_state, err);
    return status == FC_OK && is_saved ? list_saved_state(collector, err) : status;
}

static fc_status load_state(fc_collector *collector, const fc_program *program, fc_argument *state,
                            fc_error *err) {
    return fc_scope_load_value(collector->scope, collector->saved.round,
                               &collector->saved.checkpoint.server_state, program->job->server_type,
                               state, err);
}

/* Calls a part on the state, or on what was handed on in its place, and on `report` if it is given.
 * The context is no longer needed, and first makes room for the result. */
static fc_status call_on_input(fc_collector *collector, fc_program *program, fc_part part,
                               const fc_column *report, fc_column *result, fc_error *err) {
    const fc_payload *input = fc_checkpoint_input(&collector->saved, collector->scope->record);
    fc_scope_forget_values(collector->scope, collector->saved.round, input->digest);
    fc_argument arguments[2] = {[1] = {.column = report, .shared = true}};
    const fc_status status =
        fc_scope_load_value(collector->scope, collector->saved.round, input,
                            fc_program_step(program)->state_type, &arguments[0], err);
    if (status != FC_OK) return status;
    return fc_program_call(program, part, arguments, report ? 2 : 1, result, err);
}

static fc_status check_finite(fc_collector *collector, const fc_program *program,
                              const fc_column *new_state, fc_error *err) {
    fc_argument state;
    const fc_status status = load_state(collector, program, &state, err);
    if (status != FC_OK) return status;
    return fc_wrap(err, fc_state_check_finite(state.column, new_state, "state", err), "%s",
                   fc_program_step(program)->part_names[FC_PART_UPDATE]);
}

static fc_status call_update(fc_collector *collector, fc_program *program, fc_column *updated,
                             fc_error *err) {
    const fc_step *step = fc_program_step(program);
    const fc_column *report;
    fc_scope_drop_loaded(collector->scope); /* The last shard's accumulator. */
    fc_status status = fc_collector_set_terms(collector, program, err);
    if (status == FC_OK) status = fc_aggregator_report(collector->aggregator, &report, err);
    if (status != FC_OK) return status;
    status = call_on_input(collector, program, FC_PART_UPDATE, report, updated, err);
    if (status != FC_OK || fc_step_is_before(step)) return status;
    if (!step->fold->allows_non_finite_state && fc_run_has_key(collector->scope->record))
        status = check_finite(collector, program, &updated->children[0], err);
    if (status != FC_OK || !step->parts[FC_PART_WRITE_BACK]) return status;
    return fc_collector_write_back(collector, program, report, err);
}

static fc_status call_stop(fc_program *program, const fc_argument *state, bool *is_stopped,
                           fc_error *err) {
    fc_column *verdict = fc_program_new_result(program, FC_PART_STOP);
    const fc_status status = fc_program_call(program, FC_PART_STOP, state, 1, verdict, err);
    *is_stopped = status == FC_OK && *(const uint8_t *)fc_column_elements(verdict, 0);
    fc_column_free(verdict);
    return status;
}

/* A cohort that was empty or all skipped has no mean, and taking zero could wipe out a model. The
 * steps that were to follow such a one have nothing to update either. */
static bool can_update(const fc_collector *collector, const fc_step *step) {
    const fc_run_record exchange = fc_collector_exchange(collector);
    if (fc_step_follows(step) && collector->saved.checkpoint.handed_on.size == 0) return false;
    return !fc_aggregator_is_empty(collector->aggregator) || !fc_run_cohort_varies(&exchange) ||
           fc_fold_has_zero(step->fold);
}

/* `value` is NULL if there is none. */
static fc_status hand_on(fc_collector *collector, fc_program *program, fc_column *value,
                         fc_error *err) {
    fc_payload *payload = &collector->next.checkpoint.handed_on;
    *payload = (fc_payload){0};
    fc_status status = fc_collector_account(collector, program, err);
    const int64_t exchange = fc_collector_next_exchange(collector);
    fc_argument kept;
    if (status == FC_OK && value)
        status = fc_scope_keep_value(collector->scope, exchange, value, value->type, &kept,
                                     &collector->encoded_state, err);
    if (status == FC_OK && value)
        status = fc_scope_store_pieces(collector->scope, exchange, &collector->encoded_state,
                                       FC_SMALL_PAYLOAD_BYTES, payload, err);
    return status == FC_OK ? fc_collector_add_output(collector, program, NULL, NULL, err) : status;
}

/* Gives the state that follows `updated`, and leaves its encoding in the collector. */
static fc_status take_state(fc_collector *collector, const fc_program *program, fc_column *updated,
                            fc_argument *state, fc_error *err) {
    if (updated)
        return fc_scope_keep_value(collector->scope, fc_collector_next_exchange(collector),
                                   &updated->children[0], program->job->server_type, state,
                                   &collector->encoded_state, err);
    const fc_status status = load_state(collector, program, state, err);
    fc_pieces_clear(&collector->encoded_state);
    if (status == FC_OK) fc_column_encode_pieces(state->column, 0, 1, &collector->encoded_state);
    return status;
}

/* `updated` is <state,output>, or NULL if the state stays and there is no output. */
static fc_status move_on(fc_collector *collector, fc_program *program, fc_column *updated,
                         fc_bytes *results, fc_error *err) {
    fc_argument state;
    fc_status status = take_state(collector, program, updated, &state, err);
    if (status != FC_OK) return status;
    if (fc_program_step(program)->parts[FC_PART_STOP] && fc_collector_ends_round(collector))
        status = call_stop(program, &state, &collector->next.checkpoint.is_stopped, err);
    if (status == FC_OK) status = fc_collector_account(collector, program, err);
    if (status == FC_OK) status = store_state(collector, err);
    if (status != FC_OK) return status;
    return fc_collector_add_output(collector, program, updated ? &updated->children[1] : NULL,
                                   results, err);
}

/* All that users' code can refuse comes before any change to `next`, which a failure commits. */
fc_status fc_collector_update(fc_collector *collector, fc_bytes *results, fc_error *err) {
    fc_program *program;
    fc_status status = fc_scope_program(collector->scope, collector->next.round, &program, err);
    if (status != FC_OK) return status;

    const fc_step *step = fc_program_step(program);
    fc_column *updated =
        can_update(collector, step) ? fc_program_new_result(program, FC_PART_UPDATE) : NULL;
    if (updated) status = call_update(collector, program, updated, err);
    if (status == FC_OK)
        status = fc_step_is_before(step) ? hand_on(collector, program, updated, err)
                                         : move_on(collector, program, updated, results, err);
    fc_column_free(updated);
    /* Before the commit, which sets the next exchange going. */
    fc_scope_forget_values(collector->scope, collector->saved.round,
                           collector->next.checkpoint.server_state.digest);
    collector->is_restored = status != FC_OK;
    return status;
}

fc_status fc_collector_server_result(fc_collector *collector, fc_bytes *results, fc_error *err) {
    if (!fc_collector_calls_job(collector->scope->record)) return FC_OK;
    fc_program *program;
    fc_status status = fc_scope_program(collector->scope, collector->next.round, &program, err);
    if (status != FC_OK || !fc_job_server_result(program->job)) return status;
    fc_results result = fc_results_new(fc_job_server_result(program->job));
    if (fc_checkpoint_input(&collector->saved, collector->scope->record)->size > 0)
        status = call_on_input(collector, program, FC_PART_SERVER_RESULT, NULL, result.values, err);
    collector->encoded_output.size = 0;
    if (status == FC_OK) fc_results_encode(&result, &collector->encoded_output);
    *results = fc_buffer_bytes(&collector->encoded_output);
    fc_results_free(&result);
    return status;
}
