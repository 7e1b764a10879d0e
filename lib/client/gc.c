#include "client/gc.h"

#include "base/text.h"
#include "client/data_remove.h"
#include "client/forget.h"
#include "client/hold.h"
#include "store/outbox.h"
#include "store/stretches.h"

typedef struct sweep {
    fc_board *board;
    fc_holds holds;
    const fc_gc_options *options;
    int64_t began_ms;
} sweep;

static bool is_named(const sweep *s, fc_bytes run) {
    for (size_t i = 0; i < s->options->run_count; i++)
        if (fc_bytes_equal(fc_bytes_of(s->options->runs[i]), run)) return true;
    return s->options->run_count == 0;
}

static bool is_chosen(const sweep *s, const fc_run_entry *entry) {
    const fc_bytes run = fc_bytes_of(entry->run.run);
    if (!is_named(s, run) || fc_board_may_be_live(s->board, run)) return false;
    if (fc_run_entry_awaits_delivery(entry) && s->options->run_count == 0) return false;
    return !s->options->forgets || fc_run_entry_ended_ms(entry) <= s->began_ms - s->options->age_ms;
}

static fc_status check_named_runs(const sweep *s, fc_error *err) {
    for (size_t i = 0; i < s->options->run_count; i++) {
        const fc_run_entry *entry = NULL;
        const fc_status status = fc_board_require(s->board, s->options->runs[i], &entry, err);
        if (!entry) return status; /* A damaged run has an entry, and may be freed. */
        if (!fc_run_entry_has_ended(entry))
            return fc_fail(err, FC_ERR_UNAVAILABLE,
                           "the run %s is still %s, so nothing was freed: cancel it first",
                           entry->run.run, fc_run_state_name(fc_run_entry_state(entry)));
        /* Naming a run whose delivery is held is how its user gives that up. */
        if (fc_run_entry_awaits_delivery(entry) && entry->delivery.mark.cause.size == 0)
            return fc_fail(err, FC_ERR_UNAVAILABLE,
                           "the results of the run %s are still on their way to the topic %s, so "
                           "nothing was freed",
                           entry->run.run, fc_quote(entry->run.record.out_topic).text);
    }
    return FC_OK;
}

static bool is_not_live(void *context, fc_bytes run) {
    const fc_run_entry *entry = fc_board_find(((const sweep *)context)->board, run);
    return entry ? fc_run_entry_has_ended(entry) : fc_run_id_is_valid(run);
}

static bool is_held(const sweep *s, const fc_run_entry *entry) {
    return fc_holds_include(&s->holds, fc_bytes_of(entry->run.run));
}

/* A submitter lets go only after its run is visible, so the board is read after the holds. */
static fc_status look(sweep *s, fc_error *err) {
    const fc_status status = fc_holds_refresh(&s->holds, is_not_live, s, err);
    return status == FC_OK ? fc_board_refresh(s->board, FC_SCAN_SETTLED, err) : status;
}

/* From here on, new readers are told why the data is gone. */
static fc_status mark_freed(sweep *s, fc_gc_report *report, fc_error *err) {
    fc_outbox marks = {0};
    for (size_t i = 0; i < fc_board_count(s->board); i++) {
        const fc_run_entry *entry = fc_board_entry(s->board, i);
        report->undelivered += s->options->run_count == 0 && fc_run_entry_has_ended(entry) &&
                               fc_run_entry_awaits_delivery(entry);
        if (!is_chosen(s, entry) || entry->is_freed) continue;
        if (is_held(s, entry)) {
            report->held++;
            continue;
        }
        fc_message mark = fc_message_of(FC_MESSAGE_MARK, entry->run.run, 0, FC_NO_SHARD);
        mark.mark.action = FC_MARK_FREED;
        fc_outbox_add(&marks, FC_TOPIC_RUNS, 0, &mark);
        report->runs++;
    }
    const fc_status status = fc_outbox_send(&marks, s->board->queue, err);
    fc_outbox_free(&marks);
    return status;
}

/* A checkpoint holds a small state, the last output, and failed clients' ids and causes. */
static fc_message counts_only(const fc_run_entry *entry) {
    const fc_checkpoint *full = &entry->checkpoint.checkpoint;
    fc_message bare =
        fc_message_of(FC_MESSAGE_CHECKPOINT, entry->run.run, entry->checkpoint.round, FC_NO_SHARD);
    bare.checkpoint = (fc_checkpoint){.serial = full->serial + 1,
                                      .state = fc_run_entry_state(entry),
                                      .next_shard = full->next_shard,
                                      .outputs = full->outputs,
                                      .clients_done = full->clients_done,
                                      .clients_failed = full->clients_failed,
                                      .slice_bytes = full->slice_bytes,
                                      .started_ms = full->started_ms,
                                      .updated_ms = full->updated_ms,
                                      .is_freed = true,
                                      .retries = entry->retries,
                                      .collector_lane = full->collector_lane,
                                      .cohort = full->cohort,
                                      .last_round = FC_MAX(full->last_round, entry->last_round),
                                      .is_stopped = full->is_stopped,
                                      .epsilon = full->epsilon,
                                      .is_spent = full->is_spent};
    if (bare.checkpoint.state == FC_RUN_FAILED)
        bare.checkpoint.error = fc_bytes_of("gc has freed the cause, with the run's data");
    return bare;
}

