/* The services of runner/stage.h for contexts and states. */
#include "runner/internal.h"

#include "values/column_codec.h"

static fc_status hold(fc_slot *slot, const fc_value_key *key, fc_value_maker *make, void *context,
                      fc_argument *argument, fc_error *err) {
    fc_shared_value *value;
    const fc_status status = fc_value_cache_get(slot->runner->options.values, key, make, context,
                                                (fc_pulse){fc_slot_beat, slot}, &value, err);
    if (status != FC_OK) return status;
    *FC_PUSH(const fc_shared_value *, &slot->values) = value;
    *argument = (fc_argument){.column = fc_shared_value_column(value),
                              .shared = true,
                              .digest = key->digest,
                              .value = value};
    return FC_OK;
}

void fc_slot_release_values(fc_slot *slot) {
    for (size_t i = 0; i < FC_ITEM_COUNT(const fc_shared_value *, &slot->values); i++)
        fc_value_cache_release(slot->runner->options.values,
                               FC_ITEMS(const fc_shared_value *, &slot->values)[i]);
    slot->values.size = 0;
}

typedef struct stored_value {
    fc_shelf shelf;
    const fc_payload *payload;
    const fc_type *type;
} stored_value;

static fc_status fetch(void *context, fc_shared_value **out, fc_error *err) {
    const stored_value *stored = context;
    return fc_payload_load_value(&stored->shelf, stored->payload, stored->type, out, err);
}

fc_status fc_scope_load_value(fc_scope *scope, int64_t exchange, const fc_payload *payload,
                              const fc_type *type, fc_argument *value, fc_error *err) {
    fc_slot *slot = (fc_slot *)scope;
    const fc_value_key key = {slot->run.nonce, payload->digest, type, exchange};
    stored_value stored = {
        {.queue = slot->runner->options.queue, .topic = FC_TOPIC_BLOBS, .run = scope->run},
        payload,
        type};
    return hold(slot, &key, fetch, &stored, value, err);
}

static fc_status hand_over(void *context, fc_shared_value **out, fc_error *err) {
    (void)err;
    fc_shared_value **made = context;
    *out = *made;
    *made = NULL;
    return FC_OK;
}

static void encode(const fc_column *value, fc_pieces *encoded) {
    fc_pieces_clear(encoded);
    fc_column_encode_pieces(value, 0, 1, encoded);
}

fc_status fc_scope_keep_value(fc_scope *scope, int64_t exchange, fc_column *made,
                              const fc_type *type, fc_argument *value, fc_pieces *encoded,
                              fc_error *err) {
    fc_slot *slot = (fc_slot *)scope;
    fc_shared_value *taken;
    fc_status status = fc_shared_value_take_row(type, made, &taken, err);
    if (status != FC_OK) return status;
    encode(fc_shared_value_column(taken), encoded);
    const fc_value_key key = {slot->run.nonce, fc_pieces_digest(encoded), type, exchange};
    status = hold(slot, &key, hand_over, (void *)&taken, value, err);
    if (!taken) return status;
    /* The process held an equal one. */
    fc_shared_value_free(taken);
    if (status == FC_OK) encode(value->column, encoded);
    return status;
}

void fc_scope_forget_values(fc_scope *scope, int64_t exchange, uint64_t kept) {
    fc_slot *slot = (fc_slot *)scope;
    fc_slot_release_values(slot);
    fc_value_cache_forget(slot->runner->options.values, slot->run.nonce, exchange + 1, kept);
}
