/* Partial and Notice -> Output and Checkpoint: counts each shard once and in order, and commits its
 * output together with the checkpoint that counts it. */
#include "stages/collect/collect.h"

#include "base/text.h"
#include "stages/stages.h"

#include <inttypes.h>

enum {
    COMMIT_MS = 250,
    /* Saving a large accumulator is slow, so it is done less often just to show progress. */
    ACCUMULATOR_BYTES_PER_MS = 20000,
    /* A smaller sample may well hold nothing but the few clients that always fail. */
    TELLING_COHORT = 10,
};

/* The server state stays as it was when the round began. */
static fc_status fail_run(fc_collector *collector, fc_bytes cause, fc_error *err) {
    fc_error text;
    fc_error_set(&text, "%.*s", (int)cause.size, (const char *)cause.data);
    const fc_run_record *run = collector->scope->record;
    if (run->step_count) {
        const fc_bytes step = run->steps[fc_exchange_step(run, collector->saved.round)].name;
        fc_error_prefix(&text, "step %.*s", (int)step.size, (const char *)step.data);
    }
    if (run->has_fold) fc_error_prefix(&text, "round %" PRId64, fc_collector_round(collector));
    collector->next.checkpoint.state = FC_RUN_FAILED;
    collector->next.checkpoint.error = fc_bytes_of(text.message);
    return fc_collector_commit_progress(collector, err);
}

/* Skipping is for some clients. Where none is left, the job or the state is at fault. */
static fc_status check_some_succeeded(const fc_collector *collector, fc_error *err) {
    const fc_run_record exchange = fc_collector_exchange(collector), *run = &exchange;
    if (run->cohort == 0 || !fc_run_has_key(run) ||
        fc_exchange_is_noised(run, collector->saved.round))
        return FC_OK;
    const bool run_has_none = fc_collector_rounds_left(collector) == 0 &&
                              fc_collector_ends_round(collector) &&
                              collector->next.checkpoint.clients_done == 0;
    const bool round_has_none = fc_collector_has_fold(collector) &&
                                fc_aggregator_is_empty(collector->aggregator) &&
                                run->cohort >= FC_MIN(run->population, TELLING_COHORT);
    if (!run_has_none && !round_has_none) return FC_OK;

    const fc_partial *last = &fc_collector_partial(collector, fc_run_shard_count(run) - 1)->partial;
    if (last->failure_count == 0) return fc_fail(err, FC_ERR_COMPUTE, "every client failed");
    const fc_client_failure *example = &last->failures[0];
    return fc_fail(err, FC_ERR_COMPUTE, "every client failed, such as %s: %.*s",
                   fc_quote(example->client_id).text, (int)example->cause.size,
                   (const char *)example->cause.data);
}

static void begin_next_exchange(fc_collector *collector, bool is_last) {
    fc_checkpoint *next = &collector->next.checkpoint;
    const fc_checkpoint *saved = &collector->saved.checkpoint;
    fc_collector_spend(collector, &saved->server_state, 1);
    fc_collector_spend(collector, &saved->accumulator, 1);
    fc_collector_spend(collector, &saved->step_outputs, 1);
    fc_collector_spend(collector, &saved->handed_on, 1);
    if (!fc_collector_is_before(collector)) next->handed_on = (fc_payload){0};
    collector->next.round = fc_collector_next_exchange(collector);
    if (next->pending_changes.size) next->changes = next->pending_changes;
    next->next_shard = next->cohort = 0;
    next->accumulator = next->pending_changes = (fc_payload){0};
    if (is_last) {
        next->state = FC_RUN_SUCCEEDED;
        return;
    }
    fc_message begin =
        fc_message_of(FC_MESSAGE_ROUND, collector->scope->run, collector->next.round, FC_NO_SHARD);
    begin.task.server_state = *fc_checkpoint_input(&collector->next, collector->scope->record);
    fc_scope_emit(collector->scope, FC_TOPIC_ROUNDS, &begin);
}

