#include "aggregate/aggregator.h"

#include "aggregate/fold.h"

#include <inttypes.h>

enum { MAX_FOLDS = 4 };

/* Rows are checked and then added in blocks of about this size, so that adding reads the cache. */
#define BLOCK_BYTES (64 * FC_KIB)

struct fc_aggregator {
    fc_program *program;
    bool empty; /* No client has been added. */
    fc_privacy_terms terms;
    fc_key_memory key_memory;

    /* Opened at first use, because that runs the job's code and may fail. */
    fc_fold *folds[MAX_FOLDS];
    size_t fold_count;
    fc_column *report;
};

fc_aggregator *fc_aggregator_new(fc_program *program) {
    fc_aggregator *aggregator = fc_alloc(1, sizeof *aggregator);
    aggregator->program = program;
    aggregator->empty = true;
    aggregator->key_memory.bytes = SIZE_MAX;
    return aggregator;
}

void fc_aggregator_limit_keys(fc_aggregator *aggregator, size_t memory_bytes) {
    aggregator->key_memory = (fc_key_memory){memory_bytes, aggregator->program->pulse};
}

static void close_folds(fc_aggregator *aggregator) {
    for (size_t i = 0; i < aggregator->fold_count; i++)
        aggregator->folds[i]->close(aggregator->folds[i]);
    aggregator->fold_count = 0;
}

void fc_aggregator_free(fc_aggregator *aggregator) {
    if (!aggregator) return;
    close_folds(aggregator);
    fc_column_free(aggregator->report);
    free(aggregator);
}

void fc_aggregator_clear(fc_aggregator *aggregator) {
    for (size_t i = 0; i < aggregator->fold_count; i++)
        aggregator->folds[i]->clear(aggregator->folds[i]);
    if (aggregator->report) fc_column_truncate(aggregator->report, 0);
    aggregator->empty = true;
}

bool fc_aggregator_is_empty(const fc_aggregator *aggregator) {
    return aggregator->empty;
}

fc_privacy_terms *fc_aggregator_terms(fc_aggregator *aggregator) {
    return &aggregator->terms;
}

bool fc_fold_has_zero(const fc_fold_spec *spec) {
    const fc_aggregate_kind kind = spec->aggregate;
    return spec->privacy ||
           (kind != FC_AGGREGATE_MEAN && kind != FC_AGGREGATE_MIN && kind != FC_AGGREGATE_MAX);
}

static fc_status open_fold(fc_aggregator *aggregator, size_t index, fc_error *err) {
    fc_program *program = aggregator->program;
    fc_fold **out = &aggregator->folds[index];
    static const fc_part parameters[] = {FC_PART_SECURE_SUM_BITWIDTH, FC_PART_SECURE_SUM_MAX_INPUT,
                                         FC_PART_SECURE_MODULAR_SUM_MODULUS};
    const fc_step *step = fc_program_step(program);
    const fc_type *type = step->result_type;
    if (step->fold->has_secure_sums) type = fc_type_child(type, index);
    if (index > 0) return fc_fold_open_secure(program, parameters[index - 1], type, out, err);
    if (step->fold->privacy)
        return fc_fold_open_private(program, &aggregator->terms, &aggregator->key_memory, out, err);
    if (step->fold->aggregate != FC_AGGREGATE_CUSTOM)
        return fc_fold_open_built_in(step->fold, type, &aggregator->key_memory, out, err);
    *out = fc_fold_open_custom(program);
    return FC_OK;
}

static fc_status open_folds(fc_aggregator *aggregator, fc_error *err) {
    if (aggregator->report) return FC_OK;
    const size_t count =
        fc_program_step(aggregator->program)->fold->has_secure_sums ? MAX_FOLDS : 1;
    const fc_type *types[MAX_FOLDS];
    fc_status status = FC_OK;
    for (size_t i = 0; status == FC_OK && i < count; i++) {
        status = open_fold(aggregator, i, err);
        types[i] = aggregator->folds[i]->report_type;
        aggregator->fold_count++;
    }
    fc_type *all = NULL;
    if (status == FC_OK && count > 1) status = fc_type_new_struct(NULL, types, count, &all, err);
    if (status == FC_OK)
        aggregator->report = fc_column_new(all ? all : types[0]);
    else
        close_folds(aggregator);
    fc_type_free(all);
    return status;
}

static const fc_column *fold_input(const fc_aggregator *aggregator, const fc_column *results,
                                   size_t index) {
    return aggregator->fold_count > 1 ? &results->children[index] : results;
}

/* Adds all of the rows, or sets *refused and adds none. Only the first fold may still refuse once
 * the checks have passed, and by then no other has changed. */
