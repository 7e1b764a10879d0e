/* Gathers the outputs of a round's steps, which wait in the checkpoint until the last has run. */
#include "stages/collect/collect.h"

#include "messages/results.h"
#include "values/column_codec.h"

#define LATEST_OUTPUT_BYTES (2 * FC_KIB)

/* Replaces collector->step_outputs by those that are in the checkpoint. */
static fc_status load_earlier(fc_collector *collector, fc_error *err) {
    const fc_payload *earlier = &collector->saved.checkpoint.step_outputs;
    fc_bytes bytes = {0};
    const fc_status status =
        earlier->size ? fc_scope_load(collector->scope, earlier, &bytes, err) : FC_OK;
    collector->step_outputs.size = 0;
    if (status == FC_OK) fc_buffer_append(&collector->step_outputs, bytes.data, bytes.size);
    return status;
}

/* `output` is that of the last step that has a field, or NULL if that is among the earlier ones. */
static fc_status join(const fc_collector *collector, const fc_job *job, const fc_column *output,
                      fc_column *whole, fc_error *err) {
    if (job->form != FC_FORM_STEPS) {
        fc_column_append(whole, output, 0, 1);
        return FC_OK;
    }
    fc_wire earlier = fc_wire_over(fc_buffer_bytes(&collector->step_outputs));
    for (size_t i = 0; i < whole->child_count; i++) {
        fc_column *field = &whole->children[i];
        if (output && i + 1 == whole->child_count)
            fc_column_append(field, output, 0, 1);
        else if (fc_column_decode(&earlier, field, err) != FC_OK || field->rows != 1)
            return fc_fail(err, FC_ERR_CORRUPT, "the outputs of the round's steps are damaged");
    }
    fc_column_end_row(whole);
    return FC_OK;
}

static fc_status end_round(fc_collector *collector, const fc_job *job, const fc_column *output,
                           fc_bytes *encoded, fc_error *err) {
    fc_checkpoint *next = &collector->next.checkpoint;
    next->latest_absent =
        ~next->steps_with_output & UINT64_MAX >> (FC_MAX_STEPS - job->output_count);
    next->steps_with_output = 0;
    next->step_outputs = (fc_payload){0};
    fc_type *type = fc_job_round_type(job, next->latest_absent);
    fc_results results = fc_results_new(type);
    const bool has_output = !fc_job_lacks_every_step(job, next->latest_absent);
    const fc_status status = has_output ? join(collector, job, output, results.values, err) : FC_OK;

    collector->encoded_output.size = collector->latest_output.size = 0;
    if (status == FC_OK) fc_results_encode(&results, &collector->encoded_output);
    if (status == FC_OK && has_output && collector->encoded_output.size <= LATEST_OUTPUT_BYTES)
        fc_column_encode(results.values, 0, 1, &collector->latest_output);
    next->latest_output = fc_buffer_bytes(&collector->latest_output);
    *encoded = fc_buffer_bytes(&collector->encoded_output);
    fc_results_free(&results);
    fc_type_free(type);
    return status;
}

fc_status fc_collector_add_output(fc_collector *collector, const fc_program *program,
                                  const fc_column *output, fc_bytes *results, fc_error *err) {
    fc_checkpoint *next = &collector->next.checkpoint;
    const fc_status status = load_earlier(collector, err);
    if (status != FC_OK) return status;
    if (output) next->steps_with_output |= UINT64_C(1) << fc_program_step(program)->output_index;
    if (fc_collector_ends_round(collector))
        return end_round(collector, program->job, output, results, err);
    if (output) fc_column_encode(output, 0, 1, &collector->step_outputs);
    next->step_outputs = (fc_payload){0};
    if (collector->step_outputs.size == 0) return FC_OK;
    return fc_scope_store(collector->scope, fc_collector_next_exchange(collector),
                          fc_buffer_bytes(&collector->step_outputs), FC_SMALL_PAYLOAD_BYTES,
                          &next->step_outputs, err);
}
