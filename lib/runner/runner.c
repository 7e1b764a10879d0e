/* The dispatcher's loop. */
#include "runner/internal.h"

enum {
    TICK_MS = 25,
    BUSY_WAIT_MS = 10, /* A step's end wakes nobody, so the dispatcher looks up more often. */
    RETRY_PAUSE_MS = 200,
};

int64_t fc_runner_now_ms(const fc_runner *runner) {
    const fc_runner_options *options = &runner->options;
    return options->now_ms ? options->now_ms(options->clock) : fc_monotonic_ms();
}

fc_stop_level fc_runner_stop_level(const fc_runner *runner) {
    return runner->options.stop ? (fc_stop_level)atomic_load(runner->options.stop) : FC_STOP_NEVER;
}

void fc_workspace_clear(fc_workspace *workspace) {
    fc_outbox_free(&workspace->outbox);
    fc_outbox_free(&workspace->for_feeds);
    fc_buffer_free(&workspace->scratch);
}

fc_runner *fc_runner_new(const fc_stage *stage, const fc_runner_options *options, fc_feed *feed) {
    fc_runner *runner = fc_alloc(1, sizeof *runner);
    *runner = (fc_runner){.stage = stage,
                          .options = *options,
                          .intake = feed ? fc_intake_of_feed(feed)
                                         : fc_intake_of_group(options->queue, stage),
                          .partitions = fc_queue_partitions(options->queue, stage->input),
                          .jobs = fc_job_cache_new(),
                          .slice_store = fc_slice_store_new(fc_slice_cache_bytes(options)),
                          .board = {.queue = options->queue, .offset = options->board_offset},
                          .lock = fc_lock_new()};
    runner->has_executors = stage->pass_on && !runner->intake->only_run;
    if (!options->patience_ms) runner->options.patience_ms = FC_DEFAULT_PATIENCE_MS;
    if (!options->received)
        runner->options.received = runner->own_received =
            fc_received_pool_new(fc_slice_cache_bytes(options));
    if (!options->values) runner->options.values = runner->own_values = fc_value_cache_new();
    if (!options->job) {
        runner->options.policy.take_spare = fc_job_cache_take;
        runner->options.policy.spare_context = runner->jobs;
    }
    runner->owned = fc_alloc((size_t)runner->partitions, sizeof *runner->owned);
    runner->writers = fc_alloc((size_t)runner->partitions, sizeof *runner->writers);
    for (int32_t i = 0; i < runner->partitions; i++)
        runner->writers[i].lock = fc_lock_new();
    /* Every runner reads the board, and one stage's report of it is enough. */
    if (stage->is_transactional)
        runner->board.on_reject = (fc_reject_hook){fc_presence_reject, runner};
    fc_presence_start(runner);
    return runner;
}

void fc_runner_free(fc_runner *runner) {
    if (!runner) return;
    fc_schedule_finish(runner);
    fc_dispatch_acknowledge(runner);
    fc_slots_close_all(runner);
    for (int32_t i = 0; i < runner->partitions; i++) {
        fc_writer_close(runner->writers[i].writer);
        fc_lock_free(runner->writers[i].lock);
    }
    while (runner->shortfalls.size > 0)
        fc_shortfall_forget(runner, FC_ITEMS(fc_shortfall, &runner->shortfalls)->run);
    fc_presence_leave(runner);
    runner->intake->ops->close(runner->intake);
    fc_job_cache_free(runner->jobs);
    fc_value_cache_free(runner->own_values);
    fc_slice_store_free(runner->slice_store);
    fc_received_pool_free(runner->own_received);
    fc_workspace_clear(&runner->workspace);
    fc_server_db_close(runner->workspace.db);
    fc_board_free(&runner->board);
    fc_buffer_free(&runner->slots);
    fc_buffer_free(&runner->shortfalls);
    fc_buffer_free(&runner->unread);
    fc_lock_free(runner->lock);
    free(runner->writers);
    free(runner->owned);
    free(runner);
}

static bool is_due(const fc_runner *runner, int64_t *due_ms, int64_t period_ms) {
    const int64_t now_ms = fc_runner_now_ms(runner);
    if (now_ms < *due_ms) return false;
    *due_ms = now_ms + period_ms;
    return true;
}

fc_status fc_runner_stay_in_touch(fc_runner *runner, fc_error *err) {
    if (!is_due(runner, &runner->next_refresh_ms, runner->intake->refresh_ms)) return FC_OK;
    fc_presence_refresh(runner);
    const fc_status status = fc_board_refresh(&runner->board, FC_SCAN_VISIBLE, err);
    if (status != FC_OK) return status;
    fc_board_sweep(&runner->board);
    if (runner->stage->is_transactional && runner->options.on_collectors_board)
        runner->options.on_collectors_board(runner->options.board_context, &runner->board,
                                            runner->owned);
    fc_slots_follow_runs(runner);
    return fc_slots_prune(runner, err);
}