static fc_status end_exchange(fc_collector *collector, fc_error *err) {
    const bool has_fold = fc_collector_has_fold(collector);
    const fc_checkpoint *next = &collector->next.checkpoint;
    const int64_t exchange = collector->next.round, counted_end = next->next_shard;
    const bool frees = fc_collector_frees_round(collector);

    fc_bytes output = {0};
    fc_status status = has_fold ? fc_collector_restore(collector, err) : FC_OK;
    if (status == FC_OK) status = check_some_succeeded(collector, err);
    if (status == FC_OK)
        status = has_fold ? fc_collector_update(collector, &output, err)
                          : fc_collector_server_result(collector, &output, err);
    if (status == FC_OK) status = fc_collector_link_changes(collector, err);
    if (status != FC_OK) return status;
    const bool is_last = next->is_stopped || (fc_collector_ends_round(collector) &&
                                              fc_collector_rounds_left(collector) == 0);
    status = fc_collector_write_counted(collector, counted_end, !has_fold && !output.size, err);
    if (status == FC_OK && output.size)
        status = fc_collector_write_results(collector, output, next->latest_absent, is_last, err);
    if (status != FC_OK) return status;

    begin_next_exchange(collector, is_last);
    status = fc_collector_commit(collector, counted_end, err);
    if (status == FC_OK && frees) status = fc_collector_release(collector, exchange, err);
    return status == FC_OK && !is_last ? fc_collector_compact_changes(collector, err) : status;
}

/* FC_ERR_COMPUTE: the shard fails the run. */
static fc_status count_shard(fc_collector *collector, const fc_message *message,
                             const fc_payload *accumulator, fc_error *err) {
    const fc_partial *partial = &message->partial;
    const fc_run_record exchange = fc_collector_exchange(collector), *run = &exchange;
    fc_checkpoint *next = &collector->next.checkpoint;
    const size_t room =
        FC_LISTED_FAILURES -
        FC_MIN(FC_LISTED_FAILURES, FC_ITEM_COUNT(fc_client_failure, &collector->listed));
    /* The clients of a `before` are counted once, with its owner. */
    const bool counts_clients = !fc_collector_is_before(collector);
    const size_t most = !run->skips_failures ? 1 : counts_clients ? room : 0;
    const size_t listed = FC_MIN(partial->failure_count, most);
    fc_buffer_append(&collector->listed, partial->failures, listed * sizeof *partial->failures);
    if (!run->skips_failures && listed > 0) {
        const fc_client_failure *first = &partial->failures[0];
        next->clients_failed++;
        return fc_fail(err, FC_ERR_COMPUTE, "client %s: %.*s", fc_quote(first->client_id).text,
                       (int)first->cause.size, (const char *)first->cause.data);
    }

    fc_status status =
        fc_collector_has_fold(collector) ? fc_collector_merge(collector, accumulator, err) : FC_OK;
    for (size_t i = 0; status == FC_OK && i < partial->changed_page_count; i++)
        status = fc_change_writer_adopt(&collector->changes, &partial->changed_pages[i], err);
    if (status != FC_OK) return status;
    next->next_shard++;
    if (counts_clients) {
        next->clients_done += partial->clients_done;
        next->clients_failed += partial->clients_failed;
    }
    next->slice_bytes += partial->slice_bytes;
    collector->spent_bytes += partial->slice_bytes;

    if (fc_collector_frees_round(collector))
        fc_scope_spend_message(collector->scope, FC_TOPIC_PARTIALS, message);
    fc_collector_spend(collector, accumulator, 1);
    fc_collector_spend(collector, partial->parts, partial->part_count);
    fc_collector_spend(collector, partial->spent, partial->spent_count);
    return FC_OK;
}

/* A shard beyond the window cannot have been issued yet, and would take another's place. */
static bool is_awaited(const fc_collector *collector, int64_t round, int64_t shard) {
    const int64_t window_end =
        collector->saved.checkpoint.next_shard + collector->scope->record->window;
    return round == collector->next.round && shard >= collector->next.checkpoint.next_shard &&
           shard < window_end && fc_collector_partial(collector, shard)->kind == FC_MESSAGE_NONE;
}

