/* Merges the shards' accumulators, and saves the result with each commit. That of a sum by key
 * grows with the shards, so it is mostly saved as a list of theirs. */
#include "stages/collect/collect.h"

#include "table/shard_list.h"

static fc_status merge_payload(fc_collector *collector, const fc_payload *payload, fc_error *err) {
    fc_bytes bytes;
    fc_status status = fc_scope_load(collector->scope, payload, &bytes, err);
    collector->merged_bytes += (size_t)payload->size;
    return status == FC_OK ? fc_aggregator_merge(collector->aggregator, bytes, err) : status;
}

/* It also notes what the list names as spent, which only its writer had known. */
static fc_status merge_list(fc_collector *collector, const fc_payload *payload, fc_error *err) {
    const fc_blobs blobs = fc_scope_blobs(collector->scope);
    fc_message message = {0};
    fc_status status = fc_shard_list_load(&blobs, payload, &message, err);
    const fc_shard_list *list = &message.shard_list;
    for (size_t i = 0; status == FC_OK && i < list->accumulator_count; i++) {
        status = merge_payload(collector, &list->accumulators[i], err);
        fc_collector_spend(collector, &list->accumulators[i], 1);
    }
    if (status == FC_OK) fc_collector_spend(collector, &list->previous, 1);
    fc_message_free(&message);
    return status;
}

static fc_status merge_saved(fc_collector *collector, fc_error *err) {
    const fc_checkpoint *saved = &collector->saved.checkpoint;
    const fc_blobs blobs = fc_scope_blobs(collector->scope);
    fc_buffer lists = {0};
    fc_status status = FC_OK;
    if (collector->may_list_shards)
        status = fc_shard_lists_find(&blobs, &saved->accumulator, (size_t)saved->next_shard, &lists,
                                     err);
    collector->is_listed = lists.size > 0;
    if (status == FC_OK && !collector->is_listed) {
        status = merge_payload(collector, &saved->accumulator, err);
        collector->merged_bytes = 0;
    }
    for (size_t i = FC_ITEM_COUNT(fc_payload, &lists); status == FC_OK && i-- > 0;)
        status = merge_list(collector, &FC_ITEMS(fc_payload, &lists)[i], err);
    fc_buffer_free(&lists);
    return status;
}

static fc_status restore(fc_collector *collector, fc_program **program, fc_error *err) {
    fc_status status = fc_scope_program(collector->scope, collector->next.round, program, err);
    if (status != FC_OK || collector->is_restored) return status;
    if (!collector->aggregator || collector->aggregators_step != (*program)->step) {
        fc_aggregator_free(collector->aggregator);
        collector->aggregator = fc_aggregator_new(*program);
        collector->aggregators_step = (*program)->step;
        /* A run of version 1 may pass to an older worker, which cannot read a list. */
        collector->may_list_shards =
            fc_program_step(*program)->fold->aggregate == FC_AGGREGATE_SUM_BY_KEY &&
            fc_run_has_key(collector->scope->record);
        if (collector->may_list_shards)
            fc_aggregator_limit_keys(collector->aggregator, fc_scope_key_memory(collector->scope));
    }
    const fc_payload *saved = &collector->saved.checkpoint.accumulator;
    fc_aggregator_clear(collector->aggregator);
    collector->is_listed = false;
    collector->merged_bytes = 0;
    if (saved->size > 0) status = merge_saved(collector, err);
    collector->is_restored = status == FC_OK;
    return status;
}

fc_status fc_collector_restore(fc_collector *collector, fc_error *err) {
    fc_program *program;
    return restore(collector, &program, err);
}

fc_status fc_collector_merge(fc_collector *collector, const fc_payload *accumulator,
                             fc_error *err) {
    fc_program *program;
    fc_status status = restore(collector, &program, err);
    if (status != FC_OK) return status;
    fc_program_set_shard(program, collector->next.checkpoint.next_shard);
    status = merge_payload(collector, accumulator, err);
    collector->is_restored = status == FC_OK;
    return status;
}

static fc_status save_whole(fc_collector *collector, fc_error *err) {
    collector->is_listed = false;
    collector->merged_bytes = 0;
    fc_pieces_clear(&collector->encoded_accumulator);
    fc_aggregator_encode(collector->aggregator, &collector->encoded_accumulator);
    return fc_scope_store_pieces(collector->scope, collector->next.round,
                                 &collector->encoded_accumulator, FC_SMALL_PAYLOAD_BYTES,
                                 &collector->next.checkpoint.accumulator, err);
}

static fc_status save_list(fc_collector *collector, fc_error *err) {
    const fc_checkpoint *saved = &collector->saved.checkpoint;
    fc_checkpoint *next = &collector->next.checkpoint;
    fc_shard_list list = {0};
    fc_buffer accumulators = {0};
    if (collector->is_listed)
        list.previous = saved->accumulator;
    else if (saved->accumulator.size > 0)
        *FC_PUSH(fc_payload, &accumulators) = saved->accumulator;
    for (int64_t shard = saved->next_shard; shard < next->next_shard; shard++)
        *FC_PUSH(fc_payload, &accumulators) =
            fc_collector_partial(collector, shard)->partial.accumulator;
    list.accumulators = FC_ITEMS(fc_payload, &accumulators);
    list.accumulator_count = FC_ITEM_COUNT(fc_payload, &accumulators);

    const fc_blobs blobs = fc_scope_blobs(collector->scope);
    const fc_status status =
        fc_shard_list_store(&blobs, collector->next.round, &list, &next->accumulator, err);
    collector->is_listed = true;
    fc_buffer_free(&accumulators);
    return status;
}

/* The whole is saved once it is smaller than the shards that were merged since the last time. So
 * all commits together write at most twice the shards' bytes, however many there are. */
fc_status fc_collector_save_accumulator(fc_collector *collector, fc_error *err) {
    collector->next.checkpoint.accumulator = (fc_payload){0};
    if (!collector->is_restored) return FC_OK;
    const bool is_whole_cheap =
        !collector->may_list_shards ||
        fc_aggregator_keyed_bytes(collector->aggregator) <= collector->merged_bytes;
    return is_whole_cheap ? save_whole(collector, err) : save_list(collector, err);
}
