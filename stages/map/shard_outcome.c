#include "stages/map/shard_outcome.h"

#include "job/privacy.h"

/* The collector holds up to a window of partials in memory. */
#define HELD_BYTES (64 * FC_MIB)

/* What does not fit in one Partial is left for gc. */
enum { MOST_SPENT = 512 };

fc_shard_outcome fc_shard_outcome_new(fc_scope *scope, fc_program *program) {
    const fc_step *step = fc_program_step(program);
    const bool aggregates = step->fold != NULL;
    const int64_t exchange = fc_exchange_of(scope->record, 1, program->step);
    return (fc_shard_outcome){
        .scope = scope,
        .step = step,
        .skips_failures = fc_run_in_exchange(scope->record, exchange, 0).skips_failures,
        .aggregator = aggregates ? fc_aggregator_new(program) : NULL,
        .part = fc_results_new(aggregates ? step->job->output_type : step->result_type),
        .updates = aggregates && step->parts[FC_PART_CLIENT]
                       ? fc_program_new_result(program, FC_PART_CLIENT)
                       : NULL,
        .has_states = fc_step_gives_own(step),
        .is_before = fc_step_is_before(step),
        .states.blobs = fc_scope_blobs(scope),
        .listed_ids = fc_column_new_texts(),
        .listed_causes = fc_column_new_texts()};
}

void fc_shard_outcome_free(fc_shard_outcome *outcome) {
    fc_aggregator_free(outcome->aggregator);
    fc_results_free(&outcome->part);
    fc_column_free(outcome->updates);
    fc_change_writer_free(&outcome->states);
    fc_failures_free(&outcome->refused);
    fc_column_free(outcome->listed_ids);
    fc_column_free(outcome->listed_causes);
    fc_buffer_free(&outcome->parts);
    fc_buffer_free(&outcome->spent);
    fc_buffer_free(&outcome->encoded_part);
    fc_pieces_free(&outcome->encoded_accumulator);
}

static fc_status set_clip(fc_shard_outcome *outcome, const fc_task *task, fc_error *err) {
    fc_ledger ledger;
    const fc_status status =
        fc_ledger_parse(fc_run_ledger(outcome->scope->record, task->ledger), &ledger, err);
    fc_aggregator_terms(outcome->aggregator)->clip = fc_step_clip(outcome->step, &ledger);
    fc_ledger_free(&ledger);
    return status == FC_OK ? FC_OK : FC_ERR_CORRUPT;
}

fc_status fc_shard_outcome_begin(fc_shard_outcome *outcome, const fc_message *task, fc_error *err) {
    outcome->partial = fc_message_of(FC_MESSAGE_PARTIAL, task->run, task->round, task->shard);
    outcome->partial.partial.cohort = task->task.cohort;
    outcome->states.exchange = task->round;
    fc_change_writer_clear(&outcome->states);
    if (outcome->aggregator) fc_aggregator_clear(outcome->aggregator);
    fc_results_clear(&outcome->part);
    fc_column_truncate(outcome->listed_ids, 0);
    fc_column_truncate(outcome->listed_causes, 0);
    outcome->parts.size = outcome->spent.size = 0;
    return fc_step_privacy(outcome->step) ? set_clip(outcome, &task->task, err) : FC_OK;
}

bool fc_shard_outcome_is_final(const fc_shard_outcome *outcome) {
    return outcome->partial.partial.clients_failed > 0 && !outcome->skips_failures;
}

fc_column *fc_shard_outcome_results(fc_shard_outcome *outcome) {
    return outcome->aggregator ? outcome->updates : outcome->part.values;
}

static void add_text(fc_column *column, fc_bytes text) {
    fc_column_add_text(column, text);
    fc_column_end_row(column);
}

