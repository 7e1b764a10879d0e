/* Gets each client's state from the select stage, as the exchange found it. */
#include "stages/map/map.h"

#include "values/column_codec.h"

/* It is called as if before the first round, so every worker gets the same. */
fc_status fc_map_start_states(fc_map *map, fc_error *err) {
    const fc_type *type = map->step->job->client_state_type;
    map->changed_states = fc_results_new(type);
    for (size_t i = 0; i < FC_COUNT_OF(map->batches); i++)
        map->batches[i].states = fc_column_new(type);
    fc_status status = fc_scope_program(map->scope, 0, &map->program, err);
    if (status != FC_OK) return status;
    map->first_state = fc_program_new_result(map->program, FC_PART_FIRST_CLIENT_STATE);
    status =
        fc_program_call(map->program, FC_PART_FIRST_CLIENT_STATE, NULL, 0, map->first_state, err);
    map->state_bytes = fc_column_bytes(map->first_state);
    return status;
}

static bool some_may_have_changed(const fc_map *map, const fc_batch *batch) {
    return map->task->task.changes.size > 0 && batch->ids->rows > 0;
}

fc_status fc_map_ask_for_states(fc_map *map, fc_batch *batch, int64_t number, fc_error *err) {
    if (!some_may_have_changed(map, batch)) return FC_OK;
    fc_slice_request *request = &batch->state_request;
    request->is_for_states = true;
    request->keys.size = 0;
    fc_column_encode(batch->ids, 0, batch->ids->rows, &request->keys);
    return fc_slice_request_send(request, map->scope, map->task, number, err);
}

fc_status fc_map_receive_states(fc_map *map, fc_batch *batch, fc_error *err) {
    const size_t count = batch->ids->rows;
    fc_results *answer = &map->changed_states;
    const fc_failures *unchanged = &answer->failures;
    fc_results_clear(answer);
    if (some_may_have_changed(map, batch)) {
        const fc_status status =
            fc_slice_request_await(&batch->state_request, map->scope, count, answer, err);
        if (status != FC_OK) return status;
        fc_shard_outcome_add_request(&map->outcome, &batch->state_request);
    }
    fc_column_truncate(batch->states, 0);
    for (size_t i = 0, changed = 0; i < count; i++) {
        const size_t passed = i - changed;
        if (changed == answer->values->rows ||
            (passed < unchanged->count && fc_failures_position(unchanged, passed) == i))
            fc_column_append(batch->states, map->first_state, 0, 1);
        else
            fc_column_append(batch->states, answer->values, changed++, 1);
    }
    if (count > 0)
        map->state_bytes = FC_MAX(map->state_bytes, fc_column_bytes(batch->states) / count);
    return FC_OK;
}
