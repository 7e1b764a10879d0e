/* sum, mean and sum_by_key, and the secure sums, which are sums with a range or a modulus. */
#include "aggregate/fold.h"
#include "aggregate/key_spill.h"
#include "aggregate/sums.h"
#include "values/column_codec.h"
#include "values/key_set.h"
#include "values/scalar.h"

#include <assert.h>
#include <math.h>

enum { MAX_BITWIDTH = 62 };         /* As in TFF. */
enum { VALUE_FIELD, WEIGHT_FIELD }; /* Of a mean. */

typedef struct built_in {
    fc_fold fold;
    fc_aggregate_kind kind;
    fc_sums sums;

    double total_weight; /* mean */
    fc_buffer weights;

    fc_key_set keys; /* sum_by_key */
    fc_column *merged_keys;
    fc_key_spill spill;
} built_in;

static const fc_slots only_slot = {.count = 1};

/* The column that holds the terms, and which of its rows belong to the clients' `rows`. */
static const fc_column *find_terms(const built_in *self, const fc_column *values, fc_span *rows) {
    if (self->kind == FC_AGGREGATE_SUM) return values;
    if (self->kind == FC_AGGREGATE_MEAN) return &values->children[VALUE_FIELD];
    *rows = fc_column_spans(values, rows->first, rows->count);
    return &values->children[0];
}

static double weight_at(const fc_column *values, size_t row) {
    const fc_column *weights = &values->children[WEIGHT_FIELD];
    return fc_scalar_to_double(weights->dtype, fc_column_elements(weights, row));
}

static fc_status check(fc_fold *fold, const fc_column *values, fc_span rows, fc_error *err) {
    const built_in *self = (built_in *)fold;
    for (size_t i = 0; self->kind == FC_AGGREGATE_MEAN && i < rows.count; i++) {
        const double weight = weight_at(values, rows.first + i);
        if (!isfinite(weight)) return fc_fail(err, FC_ERR_COMPUTE, "the weight is not finite");
        if (weight < 0) return fc_fail(err, FC_ERR_COMPUTE, "the weight is negative: %g", weight);
    }
    const fc_column *terms = find_terms(self, values, &rows);
    return fc_sums_check(&self->sums, terms, rows, err);
}

static const double *add_weights(built_in *self, const fc_column *values, fc_span rows) {
    self->weights.size = 0;
    double *weights = fc_buffer_extend(&self->weights, rows.count * sizeof *weights);
    for (size_t i = 0; i < rows.count; i++) {
        weights[i] = weight_at(values, rows.first + i);
        self->total_weight += weights[i];
    }
    return weights;
}

static fc_slots find_slots(built_in *self, const fc_column *fields, fc_span rows) {
    const size_t *of_row = fc_key_set_intern(&self->keys, fields, rows);
    return (fc_slots){of_row, self->keys.column->rows};
}

static fc_status add(fc_fold *fold, const fc_column *values, fc_span rows, bool *refused,
                     fc_error *err) {
    built_in *self = (built_in *)fold;
    *refused = false;
    const double *weights =
        self->kind == FC_AGGREGATE_MEAN ? add_weights(self, values, rows) : NULL;
    const fc_column *terms = find_terms(self, values, &rows);
    const fc_slots slots = self->keys.column ? find_slots(self, terms->children, rows) : only_slot;
    return fc_sums_add(&self->sums, terms, rows, slots, weights, err);
}

static void encode(const fc_fold *fold, fc_pieces *out) {
    const built_in *self = (const built_in *)fold;
    const fc_column *keys = self->keys.column;
    assert(!self->keys.is_closed);
    fc_wire_put_long(&out->own, FC_FOLD_BUILT_IN);
    fc_buffer_append(&out->own, &self->total_weight, sizeof(double));
    fc_wire_put_long(&out->own, keys != NULL);
    if (keys) fc_column_encode_pieces(keys, 0, keys->rows, out);
    fc_sums_encode(&self->sums, out);
}

static size_t keyed_bytes(const fc_fold *fold) {
    const built_in *self = (const built_in *)fold;
    if (self->keys.is_closed) return SIZE_MAX;
    return fc_column_bytes(self->keys.column) + fc_sums_bytes(&self->sums);
}