static void add_failure(fc_shard_outcome *outcome, fc_bytes id, const char *part_name,
                        const char *cause) {
    fc_error text;
    fc_error_set(&text, "%s%s%s", part_name, *part_name ? ": " : "", cause);
    fc_scope_log_failure(outcome->scope, outcome->partial.round, id, text.message);
    /* The parts of a step in a `before` never reach the output. */
    if (!fc_step_privacy(outcome->step) || outcome->is_before) {
        fc_failures_add(&outcome->part.failures, outcome->part.ids->rows, text.message);
        add_text(outcome->part.ids, id);
    }
    if (outcome->partial.partial.clients_failed++ >= FC_LISTED_FAILURES) return;
    add_text(outcome->listed_ids, id);
    add_text(outcome->listed_causes, fc_bytes_of(text.message));
}

void fc_shard_outcome_fail(fc_shard_outcome *outcome, fc_bytes id, const char *cause) {
    add_failure(outcome, id, "", cause);
}

static size_t own_table(const fc_shard_outcome *outcome) {
    return outcome->is_before ? fc_kept_table(outcome->partial.round) : FC_CLIENT_STATE_TABLE;
}

/* The next step then leaves them out, for the same cause. */
static fc_status keep_failures(fc_shard_outcome *outcome, fc_error *err) {
    const fc_results *part = &outcome->part;
    fc_status status = FC_OK;
    for (size_t i = 0; status == FC_OK && i < part->failures.count; i++)
        status = fc_change_writer_add_failure(&outcome->states, own_table(outcome),
                                              fc_column_text(part->ids, i),
                                              fc_failures_cause(&part->failures, i), err);
    return status;
}

static fc_status close_part(fc_shard_outcome *outcome, size_t inline_limit, fc_error *err) {
    outcome->encoded_part.size = 0;
    fc_results_encode(&outcome->part, &outcome->encoded_part);
    fc_results_clear(&outcome->part);
    return fc_scope_store(outcome->scope, outcome->partial.round,
                          fc_buffer_bytes(&outcome->encoded_part), inline_limit,
                          FC_PUSH(fc_payload, &outcome->parts), err);
}

static bool is_next(const fc_failures *failures, size_t index, size_t position) {
    return index < failures->count && fc_failures_position(failures, index) == position;
}

/* A client may have failed in its computation, or had its result refused by the aggregator. */
static void account_one_by_one(fc_shard_outcome *outcome, const fc_column *ids, size_t first,
                               size_t count, const fc_failures *failed, const char *part_name) {
    const fc_failures *refused = &outcome->refused;
    for (size_t i = 0, failures = 0, refusals = 0; i < count; i++) {
        const fc_bytes id = fc_column_text(ids, first + i);
        if (is_next(failed, failures, i)) {
            add_failure(outcome, id, part_name, fc_failures_cause(failed, failures++));
        } else if (is_next(refused, refusals, i - failures)) {
            add_failure(outcome, id, "", fc_failures_cause(refused, refusals++));
        } else {
            outcome->partial.partial.clients_done++;
            if (!outcome->aggregator) add_text(outcome->part.ids, id);
        }
    }
}

/* A client whose update does not count keeps the state that it had. */
static fc_status add_states(fc_shard_outcome *outcome, const fc_column *ids, size_t first,
                            size_t count, const fc_failures *failed, fc_error *err) {
    fc_status status = FC_OK;
    for (size_t i = 0, failures = 0, refusals = 0; status == FC_OK && i < count; i++) {
        if (is_next(failed, failures, i))
            failures++;
        else if (is_next(&outcome->refused, refusals, i - failures))
            refusals++;
        else
            status = fc_change_writer_add(&outcome->states, own_table(outcome), false,
                                          fc_column_text(ids, first + i),
                                          &outcome->updates->children[1], i - failures, err);
    }
    return status;
}

fc_status fc_shard_outcome_add(fc_shard_outcome *outcome, const fc_column *ids, size_t first,
                               size_t count, const fc_failures *failures, const char *part_name,
                               fc_error *err) {
    fc_failures_clear(&outcome->refused);
    if (outcome->aggregator) {
        const fc_column *updates =
            outcome->has_states ? outcome->updates->children : outcome->updates;
        fc_status status = fc_aggregator_add(outcome->aggregator, updates, &outcome->refused, err);
        if (status == FC_OK && outcome->has_states)
            status = add_states(outcome, ids, first, count, failures, err);
        fc_column_truncate(outcome->updates, 0);
        if (status != FC_OK) return status;
    }
    if (failures->count + outcome->refused.count > 0) {
        account_one_by_one(outcome, ids, first, count, failures, part_name);
    } else {
        outcome->partial.partial.clients_done += (int64_t)count;
        if (!outcome->aggregator) fc_column_append(outcome->part.ids, ids, first, count);
    }
    if (fc_results_bytes(&outcome->part) <= FC_PART_BYTES) return FC_OK;
    const fc_status status = outcome->is_before ? keep_failures(outcome, err) : FC_OK;
    return status == FC_OK ? close_part(outcome, 0, err) : status;
}

