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

/* The state is stored with the exchange that will replace it, or with the whole run if it is to be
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
    const int64_t replacer =
        fc_exchange_of_owner(collector->scope->record, fc_collector_next_exchange(collector));
    const fc_status status = fc_scope_store(collector->scope, is_saved || is_last ? 0 : replacer,
                                            fc_buffer_bytes(&collector->encoded_state),
                                            FC_SMALL_PAYLOAD_BYTES, payload, err);
    collector->state.digest = payload->digest;
    return status == FC_OK && is_saved ? list_saved_state(collector, err) : status;
}

/* Calls a part on the state, or on what was handed on in its place, and on `report` if it is given.
 */
static fc_status call_on_input(fc_collector *collector, fc_program *program, fc_part part,
                               const fc_column *report, fc_column *result, fc_error *err) {
    const fc_step *step = fc_program_step(program);
    const bool is_decoded = collector->state.column && !fc_step_follows(step);
    fc_loaded_value own = {.column = is_decoded ? NULL : fc_column_new(step->state_type)};
    fc_loaded_value *input = is_decoded ? &collector->state : &own;
    fc_status status = fc_scope_load_value(
        collector->scope, fc_checkpoint_input(&collector->saved, collector->scope->record), input,
        err);
    const fc_argument arguments[] = {fc_loaded_argument(input), {.column = report, .shared = true}};
    if (status == FC_OK)
        status = fc_program_call(program, part, arguments, report ? 2 : 1, result, err);
    fc_column_free(own.column);
    return status;
}

static fc_status call_update(fc_collector *collector, fc_program *program, fc_column *updated,
                             fc_error *err) {
    const fc_step *step = fc_program_step(program);
    const fc_column *report;
    fc_status status = fc_collector_set_terms(collector, program, err);
    if (status == FC_OK) status = fc_aggregator_report(collector->aggregator, &report, err);
    if (status != FC_OK) return status;
    status = call_on_input(collector, program, FC_PART_UPDATE, report, updated, err);
    if (status != FC_OK || fc_step_is_before(step)) return status;
    if (!step->fold->allows_non_finite_state && fc_run_has_key(collector->scope->record))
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

/* A cohort that was empty or all skipped has no mean, and taking zero could wipe out a model. The
 * steps that were to follow such a one have nothing to update either. */
static bool can_update(const fc_collector *collector, const fc_step *step) {
    const fc_run_record exchange = fc_collector_exchange(collector);
    if (fc_step_follows(step) && collector->saved.checkpoint.handed_on.size == 0) return false;
    return !fc_aggregator_is_empty(collector->aggregator) || !fc_run_cohort_varies(&exchange) ||
           fc_fold_has_zero(step->fold);
}

/* `value` is NULL if there is none. */
static fc_status hand_on(fc_collector *collector, fc_program *program, const fc_column *value,
                         fc_error *err) {
    fc_payload *payload = &collector->next.checkpoint.handed_on;
    *payload = (fc_payload){0};
    fc_status status = fc_collector_account(collector, program, err);
    if (status == FC_OK && value) {
        collector->encoded_state.size = 0;
        fc_column_encode(value, 0, 1, &collector->encoded_state);
        status = fc_scope_store(collector->scope, fc_collector_next_exchange(collector),
                                fc_buffer_bytes(&collector->encoded_state), FC_SMALL_PAYLOAD_BYTES,
                                payload, err);
    }
    return status == FC_OK ? fc_collector_add_output(collector, program, NULL, NULL, err) : status;
}

/* `updated` is <state,output>, or NULL if the state stays and there is no output. */
static fc_status move_on(fc_collector *collector, fc_program *program, const fc_column *updated,
                         fc_bytes *results, fc_error *err) {
    const fc_column *state = updated ? &updated->children[0] : collector->state.column;
    fc_status status = FC_OK;
    if (fc_program_step(program)->parts[FC_PART_STOP] && fc_collector_ends_round(collector))
        status = call_stop(program, state, &collector->next.checkpoint.is_stopped, err);
    if (status == FC_OK) status = fc_collector_account(collector, program, err);
    if (status == FC_OK) status = keep_state(collector, state, err);
    if (status != FC_OK) return status;
    return fc_collector_add_output(collector, program, updated ? &updated->children[1] : NULL,
                                   results, err);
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
    fc_column *updated =
        can_update(collector, step) ? fc_program_new_result(program, FC_PART_UPDATE) : NULL;
    if (updated) status = call_update(collector, program, updated, err);
    if (status == FC_OK)
        status = fc_step_is_before(step) ? hand_on(collector, program, updated, err)
                                         : move_on(collector, program, updated, results, err);
    fc_column_free(updated);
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