static fc_status merge(fc_fold *fold, fc_wire *in, bool first, fc_error *err) {
    built_in *self = (built_in *)fold;
    fc_column *keys = self->merged_keys;
    const int64_t branch = fc_wire_get_long(in);
    const fc_bytes stored_weight = fc_wire_get_fixed(in, sizeof(double));
    if (branch != FC_FOLD_BUILT_IN || fc_wire_get_long(in) != (keys != NULL) || in->broken)
        return fc_fail(err, FC_ERR_CORRUPT, "a stored accumulator is not of this job's aggregate");
    const double weight = fc_scalar_to_double(FC_FLOAT64, stored_weight.data);
    self->total_weight = first ? weight : self->total_weight + weight;
    if (!keys) return fc_sums_merge(&self->sums, in, 1, only_slot, err);

    fc_column_truncate(keys, 0);
    fc_status status = fc_column_decode(in, keys, err);
    if (status != FC_OK) return status;
    const fc_slots slots = find_slots(self, fc_key_fields(keys), (fc_span){0, keys->rows});
    status = fc_sums_merge(&self->sums, in, keys->rows, slots, err);
    return status == FC_OK ? fc_key_spill_make_room(&self->spill, err) : status;
}

static fc_status report_held_keys(built_in *self, fc_column *entries, fc_error *err) {
    const fc_slots slots = {fc_key_set_sorted(&self->keys), self->keys.column->rows};
    const fc_column *fields = fc_key_fields(self->keys.column);
    for (size_t i = 0; i < fc_key_field_count(self->keys.column); i++)
        fc_column_gather(&entries->children[i], &fields[i], slots.of_row, slots.count);
    return fc_sums_report(&self->sums, slots.count, slots, 1, entries, err);
}

static fc_status report_by_key(built_in *self, fc_column *out, fc_error *err) {
    const fc_status status = self->keys.is_closed
                                 ? fc_key_spill_report(&self->spill, out->children, err)
                                 : report_held_keys(self, out->children, err);
    if (status == FC_OK) fc_column_end_row(out);
    return status;
}

static fc_status report(fc_fold *fold, fc_column *out, fc_error *err) {
    built_in *self = (built_in *)fold;
    if (self->kind == FC_AGGREGATE_SUM_BY_KEY) return report_by_key(self, out, err);
    const double divisor = self->kind == FC_AGGREGATE_MEAN ? self->total_weight : 1;
    if (divisor == 0 || !isfinite(divisor))
        return fc_fail(err, FC_ERR_COMPUTE, "the total weight is %s, so there is no mean",
                       divisor == 0 ? "zero" : "not finite");
    return fc_sums_report(&self->sums, 1, only_slot, divisor, out, err);
}

static void clear(fc_fold *fold) {
    built_in *self = (built_in *)fold;
    fc_sums_clear(&self->sums);
    self->total_weight = 0;
    if (self->keys.column) fc_key_set_clear(&self->keys);
    fc_key_spill_clear(&self->spill);
}

static void close_fold(fc_fold *fold) {
    built_in *self = (built_in *)fold;
    fc_sums_close(&self->sums);
    fc_buffer_free(&self->weights);
    fc_key_set_free(&self->keys);
    fc_key_spill_clear(&self->spill);
    fc_column_free(self->merged_keys);
    free(self);
}

static built_in *new_built_in(fc_aggregate_kind kind, const fc_type *type, fc_fold **out) {
    built_in *self = fc_alloc(1, sizeof *self);
    self->kind = kind;
    self->fold =
        (fc_fold){type, check, add, false, encode, merge, report, clear, close_fold, keyed_bytes};
    *out = &self->fold;
    return self;
}

static fc_status open_mean(built_in *self, const fc_type *type, fc_error *err) {
    self->fold.report_type = fc_type_child(type, VALUE_FIELD);
    fc_status status = fc_sums_open(&self->sums, self->fold.report_type, 0, "the update", err);
    for (size_t i = 0; status == FC_OK && i < self->sums.leaf_count; i++)
        if (fc_lanes_are_integers(self->sums.leaves[i].prototype->dtype))
            status = fc_fail(err, FC_ERR_INPUT, "a mean needs floats, but %s holds integers",
                             self->sums.leaves[i].name);
    return status;
}