void fc_shard_outcome_spend(fc_shard_outcome *outcome, const fc_payload *payload) {
    if (payload->is_stored && FC_ITEM_COUNT(fc_payload, &outcome->spent) < MOST_SPENT)
        *FC_PUSH(fc_payload, &outcome->spent) = *payload;
}

void fc_shard_outcome_add_request(fc_shard_outcome *outcome, const fc_slice_request *answered) {
    fc_shard_outcome_spend(outcome, &answered->message.request.keys);
    fc_shard_outcome_spend(outcome, &answered->reply.slices.slices);
    outcome->partial.partial.slice_bytes += answered->reply.slices.slices.size;
}

/* About what the list of them takes in the Partial. */
static size_t listed_bytes(const fc_partial *partial) {
    size_t bytes = 0;
    for (size_t i = 0; i < partial->changed_page_count; i++) {
        const fc_changed_page *page = &partial->changed_pages[i];
        bytes += sizeof *page + page->keys.bytes.size + page->rows.bytes.size;
    }
    return bytes;
}

fc_status fc_shard_outcome_emit(fc_shard_outcome *outcome, fc_error *err) {
    fc_partial *partial = &outcome->partial.partial;
    const int64_t round = outcome->partial.round;
    fc_status status = outcome->is_before ? keep_failures(outcome, err) : FC_OK;
    if (status == FC_OK) status = fc_change_writer_close_page(&outcome->states, err);
    partial->changed_pages = FC_ITEMS(fc_changed_page, &outcome->states.pages);
    partial->changed_page_count = FC_ITEM_COUNT(fc_changed_page, &outcome->states.pages);
    const size_t room = FC_MIN(FC_CHUNK_BYTES, HELD_BYTES / (size_t)outcome->scope->record->window);
    const size_t inline_limit = room - FC_MIN(room, listed_bytes(partial));

    if (status == FC_OK && outcome->aggregator) {
        fc_pieces_clear(&outcome->encoded_accumulator);
        fc_aggregator_encode(outcome->aggregator, &outcome->encoded_accumulator);
        status = fc_scope_store_pieces(outcome->scope, round, &outcome->encoded_accumulator,
                                       inline_limit, &partial->accumulator, err);
    }
    /* A BroadcastForm's shard has a part even if it is empty, to carry the end of the output. */
    const bool needs_part = !outcome->aggregator && outcome->parts.size == 0;
    if (status == FC_OK && (outcome->part.ids->rows > 0 || needs_part))
        status = close_part(outcome, inline_limit - partial->accumulator.bytes.size, err);
    if (status != FC_OK) return status;

    fc_client_failure listed[FC_LISTED_FAILURES];
    partial->failures = listed;
    partial->failure_count = outcome->listed_ids->rows;
    for (size_t i = 0; i < partial->failure_count; i++)
        listed[i] = (fc_client_failure){fc_exchange_round(outcome->scope->record, round),
                                        fc_column_text(outcome->listed_ids, i),
                                        fc_column_text(outcome->listed_causes, i)};
    partial->parts = FC_ITEMS(fc_payload, &outcome->parts);
    partial->part_count = FC_ITEM_COUNT(fc_payload, &outcome->parts);
    partial->spent = FC_ITEMS(fc_payload, &outcome->spent);
    partial->spent_count = FC_ITEM_COUNT(fc_payload, &outcome->spent);
    fc_scope_emit(outcome->scope, FC_TOPIC_PARTIALS, &outcome->partial);
    partial->failures = NULL;
    return FC_OK;
}
