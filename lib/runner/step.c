/* One step of a stage for one run, and whose trouble it is if that fails. */
#include "runner/internal.h"

#include <assert.h>

enum { RETRY_PAUSE_MS = 200 };

typedef enum ending {
    HANDLED, /* For better or worse. */
    TO_BE_TRIED_AGAIN,
    TO_BE_TRIED_WHEN_ABLE,
} ending;

bool fc_slot_beat(void *slot) {
    fc_slot *self = slot;
    fc_error ignored; /* The work can go on without the queue, and will meet the fault itself. */
    if (!self->runner->has_executors) fc_runner_stay_in_touch(self->runner, &ignored);
    return fc_runner_stop_level(self->runner) != FC_STOP_NOW && !atomic_load(&self->is_unwanted);
}

void fc_slot_stop_stage(fc_slot *slot) {
    if (slot->state) slot->runner->stage->stop(slot->state);
    free(slot->state);
    slot->state = NULL;
    if (slot->cached_job) fc_job_cache_keep(slot->runner->jobs, &slot->program);
    fc_program_close(&slot->program);
    for (size_t i = 0; i < FC_MAX_STEPS; i++) {
        fc_page_reader_free(slot->pages[i]);
        slot->pages[i] = NULL;
    }
    fc_cohorts_close(&slot->cohorts);
    fc_outbox_free(&slot->spent);
    fc_outbox_free(&slot->spent_changes);
}

/* What a step has written and not committed must not pass for the next one's. */
static void abandon_output(fc_slot *slot) {
    fc_outbox_clear(&slot->workspace->outbox);
    fc_outbox_clear(&slot->workspace->for_feeds);
    if (!slot->holds_writer) return;
    fc_shared_writer *shared = &slot->runner->writers[slot->partition];
    fc_writer_close(shared->writer);
    shared->writer = NULL;
    atomic_fetch_add(&shared->generation, 1);
    slot->holds_writer = false;
    fc_lock_release(shared->lock);
}

static fc_status answer(fc_slot *slot, fc_error *err) {
    fc_lock_take(slot->runner->lock);
    slot->has_answered = true;
    fc_lock_release(slot->runner->lock);
    return fc_scope_flush(&slot->scope, err);
}

static fc_status run_stage(fc_slot *slot, const fc_message *message, bool *has_started,
                           fc_error *err) {
    const fc_stage *stage = slot->runner->stage;
    fc_status status = FC_OK;
    if (!slot->state) {
        slot->state = fc_alloc(1, stage->state_size);
        status = stage->start(slot->state, &slot->scope, err);
    }
    *has_started = status == FC_OK;
    if (status == FC_OK)
        status = message ? stage->step(slot->state, message, err) : stage->tick(slot->state, err);
    fc_slot_release_values(slot);
    if (status == FC_OK) status = answer(slot, err);
    assert(status != FC_OK || !slot->holds_writer);
    return status;
}

static void note_shortfall(fc_slot *slot, const char *cause) {
    fc_lock_take(slot->runner->lock);
    const bool is_new = fc_shortfall_note(slot->runner, slot->scope.run, cause);
    fc_lock_release(slot->runner->lock);
    if (is_new)
        fc_runner_log(slot->runner, FC_LOG_WARNING, slot->scope.run, "left to other workers: %s",
                      cause);
}

/* The worker's trouble: the work goes to another. `err` is the cause, until that fails. */
static fc_status pass_on(fc_slot *slot, const fc_message *message, bool is_shortage,
                         fc_error *err) {
    const fc_error cause = *err;
    fc_buffer lanes = {0};
    fc_lock_take(slot->runner->lock);
    fc_slot_list_lanes(slot, &lanes);
    fc_lock_release(slot->runner->lock);
    const fc_refusal refusal = {is_shortage, FC_ITEMS(int64_t, &lanes),
                                FC_ITEM_COUNT(int64_t, &lanes)};
    fc_status status = slot->runner->stage->pass_on(slot->state, &slot->scope, message, &refusal,
                                                    cause.message, err);
    if (status == FC_OK) status = answer(slot, err);
    fc_buffer_free(&lanes);
    return status;
}

/* The run's trouble, which a retry would only repeat: its collector is told. */
static fc_status report_fault(fc_slot *slot, const fc_message *message, fc_status status,
                              fc_error *err) {
    const fc_runner *runner = slot->runner;
    const bool concerns_work = message && !runner->stage->tick;
    fc_message notice = fc_message_of(FC_MESSAGE_NOTICE, slot->scope.run,
                                      concerns_work ? message->round : slot->scope.round,
                                      concerns_work ? message->shard : FC_NO_SHARD);
    notice.fault = fc_bytes_of(err->message);
    fc_runner_log(runner, FC_LOG_ERROR, slot->scope.run, "%s", err->message);

    fc_error send_err;
    const fc_status sent = fc_slot_report(slot, &notice, &send_err);
    if (!fc_status_passes(sent)) return sent == FC_OK ? FC_OK : status;
    *err = send_err;
    return sent;
}

