/* Request -> Slices: serves federated_select from the server database or from select_fn, and the
 * clients' states and kept values. */
#include "stages/stages.h"

#include "base/digest.h"
#include "stages/rows.h"
#include "values/column_codec.h"
#include "values/key.h"

#include <inttypes.h>

/* Everyone who waits on a reply partition reads all of it, so only a small reply rides there. */
#define INLINE_REPLY_BYTES (16 * FC_KIB)

typedef struct select_stage {
    fc_scope *scope;
    fc_program *program;
    const fc_message *request;
    uint64_t computed_scope; /* The round whose select_fn results are kept, or 0. */
    int64_t latest_round;
    fc_results slices;
    fc_column *keys;
    fc_buffer encoded;
} select_stage;

static fc_status start(void *state, fc_scope *scope, fc_error *err) {
    select_stage *stage = state;
    stage->scope = scope;
    return fc_scope_program(scope, 0, &stage->program, err);
}

static void forget_computed(select_stage *stage) {
    if (stage->computed_scope)
        fc_slice_store_forget(fc_scope_slice_store(stage->scope), stage->computed_scope);
}

static void stop(void *state) {
    select_stage *stage = state;
    forget_computed(stage);
    fc_results_free(&stage->slices);
    fc_column_free(stage->keys);
    fc_buffer_free(&stage->encoded);
}

static fc_column *new_key_column(const fc_program *program, const fc_column *keys) {
    const fc_type *parameter =
        fc_type_parameter(fc_program_step(program)->parts[FC_PART_SELECT_FN]->type);
    fc_column *column = fc_column_new(fc_type_child(parameter, 1));
    fc_column_append(column, keys, 0, keys->rows);
    return column;
}

static fc_status compute(void *context, const fc_column *asked, fc_column *values,
                         fc_failures *failures, fc_error *err) {
    select_stage *stage = context;
    fc_program *program = stage->program;
    fc_computation *select_fn;
    fc_status status = fc_program_open_part(program, FC_PART_SELECT_FN, &select_fn, err);
    fc_argument server;
    if (status == FC_OK)
        status = fc_scope_load_value(stage->scope, stage->request->round,
                                     &stage->request->request.server_state,
                                     fc_program_step(program)->state_type, &server, err);
    if (status != FC_OK) return status;

    const int32_t *keys = FC_ITEMS(const int32_t, &asked->data);
    const size_t count = asked->rows;
    fc_column *key_column = new_key_column(program, asked);
    uint64_t *seeds = fc_alloc(count, sizeof *seeds);
    for (size_t i = 0; i < count; i++)
        seeds[i] = fc_random_derive(program->seed, (uint64_t)keys[i]);
    fc_calls calls = fc_program_calls(program, FC_PART_SELECT_FN);
    calls.arguments[calls.argument_count++] = server;
    calls.arguments[calls.argument_count++] = (fc_argument){.column = key_column};
    calls.count = count;
    calls.seeds = seeds;
    fc_failures failed = {0};
    size_t done;
    status = fc_computation_map(select_fn, &calls, values, &failed, &done, err);
    for (size_t i = 0; i < failed.count; i++) {
        const size_t position = fc_failures_position(&failed, i);
        fc_error cause;
        fc_error_set(&cause, "select_fn: key %" PRId32 ": %s", keys[position],
                     fc_failures_cause(&failed, i));
        fc_failures_add(failures, position, cause.message);
    }
    fc_failures_free(&failed);
    free(seeds);
    fc_column_free(key_column);
    return status;
}

static fc_status get_computed(select_stage *stage, fc_error *err) {
    fc_scope *scope = stage->scope;
    const fc_column *keys = stage->keys;
    if (keys->rows > 0 && FC_ITEMS(const int32_t, &keys->data)[0] < 0)
        return fc_fail(err, FC_ERR_CORRUPT, "a request with damaged keys");
    const uint64_t round_scope =
        fc_random_derive(fc_digest(fc_bytes_of(scope->run)) ^ stage->request->nonce,
                         (uint64_t)stage->request->round);
    if (round_scope != stage->computed_scope) forget_computed(stage);
    stage->computed_scope = round_scope;
    fc_slice_source source = {
        .scope = round_scope, .costly = true, .fetch = compute, .context = stage};
    fc_scope_recorded_slices(scope, stage->request->round, &source);
    return fc_slice_store_get(fc_scope_slice_store(scope), &source, keys, stage->slices.values,
                              &stage->slices.failures, err);
}

