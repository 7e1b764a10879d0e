/* The services of runner/stage.h by which a stage's messages leave it. */
#include "runner/internal.h"

#include <assert.h>

int32_t fc_scope_lanes(const fc_scope *scope, fc_topic topic) {
    const fc_runner *runner = ((const fc_slot *)scope)->runner;
    return runner->intake->only_run ? 1 : fc_queue_partitions(runner->options.queue, topic);
}

int32_t fc_slot_lane_partition(const fc_slot *slot, fc_topic topic, int64_t lane) {
    const int32_t partitions = fc_queue_partitions(slot->runner->options.queue, topic);
    if (topic == FC_TOPIC_RUNS) return 0;
    return (int32_t)((slot->scope.record->home + lane % fc_scope_lanes(&slot->scope, topic)) %
                     partitions);
}

static bool is_recordable(const fc_slot *slot, int64_t exchange) {
    const fc_run_record *run = slot->scope.record;
    return fc_run_is_recordable(run, fc_run_last_round(run, &slot->checkpoint.checkpoint),
                                exchange);
}

/* What a feed delivers is on the queue only to be recorded. A Context also says how to run a failed
 * client again, as the last round's messages do for a skipped one. */
static bool needs_queue(const fc_slot *slot, fc_topic topic, const fc_message *message) {
    const fc_run_record *run = slot->scope.record;
    return !slot->runner->options.feeds[topic] || message->kind == FC_MESSAGE_CONTEXT ||
           is_recordable(slot, message->round) ||
           fc_exchange_round(run, message->round) >=
               fc_run_last_round(run, &slot->checkpoint.checkpoint);
}

static void add_to_outboxes(fc_slot *slot, fc_topic topic, int32_t partition,
                            const fc_message *message) {
    fc_message stamped = *message;
    /* Others read the topic runs, so its checkpoints keep the layout that they know. */
    stamped.nonce = topic == FC_TOPIC_RUNS ? 0 : slot->run.nonce;
    if (needs_queue(slot, topic, message))
        fc_outbox_add(&slot->workspace->outbox, topic, partition, &stamped);
    if (slot->runner->options.feeds[topic])
        fc_outbox_add(&slot->workspace->for_feeds, topic, partition, &stamped);
}

void fc_scope_emit_to(fc_scope *scope, fc_topic topic, int64_t lane, const fc_message *message) {
    fc_slot *slot = (fc_slot *)scope;
    add_to_outboxes(slot, topic, fc_slot_lane_partition(slot, topic, lane), message);
}

void fc_scope_emit(fc_scope *scope, fc_topic topic, const fc_message *message) {
    fc_scope_emit_to(scope, topic, 0, message);
}

void fc_scope_reply(fc_scope *scope, int32_t partition, const fc_message *slices) {
    add_to_outboxes((fc_slot *)scope, FC_TOPIC_SLICES, partition, slices);
}

void fc_scope_spend_message(fc_scope *scope, fc_topic topic, const fc_message *message) {
    fc_slot *slot = (fc_slot *)scope;
    const fc_message identity =
        fc_message_of(message->kind, message->run, message->round, message->shard);
    if (needs_queue(slot, topic, message))
        fc_outbox_add(&slot->spent, topic, fc_slot_lane_partition(slot, topic, 0), &identity);
}

/* Passes `status` through, and hands nothing over unless it is FC_OK. */
static fc_status hand_over(fc_slot *slot, fc_status status) {
    size_t count;
    const fc_record *records = fc_outbox_records(&slot->workspace->for_feeds, &count);
    for (size_t i = 0; status == FC_OK && i < count; i++)
        fc_feed_hand_over(slot->runner->options.feeds[records[i].topic], &records[i]);
    fc_outbox_clear(&slot->workspace->for_feeds);
    return status;
}

static fc_status send_outboxes(fc_slot *slot, fc_error *err) {
    fc_outbox *outbox = &slot->workspace->outbox;
    if (slot->letter && !is_recordable(slot, slot->letter->message.round)) hand_over(slot, FC_OK);
    return hand_over(slot, outbox->records.size > 0
                               ? fc_outbox_send(outbox, slot->runner->options.queue, err)
                               : FC_OK);
}

fc_status fc_slot_report(fc_slot *slot, const fc_message *notice, fc_error *err) {
    fc_scope_emit(&slot->scope, FC_TOPIC_PARTIALS, notice);
    return send_outboxes(slot, err);
}

static fc_shared_writer *writer_of(const fc_slot *slot) {
    return &slot->runner->writers[slot->partition];
}

static fc_status begin_transaction(fc_slot *slot, fc_error *err) {
    fc_shared_writer *shared = writer_of(slot);
    if (slot->holds_writer) return FC_OK;
    fc_lock_take(shared->lock);
    slot->holds_writer = slot->generation == atomic_load(&shared->generation);
    if (slot->holds_writer) return FC_OK;
    fc_lock_release(shared->lock);
    return fc_fail(err, FC_ERR_STOPPED, "another collector may have served the run meanwhile");
}

fc_status fc_scope_flush(fc_scope *scope, fc_error *err) {
    fc_slot *slot = (fc_slot *)scope;
    fc_outbox *outbox = &slot->workspace->outbox;
    if (!slot->runner->stage->is_transactional) return send_outboxes(slot, err);
    if (outbox->records.size == 0) return FC_OK;
    const fc_status status = begin_transaction(slot, err);
    return status == FC_OK ? fc_outbox_write(outbox, writer_of(slot)->writer, err) : status;
}

/* The next exchange need not wait for the commit, unless it could end up in a recording. */
static bool may_run_ahead(const fc_slot *slot) {
    size_t count;
    const fc_record *records = fc_outbox_records(&slot->workspace->for_feeds, &count);
    for (size_t i = 0; i < count; i++) {
        if (records[i].topic == FC_TOPIC_ROUNDS) return !is_recordable(slot, slot->scope.round);
    }
    return false;
}

fc_status fc_scope_commit(fc_scope *scope, int64_t at_stake, fc_error *err) {
    fc_slot *slot = (fc_slot *)scope;
    fc_status status = fc_scope_flush(scope, err);
    if (status != FC_OK) return status;
    assert(slot->holds_writer);
    const bool runs_ahead = at_stake <= scope->record->window && may_run_ahead(slot);
    if (runs_ahead) hand_over(slot, FC_OK);
    status = hand_over(slot, fc_writer_commit(writer_of(slot)->writer, err));
    if (runs_ahead && status != FC_OK) slot->runner->has_misled_feeds = true;
    if (status != FC_OK) return status;
    slot->holds_writer = false;
    fc_lock_release(writer_of(slot)->lock);
    return FC_OK;
}
