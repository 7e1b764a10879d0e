#include "runner/internal.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    REFRESH_MS = 250, /* Bounds how long unwanted work goes on. */
    TICK_MS = 25,
    GROUP_WAIT_MS = 100,
    FEED_WAIT_MS = 10, /* A private run's process ends only once its runners look up. */
    RETRY_PAUSE_MS = 200,
    PRIVATE_OUTAGE_MS = 60000,
};

int64_t fc_runner_now_ms(const fc_runner *runner) {
    const fc_runner_options *options = &runner->options;
    return options->now_ms ? options->now_ms(options->clock) : fc_wall_ms();
}

fc_stop_level fc_runner_stop_level(const fc_runner *runner) {
    return runner->options.stop ? (fc_stop_level)atomic_load(runner->options.stop) : FC_STOP_NEVER;
}

fc_runner *fc_runner_new(const fc_stage *stage, const fc_runner_options *options, fc_feed *feed) {
    fc_runner *runner = fc_alloc(1, sizeof *runner);
    runner->stage = stage;
    runner->options = *options;
    if (!options->patience_ms) runner->options.patience_ms = FC_DEFAULT_PATIENCE_MS;
    if (!options->slice_cache_bytes)
        runner->options.slice_cache_bytes = FC_DEFAULT_SLICE_CACHE_BYTES;
    runner->nonces.state = fc_random_nonce();
    runner->feed = feed;
    runner->must_resume = feed && stage->tick;
    runner->partitions = fc_queue_partitions(options->queue, stage->input);
    runner->owned = fc_alloc((size_t)runner->partitions, sizeof *runner->owned);
    runner->writers = fc_alloc((size_t)runner->partitions, sizeof *runner->writers);
    runner->board = (fc_board){.queue = options->queue, .offset = options->board_offset};
    /* Every runner reads the board, and one stage's report of it is enough. */
    if (stage->is_transactional)
        runner->board.on_reject = (fc_reject_hook){fc_presence_reject, runner};
    fc_presence_start(runner);
    return runner;
}

void fc_runner_free(fc_runner *runner) {
    if (!runner) return;
    fc_slots_close_all(runner);
    fc_member_close(runner->member);
    fc_presence_leave(runner);
    fc_slice_store_free(runner->slice_store);
    fc_server_db_close(runner->db);
    fc_board_free(&runner->board);
    fc_outbox_free(&runner->outbox);
    fc_buffer_free(&runner->scratch);
    fc_buffer_free(&runner->slots);
    fc_buffer_free(&runner->feed_storage);
    free(runner->writers);
    free(runner->owned);
    free(runner);
}

static bool passes(fc_status status) {
    return status == FC_ERR_UNAVAILABLE || status == FC_ERR_FENCED;
}

/* Whether `*due_ms` has come, or lies so far ahead that the clock must have been set back. */
static bool is_due(const fc_runner *runner, int64_t *due_ms, int64_t period_ms) {
    const int64_t now_ms = fc_runner_now_ms(runner);
    if (now_ms < *due_ms && *due_ms - now_ms <= period_ms) return false;
    *due_ms = now_ms + period_ms;
    return true;
}

static fc_status stay_in_touch(fc_runner *runner, fc_error *err) {
    /* The follower of a private run watches the board, and stops the runners when the run ends. */
    const int64_t period_ms = runner->feed ? FC_HEARTBEAT_MS : REFRESH_MS;
    if (!is_due(runner, &runner->next_refresh_ms, period_ms)) return FC_OK;
    fc_presence_refresh(runner);
    return fc_board_refresh(&runner->board, FC_SCAN_VISIBLE, err);
}

static bool is_wanted(const fc_runner *runner, const fc_run_entry *entry,
                      const fc_message *message) {
    if (fc_run_entry_has_ended(entry)) return false;
    if (runner->stage->tick || !message) return true;
    return !fc_checkpoint_covers(&entry->checkpoint, message->round, message->shard);
}

/* A shard that the collector merely holds is lost with it, and
 * then issued again, so only the very latest checkpoint can tell that it is not needed. */
