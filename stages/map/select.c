/* The map stage for a step that asks the select stage: each batch's keys are computed, and its
 * slices and states asked for, while the batch before it is still being computed. */
#include "stages/map/map.h"

#include "stages/rows.h"

#include <inttypes.h>

/* Past this, a shard forgets its slices and finds those that it still needs among the received. */
#define TABLE_BYTES (16 * FC_MIB)
#define SELECTED_BYTES (256 * FC_KIB)

enum { BATCH_CLIENTS = 256 };

fc_status fc_map_start_select(fc_map *map, fc_error *err) {
    const fc_type *slice_type = map->step->select->slice_type;
    fc_type *sequence;
    fc_status status = fc_type_new_sequence(slice_type, &sequence, err);
    if (status != FC_OK) return status;
    map->selected = fc_column_new(sequence);
    fc_type_free(sequence);
    map->codes = fc_key_codes_new(map->step->select);
    map->table = fc_slice_table_new(slice_type);
    map->wanted_keys = fc_key_column_new(map->step->select->key_dtype);
    map->answer = fc_results_new(slice_type);
    for (size_t i = 0; i < FC_COUNT_OF(map->batches); i++)
        map->batches[i].keys = fc_program_new_result(map->program, FC_PART_CLIENT_KEYS);
    return FC_OK;
}

/* Adds the keys of up to `count` clients from `first` on, and sets *done to how many. */
static fc_status call_client_keys(fc_map *map, fc_batch *batch, size_t first, size_t count,
                                  size_t *done, fc_error *err) {
    const char *name = map->step->part_names[FC_PART_CLIENT_KEYS];
    bool is_exact;
    const size_t slice_bytes = fc_column_least_bytes(map->table.values->type, &is_exact);
    fc_calls calls = fc_map_calls(map, FC_PART_CLIENT_KEYS, batch, first, count, NULL);
    /* A text takes at least the word that says where it ends. */
    const size_t key_bytes =
        batch->keys->dtype == FC_STR ? sizeof(size_t) : batch->keys->element_size;
    calls.byte_budget = key_bytes * (1 + FC_REQUEST_BYTES / FC_MAX(slice_bytes, 64));

    fc_computation *computation;
    fc_status status = fc_program_open_part(map->program, FC_PART_CLIENT_KEYS, &computation, err);
    if (status != FC_OK) return status;
    fc_failures_clear(&map->failures);
    status = fc_computation_map(computation, &calls, batch->keys, &map->failures, done, err);
    for (size_t i = 0; status == FC_OK && i < map->failures.count; i++) {
        fc_error cause;
        fc_error_set(&cause, "%s: %s", name, fc_failures_cause(&map->failures, i));
        fc_failures_add(&batch->keyless, first + fc_failures_position(&map->failures, i),
                        cause.message);
    }
    return fc_wrap(err, status, "%s", name);
}

static const char *why_left_out(const fc_batch *batch, size_t index) {
    return fc_failures_cause(&batch->left_out, fc_batch_left_out_before(batch, index));
}

/* Computes the keys of as many of the batch's clients as one request should serve, and leaves the
 * others for the next batch. */
static fc_status compute_keys(fc_map *map, fc_batch *batch, fc_error *err) {
    size_t at = 0;
    while (at < batch->ids->rows) {
        const size_t end = fc_batch_next_left_out(batch, at);
        if (at == end) {
            fc_failures_add(&batch->keyless, at, why_left_out(batch, at));
            at++;
            continue;
        }
        size_t done;
        const fc_status status = call_client_keys(map, batch, at, end - at, &done, err);
        if (status != FC_OK) return status;
        at += done;
        if (at < end) break;
    }
    map->next_client -= batch->ids->rows - at;
    fc_column_truncate(batch->ids, at);
    return FC_OK;
}

/* The database never changes. Trained rows and what select_fn gives hold for one exchange. */
static int64_t version_of_slices(const fc_map *map) {
    return fc_step_has_lookup(map->step) && !map->step->select->table ? 0 : map->task->round;
}

/* The queue then adds nothing but its cost. */
static bool reads_database_itself(const fc_map *map) {
    return version_of_slices(map) == 0 && fc_scope_is_unrecorded(map->scope);
}

/* Fills the table with those of `wanted` that this process has received, and leaves the others. */
static void take_received(fc_map *map, fc_buffer *wanted) {
    fc_key_codes_to_keys(&map->codes, wanted, map->wanted_keys);
    map->rows.size = 0;
    fc_failures_clear(&map->failures);
    fc_received_slices_find(fc_scope_received_slices(map->scope), version_of_slices(map),
                            map->wanted_keys, &map->rows, map->table.values, &map->failures);
    const size_t *found = FC_ITEMS(size_t, &map->rows), count = FC_ITEM_COUNT(size_t, &map->rows);
    int32_t *codes = FC_ITEMS(int32_t, wanted), *found_codes = fc_alloc(count, sizeof *found_codes);
    for (size_t i = 0, passed = 0; i < map->wanted_keys->rows; i++) {
        if (passed < count && found[passed] == i)
            found_codes[passed++] = codes[i];
        else
            codes[i - passed] = codes[i];
    }
    wanted->size -= count * sizeof *codes;
    fc_slice_table_fill(&map->table, found_codes, count, &map->failures);
    free(found_codes);
}

