/* The collector's part in the log of changed rows: write_back, linking, and compacting. */
#include "stages/collect/collect.h"

#include "aggregate/finite.h"
#include "stages/rows.h"
#include "values/key.h"
#include "values/mapped_rows.h"

#define BATCH_BYTES (4 * FC_MIB)

enum { BATCH_KEYS = 4096 };

static fc_status find_overlay(fc_collector *collector, fc_overlay **overlay, fc_error *err) {
    const fc_status status =
        fc_scope_overlay(collector->scope, &collector->saved.checkpoint.changes, overlay, err);
    if (status != FC_OK || *overlay) return status;
    return fc_fail(err, FC_ERR_CORRUPT, "the log of changed rows has gone back");
}

typedef struct training {
    fc_collector *collector;
    fc_row_query query;
    const fc_step *step;
    const fc_column *totals; /* A row for each key, which is its first field. */
    fc_column *keys, *trained;
    fc_results stored;
    fc_failures failures;
    fc_buffer seeds;
} training;

static fc_status call_write_back(training *t, size_t first, fc_error *err) {
    fc_program *program = t->query.program;
    fc_computation *write_back;
    fc_status status = fc_program_open_part(program, FC_PART_WRITE_BACK, &write_back, err);
    if (status != FC_OK) return status;
    t->seeds.size = 0;
    for (size_t i = 0; i < t->keys->rows; i++)
        *FC_PUSH(uint64_t, &t->seeds) =
            fc_random_derive(program->seed, fc_digest(fc_key_bytes(t->keys, i)));
    fc_calls calls = fc_program_calls(program, FC_PART_WRITE_BACK);
    calls.arguments[calls.argument_count++] = (fc_argument){.column = t->stored.values};
    calls.arguments[calls.argument_count++] = (fc_argument){.column = t->totals, .first = first};
    calls.count = t->keys->rows;
    calls.seeds = FC_ITEMS(uint64_t, &t->seeds);
    calls.stop_at_failure = true;
    size_t done;
    status = fc_computation_map(write_back, &calls, t->trained, &t->failures, &done, err);
    if (status != FC_OK || t->failures.count == 0) return status;
    return fc_fail(err, FC_ERR_COMPUTE, "key %s: %s",
                   fc_key_quote(t->keys, fc_failures_position(&t->failures, 0)).text,
                   fc_failures_cause(&t->failures, 0));
}

static fc_status check_finite(const training *t, fc_error *err) {
    fc_column *before = fc_column_new(t->stored.values->type), *after = fc_column_new(before->type);
    fc_status status = FC_OK;
    for (size_t i = 0; status == FC_OK && i < t->keys->rows; i++) {
        fc_column_truncate(before, 0);
        fc_column_truncate(after, 0);
        fc_column_append(before, t->stored.values, i, 1);
        fc_column_append(after, t->trained, i, 1);
        status = fc_wrap(err, fc_state_check_finite(before, after, "row", err), "key %s",
                         fc_key_quote(t->keys, i).text);
    }
    fc_column_free(before);
    fc_column_free(after);
    return status;
}

static fc_status train_batch(training *t, size_t first, size_t count, fc_error *err) {
    fc_column_truncate(t->keys, 0);
    fc_column_truncate(t->trained, 0);
    fc_results_clear(&t->stored);
    fc_column_append(t->keys, t->totals->children, first, count);
    fc_status status = fc_rows_look_up(&t->query, t->keys, &t->stored, err);
    if (status == FC_OK && t->stored.failures.count > 0)
        status = fc_fail(err, FC_ERR_COMPUTE, "%s", fc_failures_cause(&t->stored.failures, 0));
    if (status == FC_OK) status = call_write_back(t, first, err);
    if (status == FC_OK && !t->step->fold->allows_non_finite_state) status = check_finite(t, err);
    for (size_t i = 0; status == FC_OK && i < count; i++)
        status = fc_change_writer_add(&t->collector->changes, t->step->select->table, false,
                                      fc_key_bytes(t->keys, i), t->trained, i, err);
    return status;
}

/* Where rows differ in size, only those of the last batch tell how many fit. */
static size_t next_batch(const training *t) {
    bool is_exact;
    const size_t least = fc_column_least_bytes(t->step->select->slice_type, &is_exact);
    if (is_exact) return FC_MIN(BATCH_KEYS, 1 + BATCH_BYTES / (1 + least));
    const size_t last = t->keys->rows;
    if (last == 0) return 1;
    const size_t bytes = FC_MAX(fc_column_bytes(t->stored.values), fc_column_bytes(t->trained));
    return FC_MIN(FC_MIN(BATCH_KEYS, 4 * last), 1 + BATCH_BYTES / (1 + bytes / last));
}

/* It reads the rows as the exchange found them, so doing it again changes each of them only once.
 */
