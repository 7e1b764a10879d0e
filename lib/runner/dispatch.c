/* Sorts the records that a runner reads: into a run's mailbox, on to another partition, or aside.
 */
#include "runner/internal.h"

#include <inttypes.h>
#include <stdio.h>

#define MOST_WAITING_BYTES (256 * FC_MIB)

/* A letter that has waited for so long is acknowledged, or all after it would be read again by the
 * partition's next owner. If this worker then dies, fan-out asks again. */
enum { MOST_UNACKNOWLEDGED_MS = 60000 };

static void leave_unread(fc_runner *runner, const fc_record *record, fc_bytes run) {
    fc_unread unread = {.place = {record->partition, record->offset}};
    snprintf(unread.run, sizeof unread.run, "%.*s", (int)run.size, (const char *)run.data);
    static const char cause[] = "the run has records of a newer fedcast; upgrade this worker";
    fc_lock_take(runner->lock);
    const bool is_new = fc_shortfall_note(runner, unread.run, cause);
    fc_lock_release(runner->lock);
    if (is_new)
        fc_runner_log(runner, FC_LOG_WARNING, unread.run, "left to other workers: %s", cause);

    for (size_t i = 0; i < FC_ITEM_COUNT(fc_unread, &runner->unread); i++) {
        fc_unread *known = &FC_ITEMS(fc_unread, &runner->unread)[i];
        if (known->place.partition != record->partition || strcmp(known->run, unread.run) != 0)
            continue;
        known->place.offset = FC_MIN(known->place.offset, record->offset);
        return;
    }
    *FC_PUSH(fc_unread, &runner->unread) = unread;
}

/* A run that was just submitted may lie behind a transaction that is still open, and one that seems
 * to have ended may just have been retried or extended. */
static fc_status find_run(fc_runner *runner, const fc_message *message, const fc_run_entry **entry,
                          fc_error *err) {
    fc_board *board = &runner->board;
    const fc_bytes run = fc_bytes_of(message->run);
    const uint64_t nonce = message->nonce;
    *entry = fc_board_find(board, run);
    const bool is_known = *entry && (*entry)->run.nonce == nonce;
    const bool is_settled = is_known && !fc_run_entry_may_be_retried(*entry) &&
                            !(fc_run_entry_has_ended(*entry) && !(*entry)->is_freed &&
                              message->round >= (*entry)->checkpoint.round);
    if (is_settled || fc_board_is_too_new(board, run)) return FC_OK;
    fc_status status = fc_board_refresh(board, FC_SCAN_VISIBLE, err);
    *entry = fc_board_find(board, run);
    if (status != FC_OK || (*entry && (*entry)->run.nonce == nonce)) return status;
    status = fc_board_refresh(board, FC_SCAN_SETTLED, err);
    *entry = fc_board_find(board, run);
    return status;
}

/* Others send to the run's home, and do not know that its collector has moved. */
static fc_status forward(const fc_runner *runner, const fc_record *record,
                         const fc_message *message, const fc_run_entry *entry, fc_error *err) {
    return fc_message_send(runner->options.queue, record->topic, fc_slot_partition(runner, entry),
                           message, err);
}

static void deliver(fc_runner *runner, const fc_record *record, fc_message *message,
                    const fc_run_entry *entry) {
    memcpy(runner->presence.run, message->run, sizeof message->run);
    fc_slot *slot = fc_slot_open(runner, entry, false);
    /* A private run's record lasts until it is handled, as nothing else is read meanwhile. */
    fc_letter *letter =
        fc_letter_new(record, message, runner->intake->only_run != NULL, fc_runner_now_ms(runner));
    fc_lock_take(runner->lock);
    const bool is_under_way = slot->letter && slot->letter->identity == letter->identity &&
                              runner->stage->is_asked_by_fanout && !slot->has_answered &&
                              !slot->letter_is_dropped && !atomic_load(&slot->is_unwanted);
    fc_schedule_arrival(slot);
    if (is_under_way)
        fc_letter_free(letter);
    else
        fc_mailbox_add(&slot->mailbox, letter);
    fc_lock_release(runner->lock);
}

