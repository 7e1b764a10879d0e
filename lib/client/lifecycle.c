#include "client/lifecycle.h"

#include "base/random.h"
#include "client/data_set.h"
#include "messages/exchange.h"
#include "store/outbox.h"

#include <inttypes.h>
#include <stdio.h>

enum { MARK_ATTEMPTS = 10, MOST_PAUSE_MS = 800 };

static fc_status send_mark(fc_board *board, const fc_run_entry *entry, fc_mark mark,
                           fc_error *err) {
    fc_message message = fc_message_of(FC_MESSAGE_MARK, entry->run.run, 0, FC_NO_SHARD);
    message.mark = mark;
    const fc_status status = fc_message_send(board->queue, FC_TOPIC_RUNS, 0, &message, err);
    return status == FC_OK ? fc_board_refresh(board, FC_SCAN_SETTLED, err) : status;
}

fc_status fc_cancel_run(fc_board *board, const char *run, fc_run_state *state, fc_error *err) {
    const fc_run_entry *entry;
    fc_status status = fc_board_require(board, run, &entry, err);
    if (status != FC_OK) return status;
    if (!fc_run_entry_has_ended(entry))
        status = send_mark(board, entry, (fc_mark){.action = FC_MARK_CANCELLED}, err);
    *state = fc_run_entry_state(entry);
    return status;
}

fc_status fc_run_mark_delivery(fc_queue *queue, const fc_run_entry *entry, bool is_complete,
                               const char *cause, fc_error *err) {
    fc_message message = fc_message_of(FC_MESSAGE_MARK, entry->run.run, 0, FC_NO_SHARD);
    message.nonce = entry->run.nonce;
    message.mark = (fc_mark){FC_MARK_DELIVERY, entry->retries, is_complete, fc_bytes_of(cause), 0};
    return fc_message_send(queue, FC_TOPIC_RUNS, 0, &message, err);
}

fc_status fc_run_check_rounds(const fc_run_entry *entry, int64_t rounds, fc_error *err) {
    const char *run = entry->run.run;
    const fc_run_record *record = &entry->run.record;
    const int64_t has = fc_run_entry_rounds(entry);
    const int64_t most = fc_most_rounds(fc_run_step_count(record)) - record->rounds_before;
    if (rounds == has) return FC_OK;
    if (!record->has_fold)
        return fc_fail(err, FC_ERR_INPUT, "the run %s is of a broadcast job, which has one round",
                       run);
    if (rounds < has)
        return fc_fail(err, FC_ERR_INPUT,
                       "the run %s exists, with --rounds %" PRId64 ", and cannot be shortened: "
                       "give at least that many, or choose another id",
                       run, has);
    if (rounds > most)
        return fc_fail(err, FC_ERR_INPUT, "the run %s can have at most %" PRId64 " rounds", run,
                       most);
    if (record->cohorts.size == 0 || record->rounds_before + rounds <= record->cohort_lines)
        return FC_OK;
    return fc_fail(err, FC_ERR_INPUT,
                   "the --cohorts of the run %s end at round %" PRId64 ": save its state with "
                   "`results --state-out`, and begin another run from that",
                   run, record->cohort_lines);
}

static fc_status check_may_go_on(const fc_run_entry *entry, int64_t rounds, fc_error *err) {
    const char *run = entry->run.run;
    const fc_run_record *record = &entry->run.record;
    if (entry->is_freed)
        return fc_fail(err, FC_ERR_GONE,
                       "the run %s has been freed by gc: submit it under another id", run);
    if (rounds && fc_run_check_rounds(entry, rounds, err) != FC_OK) return FC_ERR_INPUT;
    if (!rounds && fc_run_entry_state(entry) == FC_RUN_SUCCEEDED)
        return fc_fail(err, FC_ERR_INPUT, "the run %s has succeeded: there is nothing to retry%s",
                       run,
                       record->has_fold && !entry->checkpoint.checkpoint.is_stopped
                           ? ", but --rounds can extend it"
                           : "");
    if (fc_run_entry_has_ended(entry) && record->skips_failures &&
        fc_checkpoint_lost_its_round(&entry->checkpoint, record))
        return fc_fail(err, FC_ERR_INPUT,
                       "the run %s lost the sum of its last round, which cannot be redone without "
                       "listing skipped clients twice: save its state with `results --state-out`, "
                       "and begin another run from that",
                       run);
    return FC_OK;
}

static bool needs_mark(const fc_run_entry *entry, int64_t rounds) {
    return fc_run_entry_may_be_retried(entry) ||
           (rounds > fc_run_entry_rounds(entry) && !entry->checkpoint.checkpoint.is_stopped);
}

