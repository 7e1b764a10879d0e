#include "table/shard_list.h"

static fc_status fail_damaged(fc_error *err) {
    return fc_fail(err, FC_ERR_CORRUPT, "the list of counted shards is damaged");
}

/* *list borrows until the next load. It is left empty if the payload holds something else. */
static fc_status peek(const fc_blobs *blobs, const fc_payload *payload, fc_message *list,
                      fc_error *err) {
    fc_message_free(list);
    if (!fc_pulse_beat(blobs->pulse))
        return fc_fail(err, FC_ERR_STOPPED, "stopped while reading the counted shards");
    if (!payload->is_stored) return FC_OK;
    fc_bytes bytes;
    const fc_status status = blobs->load(blobs->context, payload, &bytes, err);
    if (status != FC_OK) return status;
    fc_error other;
    if (fc_message_decode(bytes, list, &other) != FC_OK || list->kind != FC_MESSAGE_SHARDLIST)
        fc_message_free(list);
    return FC_OK;
}

fc_status fc_shard_lists_find(const fc_blobs *blobs, const fc_payload *head, size_t most,
                              fc_buffer *lists, fc_error *err) {
    fc_message list = {0};
    fc_status status = FC_OK;
    size_t count = 0;
    for (fc_payload at = *head; at.size > 0; at = list.shard_list.previous) {
        status = peek(blobs, &at, &list, err);
        if (status != FC_OK || (list.kind == FC_MESSAGE_NONE && count == 0)) break;
        if (list.kind == FC_MESSAGE_NONE || ++count > most) {
            status = fail_damaged(err);
            break;
        }
        *FC_PUSH(fc_payload, lists) = at;
    }
    fc_message_free(&list);
    return status;
}

fc_status fc_shard_list_load(const fc_blobs *blobs, const fc_payload *payload, fc_message *list,
                             fc_error *err) {
    fc_message borrowed = {0};
    fc_status status = peek(blobs, payload, &borrowed, err);
    if (status == FC_OK && borrowed.kind == FC_MESSAGE_NONE) status = fail_damaged(err);
    if (status == FC_OK) fc_message_copy(&borrowed, list);
    fc_message_free(&borrowed);
    return status;
}

fc_status fc_shard_list_store(const fc_blobs *blobs, int64_t exchange, const fc_shard_list *list,
                              fc_payload *payload, fc_error *err) {
    fc_message message = fc_message_of(FC_MESSAGE_SHARDLIST, "", 0, FC_NO_SHARD);
    message.shard_list = *list;
    fc_buffer encoded = {0};
    fc_message_encode(&message, &encoded);
    const fc_status status =
        blobs->store(blobs->context, exchange, fc_buffer_bytes(&encoded), 0, payload, err);
    fc_buffer_free(&encoded);
    return status;
}
