/* Task -> Partial: computes a shard's clients and, in a MapReduceForm, accumulates them. */
#include "stages/map/map.h"

#include "base/digest.h"
#include "stages/stages.h"

#define BATCH_BYTES (1 * FC_MIB)

static fc_status start(void *state, fc_scope *scope, fc_error *err) {
    fc_map *map = state;
    map->scope = scope;
    return fc_scope_program(scope, 0, &map->program, err);
}

static void stop(void *state) {
    fc_map *map = state;
    fc_shard_outcome_free(&map->outcome);
    fc_failures_free(&map->failures);
    for (fc_batch *batch = map->batches; batch < map->batches + FC_COUNT_OF(map->batches);
         batch++) {
        fc_column_free(batch->ids);
        fc_column_free(batch->data);
        fc_buffer_free(&batch->seeds);
        fc_column_free(batch->keys);
        fc_buffer_free(&batch->codes);
        fc_failures_free(&batch->keyless);
        fc_slice_request_free(&batch->request);
        fc_failures_free(&batch->left_out);
        fc_column_free(batch->states);
        fc_slice_request_free(&batch->state_request);
    }
    fc_key_codes_free(&map->codes);
    fc_slice_table_free(&map->table);
    fc_column_free(map->wanted_keys);
    fc_results_free(&map->answer);
    fc_column_free(map->selected);
    fc_buffer_free(&map->rows);
    fc_column_free(map->first_state);
    fc_results_free(&map->changed_states);
}

static fc_status take_up_step(fc_map *map, const fc_step *step, fc_error *err) {
    stop(map);
    *map = (fc_map){.scope = map->scope, .program = map->program, .step = step};
    map->outcome = fc_shard_outcome_new(map->scope, map->program);
    for (size_t i = 0; i < FC_COUNT_OF(map->batches); i++) {
        map->batches[i].ids = fc_column_new_texts();
        map->batches[i].data = fc_column_new(step->data_type);
    }
    const fc_status status = step->select ? fc_map_start_select(map, err) : FC_OK;
    return status == FC_OK && fc_step_asks_about_clients(step) ? fc_map_start_states(map, err)
                                                               : status;
}

static fc_status enter_exchange(fc_map *map, int64_t exchange, fc_error *err) {
    fc_status status = fc_scope_program(map->scope, exchange, &map->program, err);
    if (status != FC_OK || map->step == fc_program_step(map->program)) return status;
    status = take_up_step(map, fc_program_step(map->program), err);
    return status == FC_OK ? fc_scope_program(map->scope, exchange, &map->program, err) : status;
}

/* The position in the input of the shard's client `index`, and how many follow it there. */
static int64_t locate(const fc_map *map, size_t index, size_t most, size_t *adjacent) {
    const fc_task *task = &map->task->task;
    *adjacent = task->member_count ? 1 : most;
    if (task->member_count) return task->members[index];
    return map->task->shard * map->shard_size + (int64_t)index;
}

fc_status fc_map_read(fc_map *map, fc_batch *batch, size_t most, fc_error *err) {
    fc_column_truncate(batch->ids, 0);
    fc_column_truncate(batch->data, 0);
    fc_failures_clear(&batch->left_out);
    batch->has_states = false;
    most = FC_MIN(most, map->clients - map->next_client);
    while (batch->ids->rows < most && fc_column_bytes(batch->data) <= BATCH_BYTES) {
        size_t adjacent;
        const size_t have = batch->ids->rows;
        const int64_t position = locate(map, map->next_client + have, most - have, &adjacent);
        fc_status status =
            fc_scope_read_clients(map->scope, position, adjacent, batch->ids, batch->data, err);
        if (status != FC_OK) return fc_wrap(err, status, "the clients");
    }
    map->next_client += batch->ids->rows;

    batch->seeds.size = 0;
    uint64_t *seeds = fc_buffer_extend(&batch->seeds, batch->ids->rows * sizeof *seeds);
    for (size_t i = 0; i < batch->ids->rows; i++)
        seeds[i] = fc_random_derive(map->program->seed, fc_digest(fc_column_text(batch->ids, i)));
    return FC_OK;
}