/* Compaction keeps only the latest of these marks, so each repeats the last round. */
static fc_status commit_retry(fc_writer *writer, const fc_run_entry *entry, int64_t rounds,
                              fc_error *err) {
    const fc_run_record *run = &entry->run.record;
    rounds = FC_MAX(rounds, fc_run_entry_rounds(entry));
    fc_message message = fc_message_of(FC_MESSAGE_MARK, entry->run.run, 0, FC_NO_SHARD);
    message.mark = (fc_mark){.action = FC_MARK_RETRIED,
                             .retries = entry->retries + 1,
                             .last_round = rounds > run->rounds ? run->rounds_before + rounds : 0};
    fc_outbox outbox = {0};
    fc_outbox_add(&outbox, FC_TOPIC_RUNS, 0, &message);
    const fc_status status = fc_outbox_write(&outbox, writer, err);
    fc_outbox_free(&outbox);
    return status == FC_OK ? fc_writer_commit(writer, err) : status;
}

fc_status fc_run_open_writer(fc_queue *queue, const char *run, fc_writer **out, fc_error *err) {
    char name[sizeof "submit." + FC_MAX_RUN_ID_BYTES];
    snprintf(name, sizeof name, "submit.%s", run);
    return fc_writer_open_brief(queue, name, out, err);
}

/* Two marks must not have one number, or the collector could take up only the first. */
static fc_status mark_once(fc_board *board, const fc_run_entry *entry, int64_t rounds,
                           fc_error *err) {
    fc_writer *writer;
    fc_status status = fc_run_open_writer(board->queue, entry->run.run, &writer, err);
    if (status == FC_OK) status = fc_board_refresh(board, FC_SCAN_SETTLED, err);
    if (status == FC_OK && needs_mark(entry, rounds))
        status = commit_retry(writer, entry, rounds, err);
    fc_writer_close(writer);
    return status;
}

static fc_status mark_retry(fc_board *board, const fc_run_entry *entry, int64_t rounds,
                            fc_error *err) {
    fc_status status = mark_once(board, entry, rounds, err);
    for (int attempt = 1; status == FC_ERR_FENCED && attempt < MARK_ATTEMPTS; attempt++) {
        fc_sleep_ms((int64_t)(fc_random_nonce() % MOST_PAUSE_MS));
        status = mark_once(board, entry, rounds, err);
    }
    return status == FC_OK ? fc_board_refresh(board, FC_SCAN_SETTLED, err) : status;
}

fc_status fc_retry_run(fc_board *board, const char *run, int64_t rounds, fc_pulse pulse,
                       bool *is_unchanged, fc_error *err) {
    const fc_run_entry *entry;
    fc_hold *hold = NULL;
    fc_held_data_sets data = {0};

    fc_status status = fc_board_require(board, run, &entry, err);
    if (status != FC_OK) goto done;
    /* A gc that has already chosen the run would free it just after it became live. */
    status = fc_hold_take(board->queue, run, &hold, err);
    if (status != FC_OK) goto done;
    status = fc_holds_await_gc(board->queue, pulse, err);
    if (status != FC_OK) goto done;
    status = fc_board_refresh(board, FC_SCAN_SETTLED, err);
    if (status != FC_OK) goto done;
    status = check_may_go_on(entry, rounds, err);
    *is_unchanged = !needs_mark(entry, rounds);
    if (status != FC_OK || *is_unchanged) goto done;
    status = fc_wrap(err, fc_data_sets_hold_for_run(board->queue, &entry->run, &data, err),
                     "the run %s cannot go on", run);
    if (status != FC_OK) goto done;
    status = mark_retry(board, entry, rounds, err);
done:
    fc_data_sets_release(&data);
    fc_hold_release(hold);
    return status;
}

bool fc_run_explain_stop(const fc_run_entry *entry, fc_error *note) {
    if (!entry->checkpoint.checkpoint.is_stopped) return false;
    fc_error_set(note, "the job's %s ended the run %s after round %" PRId64 ", so it gets no more",
                 fc_checkpoint_stopper(&entry->checkpoint.checkpoint), entry->run.run,
                 entry->run.record.rounds_before + fc_run_entry_rounds_done(entry));
    return true;
}

fc_status fc_check_resubmission(const char *run, fc_run_state state, bool is_freed, fc_error *err) {
    if (is_freed)
        return fc_fail(err, FC_ERR_GONE, "the run %s has been freed by gc: choose another id", run);
    if (state != FC_RUN_FAILED && state != FC_RUN_CANCELLED) return FC_OK;
    const bool has_failed = state == FC_RUN_FAILED;
    return fc_fail(
        err, has_failed ? FC_ERR_COMPUTE : FC_ERR_STOPPED,
        "the run %s %s earlier, and was not started again (`fedcast retry %s` goes on with it)",
        run, has_failed ? "failed" : "was cancelled", run);
}