fc_status fc_collector_write_back(fc_collector *collector, fc_program *program,
                                  const fc_column *totals, fc_error *err) {
    const fc_step *step = fc_program_step(program);
    /* A recording has no database, so a run that can be recorded keeps what it took from there. */
    const bool keeps_originals =
        collector->scope->record->keeps_rounds ||
        fc_collector_round(collector) == collector->scope->record->rounds_before + 1;
    training t = {.collector = collector,
                  .query = {collector->scope, program, collector->saved.round, NULL,
                            keeps_originals ? &collector->changes : NULL},
                  .step = step,
                  .totals = totals->children,
                  .keys = fc_key_column_new(step->select->key_dtype),
                  .trained = fc_program_new_result(program, FC_PART_WRITE_BACK),
                  .stored = fc_results_new(step->select->slice_type)};
    fc_status status = find_overlay(collector, &t.query.overlay, err);
    fc_page_dropper pages = fc_page_dropper_of(t.totals);
    for (size_t first = 0; status == FC_OK && first < t.totals->rows; first += t.keys->rows) {
        status = train_batch(&t, first, FC_MIN(next_batch(&t), t.totals->rows - first), err);
        fc_page_dropper_count(&pages, t.keys->rows);
    }
    fc_column_free(t.keys);
    fc_column_free(t.trained);
    fc_results_free(&t.stored);
    fc_failures_free(&t.failures);
    fc_buffer_free(&t.seeds);
    return fc_wrap(err, status, "%s", step->part_names[FC_PART_WRITE_BACK]);
}

fc_status fc_collector_link_changes(fc_collector *collector, fc_error *err) {
    fc_checkpoint *next = &collector->next.checkpoint;
    fc_payload head = next->pending_changes.size ? next->pending_changes : next->changes;
    const fc_status status =
        fc_change_writer_link(&collector->changes, collector->oldest_link, &head, err);
    if (status == FC_OK && head.digest != next->changes.digest) next->pending_changes = head;
    collector->oldest_link = 0;
    return status;
}

static fc_status spend_link(fc_collector *collector, const fc_payload *payload, fc_error *err) {
    fc_message link = {0};
    const fc_status status = fc_changes_load(&collector->changes.blobs, payload, &link, err);
    for (size_t i = 0; i < link.changes.page_count; i++) {
        fc_scope_spend_payload(collector->scope, &link.changes.pages[i].keys);
        fc_scope_spend_payload(collector->scope, &link.changes.pages[i].rows);
    }
    fc_scope_spend_payload(collector->scope, payload);
    fc_message_free(&link);
    return status == FC_ERR_GONE ? FC_OK : status; /* Another collector has freed it. */
}

static fc_status free_needless(fc_collector *collector, fc_overlay *overlay, fc_error *err) {
    fc_buffer links = {0};
    const int64_t needed_round = fc_overlay_take_needless(overlay, &links);
    fc_status status = FC_OK;
    for (size_t i = 0; status == FC_OK && i < FC_ITEM_COUNT(fc_payload, &links); i++)
        status = spend_link(collector, &FC_ITEMS(fc_payload, &links)[i], err);
    /* A predecessor may have left some, unless the log still begins with the submitted states. */
    const bool may_be_left = !collector->has_freed_earlier && needed_round > FC_FIRST_CHANGES_ROUND;
    if (status == FC_OK && (links.size > 0 || may_be_left))
        status = fc_scope_release(collector->scope, needed_round - 1, err);
    fc_buffer_free(&links);
    return status;
}

static fc_status compact(fc_collector *collector, fc_error *err) {
    if (collector->saved.checkpoint.changes.size == 0) return FC_OK;
    fc_overlay *overlay;
    fc_status status = find_overlay(collector, &overlay, err);
    if (status == FC_OK) status = free_needless(collector, overlay, err);
    if (status != FC_OK) return status;
    return fc_overlay_compact(overlay, &collector->changes, &collector->oldest_link, err);
}

fc_status fc_collector_compact_changes(fc_collector *collector, fc_error *err) {
    if (!fc_collector_frees_round(collector)) return FC_OK;
    const fc_status status = compact(collector, err);
    collector->has_freed_earlier = true;
    return status;
}

fc_status fc_collector_free_earlier(fc_collector *collector, fc_error *err) {
    const fc_run_record *run = collector->scope->record;
    const fc_checkpoint *saved = &collector->saved.checkpoint;
    fc_status status = FC_OK;
    if (!run->keeps_rounds && fc_collector_round(collector) > run->rounds_before + 1) {
        status = fc_scope_release(collector->scope, collector->saved.round - 1, err);
        /* Copied rows must come before any that the exchange changes. */
        if (status == FC_OK && saved->pending_changes.size == 0) status = compact(collector, err);
    }
    collector->has_freed_earlier = true;
    return status;
}