static fc_status ask_for_slices(fc_map *map, fc_batch *batch, int64_t number, fc_error *err) {
    fc_buffer *wanted = &batch->request.codes;
    wanted->size = 0;
    fc_column_truncate(batch->keys, 0);
    fc_failures_clear(&batch->keyless);
    const fc_status status = batch->ids->rows > 0 ? compute_keys(map, batch, err) : FC_OK;
    if (status != FC_OK) return status;

    fc_key_codes_assign(&map->codes, batch->keys, map->task->task.max_key, &batch->codes);
    const int32_t *codes = FC_ITEMS(int32_t, &batch->codes);
    for (size_t i = 0; i < FC_ITEM_COUNT(int32_t, &batch->codes); i++) {
        if (codes[i] >= 0 && fc_slice_table_want(&map->table, codes[i]))
            *FC_PUSH(int32_t, wanted) = codes[i];
    }
    if (wanted->size > 0) take_received(map, wanted);
    if (wanted->size == 0) return FC_OK;
    fc_key_codes_sort(&map->codes, wanted);
    if (reads_database_itself(map)) return FC_OK;
    fc_key_codes_to_keys(&map->codes, wanted, map->wanted_keys);
    batch->request.keys.size = 0;
    fc_keys_encode(map->wanted_keys, &batch->request.keys);
    return fc_slice_request_send(&batch->request, map->scope, map->task, number, err);
}

/* Whether a client may be left out, or its keys depend on its own value. */
static bool keys_await_states(const fc_map *map) {
    const fc_step *step = map->step;
    return step->select && (fc_step_follows(step) || fc_step_keys_take_own(step) ||
                            (step->uses_client_state && !map->first_state));
}

/* With states, a batch has two requests, and so two numbers. */
static fc_status ask(fc_map *map, fc_batch *batch, int64_t number, fc_error *err) {
    const bool has_states = fc_step_asks_about_clients(map->step);
    const size_t most = FC_MIN(BATCH_CLIENTS, 1 + FC_REQUEST_BYTES / (1 + map->state_bytes));
    fc_status status = fc_map_read(map, batch, most, err);
    if (status == FC_OK && keys_await_states(map)) {
        status = fc_map_ask_for_states(map, batch, 2 * number + 1, err);
        if (status == FC_OK) status = fc_map_receive_states(map, batch, err);
    }
    if (status == FC_OK && map->step->select)
        status = ask_for_slices(map, batch, has_states ? 2 * number : number, err);
    if (status != FC_OK || !has_states || batch->has_states) return status;
    return fc_map_ask_for_states(map, batch, 2 * number + 1, err);
}

/* For `wanted_keys`, into `answer`. */
static fc_status fetch_slices(fc_map *map, fc_slice_request *request, fc_error *err) {
    if (reads_database_itself(map)) {
        const fc_row_query query = {map->scope, map->program, .exchange = map->task->round};
        fc_results_clear(&map->answer);
        return fc_wrap(err, fc_rows_look_up(&query, map->wanted_keys, &map->answer, err), "select");
    }
    const fc_status status =
        fc_slice_request_await(request, map->scope, map->wanted_keys->rows, &map->answer, err);
    if (status == FC_OK) fc_shard_outcome_add_request(&map->outcome, request);
    return status;
}

static fc_status receive_slices(fc_map *map, fc_batch *batch, fc_error *err) {
    const fc_buffer *codes = &batch->request.codes;
    if (codes->size == 0) return FC_OK;
    fc_key_codes_to_keys(&map->codes, codes, map->wanted_keys);
    const fc_status status = fetch_slices(map, &batch->request, err);
    if (status != FC_OK) return status;
    const fc_results *answer = &map->answer;
    fc_column_append(map->table.values, answer->values, 0, answer->values->rows);
    fc_slice_table_fill(&map->table, FC_ITEMS(int32_t, codes), map->wanted_keys->rows,
                        &answer->failures);
    fc_received_slices_add(fc_scope_received_slices(map->scope), version_of_slices(map),
                           map->wanted_keys, answer->values, &answer->failures);
    return FC_OK;
}