/* Gives FC_ERR_CORRUPT for a record that is nobody's. */
static fc_status route(fc_runner *runner, const fc_record *record, fc_message *message,
                       fc_error *err) {
    const fc_stage *stage = runner->stage;
    const fc_intake *intake = runner->intake;
    const fc_bytes run = fc_bytes_of(message->run);
    if (!(stage->accepts & FC_ACCEPTS(message->kind)))
        return fc_fail(err, FC_ERR_CORRUPT, "a %s does not belong here",
                       fc_message_name(message->kind));
    if (intake->only_run && !intake->ops->serves(intake, message)) return FC_OK;

    const fc_run_entry *entry;
    fc_status status = find_run(runner, message, &entry, err);
    if (status != FC_OK) return status;
    if (fc_board_is_too_new(&runner->board, run)) {
        leave_unread(runner, record, run);
        return FC_OK;
    }
    if (!entry || entry->run.nonce != message->nonce)
        return fc_fail(err, FC_ERR_CORRUPT, "there is no run %s, or not the one that this is of",
                       message->run);
    if (fc_run_entry_has_ended(entry) || !intake->ops->serves(intake, &entry->run)) return FC_OK;
    const fc_run_record largest = fc_run_in_exchange(&entry->run.record, message->round, INT64_MAX);
    if (message->shard >= fc_run_shard_count(&largest))
        return fc_fail(err, FC_ERR_CORRUPT, "the run has no shard %" PRId64, message->shard);

    if (stage->tick && record->partition != fc_slot_partition(runner, entry)) {
        if (!stage->is_transactional)
            return fc_fail(err, FC_ERR_CORRUPT, "the run's partition is %" PRId64,
                           entry->run.record.home);
        if (record->partition != entry->run.record.home) {
            status = fc_board_refresh(&runner->board, FC_SCAN_SETTLED, err);
            if (status != FC_OK) return status;
        }
        if (record->partition != fc_slot_partition(runner, entry))
            return forward(runner, record, message, entry, err);
    }
    const bool is_done =
        !stage->tick && fc_checkpoint_covers(&entry->checkpoint, message->round, message->shard);
    deliver(runner, record, message, entry);
    return is_done ? fc_slots_prune(runner, err) : FC_OK;
}

/* Only a record that names a run can be from a newer fedcast. */
static bool is_too_new(const fc_record *record, fc_bytes *run) {
    int64_t round;
    return fc_message_has_unknown_schema(record->value) && fc_key_parse(record->key, run, &round) &&
           fc_run_id_is_valid(*run);
}

fc_status fc_dispatch_record(fc_runner *runner, const fc_record *record, fc_error *err) {
    fc_bytes run;
    if (is_too_new(record, &run)) {
        const fc_status status = fc_board_refresh(&runner->board, FC_SCAN_SETTLED, err);
        if (status != FC_OK) return status;
        if (fc_board_may_be_live(&runner->board, run)) {
            leave_unread(runner, record, run);
            return FC_OK;
        }
        if (fc_board_find(&runner->board, run)) return FC_OK;
    }
    fc_message message = {0};
    fc_status status = fc_message_decode(record->value, &message, err);
    if (status == FC_OK) status = route(runner, record, &message, err);
    fc_message_free(&message);
    if (status != FC_ERR_CORRUPT) return status;
    fc_presence_reject(runner, record, err->message);
    return FC_OK;
}

static void note_unhandled(fc_buffer *places, fc_place place) {
    for (size_t i = 0; i < FC_ITEM_COUNT(fc_place, places); i++) {
        fc_place *known = &FC_ITEMS(fc_place, places)[i];
        if (known->partition != place.partition) continue;
        known->offset = FC_MIN(known->offset, place.offset);
        return;
    }
    *FC_PUSH(fc_place, places) = place;
}

static void list_letters(const fc_slot *slot, int64_t now_ms, fc_buffer *places) {
    const int64_t since_ms =
        slot->runner->stage->tick ? INT64_MIN : now_ms - MOST_UNACKNOWLEDGED_MS;
    if (slot->letter && slot->letter->received_ms > since_ms)
        note_unhandled(places, slot->letter->place);
    for (const fc_letter *each = slot->mailbox.first; each; each = each->next) {
        if (each->received_ms > since_ms) note_unhandled(places, each->place);
    }
}

void fc_dispatch_acknowledge(fc_runner *runner) {
    fc_buffer places = {0};
    const int64_t now_ms = fc_runner_now_ms(runner);
    fc_lock_take(runner->lock);
    const bool has_news = runner->has_handled;
    runner->has_handled = false;
    for (size_t i = 0; has_news && i < fc_slot_count(runner); i++)
        list_letters(fc_slot_at(runner, i), now_ms, &places);
    fc_lock_release(runner->lock);
    if (!has_news) return;

    if (runner->delivery.kind == FC_DELIVERY_RECORD)
        note_unhandled(
            &places, (fc_place){runner->delivery.record.partition, runner->delivery.record.offset});
    for (size_t i = FC_ITEM_COUNT(fc_unread, &runner->unread); i-- > 0;) {
        const fc_unread *unread = &FC_ITEMS(fc_unread, &runner->unread)[i];
        if (fc_board_may_be_live(&runner->board, fc_bytes_of(unread->run)))
            note_unhandled(&places, unread->place);
        else
            FC_REMOVE(fc_unread, &runner->unread, i);
    }
    runner->intake->ops->acknowledge(runner->intake, FC_ITEMS(fc_place, &places),
                                     FC_ITEM_COUNT(fc_place, &places));
    fc_buffer_free(&places);
}

/* What waits behind a step under way, or for a worker that can do it, does not count: that may be
 * for long, and other runs' records must still be read. */
bool fc_dispatch_is_ahead(fc_runner *runner) {
    size_t bytes = 0;
    fc_lock_take(runner->lock);
    for (size_t i = 0; i < fc_slot_count(runner); i++) {
        const fc_slot *slot = fc_slot_at(runner, i);
        if (runner->intake->only_run || (slot->is_prepared && !slot->is_busy))
            bytes += slot->mailbox.bytes;
    }
    fc_lock_release(runner->lock);
    return bytes > (runner->intake->only_run ? 0 : MOST_WAITING_BYTES);
}