static void ask_for_ticks(fc_runner *runner) {
    if (!runner->stage->tick || !is_due(runner, &runner->next_tick_ms, TICK_MS)) return;
    fc_lock_take(runner->lock);
    for (size_t i = 0; i < fc_slot_count(runner); i++) {
        fc_slot *slot = fc_slot_at(runner, i);
        fc_schedule_arrival(slot);
        slot->wants_tick |= !slot->is_busy;
    }
    fc_lock_release(runner->lock);
}

/* Takes over the intake's word on a partition, and gives up its work if that is no. */
static void note_ownership(fc_runner *runner, int32_t partition) {
    const bool is_owned = runner->intake->ops->owns(runner->intake, partition);
    if (!is_owned) fc_slots_lose_partition(runner, partition);
    runner->next_refresh_ms = 0;
    if (partition >= runner->partitions) return;
    fc_lock_take(runner->lock);
    runner->owned[partition] = is_owned;
    fc_lock_release(runner->lock);
}

static fc_status poll(fc_runner *runner, int wait_ms, fc_error *err) {
    fc_intake *intake = runner->intake;
    if (!fc_schedule_is_idle(runner, true)) wait_ms = FC_MIN(wait_ms, BUSY_WAIT_MS);
    if (runner->next_refresh_ms == 0) wait_ms = 0;
    const bool is_draining = fc_runner_stop_level(runner) != FC_STOP_NEVER;
    if (runner->delivery.kind != FC_DELIVERY_NONE || is_draining || fc_dispatch_is_ahead(runner)) {
        intake->ops->keep_alive(intake);
        if (runner->delivery.kind == FC_DELIVERY_NONE) fc_sleep_ms(wait_ms);
        return FC_OK;
    }
    const fc_status status = intake->ops->poll(intake, wait_ms, &runner->delivery, err);
    if (status == FC_OK) return FC_OK;
    if (status == FC_ERR_CORRUPT) {
        fc_runner_log(runner, FC_LOG_WARNING, NULL, "set aside a record: %s", err->message);
        return FC_OK;
    }
    for (int32_t partition = 0; partition < runner->partitions; partition++) {
        if (runner->owned[partition]) note_ownership(runner, partition);
    }
    return status;
}

static fc_status dispatch(fc_runner *runner, fc_error *err) {
    const fc_record *record = &runner->delivery.record;
    if (runner->delivery.kind != FC_DELIVERY_RECORD) return FC_OK;
    if (runner->stage->tick && record->partition >= runner->partitions)
        return fc_fail(err, FC_ERR_SYSTEM, "the topic %s has new partitions: restart the worker",
                       fc_topic_name(record->topic));
    const fc_status status = fc_dispatch_record(runner, record, err);
    if (status == FC_OK) runner->delivery.kind = FC_DELIVERY_NONE;
    return status;
}

static fc_status take_failure(fc_runner *runner, fc_error *err) {
    fc_lock_take(runner->lock);
    const fc_status status = runner->failure;
    if (status != FC_OK) *err = runner->failure_cause;
    runner->failure = FC_OK;
    fc_lock_release(runner->lock);
    return status;
}

fc_status fc_runner_turn(fc_runner *runner, int wait_ms, fc_error *err) {
    fc_status status = poll(runner, wait_ms, err);
    if (status != FC_OK) return status;
    /* Runs are taken up before any record is handled, but after a whole series of assignments. */
    if (runner->delivery.kind == FC_DELIVERY_ASSIGNED ||
        runner->delivery.kind == FC_DELIVERY_REVOKED) {
        runner->delivery.kind = FC_DELIVERY_NONE;
        note_ownership(runner, runner->delivery.record.partition);
        return FC_OK;
    }
    status = fc_runner_stay_in_touch(runner, err);
    if (status == FC_OK) status = dispatch(runner, err);
    if (status == FC_OK) status = fc_slots_prepare(runner, err);
    ask_for_ticks(runner);
    fc_schedule_work(runner);
    fc_claims_renew(runner);
    fc_dispatch_acknowledge(runner);
    return status == FC_OK ? take_failure(runner, err) : status;
}

static bool goes_on(fc_runner *runner) {
    const fc_stop_level level = fc_runner_stop_level(runner);
    return level == FC_STOP_NEVER ||
           (level == FC_STOP_DRAIN && !fc_schedule_is_idle(runner, false));
}

fc_status fc_runner_serve(fc_runner *runner, fc_error *err) {
    const fc_intake *intake = runner->intake;
    int64_t outage_began_ms = 0;
    while (goes_on(runner)) {
        const fc_status status = fc_runner_turn(runner, intake->wait_ms, err);
        if (status == FC_OK) {
            outage_began_ms = 0;
            continue;
        }
        if (!fc_status_passes(status)) return status;
        if (!outage_began_ms) {
            outage_began_ms = fc_monotonic_ms();
            fc_runner_log(runner, FC_LOG_WARNING, NULL, "%s; trying again", err->message);
        }
        if (fc_monotonic_ms() - outage_began_ms > intake->outage_ms) return status;
        if (intake->only_run && status == FC_ERR_FENCED)
            return fc_wrap(err, status, "another process has taken over the run");
        if (runner->has_misled_feeds) return FC_ERR_STOPPED;
        fc_sleep_ms(RETRY_PAUSE_MS);
    }
    return FC_OK;
}
