/* Gets from the select stage what the exchange found of each client: its state, the value that it
 * kept in the step before, or why it was skipped there. */
#include "stages/map/map.h"

#include "values/column_codec.h"

/* `initialize` is called as if before the first round, so every worker gets the same. */
fc_status fc_map_start_states(fc_map *map, fc_error *err) {
    const fc_step *step = map->step;
    map->changed_states = fc_results_new(fc_step_answer_type(step));
    if (!step->own_type) return FC_OK;
    for (size_t i = 0; i < FC_COUNT_OF(map->batches); i++)
        map->batches[i].states = fc_column_new(step->own_type);
    bool is_exact;
    map->state_bytes = fc_column_least_bytes(step->own_type, &is_exact);
    if (fc_step_takes_kept(step) || !step->parts[FC_PART_FIRST_CLIENT_STATE]) return FC_OK;

    fc_status status = fc_scope_program(map->scope, 0, &map->program, err);
    if (status != FC_OK) return status;
    map->first_state = fc_program_new_result(map->program, FC_PART_FIRST_CLIENT_STATE);
    status =
        fc_program_call(map->program, FC_PART_FIRST_CLIENT_STATE, NULL, 0, map->first_state, err);
    map->state_bytes = fc_column_bytes(map->first_state);
    return status;
}

static bool some_may_have_a_row(const fc_map *map, const fc_batch *batch) {
    return map->task->task.changes.size > 0 && batch->ids->rows > 0 &&
           (map->step->own_type || map->outcome.skips_failures);
}

fc_status fc_map_ask_for_states(fc_map *map, fc_batch *batch, int64_t number, fc_error *err) {
    if (!some_may_have_a_row(map, batch)) return FC_OK;
    fc_slice_request *request = &batch->state_request;
    request->is_for_states = true;
    request->keys.size = 0;
    fc_column_encode(batch->ids, 0, batch->ids->rows, &request->keys);
    return fc_slice_request_send(request, map->scope, map->task, number, err);
}

static void add_client_without_row(const fc_map *map, fc_batch *batch, size_t index,
                                   const char *cause) {
    if (strcmp(cause, FC_NO_ROW) != 0)
        fc_failures_add(&batch->left_out, index, cause);
    else if (map->first_state)
        fc_column_append(batch->states, map->first_state, 0, 1);
    else if (batch->states)
        fc_failures_add(&batch->left_out, index,
                        fc_step_takes_kept(map->step)
                            ? "it kept no value in the step before"
                            : "--client-state has no state for it, and the job's client_state has "
                              "no initialize");
}

fc_status fc_map_receive_states(fc_map *map, fc_batch *batch, fc_error *err) {
    if (batch->has_states) return FC_OK;
    const size_t count = batch->ids->rows;
    fc_results *answer = &map->changed_states;
    const fc_failures *rowless = &answer->failures;
    fc_results_clear(answer);
    if (some_may_have_a_row(map, batch)) {
        const fc_status status =
            fc_slice_request_await(&batch->state_request, map->scope, count, answer, err);
        if (status != FC_OK) return status;
        fc_shard_outcome_add_request(&map->outcome, &batch->state_request);
    }
    if (batch->states) fc_column_truncate(batch->states, 0);
    for (size_t i = 0, passed = 0; i < count; i++) {
        if (passed < rowless->count && fc_failures_position(rowless, passed) == i)
            add_client_without_row(map, batch, i, fc_failures_cause(rowless, passed++));
        else if (batch->states && i - passed < answer->values->rows)
            fc_column_append(batch->states, answer->values, i - passed, 1);
        else
            add_client_without_row(map, batch, i, FC_NO_ROW);
    }
    batch->has_states = true;
    if (batch->states && batch->states->rows > 0)
        map->state_bytes =
            FC_MAX(map->state_bytes, fc_column_bytes(batch->states) / batch->states->rows);
    if (map->task->task.context.size > 0 || batch->left_out.count == count) return FC_OK;
    return fc_fail(err, FC_ERR_CORRUPT, "a task has clients to compute, but no context");
}

size_t fc_batch_left_out_before(const fc_batch *batch, size_t index) {
    size_t count = 0;
    while (count < batch->left_out.count && fc_failures_position(&batch->left_out, count) < index)
        count++;
    return count;
}

size_t fc_batch_next_left_out(const fc_batch *batch, size_t index) {
    const size_t before = fc_batch_left_out_before(batch, index);
    if (before == batch->left_out.count) return batch->ids->rows;
    return FC_MIN(fc_failures_position(&batch->left_out, before), batch->ids->rows);
}