static fc_status confirm_wanted(fc_runner *runner, const fc_run_entry *entry,
                                const fc_message *message, bool *wanted, fc_error *err) {
    *wanted = is_wanted(runner, entry, message);
    if (*wanted || !message || fc_run_entry_has_ended(entry) ||
        message->round < entry->checkpoint.round ||
        message->shard < entry->checkpoint.checkpoint.next_shard)
        return FC_OK;
    const fc_status status = fc_board_refresh(&runner->board, FC_SCAN_SETTLED, err);
    *wanted = is_wanted(runner, entry, message);
    return status;
}

bool fc_runner_beat(void *runner) {
    fc_runner *self = runner;
    if (self->member) fc_member_keep_alive(self->member);
    fc_error ignored; /* The work can go on without the queue, and will meet the fault itself. */
    stay_in_touch(self, &ignored);
    if (fc_runner_stop_level(self) == FC_STOP_NOW) return false;
    return !self->working_slot || is_wanted(self, self->working_slot->entry, self->working_on);
}

static bool serves(const fc_runner *runner, const fc_run_entry *entry) {
    if (runner->options.run) return strcmp(entry->run.run, runner->options.run) == 0;
    return !entry->run.record.is_private;
}

/* A stage's state may be half changed after a failure, and a collector's writer is spoiled. */
static void forget_after_failure(fc_runner *runner, const fc_run_entry *entry) {
    fc_outbox_clear(&runner->outbox);
    if (!runner->stage->tick) {
        fc_slots_close_run(runner, entry);
        return;
    }
    fc_slots_close_partition(runner, (int32_t)entry->run.record.home);
    runner->must_resume = true;
}

/* Turns a failure that a retry would only repeat into the run's, by telling its collector. */
static fc_status report_fault(fc_runner *runner, const fc_run_entry *entry, int64_t scope_round,
                              const fc_message *message, fc_status status, fc_error *err) {
    const bool concerns_work = message && !runner->stage->tick;
    fc_message notice = fc_message_of(FC_MESSAGE_NOTICE, entry->run.run,
                                      concerns_work ? message->round : scope_round,
                                      concerns_work ? message->shard : FC_NO_SHARD);
    notice.fault = fc_bytes_of(err->message);
    fc_runner_log(runner, FC_LOG_ERROR, entry->run.run, "%s", err->message);

    fc_error send_err;
    const fc_status sent = fc_message_send(runner->options.queue, FC_TOPIC_PARTIALS,
                                           (int32_t)entry->run.record.home, &notice, &send_err);
    if (!passes(sent)) return sent == FC_OK ? FC_OK : status;
    *err = send_err;
    return sent;
}

/* Steps the run's state with `message`, or with NULL starts and ticks it. */
static fc_status drive(fc_runner *runner, const fc_run_entry *entry, const fc_message *message,
                       fc_error *err) {
    const fc_stage *stage = runner->stage;
    fc_slot *slot;
    fc_status status = fc_slot_open(runner, entry, !message, &slot, err);
    const bool has_started = status == FC_OK;
    if (has_started && slot) {
        runner->working_slot = slot;
        runner->working_on = message;
        status = message ? stage->step(slot->state, message, err) : stage->tick(slot->state, err);
        if (status == FC_OK) status = fc_scope_flush(&slot->scope, err);
        runner->working_slot = NULL;
        runner->working_on = NULL;
    }
    if (status == FC_OK) return FC_OK;

    const int64_t scope_round = slot ? slot->scope.round : 0;
    forget_after_failure(runner, entry);
    if (status == FC_ERR_STOPPED) {
        bool wanted;
        status = confirm_wanted(runner, entry, message, &wanted, err);
        return status == FC_OK && wanted ? FC_ERR_STOPPED : status;
    }
    if (passes(status)) return status;
    /* A collector that cannot even start, or record a fault, has nobody to tell. */
    const bool is_fault = message && message->kind == FC_MESSAGE_NOTICE && message->fault.size > 0;
    if (stage->is_transactional && (!has_started || is_fault)) return status;
    return report_fault(runner, entry, scope_round, message, status, err);
}

