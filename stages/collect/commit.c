/* Writes the collector's output, and commits it with the checkpoint that counts it. */
#include "stages/collect/collect.h"

#include "base/digest.h"

#include <assert.h>

enum {
    /* Freeing a light round costs as much as a hop, so several are freed at once. */
    LIGHT_ROUNDS = 10,
    LIGHT_BYTES = 64 * 1024,
};

bool fc_collector_frees_round(const fc_collector *collector) {
    return !collector->scope->record->keeps_rounds && fc_collector_rounds_left(collector) > 0;
}

void fc_collector_spend(fc_collector *collector, const fc_payload *payloads, size_t count) {
    for (size_t i = 0; i < count && fc_collector_frees_round(collector); i++) {
        /* The state, also where it serves as a context, outlasts the steps of a `before`. */
        if (payloads[i].round > collector->saved.round) continue;
        fc_scope_spend_payload(collector->scope, &payloads[i]);
        collector->spent_bytes += payloads[i].size;
    }
}

fc_status fc_collector_release(fc_collector *collector, int64_t exchange, fc_error *err) {
    const bool is_last_chance =
        !fc_collector_frees_round(collector) || !fc_collector_is_live(collector);
    const bool is_due = (collector->saved.round - 1) / LIGHT_ROUNDS > (exchange - 1) / LIGHT_ROUNDS;
    if (collector->spent_bytes < LIGHT_BYTES && !is_due && !is_last_chance) return FC_OK;
    collector->spent_bytes = 0;
    return fc_scope_release(collector->scope, exchange, err);
}

void fc_collector_adopt(fc_collector *collector, const fc_message *checkpoint) {
    fc_message_copy(checkpoint, &collector->saved);
    const fc_checkpoint *saved = &collector->saved.checkpoint;
    collector->next = fc_message_of(FC_MESSAGE_CHECKPOINT, collector->scope->run,
                                    collector->saved.round, FC_NO_SHARD);
    collector->next.checkpoint = *saved;
    /* One that has been replaced, and wakes to find its round freed, must not fail the run. */
    collector->scope->round = collector->saved.round;
    collector->listed.size = 0;
    fc_buffer_append(&collector->listed, saved->failures,
                     saved->failure_count * sizeof *saved->failures);
    collector->has_news = false;
    fc_change_writer_clear(&collector->changes);
    collector->changes.exchange = collector->saved.round;
    collector->oldest_link = 0;
}

fc_status fc_collector_write_results(fc_collector *collector, fc_bytes results, uint64_t absent,
                                     bool is_last, fc_error *err) {
    fc_message message = fc_message_of(FC_MESSAGE_OUTPUT, collector->scope->run,
                                       fc_collector_round(collector), FC_NO_SHARD);
    fc_output *output = &message.output;
    *output = (fc_output){.sequence = collector->next.checkpoint.outputs++,
                          .is_last = is_last,
                          .chunks = (int64_t)((results.size + FC_CHUNK_BYTES - 1) / FC_CHUNK_BYTES),
                          .digest = fc_digest(results),
                          .absent = absent,
                          .epsilon = collector->next.checkpoint.epsilon};
    fc_status status = FC_OK;
    for (size_t at = 0; status == FC_OK && at < results.size; at += FC_CHUNK_BYTES) {
        output->data = (fc_bytes){results.data + at, FC_MIN(FC_CHUNK_BYTES, results.size - at)};
        fc_scope_emit(collector->scope, FC_TOPIC_OUTPUT, &message);
        output->chunk++;
        if (results.size > FC_CHUNK_BYTES / 2) status = fc_scope_flush(collector->scope, err);
    }
    return status;
}

fc_status fc_collector_write_counted(fc_collector *collector, int64_t end_shard, bool ends_output,
                                     fc_error *err) {
    if (fc_collector_is_before(collector)) return FC_OK; /* Its owner lists those it skipped. */
    fc_status status = FC_OK;
    for (int64_t shard = collector->saved.checkpoint.next_shard; shard < end_shard; shard++) {
        const fc_partial *partial = &fc_collector_partial(collector, shard)->partial;
        const bool ends_run = ends_output && shard + 1 == end_shard;
        for (size_t i = 0; status == FC_OK && i < partial->part_count; i++) {
            fc_bytes results;
            status = fc_scope_load(collector->scope, &partial->parts[i], &results, err);
            if (status == FC_OK)
                status = fc_collector_write_results(collector, results, 0,
                                                    ends_run && i + 1 == partial->part_count, err);
        }
    }
    return status;
}

