/* The runs that a runner has open: which they are, and when their steps may begin. */
#include "runner/internal.h"

#include "store/collector.h"

/* A run's state may hold a context and a child process. One that follows runs has no limit. */
enum { MOST_STATES = 16 };

int32_t fc_slot_partition(const fc_runner *runner, const fc_run_entry *entry) {
    if (!runner->stage->is_transactional) return (int32_t)entry->run.record.home;
    return fc_collector_partition(runner->options.queue, entry);
}

static const fc_run_entry *entry_of(const fc_slot *slot) {
    const fc_run_entry *entry = fc_board_find(&slot->runner->board, fc_bytes_of(slot->run.run));
    return entry && entry->run.nonce == slot->run.nonce ? entry : NULL;
}

static bool is_ours(const fc_runner *runner, const fc_run_entry *entry) {
    const fc_intake *intake = runner->intake;
    if (!entry || fc_run_entry_has_ended(entry) || !intake->ops->serves(intake, &entry->run) ||
        fc_board_is_too_new(&runner->board, fc_bytes_of(entry->run.run)))
        return false;
    return !runner->stage->tick || intake->ops->owns(intake, fc_slot_partition(runner, entry));
}

fc_slot *fc_slot_open(fc_runner *runner, const fc_run_entry *entry, bool is_resumed) {
    for (size_t i = 0; i < fc_slot_count(runner); i++) {
        fc_slot *slot = fc_slot_at(runner, i);
        if (slot->run.nonce == entry->run.nonce && strcmp(slot->run.run, entry->run.run) == 0)
            return slot;
    }
    fc_slot *slot = fc_alloc(1, sizeof *slot);
    slot->runner = runner;
    slot->nonces.state = fc_random_nonce();
    fc_message_copy(&entry->run, &slot->run);
    slot->policy = runner->options.policy;
    slot->policy.log = fc_log_about(slot->policy.log, runner->stage->name, slot->run.run);
    fc_timings_begin(slot);
    slot->cohorts = (fc_cohorts){.queue = runner->options.queue, .run = &slot->run};
    slot->scope =
        (fc_scope){.run = slot->run.run,
                   .record = &slot->run.record,
                   .is_resumed = is_resumed,
                   .patience_ms = runner->intake->only_run ? 0 : runner->options.patience_ms};
    fc_lock_take(runner->lock);
    /* A run that no collector can serve would otherwise go round them without a pause. */
    const fc_shortfall *known = fc_shortfall_find(runner, slot->run.run);
    if (known && runner->stage->tick)
        slot->resting_until_ms = known->noted_ms + slot->scope.patience_ms;
    fc_schedule_arrival(slot);
    *FC_PUSH(fc_slot *, &runner->slots) = slot;
    fc_lock_release(runner->lock);
    if (!known) fc_runner_log(runner, FC_LOG_INFO, slot->scope.run, "serving the run");
    return slot;
}

void fc_slots_follow_runs(fc_runner *runner) {
    for (size_t i = 0; runner->stage->tick && i < fc_board_count(&runner->board); i++) {
        const fc_run_entry *entry = fc_board_entry(&runner->board, i);
        if (is_ours(runner, entry)) fc_slot_open(runner, entry, true);
    }
}

static void forget_values(const fc_slot *slot, int64_t before_exchange, uint64_t kept) {
    fc_value_cache_forget(slot->runner->options.values, slot->run.nonce, before_exchange, kept);
}

/* The caller holds the lock, and the slot is idle. */
static void close_slot(fc_runner *runner, size_t index) {
    fc_slot *slot = fc_slot_at(runner, index);
    FC_REMOVE(fc_slot *, &runner->slots, index);
    fc_slot_stop_stage(slot);
    fc_timings_end(slot);
    forget_values(slot, INT64_MAX, 0);
    fc_buffer_free(&slot->values);
    fc_overlay_free(slot->overlay);
    for (size_t i = 0; i < FC_MAX_STEPS; i++)
        fc_received_slices_close(slot->received[i]);
    fc_job_cache_release(runner->jobs, slot->cached_job);
    if (runner->last_served == slot) runner->last_served = NULL;
    fc_mailbox_drop(&slot->mailbox, NULL, NULL);
    fc_message_free(&slot->run);
    fc_message_free(&slot->checkpoint);
    free(slot);
    runner->has_handled = true;
    if (fc_slot_count(runner) == 0) fc_workspace_clear(&runner->workspace);
}

void fc_slots_close_all(fc_runner *runner) {
    while (fc_slot_count(runner) > 0)
        close_slot(runner, 0);
    fc_timings_send(runner);
}

static void stop_step(fc_slot *slot, bool drops_letter) {
    if (!slot->is_busy) return;
    slot->letter_is_dropped |= drops_letter;
    atomic_store(&slot->is_unwanted, true);
}

static void unprepare(fc_slot *slot) {
    slot->is_prepared = false;
    stop_step(slot, false);
}