static fc_status replace_checkpoints(sweep *s, fc_error *err) {
    fc_outbox checkpoints = {0};
    for (size_t i = 0; i < fc_board_count(s->board); i++) {
        const fc_run_entry *entry = fc_board_entry(s->board, i);
        if (!entry->is_freed || entry->checkpoint.checkpoint.is_freed ||
            !is_named(s, fc_bytes_of(entry->run.run)) || is_held(s, entry))
            continue;
        const fc_message bare = counts_only(entry);
        fc_outbox_add(&checkpoints, FC_TOPIC_RUNS, 0, &bare);
    }
    const fc_status status = fc_outbox_send(&checkpoints, s->board->queue, err);
    fc_outbox_free(&checkpoints);
    return status;
}

static bool may_go(void *context, fc_bytes run, int64_t newest_ms) {
    const sweep *s = context;
    if (!is_named(s, run) || fc_holds_include(&s->holds, run) || fc_board_is_too_new(s->board, run))
        return false;
    const fc_run_entry *entry = fc_board_find(s->board, run);
    if (entry) return entry->is_freed;
    const bool is_old_enough = newest_ms < s->began_ms - s->options->orphan_age_ms;
    return fc_run_id_is_valid(run) ? is_old_enough
                                   : fc_data_set_may_go(s->board, &s->holds, run, is_old_enough);
}

static void list_kept(void *context, fc_buffer *stretches) {
    fc_board_list_stretches(((const sweep *)context)->board, stretches);
}

static fc_status purge(sweep *s, fc_gc_report *report, fc_error *err) {
    uint64_t bytes = 0;
    const fc_status status =
        fc_queue_purge(s->board->queue, &(fc_purge){may_go, s, list_kept}, &bytes, err);
    report->bytes += bytes;
    return status;
}

static fc_status sweep_up(sweep *s, fc_gc_report *report, fc_error *err) {
    fc_status status = fc_board_refresh(s->board, FC_SCAN_VISIBLE, err);
    if (status == FC_OK) status = check_named_runs(s, err);
    if (status == FC_OK) status = look(s, err);
    if (status == FC_OK) status = mark_freed(s, report, err);
    /* A reader that came between the first look and the marks did not see them. */
    if (status == FC_OK) status = look(s, err);
    if (status != FC_OK) return status;
    status = replace_checkpoints(s, err);
    /* On a full disk, room comes first. */
    if (status == FC_ERR_SYSTEM) {
        status = purge(s, report, err);
        if (status == FC_OK) status = replace_checkpoints(s, err);
    }
    return status == FC_OK ? purge(s, report, err) : status;
}

/* The board and the holds are still those by which the purge went. */
static fc_status forget_purged(const sweep *s, fc_gc_report *report, fc_error *err) {
    fc_buffer runs = {0};
    for (size_t i = 0; i < fc_board_count(s->board); i++) {
        const fc_run_entry *entry = fc_board_entry(s->board, i);
        if (entry->is_freed && is_chosen(s, entry) && !is_held(s, entry))
            *FC_PUSH(const fc_run_entry *, &runs) = entry;
    }
    const fc_status status =
        fc_forget_runs(s->board, FC_ITEMS(const fc_run_entry *, &runs),
                       FC_ITEM_COUNT(const fc_run_entry *, &runs), &report->forgotten, err);
    fc_buffer_free(&runs);
    return status;
}

fc_status fc_gc(fc_board *board, const fc_gc_options *options, fc_gc_report *report,
                fc_error *err) {
    *report = (fc_gc_report){0};
    sweep s = {board, {.queue = board->queue}, options, fc_wall_ms()};
    fc_hold *own;
    fc_status status = fc_hold_take(board->queue, "", &own, err);
    /* Where there is no room for that, there is none for a submission that it would warn. */
    if (status == FC_OK || status == FC_ERR_SYSTEM) status = sweep_up(&s, report, err);
    if (status == FC_OK && options->forgets) status = forget_purged(&s, report, err);
    fc_hold_release(own);
    fc_holds_free(&s.holds);
    return status;
}