static fc_status find_run(fc_runner *runner, const char *run, const fc_run_entry **entry,
                          fc_error *err) {
    *entry = fc_board_find(&runner->board, fc_bytes_of(run));
    return *entry ? FC_OK : fc_board_require(&runner->board, run, entry, err);
}

/* Decodes a record and finds its run. *entry is NULL if the record is another runner's business.
 * FC_ERR_CORRUPT and FC_ERR_INPUT: it is nobody's. */
static fc_status admit(fc_runner *runner, const fc_record *record, fc_message *message,
                       const fc_run_entry **entry, fc_error *err) {
    *entry = NULL;
    fc_status status = fc_message_decode(record->value, message, err);
    if (status != FC_OK) return status;
    if (!(runner->stage->accepts & FC_ACCEPTS(message->kind)))
        return fc_fail(err, FC_ERR_CORRUPT, "a %s does not belong here",
                       fc_message_name(message->kind));
    if (runner->options.run && strcmp(message->run, runner->options.run) != 0) return FC_OK;

    const fc_run_entry *found;
    status = find_run(runner, message->run, &found, err);
    if (status != FC_OK || !serves(runner, found)) return status;
    const fc_run_record *run = &found->run.record;
    if (runner->stage->tick && record->partition != run->home)
        return fc_fail(err, FC_ERR_CORRUPT, "the run's partition is %" PRId64, run->home);
    if (message->shard >= fc_run_shard_count(run))
        return fc_fail(err, FC_ERR_CORRUPT, "the run has no shard %" PRId64, message->shard);
    *entry = found;
    return FC_OK;
}

static fc_status handle_record(fc_runner *runner, const fc_record *record, fc_error *err) {
    fc_message message = {0};
    const fc_run_entry *entry;
    fc_status status = admit(runner, record, &message, &entry, err);
    if (status == FC_ERR_CORRUPT || status == FC_ERR_INPUT) {
        fc_presence_reject(runner, record, err->message);
        status = FC_OK;
    }
    bool wanted = false;
    if (entry) status = confirm_wanted(runner, entry, &message, &wanted, err);
    if (status == FC_OK && wanted) {
        memcpy(runner->presence.run, message.run, sizeof message.run);
        status = drive(runner, entry, &message, err);
    }
    fc_message_free(&message);
    return status;
}

static fc_status handle_delivery(fc_runner *runner, fc_error *err) {
    const fc_record *record = &runner->delivery.record;
    const bool is_known = record->partition < runner->partitions;
    fc_status status = FC_OK;
    switch (runner->delivery.kind) {
    case FC_DELIVERY_NONE: break;
    case FC_DELIVERY_ASSIGNED:
    case FC_DELIVERY_REVOKED:
        if (!runner->stage->tick || !is_known) break;
        runner->owned[record->partition] = runner->delivery.kind == FC_DELIVERY_ASSIGNED;
        fc_slots_close_partition(runner, record->partition);
        runner->must_resume |= runner->owned[record->partition];
        break;
    case FC_DELIVERY_RECORD:
        if (runner->stage->tick && !is_known)
            return fc_fail(err, FC_ERR_SYSTEM,
                           "the topic %s has new partitions: restart the worker",
                           fc_topic_name(record->topic));
        status = handle_record(runner, record, err);
        if (status == FC_OK && runner->member) fc_member_acknowledge(runner->member);
        break;
    }
    /* A fenced collector must hear whether it has lost the partition before it tries again. */
    if (status == FC_OK || status == FC_ERR_FENCED) runner->delivery.kind = FC_DELIVERY_NONE;
    return status;
}

static fc_status start_live_runs(fc_runner *runner, fc_scan_reach reach, fc_error *err) {
    fc_status status = fc_board_refresh(&runner->board, reach, err);
    /* Starting may refresh the board. That only moves entries up, so none is passed over. */
    for (size_t i = 0; status == FC_OK && i < fc_board_count(&runner->board); i++) {
        const fc_run_entry *entry = fc_board_entry(&runner->board, i);
        const int64_t home = entry->run.record.home;
        const bool is_mine = home < runner->partitions && (runner->feed || runner->owned[home]);
        if (is_mine && serves(runner, entry) && !fc_run_entry_has_ended(entry))
            status = drive(runner, entry, NULL, err);
    }
    return status;
}