static bool is_from_partition(const fc_letter *letter, const void *partition) {
    return letter->place.partition == *(const int32_t *)partition;
}

static void drop_writer(fc_shared_writer *shared) {
    atomic_fetch_add(&shared->generation, 1);
    if (!fc_lock_take_within(shared->lock, 0)) return;
    fc_writer_close(shared->writer);
    shared->writer = NULL;
    fc_lock_release(shared->lock);
}

/* Its next owner gets what was not acknowledged. A step under way may still be of use. */
void fc_slots_lose_partition(fc_runner *runner, int32_t partition) {
    if (partition < runner->partitions) drop_writer(&runner->writers[partition]);
    fc_lock_take(runner->lock);
    for (size_t i = 0; i < fc_slot_count(runner); i++) {
        fc_slot *slot = fc_slot_at(runner, i);
        fc_mailbox_drop(&slot->mailbox, is_from_partition, &partition);
        if (slot->letter && is_from_partition(slot->letter, &partition))
            slot->letter_is_dropped = true;
        if (runner->stage->tick && slot->partition == partition) unprepare(slot);
    }
    fc_lock_release(runner->lock);
}

/* A failed run's checkpoint says nothing of its retry. */
static bool is_done(const fc_letter *letter, const void *entry) {
    const fc_message *checkpoint = &((const fc_run_entry *)entry)->checkpoint;
    return checkpoint->checkpoint.state != FC_RUN_FAILED &&
           fc_checkpoint_covers(checkpoint, letter->message.round, letter->message.shard);
}

static bool is_only_held(const fc_letter *letter, const fc_run_entry *entry) {
    return is_done(letter, entry) && letter->message.round == entry->checkpoint.round &&
           letter->message.shard >= entry->checkpoint.checkpoint.next_shard;
}

static bool has_work_that_is_only_held(fc_runner *runner) {
    bool found = false;
    fc_lock_take(runner->lock);
    for (size_t i = 0; !runner->stage->tick && !found && i < fc_slot_count(runner); i++) {
        const fc_slot *slot = fc_slot_at(runner, i);
        const fc_run_entry *entry = entry_of(slot);
        if (!entry) continue;
        const bool goes_on = slot->letter && !atomic_load(&slot->is_unwanted);
        found = goes_on && is_only_held(slot->letter, entry);
        for (const fc_letter *each = slot->mailbox.first; each && !found; each = each->next)
            found = is_only_held(each, entry);
    }
    fc_lock_release(runner->lock);
    return found;
}

static bool is_counted(const fc_letter *letter, const void *entry) {
    return is_done(letter, entry) && !is_only_held(letter, entry);
}

static void prune(fc_slot *slot, const fc_run_entry *entry, bool is_settled) {
    fc_runner *runner = slot->runner;
    forget_values(slot, entry->checkpoint.round, entry->checkpoint.checkpoint.server_state.digest);
    if (!runner->stage->tick) {
        bool (*is_dropped)(const fc_letter *, const void *) = is_settled ? is_done : is_counted;
        fc_mailbox_drop(&slot->mailbox, is_dropped, entry);
        if (slot->letter && is_dropped(slot->letter, entry)) stop_step(slot, true);
    } else if (slot->is_prepared && (slot->scope.retries != entry->retries ||
                                     slot->partition != fc_slot_partition(runner, entry))) {
        unprepare(slot);
    }
}

static void evict_least_used_state(fc_runner *runner) {
    size_t states = 0;
    fc_slot *least = NULL;
    for (size_t i = 0; i < fc_slot_count(runner); i++) {
        fc_slot *slot = fc_slot_at(runner, i);
        if (slot->is_busy || !slot->state) continue;
        states++;
        if (!least || slot->last_use < least->last_use) least = slot;
    }
    if (states < MOST_STATES) return;
    fc_slot_stop_stage(least);
    forget_values(least, INT64_MAX, 0);
    evict_least_used_state(runner);
}

static void close_or_stop(fc_runner *runner, size_t index, const fc_run_entry *entry) {
    fc_slot *slot = fc_slot_at(runner, index);
    if (slot->is_busy) {
        unprepare(slot);
        return;
    }
    if (entry && fc_run_entry_has_ended(entry))
        fc_runner_log(runner, FC_LOG_INFO, slot->scope.run, "the run has ended: %s",
                      fc_run_state_name(fc_run_entry_state(entry)));
    close_slot(runner, index);
}

static void forget_ended_shortfalls(fc_runner *runner) {
    for (size_t i = FC_ITEM_COUNT(fc_shortfall, &runner->shortfalls); i-- > 0;) {
        const char *run = FC_ITEMS(fc_shortfall, &runner->shortfalls)[i].run;
        if (!fc_board_may_be_live(&runner->board, fc_bytes_of(run)))
            fc_shortfall_forget(runner, run);
    }
}

/* A shard that the collector merely holds is lost with it, and then issued again, so only the very
 * latest checkpoint can tell that it is not needed. */