/* Gives the runner's own failure, if that is what it comes to. */
static fc_status settle_failure(fc_slot *slot, const fc_message *message, bool has_started,
                                fc_status status, ending *end, fc_error *err) {
    const fc_stage *stage = slot->runner->stage;
    abandon_output(slot);
    if ((status == FC_ERR_UNEQUIPPED || status == FC_ERR_EXHAUSTED) &&
        slot->runner->has_executors) {
        const bool is_shortage = status == FC_ERR_EXHAUSTED && message &&
                                 message->kind == FC_MESSAGE_TASK && !message->task.is_last_chance;
        if (!is_shortage) note_shortfall(slot, err->message);
        if (stage->tick) *end = TO_BE_TRIED_WHEN_ABLE;
        status = pass_on(slot, message, is_shortage, err);
        abandon_output(slot);
        return status;
    }
    if (status == FC_ERR_STOPPED || fc_status_passes(status)) return status;
    /* A collector that cannot record a fault has nobody to tell. */
    const bool is_fault = message && message->kind == FC_MESSAGE_NOTICE && message->fault.size > 0;
    if (stage->is_transactional && (!has_started || is_fault)) return status;
    return report_fault(slot, message, status, err);
}

/* Looking again for a library or loading an engine is slow, so a fresh answer stands for a while.
 */
static bool recall_shortfall(const fc_slot *slot, fc_error *cause) {
    const fc_shortfall *known = fc_shortfall_find(slot->runner, slot->scope.run);
    if (!known || !slot->runner->has_executors || slot->runner->stage->tick ||
        llabs(slot->began_ms - known->noted_ms) >= slot->scope.patience_ms / 2)
        return false;
    fc_error_set(cause, "%s", known->cause);
    return true;
}

static void begin(fc_slot *slot, fc_workspace *workspace) {
    assert(slot->is_prepared && !slot->is_busy);
    slot->is_busy = true;
    slot->has_answered = false;
    slot->began_ms = fc_runner_now_ms(slot->runner);
    slot->letter = slot->wants_tick ? NULL : fc_mailbox_take(&slot->mailbox);
    slot->wants_tick = false;
    slot->workspace = workspace;
    atomic_store(&slot->is_unwanted, false);
}

static void finish(fc_slot *slot, ending end, fc_status status, const fc_error *err) {
    fc_runner *runner = slot->runner;
    if (status != FC_OK) end = TO_BE_TRIED_AGAIN;
    if (status != FC_OK && status != FC_ERR_STOPPED &&
        (runner->failure == FC_OK || !fc_status_passes(status))) {
        runner->failure = status;
        runner->failure_cause = *err;
    }

    if (slot->letter && end != HANDLED && !slot->letter_is_dropped)
        fc_mailbox_put_back(&slot->mailbox, slot->letter);
    else
        fc_letter_free(slot->letter);
    if (end != HANDLED && status != FC_ERR_STOPPED)
        slot->resting_until_ms =
            fc_runner_now_ms(runner) +
            (end == TO_BE_TRIED_WHEN_ABLE ? slot->scope.patience_ms : RETRY_PAUSE_MS);
    /* A stage that follows a run begins again from the run's latest checkpoint. */
    if (runner->stage->tick && !slot->state) slot->is_prepared = false;
    runner->has_handled = true;
    slot->letter = NULL;
    slot->is_busy = slot->is_parked = slot->letter_is_dropped = false;
    slot->workspace = NULL;
}

void fc_slot_step(fc_slot *slot, fc_workspace *workspace) {
    fc_runner *runner = slot->runner;
    fc_error err;
    begin(slot, workspace);
    const fc_message *message = slot->letter ? &slot->letter->message : NULL;
    const bool is_known_to_lack = recall_shortfall(slot, &err);
    fc_lock_release(runner->lock);

    ending end = HANDLED;
    bool has_started = false;
    const fc_status outcome =
        is_known_to_lack ? FC_ERR_UNEQUIPPED : run_stage(slot, message, &has_started, &err);
    fc_status status = outcome;
    if (is_known_to_lack)
        status = pass_on(slot, message, false, &err);
    else if (outcome != FC_OK)
        status = settle_failure(slot, message, has_started, outcome, &end, &err);
    if (outcome != FC_OK) fc_slot_stop_stage(slot); /* Its state may be half changed. */

    fc_lock_take(runner->lock);
    if (outcome == FC_OK) fc_shortfall_forget(runner, slot->scope.run);
    finish(slot, end, status, &err);
}