static fc_status add_rows(fc_aggregator *aggregator, const fc_column *results, fc_span rows,
                          bool *refused, fc_error *err) {
    fc_status status = FC_OK;
    for (size_t i = 0; status == FC_OK && i < aggregator->fold_count; i++) {
        fc_fold *fold = aggregator->folds[i];
        if (fold->check) status = fold->check(fold, fold_input(aggregator, results, i), rows, err);
    }
    *refused = status != FC_OK;
    for (size_t i = 0; status == FC_OK && i < aggregator->fold_count; i++) {
        fc_fold *fold = aggregator->folds[i];
        status = fold->add(fold, fold_input(aggregator, results, i), rows, refused, err);
    }
    if (status == FC_OK) aggregator->empty = false;
    return status;
}

/* Halves a refused block until the rows at fault stand alone. */
static fc_status add_block(fc_aggregator *aggregator, const fc_column *results, fc_span rows,
                           fc_failures *failures, fc_error *err) {
    bool refused;
    fc_status status = add_rows(aggregator, results, rows, &refused, err);
    if (!refused) return status;
    if (rows.count == 1) {
        fc_failures_add(failures, rows.first, err->message);
        return FC_OK;
    }
    const size_t half = rows.count / 2;
    status = add_block(aggregator, results, (fc_span){rows.first, half}, failures, err);
    if (status != FC_OK) return status;
    return add_block(aggregator, results, (fc_span){rows.first + half, rows.count - half}, failures,
                     err);
}

fc_status fc_aggregator_add(fc_aggregator *aggregator, const fc_column *results,
                            fc_failures *failures, fc_error *err) {
    fc_status status = open_folds(aggregator, err);
    if (status != FC_OK || results->rows == 0) return status;
    const size_t row_bytes = fc_column_bytes(results) / results->rows + 1;
    const size_t block = aggregator->folds[0]->may_refuse ? 1 : BLOCK_BYTES / row_bytes + 1;
    for (size_t first = 0; status == FC_OK && first < results->rows; first += block) {
        const fc_span rows = {first, FC_MIN(block, results->rows - first)};
        status = add_block(aggregator, results, rows, failures, err);
    }
    return status;
}

/* The first version that has the job's fold, so that its bytes stay those of earlier recordings. */
static int version_of(const fc_aggregator *aggregator) {
    const fc_fold_spec *spec = fc_program_step(aggregator->program)->fold;
    const bool keeps_extremes =
        spec->aggregate == FC_AGGREGATE_MIN || spec->aggregate == FC_AGGREGATE_MAX;
    if (spec->privacy) return 3;
    return keeps_extremes || spec->key_fields > 1 ? 2 : 1;
}

void fc_aggregator_encode(fc_aggregator *aggregator, fc_pieces *out) {
    const size_t count = aggregator->empty ? 0 : aggregator->fold_count;
    fc_wire_put_long(&out->own, version_of(aggregator));
    fc_wire_begin_array(&out->own, count);
    for (size_t i = 0; i < count; i++)
        aggregator->folds[i]->encode(aggregator->folds[i], out);
    fc_wire_end_array(&out->own);
}

size_t fc_aggregator_keyed_bytes(const fc_aggregator *aggregator) {
    return aggregator->empty ? 0 : aggregator->folds[0]->keyed_bytes(aggregator->folds[0]);
}

fc_status fc_aggregator_merge(fc_aggregator *aggregator, fc_bytes encoded, fc_error *err) {
    fc_wire in = fc_wire_over(encoded);
    const int64_t version = fc_wire_get_long(&in);
    if (!in.broken && version != version_of(aggregator))
        return fc_fail(err, FC_ERR_CORRUPT,
                       "an accumulator is stored in version %" PRId64 ", not %d", version,
                       version_of(aggregator));
    fc_status status = open_folds(aggregator, err);
    const size_t count = fc_wire_get_block(&in);
    if (count > 0 && count != aggregator->fold_count) fc_wire_break(&in);
    for (size_t i = 0; status == FC_OK && !in.broken && i < count; i++)
        status = aggregator->folds[i]->merge(aggregator->folds[i], &in, aggregator->empty, err);
    if (status != FC_OK) return status;
    if ((count > 0 && fc_wire_get_block(&in) != 0) || !fc_wire_finished(&in))
        return fc_fail(err, FC_ERR_CORRUPT, "a stored accumulator is damaged");
    if (count > 0) aggregator->empty = false;
    return FC_OK;
}

fc_status fc_aggregator_report(fc_aggregator *aggregator, const fc_column **report, fc_error *err) {
    *report = NULL;
    fc_status status = open_folds(aggregator, err);
    if (status != FC_OK) return status;
    fc_column *out = aggregator->report;
    const bool several = aggregator->fold_count > 1;
    fc_column_truncate(out, 0);
    for (size_t i = 0; status == FC_OK && i < aggregator->fold_count; i++) {
        fc_fold *fold = aggregator->folds[i];
        status = fold->report(fold, several ? &out->children[i] : out, err);
    }
    if (status != FC_OK) return status;
    if (several) fc_column_end_row(out);
    *report = out;
    return FC_OK;
}