/* Adds a client's slices to `selected`. FC_ERR_COMPUTE: one of its keys has none. */
static fc_status gather(fc_map *map, const fc_batch *batch, size_t row, fc_error *err) {
    const fc_span span = fc_column_span(batch->keys, row);
    const int32_t *own = FC_ITEMS(int32_t, &batch->codes) + span.first;
    map->rows.size = 0;
    size_t *rows = fc_buffer_extend(&map->rows, span.count * sizeof *rows);
    for (size_t i = 0; i < span.count; i++) {
        if (own[i] < 0)
            return fc_fail(err, FC_ERR_COMPUTE,
                           "%s: key %s at index %zu is not in [0, max_key], "
                           "which is [0, %" PRId64 "]",
                           map->step->part_names[FC_PART_CLIENT_KEYS],
                           fc_key_quote(batch->keys, span.first + i).text, i,
                           map->task->task.max_key);
        const char *cause = fc_slice_table_find(&map->table, own[i], &rows[i]);
        if (cause) return fc_fail(err, FC_ERR_COMPUTE, "select: %s", cause);
    }
    fc_column_gather(&map->selected->children[0], map->table.values, rows, span.count);
    fc_column_end_row(map->selected);
    return FC_OK;
}

/* Computes the clients whose slices are gathered, the last of which comes just before `end`. */
static fc_status compute_gathered(fc_map *map, const fc_batch *batch, size_t end, fc_error *err) {
    const size_t count = map->selected->rows;
    fc_status status = fc_map_compute(map, batch, end - count, count, map->selected, err);
    fc_column_truncate(map->selected, 0);
    return status;
}

static fc_status compute_with_slices(fc_map *map, const fc_batch *batch, fc_error *err) {
    const fc_failures *keyless = &batch->keyless;
    fc_status status = FC_OK;
    for (size_t i = 0, failed = 0; status == FC_OK && i < batch->ids->rows; i++) {
        fc_error cause;
        fc_status own;
        if (failed < keyless->count && fc_failures_position(keyless, failed) == i)
            own = fc_fail(&cause, FC_ERR_COMPUTE, "%s", fc_failures_cause(keyless, failed++));
        else
            own = gather(map, batch, i - failed, &cause);

        if (own != FC_OK)
            status = compute_gathered(map, batch, i, err);
        else if (i + 1 == batch->ids->rows || fc_column_bytes(map->selected) >= SELECTED_BYTES)
            status = compute_gathered(map, batch, i + 1, err);
        if (fc_shard_outcome_is_final(&map->outcome)) break;
        if (own != FC_OK)
            fc_shard_outcome_fail(&map->outcome, fc_column_text(batch->ids, i), cause.message);
    }
    return status;
}

static fc_status compute_without_slices(fc_map *map, const fc_batch *batch, fc_error *err) {
    for (size_t at = 0; at < batch->ids->rows; at++) {
        const size_t end = fc_batch_next_left_out(batch, at);
        const fc_status status =
            at < end ? fc_map_compute(map, batch, at, end - at, NULL, err) : FC_OK;
        if (status != FC_OK || end == batch->ids->rows || fc_shard_outcome_is_final(&map->outcome))
            return status;
        at = end;
        fc_shard_outcome_fail(&map->outcome, fc_column_text(batch->ids, at),
                              why_left_out(batch, at));
        if (fc_shard_outcome_is_final(&map->outcome)) break;
    }
    return FC_OK;
}

static fc_status compute(fc_map *map, fc_batch *batch, fc_error *err) {
    fc_status status =
        fc_step_asks_about_clients(map->step) ? fc_map_receive_states(map, batch, err) : FC_OK;
    if (status != FC_OK) return status;
    if (!map->step->select) return compute_without_slices(map, batch, err);
    status = receive_slices(map, batch, err);
    return status == FC_OK ? compute_with_slices(map, batch, err) : status;
}

static bool has_room_for_slices(const fc_map *map) {
    return !map->step->select ||
           fc_slice_table_bytes(&map->table) + fc_key_codes_bytes(&map->codes) < TABLE_BYTES;
}

static void forget_slices(fc_map *map) {
    if (!map->step->select) return;
    fc_column_truncate(map->selected, 0);
    fc_key_codes_clear(&map->codes);
    fc_slice_table_clear(&map->table);
}

fc_status fc_map_shard_with_select(fc_map *map, fc_error *err) {
    forget_slices(map);
    fc_status status = ask(map, &map->batches[0], 0, err);
    for (int64_t number = 0; status == FC_OK; number++) {
        fc_batch *batch = &map->batches[number % 2], *next = &map->batches[(number + 1) % 2];
        if (batch->ids->rows == 0 || fc_shard_outcome_is_final(&map->outcome)) break;

        const bool has_room = has_room_for_slices(map);
        if (has_room) status = ask(map, next, number + 1, err);
        if (status == FC_OK) status = compute(map, batch, err);
        if (status != FC_OK || has_room) continue;
        forget_slices(map);
        status = ask(map, next, number + 1, err);
    }
    return status;
}