/* Every recovery rests on these. Only a retry may take a round back to its beginning. */
static void assert_follows(const fc_message *before, const fc_message *after,
                           const fc_run_record *run) {
    const fc_checkpoint *old = &before->checkpoint, *next = &after->checkpoint;
    const bool is_retry = next->retries > old->retries;
    assert(next->serial == old->serial + 1 && next->epoch >= old->epoch);
    assert(old->state <= FC_RUN_RUNNING || is_retry);
    assert(next->outputs >= old->outputs &&
           next->next_shard <= fc_checkpoint_shard_count(after, run));
    if (after->round == before->round)
        assert((next->next_shard >= old->next_shard || is_retry) &&
               next->next_shard <= old->next_shard + run->window &&
               next->changes.digest == old->changes.digest);
    else
        assert(after->round == fc_exchange_after(run, before->round) && next->next_shard == 0 &&
               next->held_count == 0 && next->pending_changes.size == 0);
    assert(next->handed_on.size == 0 || fc_exchange_follows(run, after->round));
    if (after->round == before->round || fc_exchange_is_before(run, before->round))
        assert(next->server_state.digest == old->server_state.digest);
    if (fc_exchange_is_before(run, before->round)) assert(next->outputs == old->outputs);
    assert(next->held_count == 0 || next->held[0] >= next->next_shard);
    assert(
        (next->state == FC_RUN_SUCCEEDED) ==
        (next->is_stopped || fc_exchange_round(run, after->round) > fc_run_last_round(run, next)));
}

/* Fan-out asks for checkpoints while it waits, and `status` tells the wait by their time. */
static bool has_moved(const fc_message *before, const fc_message *after) {
    const fc_checkpoint *a = &before->checkpoint, *b = &after->checkpoint;
    return before->round != after->round || a->next_shard != b->next_shard ||
           a->held_count != b->held_count || a->epoch != b->epoch || a->state != b->state ||
           a->state == FC_RUN_PENDING;
}

fc_status fc_collector_commit(fc_collector *collector, int64_t counted_end, fc_error *err) {
    fc_scope *scope = collector->scope;
    fc_checkpoint *next = &collector->next.checkpoint;
    const int64_t counted_first = collector->saved.checkpoint.next_shard;
    const bool round_goes_on = collector->next.round == collector->saved.round;

    fc_buffer held = {0};
    for (int64_t shard = counted_end;
         round_goes_on && shard < counted_first + scope->record->window; shard++) {
        if (fc_collector_partial(collector, shard)->kind != FC_MESSAGE_NONE)
            *FC_PUSH(int64_t, &held) = shard;
    }
    next->held = FC_ITEMS(int64_t, &held);
    next->held_count = FC_ITEM_COUNT(int64_t, &held);
    next->failures = FC_ITEMS(fc_client_failure, &collector->listed);
    next->failure_count = FC_ITEM_COUNT(fc_client_failure, &collector->listed);
    next->serial++;
    if (has_moved(&collector->saved, &collector->next)) next->updated_ms = fc_scope_now_ms(scope);
    if (!next->started_ms) next->started_ms = next->updated_ms;
    if (next->state == FC_RUN_PENDING) next->state = FC_RUN_RUNNING;

    assert_follows(&collector->saved, &collector->next, scope->record);
    fc_scope_emit(scope, FC_TOPIC_RUNS, &collector->next);
    fc_scope_emit(scope, FC_TOPIC_CONTEXTS, &collector->next);
    const fc_run_record coming =
        fc_run_in_exchange(scope->record, collector->next.round, INT64_MAX);
    const int64_t at_stake = counted_end - counted_first +
                             FC_MIN(fc_run_shard_count(&coming), fc_run_lead(scope->record));
    fc_status status = fc_scope_commit(scope, at_stake, err);
    /* After a failure the scope must stay in the old round, or the fault would look stale. */
    if (status == FC_OK) fc_collector_adopt(collector, &collector->next);
    fc_buffer_free(&held);
    for (int64_t shard = counted_first; shard < counted_end; shard++)
        fc_message_free(fc_collector_partial(collector, shard));
    return status;
}

fc_status fc_collector_commit_progress(fc_collector *collector, fc_error *err) {
    const int64_t counted_end = collector->next.checkpoint.next_shard;
    fc_status status = fc_collector_write_counted(collector, counted_end, false, err);
    if (status == FC_OK && fc_collector_has_fold(collector) &&
        counted_end > collector->saved.checkpoint.next_shard) {
        fc_collector_spend(collector, &collector->saved.checkpoint.accumulator, 1);
        status = fc_collector_save_accumulator(collector, err);
    }
    if (status == FC_OK) status = fc_collector_link_changes(collector, err);
    return status == FC_OK ? fc_collector_commit(collector, counted_end, err) : status;
}
