#include "stages/rows.h"

#include "values/key.h"

static fc_status fetch(void *context, const fc_column *keys, fc_column *values,
                       fc_failures *failures, fc_error *err) {
    const fc_row_query *query = context;
    fc_server_db *db;
    fc_lookup *lookup = NULL;
    fc_status status = fc_scope_database(query->scope, &db, err);
    if (status == FC_OK)
        status = fc_lookup_open(db, fc_program_step(query->program)->select, &lookup, err);
    if (status != FC_OK) return status;
    const fc_calls calls = fc_program_calls(query->program, FC_PART_SELECT_FN);
    fc_lookup_set_bounds(lookup, &calls);
    status = fc_lookup_fetch(lookup, keys, calls.pulse, values, failures, err);
    fc_lookup_close(lookup);
    return status;
}

/* The database never changes, so what is kept of it is right in every round. */
static fc_status look_up_originals(const fc_row_query *query, const fc_column *keys,
                                   fc_results *rows, fc_error *err) {
    fc_scope *scope = query->scope;
    const uint64_t lookup = scope->record->job.digest + query->program->step;
    fc_slice_source source = {.scope = fc_random_derive(lookup, scope->record->db_digest),
                              .fetch = fetch,
                              .context = (void *)query};
    /* A worker with the wrong file refuses, even if it could answer from memory. */
    fc_server_db *db;
    const fc_status status = fc_scope_recorded_slices(scope, query->exchange, &source)
                                 ? FC_OK
                                 : fc_scope_database(scope, &db, err);
    if (status != FC_OK) return status;
    /* The maps of a private run share what they receive, and so ask for an untrained row once. */
    if (scope->record->is_private && !query->overlay)
        return source.fetch(source.context, keys, rows->values, &rows->failures, err);
    return fc_slice_store_get(fc_scope_slice_store(scope), &source, keys, rows->values,
                              &rows->failures, err);
}

typedef struct split_rows {
    fc_column *changed;   /* The rows of the keys that have been trained. */
    fc_buffer is_changed; /* A byte for each key. */
    fc_column *other_keys;
    fc_results originals;
} split_rows;

static fc_status find_changed(const fc_row_query *query, size_t table, const fc_column *keys,
                              split_rows *split, fc_error *err) {
    for (size_t i = 0; i < keys->rows; i++) {
        bool found;
        const fc_status status = fc_overlay_find(query->overlay, table, fc_key_bytes(keys, i),
                                                 split->changed, &found, err);
        if (status != FC_OK) return status;
        *FC_PUSH(uint8_t, &split->is_changed) = found;
        if (!found) fc_key_add(split->other_keys, fc_key_bytes(keys, i));
    }
    return FC_OK;
}

static fc_status join(const fc_row_query *query, size_t table, const fc_column *keys,
                      const split_rows *split, fc_results *rows, fc_error *err) {
    const fc_failures *failures = &split->originals.failures;
    fc_status status = FC_OK;
    for (size_t i = 0, changed = 0, failed = 0; status == FC_OK && i < keys->rows; i++) {
        if (split->is_changed.data[i]) {
            fc_column_append(rows->values, split->changed, changed++, 1);
        } else if (failed < failures->count &&
                   fc_failures_position(failures, failed) == i - changed) {
            const char *cause = fc_failures_cause(failures, failed++);
            fc_failures_add(&rows->failures, i, cause);
            if (query->originals)
                status = fc_change_writer_add_failure(query->originals, table,
                                                      fc_key_bytes(keys, i), cause, err);
        } else {
            fc_column_append(rows->values, split->originals.values, i - changed - failed, 1);
            if (query->originals)
                status = fc_change_writer_add(query->originals, table, true, fc_key_bytes(keys, i),
                                              rows->values, rows->values->rows - 1, err);
        }
    }
    return status;
}

fc_status fc_rows_look_up(const fc_row_query *query, const fc_column *keys, fc_results *rows,
                          fc_error *err) {
    if (!query->overlay) return look_up_originals(query, keys, rows, err);
    const fc_select_spec *spec = fc_program_step(query->program)->select;
    split_rows split = {.changed = fc_column_new(spec->slice_type),
                        .other_keys = fc_key_column_new(spec->key_dtype),
                        .originals = fc_results_new(spec->slice_type)};
    fc_status status = find_changed(query, spec->table, keys, &split, err);
    if (status == FC_OK) status = look_up_originals(query, split.other_keys, &split.originals, err);
    if (status == FC_OK) status = join(query, spec->table, keys, &split, rows, err);
    fc_column_free(split.changed);
    fc_buffer_free(&split.is_changed);
    fc_column_free(split.other_keys);
    fc_results_free(&split.originals);
    return status;
}
