#include "stages/map/slice_request.h"

/* On Kafka a round frees its payloads, but not what rides in a request. */
#define INLINE_KEYS_BYTES (16 * FC_KIB)

enum { MOST_DOUBLINGS = 4 };

void fc_slice_request_free(fc_slice_request *request) {
    fc_buffer_free(&request->codes);
    fc_buffer_free(&request->keys);
    fc_message_free(&request->message);
    fc_message_free(&request->reply);
}

static fc_status ask(fc_slice_request *request, fc_scope *scope, fc_error *err) {
    const fc_message *message = &request->message;
    const int64_t lane = message->shard + message->request.batch + message->request.attempt;
    fc_scope_emit_to(scope, FC_TOPIC_REQUESTS, lane, message);
    return fc_scope_flush(scope, err);
}

fc_status fc_slice_request_send(fc_slice_request *request, fc_scope *scope, const fc_message *task,
                                int64_t batch, fc_error *err) {
    fc_message *message = &request->message;
    *message = fc_message_of(FC_MESSAGE_REQUEST, scope->run, task->round, task->shard);
    message->request.batch = batch;
    message->request.server_state = task->task.server_state;
    message->request.changes = task->task.changes;
    message->request.is_for_states = request->is_for_states;
    fc_status status = fc_scope_store(scope, task->round, fc_buffer_bytes(&request->keys),
                                      INLINE_KEYS_BYTES, &message->request.keys, err);
    if (status == FC_OK) status = fc_scope_open_inbox(scope, task->shard, &request->inbox, err);
    message->request.reply_partition = request->inbox.partition;
    return status == FC_OK ? ask(request, scope, err) : status;
}

/* Slices do not depend on who asked, so an answer to any attempt, by any worker, will do. */
static bool is_reply_to(const fc_message *reply, const fc_message *request) {
    return reply->kind == FC_MESSAGE_SLICES && reply->round == request->round &&
           reply->shard == request->shard && reply->slices.batch == request->request.batch &&
           reply->slices.keys_digest == request->request.keys.digest;
}

static fc_status await_reply(fc_slice_request *request, fc_scope *scope, fc_error *err) {
    fc_request *asked = &request->message.request;
    const fc_slices *reply = &request->reply.slices;
    int64_t asked_ms = fc_scope_now_ms(scope);
    for (int32_t refusals = 0, silences = 0;;) {
        fc_status status = fc_scope_receive(scope, &request->inbox, &request->reply, err);
        if (status != FC_OK) return status;
        const bool is_ours = is_reply_to(&request->reply, &request->message);
        if (is_ours && reply->refusal.size == 0) return FC_OK;

        /* Once every lane has refused, only a change among the replicas helps. */
        const bool is_refused = is_ours && reply->attempt == asked->attempt;
        const bool has_tried_all =
            (refusals += is_refused) >= fc_scope_lanes(scope, FC_TOPIC_REQUESTS);
        const int64_t allowance_ms = scope->patience_ms
                                     << (has_tried_all ? 0 : FC_MIN(silences, MOST_DOUBLINGS));
        if (allowance_ms > 0 && fc_scope_now_ms(scope) - asked_ms >= allowance_ms) {
            silences += !has_tried_all;
            refusals = 0;
        } else if (!is_refused || has_tried_all) {
            continue;
        }
        asked->attempt++;
        asked_ms = fc_scope_now_ms(scope);
        status = ask(request, scope, err);
        if (status != FC_OK) return status;
    }
}

fc_status fc_slice_request_await(fc_slice_request *request, fc_scope *scope, size_t count,
                                 fc_results *answer, fc_error *err) {
    fc_bytes bytes;
    fc_status status = await_reply(request, scope, err);
    if (status == FC_OK) status = fc_scope_load(scope, &request->reply.slices.slices, &bytes, err);
    if (status == FC_OK) status = fc_results_decode(bytes, answer, err);
    if (status != FC_OK) return status;
    if (answer->values->rows + answer->failures.count == count) return FC_OK;
    return fc_fail(err, FC_ERR_CORRUPT, "select: the slices do not match the keys");
}