fc_status fc_slots_prune(fc_runner *runner, fc_error *err) {
    const bool must_settle = has_work_that_is_only_held(runner);
    const fc_status status =
        must_settle ? fc_board_refresh(&runner->board, FC_SCAN_SETTLED, err) : FC_OK;
    fc_lock_take(runner->lock);
    for (size_t i = fc_slot_count(runner); i-- > 0;) {
        fc_slot *slot = fc_slot_at(runner, i);
        const fc_run_entry *entry = entry_of(slot);
        if (is_ours(runner, entry))
            prune(slot, entry, must_settle && status == FC_OK);
        else
            close_or_stop(runner, i, entry);
    }
    forget_ended_shortfalls(runner);
    runner->has_handled = true;
    fc_lock_release(runner->lock);
    fc_timings_send(runner);
    return status;
}

/* Gives false while a step of an earlier generation is still writing. */
static bool renew_writer(const fc_slot *slot, fc_status *status, fc_error *err) {
    const fc_runner *runner = slot->runner;
    fc_shared_writer *shared = &runner->writers[slot->partition];
    if (shared->has_writer && shared->opened_in == atomic_load(&shared->generation)) return true;
    if (!fc_lock_take_within(shared->lock, 0)) return false;
    fc_writer_close(shared->writer);
    shared->writer = NULL;
    shared->opened_in = atomic_load(&shared->generation);
    const fc_writer_name name = fc_collector_writer_name(runner->options.queue, entry_of(slot));
    *status = fc_writer_open(runner->options.queue, name.text, &shared->writer, err);
    shared->has_writer = *status == FC_OK;
    fc_lock_release(shared->lock);
    return shared->has_writer;
}

static bool awaits_preparing(const fc_slot *slot) {
    const fc_runner *runner = slot->runner;
    if (slot->is_busy || fc_runner_now_ms(runner) < slot->resting_until_ms) return false;
    return !slot->is_prepared ||
           (runner->stage->is_transactional &&
            slot->generation != atomic_load(&runner->writers[slot->partition].generation));
}

/* Lists the idle slots that are not fit for a step, and keeps them idle. */
static void list_unprepared(fc_runner *runner, fc_buffer *slots) {
    fc_lock_take(runner->lock);
    for (size_t i = 0; i < fc_slot_count(runner); i++) {
        fc_slot *slot = fc_slot_at(runner, i);
        if (!awaits_preparing(slot) || !is_ours(runner, entry_of(slot))) continue;
        slot->is_prepared = false;
        *FC_PUSH(fc_slot *, slots) = slot;
    }
    if (!runner->stage->tick && fc_slot_count(runner) > MOST_STATES) evict_least_used_state(runner);
    fc_lock_release(runner->lock);
}

/* Fencing comes before reading, so no other collector can commit after the checkpoints read here.
 */
static fc_status fence(fc_runner *runner, fc_buffer *slots, fc_error *err) {
    fc_status status = FC_OK;
    for (size_t i = FC_ITEM_COUNT(fc_slot *, slots); status == FC_OK && i-- > 0;) {
        fc_slot *slot = FC_ITEMS(fc_slot *, slots)[i];
        slot->partition = fc_slot_partition(runner, entry_of(slot));
        if (renew_writer(slot, &status, err))
            slot->generation = runner->writers[slot->partition].opened_in;
        else
            FC_REMOVE(fc_slot *, slots, i);
    }
    if (status != FC_OK || slots->size == 0) return status;
    return fc_board_refresh(&runner->board, FC_SCAN_SETTLED, err);
}

static void prepare(fc_slot *slot) {
    fc_runner *runner = slot->runner;
    const fc_run_entry *entry = entry_of(slot);
    if (!is_ours(runner, entry) ||
        (runner->stage->is_transactional && slot->partition != fc_slot_partition(runner, entry)))
        return;
    fc_slot_stop_stage(slot);
    slot->partition = fc_slot_partition(runner, entry);
    slot->scope.is_resumed |=
        slot->checkpoint.kind != FC_MESSAGE_NONE || entry->checkpoint.checkpoint.serial > 1;
    slot->scope.retries = entry->retries;
    slot->scope.last_round = entry->last_round;
    fc_message_copy(&entry->checkpoint, &slot->checkpoint);
    fc_lock_take(runner->lock);
    slot->is_prepared = true;
    slot->wants_tick = runner->stage->tick != NULL;
    fc_lock_release(runner->lock);
}

fc_status fc_slots_prepare(fc_runner *runner, fc_error *err) {
    fc_buffer slots = {0};
    list_unprepared(runner, &slots);
    const fc_status status = runner->stage->is_transactional ? fence(runner, &slots, err) : FC_OK;
    for (size_t i = 0; status == FC_OK && i < FC_ITEM_COUNT(fc_slot *, &slots); i++)
        prepare(FC_ITEMS(fc_slot *, &slots)[i]);
    fc_buffer_free(&slots);
    return status;
}
