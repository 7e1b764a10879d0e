#include "stages/collect/collect.h"

#include "aggregate/finite.h"
#include "messages/results.h"
#include "values/column_codec.h"

#define LATEST_OUTPUT_BYTES (2 * FC_KIB)

static fc_status merge_payload(fc_collector *collector, const fc_payload *payload, fc_error *err) {
    fc_bytes bytes;
    fc_status status = fc_scope_load(collector->scope, payload, &bytes, err);
    return status == FC_OK ? fc_aggregator_merge(collector->aggregator, bytes, err) : status;
}

static fc_status restore(fc_collector *collector, fc_program **program, fc_error *err) {
    fc_status status = fc_scope_program(collector->scope, collector->next.round, program, err);
    if (status != FC_OK || collector->is_restored) return status;
    if (!collector->aggregator) collector->aggregator = fc_aggregator_new(*program);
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

/* The state is stored with the round that will use it, and kept decoded for that round's end. */
static fc_status keep_state(fc_collector *collector, const fc_column *state, fc_error *err) {
    fc_payload *payload = &collector->next.checkpoint.server_state;
    fc_column *kept = collector->state.column;
    fc_column_truncate(kept, 0);
    fc_column_append(kept, state, 0, 1);
    collector->encoded_state.size = 0;
    fc_column_encode(kept, 0, 1, &collector->encoded_state);
    fc_status status = fc_scope_store(collector->scope, collector->next.round + 1,
                                      fc_buffer_bytes(&collector->encoded_state),
                                      FC_SMALL_PAYLOAD_BYTES, payload, err);
    collector->state.digest = payload->digest;
    return status;
}

static fc_bytes encode_output(fc_collector *collector, const fc_job *job, const fc_column *output) {
    fc_results results = fc_results_new(job->output_type);
    fc_column_append(results.values, output, 0, 1);
    collector->encoded_output.size = collector->latest_output.size = 0;
    fc_results_encode(&results, &collector->encoded_output);
    if (collector->encoded_output.size <= LATEST_OUTPUT_BYTES)
        fc_column_encode(results.values, 0, 1, &collector->latest_output);
    collector->next.checkpoint.latest_output = fc_buffer_bytes(&collector->latest_output);
    fc_results_free(&results);
    return fc_buffer_bytes(&collector->encoded_output);
}

fc_status fc_collector_update(fc_collector *collector, fc_bytes *results, fc_error *err) {
    fc_program *program;
    const fc_column *report;
    fc_status status = fc_scope_program(collector->scope, collector->next.round, &program, err);
    if (status != FC_OK) return status;
    if (!collector->state.column)
        collector->state.column = fc_column_new(program->job->server_type);
    status = fc_scope_load_value(collector->scope, &collector->saved.checkpoint.server_state,
                                 &collector->state, err);
    if (status == FC_OK) status = fc_aggregator_report(collector->aggregator, &report, err);
    if (status != FC_OK) return status;

    const fc_argument arguments[] = {fc_loaded_argument(&collector->state),
                                     {.column = report, .shared = true}};
    fc_column *updated = fc_program_new_result(program, FC_PART_UPDATE);
    status = fc_program_call(program, FC_PART_UPDATE, arguments, 2, updated, err);
    if (status == FC_OK && !program->job->fold->allows_non_finite_state &&
        fc_run_has_key(collector->scope->record))
        status =
            fc_wrap(err, fc_state_check_finite(collector->state.column, &updated->children[0], err),
                    "update");
    if (status == FC_OK) status = keep_state(collector, &updated->children[0], err);
    if (status == FC_OK) *results = encode_output(collector, program->job, &updated->children[1]);
    fc_column_free(updated);
    collector->is_restored = status != FC_OK;
    return status;
}