static fc_status take_partial(fc_collector *collector, const fc_message *message, fc_error *err) {
    if (!is_awaited(collector, message->round, message->shard)) return FC_OK;
    if (!collector->has_freed_earlier) {
        const fc_status status = fc_collector_free_earlier(collector, err);
        if (status != FC_OK) return status;
    }
    if (collector->next.checkpoint.next_shard == 0)
        collector->next.checkpoint.cohort = message->partial.cohort;
    /* An accumulator whose turn has come is merged from where it lies, and kept only for a list. */
    const bool is_due = message->shard == collector->next.checkpoint.next_shard;
    if (is_due && fc_collector_has_fold(collector)) {
        const fc_status status = fc_collector_restore(collector, err);
        if (status != FC_OK) return status;
    }
    fc_message kept = *message;
    if (is_due && !collector->may_list_shards) kept.partial.accumulator = (fc_payload){0};
    fc_message_copy(&kept, fc_collector_partial(collector, message->shard));
    collector->has_news = true;

    const fc_run_record *run = collector->scope->record;
    const fc_checkpoint *saved = &collector->saved.checkpoint, *next = &collector->next.checkpoint;
    const int64_t shards = fc_collector_shard_count(collector);
    while (next->next_shard < FC_MIN(shards, saved->next_shard + run->window) &&
           fc_collector_partial(collector, next->next_shard)->kind != FC_MESSAGE_NONE) {
        const fc_message *counted = fc_collector_partial(collector, next->next_shard);
        const fc_message *source = is_due && counted->shard == message->shard ? message : counted;
        fc_status status = count_shard(collector, counted, &source->partial.accumulator, err);
        if (status != FC_OK) return status;
    }
    if (next->next_shard == shards) return end_exchange(collector, err);

    /* Fan-out moves its window by the checkpoints, so they must come before the workers run dry. */
    const bool window_waits = saved->next_shard + fc_run_lead(run) < shards &&
                              4 * (next->next_shard - saved->next_shard) >= run->window;
    return window_waits || saved->state == FC_RUN_PENDING
               ? fc_collector_commit_progress(collector, err)
               : FC_OK;
}

static fc_status take_notice(fc_collector *collector, const fc_message *notice, fc_error *err) {
    if (notice->fault.size == 0) {
        const bool is_asked_for = notice->round > 0;
        const bool is_pending = collector->saved.checkpoint.state == FC_RUN_PENDING;
        return is_asked_for || is_pending ? fc_collector_commit_progress(collector, err) : FC_OK;
    }
    /* A worker that came late to finished work may well have found its data freed. */
    const bool still_matters = notice->shard != FC_NO_SHARD
                                   ? is_awaited(collector, notice->round, notice->shard)
                                   : notice->round == 0 || notice->round == collector->next.round;
    if (!still_matters) return FC_OK;
    /* Drops what is not yet committed: writing it may be the very thing that failed. */
    fc_collector_adopt(collector, &collector->saved);
    return fail_run(collector, notice->fault, err);
}

static fc_status fail_if_doomed(fc_collector *collector, fc_status status, fc_error *err) {
    return status == FC_ERR_COMPUTE ? fail_run(collector, fc_bytes_of(err->message), err) : status;
}

static fc_status step(void *state, const fc_message *message, fc_error *err) {
    fc_collector *collector = state;
    if (!fc_collector_is_live(collector)) return FC_OK;
    fc_status status = message->kind == FC_MESSAGE_PARTIAL ? take_partial(collector, message, err)
                                                           : take_notice(collector, message, err);
    return fail_if_doomed(collector, status, err);
}

static fc_status tick(void *state, fc_error *err) {
    fc_collector *collector = state;
    if (!fc_collector_is_live(collector)) return FC_OK;
    /* Only after a retry: it was the round's end that had failed. */
    if (collector->next.checkpoint.next_shard == fc_collector_shard_count(collector))
        return fail_if_doomed(collector, end_exchange(collector, err), err);
    const int64_t interval_ms =
        COMMIT_MS + collector->saved.checkpoint.accumulator.size / ACCUMULATOR_BYTES_PER_MS;
    const int64_t age_ms =
        fc_scope_now_ms(collector->scope) - collector->saved.checkpoint.updated_ms;
    if (!collector->has_news || (age_ms >= 0 && age_ms < interval_ms)) return FC_OK;
    return fc_collector_commit_progress(collector, err);
}

static void stop(void *state) {
    fc_collector *collector = state;
    for (int64_t i = 0; i < collector->scope->record->window; i++)
        fc_message_free(&collector->partials[i]);
    free(collector->partials);
    fc_message_free(&collector->saved);
    fc_buffer_free(&collector->listed);
    fc_aggregator_free(collector->aggregator);
    fc_pieces_free(&collector->encoded_state);
    fc_pieces_free(&collector->encoded_accumulator);
    fc_buffer_free(&collector->encoded_output);
    fc_buffer_free(&collector->latest_output);
    fc_buffer_free(&collector->step_outputs);
    fc_accountant_free(collector->accountant);
    fc_buffer_free(&collector->ledger);
    fc_change_writer_free(&collector->changes);
}

const fc_stage fc_collect_stage = {
    .name = "collect",
    .input = FC_TOPIC_PARTIALS,
    .accepts = FC_ACCEPTS(FC_MESSAGE_PARTIAL) | FC_ACCEPTS(FC_MESSAGE_NOTICE),
    .is_transactional = true,
    .state_size = sizeof(fc_collector),
    .start = fc_collector_start,
    .step = step,
    .stop = stop,
    .tick = tick,
    .pass_on = fc_collector_pass_on,
};
