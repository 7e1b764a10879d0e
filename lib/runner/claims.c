/* Tells fan-out of the work that this worker has had for a while, so that slow work, or work that
 * waits for another run's, is not taken for lost. A worker that is dead or stuck says nothing. */
#include "runner/internal.h"

enum { CLAIMS_IN_PATIENCE = 3, MOST_PERIOD_MS = 1000 };

void fc_slot_list_lanes(const fc_slot *slot, fc_buffer *lanes) {
    const fc_runner *runner = slot->runner;
    for (int64_t lane = 0; lane < runner->partitions; lane++) {
        if (runner->owned[(slot->run.record.home + lane) % runner->partitions])
            *FC_PUSH(int64_t, lanes) = lane;
    }
}

static bool has_had_work_for(const fc_slot *slot, int64_t period_ms, int64_t now_ms) {
    const fc_letter *oldest = slot->letter ? slot->letter : slot->mailbox.first;
    return oldest && llabs(now_ms - FC_MAX(oldest->received_ms, slot->claimed_ms)) >= period_ms;
}

static void add_claim(fc_slot *slot, int64_t period_ms, int64_t now_ms, fc_outbox *outbox) {
    const fc_letter *oldest = slot->letter ? slot->letter : slot->mailbox.first;
    fc_message claim = fc_message_of(FC_MESSAGE_CLAIM, slot->run.run, oldest->message.round,
                                     slot->letter ? slot->letter->message.shard : FC_NO_SHARD);
    fc_buffer waiting = {0}, lanes = {0};
    /* What waits behind a slow step of its own run is better done elsewhere. */
    const bool is_held_up = slot->letter && now_ms - slot->began_ms >= period_ms;
    for (const fc_letter *each = slot->mailbox.first; each && !is_held_up; each = each->next) {
        if (each->message.round == claim.round && each->message.shard != FC_NO_SHARD)
            *FC_PUSH(int64_t, &waiting) = each->message.shard;
    }
    fc_slot_list_lanes(slot, &lanes);
    claim.nonce = slot->run.nonce;
    claim.claim = (fc_claim){.is_of_context = oldest->message.kind == FC_MESSAGE_ROUND,
                             .waiting_shards = FC_ITEMS(int64_t, &waiting),
                             .waiting_shard_count = FC_ITEM_COUNT(int64_t, &waiting),
                             .lanes = FC_ITEMS(int64_t, &lanes),
                             .lane_count = FC_ITEM_COUNT(int64_t, &lanes)};
    fc_outbox_add(outbox, FC_TOPIC_CONTEXTS, (int32_t)slot->run.record.home, &claim);
    slot->claimed_ms = now_ms;
    fc_buffer_free(&waiting);
    fc_buffer_free(&lanes);
}

void fc_claims_renew(fc_runner *runner) {
    if (!runner->has_executors || !runner->stage->is_asked_by_fanout) return;
    const int64_t now_ms = fc_runner_now_ms(runner);
    const int64_t period_ms =
        FC_MIN(runner->options.patience_ms / CLAIMS_IN_PATIENCE, MOST_PERIOD_MS);
    fc_outbox *outbox = &runner->workspace.outbox;
    fc_lock_take(runner->lock);
    for (size_t i = 0; i < fc_slot_count(runner); i++) {
        fc_slot *slot = fc_slot_at(runner, i);
        if (slot->is_prepared && has_had_work_for(slot, period_ms, now_ms))
            add_claim(slot, period_ms, now_ms, outbox);
    }
    fc_lock_release(runner->lock);
    fc_error ignored; /* A lost claim costs only repeated work. */
    if (outbox->records.size > 0) fc_outbox_send(outbox, runner->options.queue, &ignored);
}