/* A key of one field is that field, and any other a struct of them without names. */
static fc_status open_by_key(built_in *self, const fc_type *entry, size_t key_fields,
                             fc_error *err) {
    const fc_type **fields = fc_alloc(key_fields, sizeof *fields);
    for (size_t i = 0; i < key_fields; i++)
        fields[i] = fc_type_child(entry, i);
    fc_type *several = NULL;
    const fc_status status =
        key_fields > 1 ? fc_type_new_struct(NULL, fields, key_fields, &several, err) : FC_OK;
    self->keys.column = fc_column_new(several ? several : fields[0]);
    self->merged_keys = fc_column_new(self->keys.column->type);
    fc_type_free(several);
    free(fields);
    if (status != FC_OK) return status;
    return fc_sums_open(&self->sums, entry, key_fields, "the update", err);
}

fc_status fc_fold_open_built_in(const fc_fold_spec *spec, const fc_type *type,
                                const fc_key_memory *memory, fc_fold **out, fc_error *err) {
    const fc_aggregate_kind kind = spec->aggregate;
    if (kind == FC_AGGREGATE_MIN || kind == FC_AGGREGATE_MAX)
        return fc_fold_open_extremes(kind == FC_AGGREGATE_MAX, type, out, err);
    built_in *self = new_built_in(kind, type, out);
    self->sums.is_unchecked = spec->is_unchecked;
    if (kind == FC_AGGREGATE_SUM) return fc_sums_open(&self->sums, type, 0, "the update", err);
    if (kind == FC_AGGREGATE_MEAN) return open_mean(self, type, err);
    self->spill = (fc_key_spill){.memory = memory, .keys = &self->keys, .sums = &self->sums};
    return open_by_key(self, fc_type_child(type, 0), spec->key_fields, err);
}

/* One integer in `parameter` serves every tensor at or below its place in the summed struct. */
static fc_status bound_leaf(fc_leaf *leaf, fc_part part, const fc_column *parameter,
                            fc_error *err) {
    for (size_t i = 0; i < leaf->depth && leaf->path[i] < parameter->child_count; i++)
        parameter = &parameter->children[leaf->path[i]];
    if (parameter->kind != FC_TYPE_TENSOR || !fc_lanes_are_integers(parameter->dtype) ||
        parameter->data.size != parameter->element_size)
        return fc_fail(err, FC_ERR_INPUT, "%s needs one integer as its parameter", leaf->name);
    if (!fc_lanes_are_integers(leaf->prototype->dtype))
        return fc_fail(err, FC_ERR_INPUT, "%s must hold integers", leaf->name);

    const fc_wide value = fc_integer_at(parameter, 0);
    if (part == FC_PART_SECURE_MODULAR_SUM_MODULUS) {
        if (value < 1)
            return fc_fail(err, FC_ERR_COMPUTE, "the modulus of %s is not positive", leaf->name);
        leaf->modulus = value;
    } else if (part == FC_PART_SECURE_SUM_MAX_INPUT) {
        if (value < 0)
            return fc_fail(err, FC_ERR_COMPUTE, "the max_input of %s is negative", leaf->name);
        leaf->max = value;
    } else {
        if (value < 0 || value > MAX_BITWIDTH)
            return fc_fail(err, FC_ERR_COMPUTE, "the bitwidth of %s is not in [0, %d]", leaf->name,
                           MAX_BITWIDTH);
        leaf->max = ((fc_wide)1 << value) - 1;
    }
    return FC_OK;
}

fc_status fc_fold_open_secure(fc_program *program, fc_part parameter, const fc_type *type,
                              fc_fold **out, fc_error *err) {
    fc_sums *sums = &new_built_in(FC_AGGREGATE_SUM, type, out)->sums;
    const char *name = parameter == FC_PART_SECURE_SUM_BITWIDTH    ? "the secure_sum_bitwidth input"
                       : parameter == FC_PART_SECURE_SUM_MAX_INPUT ? "the secure_sum input"
                                                                   : "the secure_modular_sum input";
    fc_status status = fc_sums_open(sums, type, 0, name, err);
    if (status != FC_OK || sums->leaf_count == 0) return status;

    fc_column *values = fc_program_new_result(program, parameter);
    status = fc_program_call(program, parameter, NULL, 0, values, err);
    for (size_t i = 0; status == FC_OK && i < sums->leaf_count; i++)
        status = bound_leaf(&sums->leaves[i], parameter, values, err);
    fc_column_free(values);
    return status;
}