static fc_status get_client(select_stage *stage, fc_overlay *overlay, size_t index, fc_error *err) {
    const fc_step *step = fc_program_step(stage->program);
    const fc_bytes id = fc_key_bytes(stage->keys, index);
    fc_column *values = stage->slices.values;
    bool found = false;
    fc_bytes skipped = {0};
    fc_status status = FC_OK;
    if (fc_step_follows(step))
        status = fc_overlay_find_kept(overlay, stage->request->round - 1, id, values, &found,
                                      &skipped, err);
    if (status == FC_OK && !found && !skipped.data && fc_step_takes_client_state(step))
        status = fc_overlay_find(overlay, FC_CLIENT_STATE_TABLE, id, values, &found, err);
    if (status != FC_OK || found) return status;
    char *cause = skipped.data ? fc_strndup((const char *)skipped.data, skipped.size) : NULL;
    fc_failures_add(&stage->slices.failures, index, cause ? cause : FC_NO_ROW);
    free(cause);
    return FC_OK;
}

static fc_status get_clients(select_stage *stage, fc_overlay *overlay, fc_error *err) {
    fc_status status = FC_OK;
    for (size_t i = 0; status == FC_OK && i < stage->keys->rows; i++)
        status = get_client(stage, overlay, i, err);
    return status;
}

static fc_status load_keys(select_stage *stage, fc_error *err) {
    const fc_step *step = fc_program_step(stage->program);
    const bool is_for_states = stage->request->request.is_for_states;
    if (is_for_states ? !fc_step_asks_about_clients(step) : !step->select)
        return fc_fail(err, FC_ERR_CORRUPT, "a request for a job without select");
    fc_column_free(stage->keys);
    stage->keys = fc_key_column_new(is_for_states ? FC_STR : step->select->key_dtype);
    const fc_type *type = is_for_states ? fc_step_answer_type(step) : step->select->slice_type;
    if (!stage->slices.values || stage->slices.values->type != type) {
        fc_results_free(&stage->slices);
        stage->slices = fc_results_new(type);
    }
    fc_results_clear(&stage->slices);

    fc_bytes bytes;
    const fc_status status =
        fc_scope_load(stage->scope, &stage->request->request.keys, &bytes, err);
    if (status != FC_OK) return status;
    if (!is_for_states) return fc_keys_decode(bytes, stage->keys, err);
    fc_wire ids = fc_wire_over(bytes);
    return fc_column_decode(&ids, stage->keys, err);
}

/* Leaves *slices empty if the request is of an exchange that is long done. */
static fc_status answer(select_stage *stage, fc_payload *slices, fc_error *err) {
    const fc_request *request = &stage->request->request;
    const fc_step *step = fc_program_step(stage->program);
    fc_row_query query = {stage->scope, stage->program, stage->request->round, NULL, NULL};
    fc_status status = load_keys(stage, err);
    if (status != FC_OK) return status;
    if (request->is_for_states || step->select->table) {
        status = fc_scope_overlay(stage->scope, &request->changes, &query.overlay, err);
        if (status != FC_OK || !query.overlay) return status;
    }
    if (request->is_for_states)
        status = get_clients(stage, query.overlay, err);
    else if (fc_step_has_lookup(step))
        status = fc_rows_look_up(&query, stage->keys, &stage->slices, err);
    else
        status = get_computed(stage, err);
    if (status != FC_OK) return status;
    stage->encoded.size = 0;
    fc_results_encode(&stage->slices, &stage->encoded);
    return fc_scope_store(stage->scope, stage->request->round, fc_buffer_bytes(&stage->encoded),
                          INLINE_REPLY_BYTES, slices, err);
}

static fc_message reply_to(const fc_message *request) {
    fc_message reply =
        fc_message_of(FC_MESSAGE_SLICES, request->run, request->round, request->shard);
    reply.slices.batch = request->request.batch;
    reply.slices.attempt = request->request.attempt;
    reply.slices.keys_digest = request->request.keys.digest;
    return reply;
}

static fc_status step(void *state, const fc_message *request, fc_error *err) {
    select_stage *stage = state;
    if (request->round < stage->latest_round) return FC_OK;
    stage->latest_round = request->round;
    stage->request = request;
    fc_message reply = reply_to(request);
    fc_status status = fc_scope_program(stage->scope, request->round, &stage->program, err);
    if (status == FC_OK) status = answer(stage, &reply.slices.slices, err);
    if (status == FC_OK && reply.slices.slices.size > 0)
        fc_scope_reply(stage->scope, (int32_t)request->request.reply_partition, &reply);
    return status == FC_ERR_UNEQUIPPED ? fc_wrap(err, status, "select") : status;
}

/* The map worker that asked goes to another replica. */
static fc_status pass_on(void *state, fc_scope *scope, const fc_message *request,
                         const fc_refusal *refusal, const char *cause, fc_error *err) {
    (void)state, (void)refusal, (void)err;
    fc_message reply = reply_to(request);
    reply.slices.refusal = fc_bytes_of(cause);
    fc_scope_reply(scope, (int32_t)request->request.reply_partition, &reply);
    return FC_OK;
}

const fc_stage fc_select_stage = {
    .name = "select",
    .input = FC_TOPIC_REQUESTS,
    .accepts = FC_ACCEPTS(FC_MESSAGE_REQUEST),
    .state_size = sizeof(select_stage),
    .start = start,
    .step = step,
    .stop = stop,
    .pass_on = pass_on,
};