fc_calls fc_map_calls(const fc_map *map, fc_part part, const fc_batch *batch, size_t first,
                      size_t count, const fc_argument *selected) {
    fc_program *program = map->program;
    fc_calls calls = fc_program_calls(program, part);
    calls.argument_count = 2;
    calls.count = count;
    calls.seeds = FC_ITEMS(uint64_t, &batch->seeds) + first;
    calls.stop_at_failure = !map->outcome.skips_failures;
    calls.ids = batch->ids;
    calls.first_id = first;
    calls.arguments[map->step->context_index] = map->context;
    calls.arguments[map->step->data_index] = (fc_argument){.column = batch->data, .first = first};
    if (selected) calls.arguments[calls.argument_count++] = *selected;
    if (batch->states && (part == FC_PART_CLIENT || fc_step_keys_take_own(map->step)))
        calls.arguments[calls.argument_count++] = (fc_argument){
            .column = batch->states, .first = first - fc_batch_left_out_before(batch, first)};
    return calls;
}

fc_status fc_map_compute(fc_map *map, const fc_batch *batch, size_t first, size_t count,
                         const fc_column *selected, fc_error *err) {
    const char *name = map->step->part_names[FC_PART_CLIENT];
    fc_computation *computation;
    fc_status status = fc_program_open_part(map->program, FC_PART_CLIENT, &computation, err);
    for (size_t at = 0, done = 0;
         status == FC_OK && at < count && !fc_shard_outcome_is_final(&map->outcome); at += done) {
        const fc_argument slices = {.column = selected, .first = at};
        fc_calls calls = fc_map_calls(map, FC_PART_CLIENT, batch, first + at, count - at,
                                      selected ? &slices : NULL);
        calls.byte_budget = FC_PART_BYTES;
        fc_failures_clear(&map->failures);
        status = fc_computation_map(computation, &calls, fc_shard_outcome_results(&map->outcome),
                                    &map->failures, &done, err);
        if (status != FC_OK) return fc_wrap(err, status, "%s", name);
        status = fc_shard_outcome_add(&map->outcome, batch->ids, first + at, done, &map->failures,
                                      name, err);
    }
    return status;
}

static fc_status map_shard(fc_map *map, fc_error *err) {
    fc_batch *batch = &map->batches[0];
    fc_status status = FC_OK;
    while (status == FC_OK && map->next_client < map->clients &&
           !fc_shard_outcome_is_final(&map->outcome)) {
        status = fc_map_read(map, batch, SIZE_MAX, err);
        if (status == FC_OK) status = fc_map_compute(map, batch, 0, batch->ids->rows, NULL, err);
    }
    return status;
}

/* There is none if nothing was handed on, and then every client is left out. */
static fc_status load_context(fc_map *map, fc_error *err) {
    const fc_payload *context = &map->task->task.context;
    map->context = (fc_argument){0};
    if (context->size == 0 && fc_step_follows(map->step)) return FC_OK;
    return fc_wrap(err,
                   fc_scope_load_value(map->scope, map->task->round, context,
                                       map->step->context_type, &map->context, err),
                   "the context");
}

static fc_status step(void *state, const fc_message *task, fc_error *err) {
    fc_map *map = state;
    const fc_run_record run =
        fc_run_in_exchange(map->scope->record, task->round, task->task.cohort);
    const int64_t clients = FC_MIN(run.shard_size, run.cohort - task->shard * run.shard_size);
    if (clients < 0 || task->task.member_count != (fc_run_is_sampled(&run) ? (size_t)clients : 0))
        return fc_fail(err, FC_ERR_CORRUPT, "a task with the wrong number of clients");
    fc_status status = enter_exchange(map, task->round, err);
    map->task = task;
    map->clients = (size_t)clients;
    map->next_client = 0;
    map->shard_size = run.shard_size;
    if (status == FC_OK) status = load_context(map, err);
    if (status != FC_OK) return status;

    map->program->blames_shortage = task->task.is_last_chance || map->scope->patience_ms == 0;
    fc_program_set_shard(map->program, task->shard);
    status = fc_shard_outcome_begin(&map->outcome, task, err);
    if (status != FC_OK) return status;
    if (task->shard == 0) fc_shard_outcome_spend(&map->outcome, &task->task.context);
    status =
        fc_step_asks_select(map->step) ? fc_map_shard_with_select(map, err) : map_shard(map, err);
    return status == FC_OK ? fc_shard_outcome_emit(&map->outcome, err) : status;
}

const fc_stage fc_map_stage = {
    .name = "map",
    .input = FC_TOPIC_TASKS,
    .accepts = FC_ACCEPTS(FC_MESSAGE_TASK),
    .is_asked_by_fanout = true,
    .state_size = sizeof(fc_map),
    .start = start,
    .step = step,
    .stop = stop,
    .pass_on = fc_stage_refuse,
};
