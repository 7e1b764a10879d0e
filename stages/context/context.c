/* Round -> Context: computes, once an exchange, what every client receives. */
#include "stages/stages.h"

typedef struct context_stage {
    fc_scope *scope;
    fc_message latest; /* Sent again to a fan-out that has lost it. */
} context_stage;

static fc_status start(void *state, fc_scope *scope, fc_error *err) {
    (void)err;
    ((context_stage *)state)->scope = scope;
    return FC_OK;
}

static void stop(void *state) {
    fc_message_free(&((context_stage *)state)->latest);
}

static fc_status compute_max_key(fc_program *program, const fc_argument *server, int64_t *max_key,
                                 fc_error *err) {
    fc_column *result = fc_program_new_result(program, FC_PART_MAX_KEY);
    fc_status status = fc_program_call(program, FC_PART_MAX_KEY, server, 1, result, err);
    if (status == FC_OK) *max_key = *(const int32_t *)fc_column_elements(result, 0);
    fc_column_free(result);
    return status;
}

/* *payload may borrow from `encoded`. */
static fc_status compute_context(fc_scope *scope, fc_program *program, int64_t exchange,
                                 const fc_argument *server, fc_pieces *encoded, fc_payload *payload,
                                 fc_error *err) {
    fc_column *result = fc_program_new_result(program, FC_PART_CONTEXT);
    fc_argument context;
    fc_status status = fc_program_call(program, FC_PART_CONTEXT, server, 1, result, err);
    if (status == FC_OK)
        status = fc_scope_keep_value(scope, exchange, result, result->type, &context, encoded, err);
    fc_column_free(result);
    if (status != FC_OK) return status;
    return fc_scope_store_pieces(scope, exchange, encoded, FC_SMALL_PAYLOAD_BYTES, payload, err);
}

static fc_status make_context(context_stage *stage, const fc_message *round, fc_error *err) {
    fc_scope *scope = stage->scope;
    fc_program *program;
    fc_status status = fc_scope_program(scope, round->round, &program, err);
    if (status != FC_OK) return status;
    fc_computation_spec *const *parts = fc_program_step(program)->parts;

    fc_message context = fc_message_of(FC_MESSAGE_CONTEXT, scope->run, round->round, FC_NO_SHARD);
    context.task.context = round->task.server_state;
    context.task.max_key = fc_run_in_exchange(scope->record, round->round, 0).max_key;
    /* Nothing was handed on, so no client is left to need a context. */
    if (round->task.server_state.size == 0 && fc_step_follows(fc_program_step(program))) {
        fc_message_copy(&context, &stage->latest);
        return FC_OK;
    }
    if (parts[FC_PART_SELECT_FN]) context.task.server_state = round->task.server_state;

    fc_argument server = {0};
    fc_pieces encoded = {0};
    if (parts[FC_PART_CONTEXT] || parts[FC_PART_MAX_KEY])
        status = fc_scope_load_value(scope, round->round, &round->task.server_state,
                                     fc_program_step(program)->state_type, &server, err);
    if (status == FC_OK && parts[FC_PART_MAX_KEY])
        status = compute_max_key(program, &server, &context.task.max_key, err);
    if (status == FC_OK && parts[FC_PART_CONTEXT])
        status = compute_context(scope, program, round->round, &server, &encoded,
                                 &context.task.context, err);
    if (status == FC_OK) fc_message_copy(&context, &stage->latest);
    fc_pieces_free(&encoded);
    /* Nothing else reads the server data of such a job. */
    if (!scope->record->has_fold && !parts[FC_PART_SELECT_FN])
        fc_scope_forget_values(scope, round->round, context.task.context.digest);
    return status;
}

static fc_status step(void *state, const fc_message *round, fc_error *err) {
    context_stage *stage = state;
    if (round->round < stage->latest.round) return FC_OK;
    fc_status status = round->round > stage->latest.round ? make_context(stage, round, err) : FC_OK;
    if (status == FC_OK) fc_scope_emit(stage->scope, FC_TOPIC_CONTEXTS, &stage->latest);
    return status;
}

const fc_stage fc_context_stage = {
    .name = "context",
    .input = FC_TOPIC_ROUNDS,
    .accepts = FC_ACCEPTS(FC_MESSAGE_ROUND),
    .is_asked_by_fanout = true,
    .state_size = sizeof(context_stage),
    .start = start,
    .step = step,
    .stop = stop,
    .pass_on = fc_stage_refuse,
};
