/* The runs that a runner has open, each with its stage's state. */
#include "runner/internal.h"

#include <inttypes.h>
#include <stdio.h>

/* A slot may hold a context and a child process. A stage that follows runs has no such limit. */
enum { MOST_IDLE_SLOTS = 16 };

size_t fc_slot_count(const fc_runner *runner) {
    return FC_ITEM_COUNT(fc_slot *, &runner->slots);
}

fc_slot *fc_slot_at(const fc_runner *runner, size_t index) {
    return FC_ITEMS(fc_slot *, &runner->slots)[index];
}

static void close_slot(fc_runner *runner, size_t index) {
    fc_slot *slot = fc_slot_at(runner, index);
    FC_ITEMS(fc_slot *, &runner->slots)[index] = fc_slot_at(runner, fc_slot_count(runner) - 1);
    runner->slots.size -= sizeof slot;

    runner->stage->stop(slot->state);
    free(slot->state);
    fc_program_close(&slot->program);
    fc_job_free(slot->queued_job);
    fc_outbox_free(&slot->spent);
    free(slot);

    /* An idle worker should not keep the memory of its largest job. */
    if (fc_slot_count(runner) > 0) return;
    fc_buffer_free(&runner->scratch);
    fc_outbox_free(&runner->outbox);
}

void fc_slots_close_run(fc_runner *runner, const fc_run_entry *entry) {
    for (size_t i = fc_slot_count(runner); i-- > 0;) {
        if (fc_slot_at(runner, i)->entry == entry) close_slot(runner, i);
    }
}

void fc_slots_close_ended(fc_runner *runner) {
    for (size_t i = fc_slot_count(runner); i-- > 0;) {
        const fc_slot *slot = fc_slot_at(runner, i);
        if (!fc_run_entry_has_ended(slot->entry)) continue;
        fc_runner_log(runner, FC_LOG_INFO, slot->scope.run, "the run has ended: %s",
                      fc_run_state_name(fc_run_entry_state(slot->entry)));
        close_slot(runner, i);
    }
}

void fc_slots_close_partition(fc_runner *runner, int32_t partition) {
    for (size_t i = fc_slot_count(runner); i-- > 0;) {
        if (fc_slot_at(runner, i)->scope.record->home == partition) close_slot(runner, i);
    }
    fc_writer_close(runner->writers[partition]);
    runner->writers[partition] = NULL;
}

void fc_slots_close_all(fc_runner *runner) {
    while (fc_slot_count(runner) > 0)
        close_slot(runner, 0);
    for (int32_t partition = 0; partition < runner->partitions; partition++)
        fc_slots_close_partition(runner, partition);
}

static void close_least_used(fc_runner *runner) {
    size_t least = 0;
    for (size_t i = 1; i < fc_slot_count(runner); i++) {
        if (fc_slot_at(runner, i)->last_use < fc_slot_at(runner, least)->last_use) least = i;
    }
    close_slot(runner, least);
}

/* Fencing comes before reading, so no other collector can commit after the checkpoint read here. */
static fc_status take_over(fc_runner *runner, const fc_run_entry *entry, fc_error *err) {
    const int64_t home = entry->run.record.home;
    if (!runner->writers[home]) {
        char name[FC_MAX_RUN_ID_BYTES + 32];
        if (entry->run.record.is_private)
            snprintf(name, sizeof name, "run.%s", entry->run.run);
        else
            snprintf(name, sizeof name, "%s.%" PRId64, runner->stage->name, home);
        fc_status status = fc_writer_open(runner->options.queue, name, &runner->writers[home], err);
        if (status != FC_OK) return status;
    }
    return fc_board_refresh(&runner->board, FC_SCAN_SETTLED, err);
}

fc_status fc_slot_open(fc_runner *runner, const fc_run_entry *entry, bool is_resumed, fc_slot **out,
                       fc_error *err) {
    *out = NULL;
    for (size_t i = 0; i < fc_slot_count(runner); i++) {
        if (fc_slot_at(runner, i)->entry != entry) continue;
        *out = fc_slot_at(runner, i);
        (*out)->last_use = ++runner->uses;
        return FC_OK;
    }

    const fc_stage *stage = runner->stage;
    fc_status status = stage->is_transactional ? take_over(runner, entry, err) : FC_OK;
    if (status != FC_OK || fc_run_entry_has_ended(entry)) return status;
    if (!stage->tick && fc_slot_count(runner) >= MOST_IDLE_SLOTS) close_least_used(runner);

    const fc_run_record *record = &entry->run.record;
    fc_slot *slot = fc_alloc(1, sizeof *slot);
    *slot = (fc_slot){
        .scope = {.run = entry->run.run,
                  .record = record,
                  .is_resumed = is_resumed,
                  .patience_ms = record->is_private ? 0 : runner->options.patience_ms},
        .runner = runner,
        .entry = entry,
        .state = fc_alloc(1, stage->state_size),
        .last_use = ++runner->uses,
    };
    *FC_PUSH(fc_slot *, &runner->slots) = slot;
    fc_runner_log(runner, FC_LOG_INFO, slot->scope.run, "serving the run");
    *out = slot;
    return stage->start(slot->state, &slot->scope, err);
}