/* The first pass fences a dead collector, whose open transaction the second would wait for. */
static fc_status resume(fc_runner *runner, fc_error *err) {
    runner->must_resume = false;
    fc_status status = start_live_runs(runner, FC_SCAN_VISIBLE, err);
    const bool has_its_one_run = runner->feed && fc_slot_count(runner) > 0;
    if (status == FC_OK && !has_its_one_run) status = start_live_runs(runner, FC_SCAN_SETTLED, err);
    if (status != FC_OK) runner->must_resume = true;
    return status;
}

static fc_status tick(fc_runner *runner, fc_error *err) {
    if (runner->must_resume) return resume(runner, err);
    if (!is_due(runner, &runner->next_tick_ms, TICK_MS)) return FC_OK;
    fc_status status = FC_OK;
    for (size_t i = 0; status == FC_OK && i < fc_slot_count(runner); i++)
        status = drive(runner, fc_slot_at(runner, i)->entry, NULL, err);
    return status;
}

static void leave_group(fc_runner *runner) {
    fc_member_close(runner->member);
    runner->member = NULL;
    runner->delivery.kind = FC_DELIVERY_NONE;
    memset(runner->owned, 0, (size_t)runner->partitions * sizeof *runner->owned);
    if (runner->stage->tick) fc_slots_close_all(runner);
}

static fc_status poll(fc_runner *runner, int wait_ms, fc_error *err) {
    if (runner->delivery.kind != FC_DELIVERY_NONE) {
        if (runner->member) fc_member_keep_alive(runner->member);
        return FC_OK;
    }
    if (runner->must_resume) wait_ms = 0;
    if (runner->feed)
        return fc_feed_poll(runner->feed, wait_ms, &runner->feed_storage, &runner->delivery, err);
    if (!runner->member) {
        fc_status status =
            fc_member_open(runner->options.queue, runner->stage->input, &runner->member, err);
        if (status != FC_OK) return status;
    }
    fc_status status = fc_member_poll(runner->member, wait_ms, &runner->delivery, err);
    if (status == FC_ERR_CORRUPT) {
        fc_runner_log(runner, FC_LOG_WARNING, NULL, "set aside a record: %s", err->message);
        return FC_OK;
    }
    if (status != FC_OK) leave_group(runner);
    return status;
}

fc_status fc_runner_turn(fc_runner *runner, int wait_ms, fc_error *err) {
    fc_status status = poll(runner, wait_ms, err);
    if (status == FC_OK) status = stay_in_touch(runner, err);
    if (status != FC_OK) return status;
    fc_slots_close_ended(runner);

    /* Runs are resumed before any record is handled, but after a whole series of assignments. */
    const bool is_record = runner->delivery.kind == FC_DELIVERY_RECORD;
    const bool is_reassignment = runner->delivery.kind != FC_DELIVERY_NONE && !is_record;
    if (runner->stage->tick && !is_reassignment) status = tick(runner, err);
    return status == FC_OK ? handle_delivery(runner, err) : status;
}

fc_status fc_runner_serve(fc_runner *runner, fc_error *err) {
    int64_t outage_began_ms = 0;
    while (fc_runner_stop_level(runner) == FC_STOP_NEVER) {
        fc_status status = fc_runner_turn(runner, runner->feed ? FEED_WAIT_MS : GROUP_WAIT_MS, err);
        if (status == FC_OK || status == FC_ERR_STOPPED) {
            outage_began_ms = 0;
            continue;
        }
        if (!passes(status)) return status;
        if (!outage_began_ms) {
            outage_began_ms = fc_monotonic_ms();
            fc_runner_log(runner, FC_LOG_WARNING, NULL, "%s; trying again", err->message);
        }
        /* A standing worker waits for as long as it takes, but a person is waiting for a run. */
        if (runner->feed && fc_monotonic_ms() - outage_began_ms > PRIVATE_OUTAGE_MS) return status;
        if (runner->feed && status == FC_ERR_FENCED)
            return fc_wrap(err, status, "another process has taken over the run");
        fc_sleep_ms(RETRY_PAUSE_MS);
    }
    return FC_OK;
}
