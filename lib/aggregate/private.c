/* The fold of a private step: clips each client's update, and adds it on the grid. */
#include "aggregate/private.h"

enum { VALUE_FIELD }; /* Of a mean, whose weight is ignored. */

fc_secret fc_private_secret(const fc_private_fold *self, const char *purpose, uint64_t fact) {
    const fc_program *program = self->program;
    const uint64_t facts[] = {(uint64_t)program->round, program->step, fact};
    return fc_secret_derive(&program->randomness.key, purpose, facts, FC_COUNT_OF(facts));
}

static const fc_column *terms_of(const fc_private_fold *self, const fc_column *values) {
    if (self->spec->aggregate == FC_AGGREGATE_MEAN) return &values->children[VALUE_FIELD];
    return self->spec->key_fields ? values->children : values;
}

static fc_status check(fc_fold *fold, const fc_column *values, fc_span rows, fc_error *err) {
    const fc_private_fold *self = (fc_private_fold *)fold;
    if (self->spec->key_fields) rows = fc_column_spans(values, rows.first, rows.count);
    return fc_sums_check(&self->leaves, terms_of(self, values), rows, err);
}

static bool clip_whole(fc_private_fold *self, const fc_column *values, size_t row) {
    self->pieces.size = 0;
    for (size_t i = 0; i < self->leaves.leaf_count; i++) {
        const fc_column *tensor = fc_leaf_tensor(&self->leaves.leaves[i], terms_of(self, values));
        *FC_PUSH(fc_numbers, &self->pieces) =
            (fc_numbers){tensor->dtype, fc_column_elements(tensor, row), tensor->row_elements};
    }
    const bool was_longer =
        fc_grid_clip(FC_ITEMS(fc_numbers, &self->pieces), self->leaves.leaf_count,
                     self->terms->clip, fc_column_add_elements(self->clipped, self->width));
    fc_column_end_row(self->clipped);
    return was_longer;
}

static fc_status add(fc_fold *fold, const fc_column *values, fc_span rows, bool *refused,
                     fc_error *err) {
    fc_private_fold *self = (fc_private_fold *)fold;
    fc_column_truncate(self->clipped, 0);
    for (size_t row = rows.first; row < rows.first + rows.count; row++, self->clients++) {
        const bool was_longer = self->spec->key_fields ? fc_private_clip_by_key(self, values, row)
                                                       : clip_whole(self, values, row);
        self->balance += was_longer ? -1 : 1;
    }
    return self->inner->add(self->inner, self->clipped, (fc_span){0, rows.count}, refused, err);
}

static void encode(const fc_fold *fold, fc_pieces *out) {
    const fc_private_fold *self = (const fc_private_fold *)fold;
    fc_wire_put_long(&out->own, FC_FOLD_PRIVATE);
    fc_wire_put_long(&out->own, self->balance);
    self->inner->encode(self->inner, out);
}

static size_t keyed_bytes(const fc_fold *fold) {
    const fc_private_fold *self = (const fc_private_fold *)fold;
    return self->inner->keyed_bytes(self->inner);
}

static fc_status merge(fc_fold *fold, fc_wire *in, bool first, fc_error *err) {
    fc_private_fold *self = (fc_private_fold *)fold;
    if (fc_wire_get_long(in) != FC_FOLD_PRIVATE ||
        __builtin_add_overflow(self->balance, fc_wire_get_long(in), &self->balance))
        return fc_fail(err, FC_ERR_CORRUPT, "a stored accumulator is not of this job's aggregate");
    return self->inner->merge(self->inner, in, first, err);
}

static void clear(fc_fold *fold) {
    fc_private_fold *self = (fc_private_fold *)fold;
    self->inner->clear(self->inner);
    self->balance = 0;
    self->clients = 0;
}

static void close_fold(fc_fold *fold) {
    fc_private_fold *self = (fc_private_fold *)fold;
    if (self->inner) self->inner->close(self->inner);
    fc_sums_close(&self->leaves);
    fc_column_free(self->clipped);
    fc_column_free(self->totals);
    fc_buffer_free(&self->pieces);
    fc_buffer_free(&self->entries);
    fc_buffer_free(&self->merged);
    fc_buffer_free(&self->steps);
    fc_buffer_free(&self->rows);
    free(self);
}

/* A column of vectors of `dtype`, or of sequences of keys with one each. */
static fc_status new_column(const fc_private_fold *self, fc_dtype dtype, fc_column **out,
                            fc_error *err) {
    const size_t key_fields = self->spec->key_fields;
    const fc_type **fields = fc_alloc(key_fields + 1, sizeof *fields);
    fc_type *vector = NULL, *entry = NULL, *entries = NULL;
    const int64_t size = (int64_t)self->width + (key_fields > 0);
    fc_status status = fc_type_new_tensor(dtype, &size, 1, &vector, err);
    if (status == FC_OK) status = fc_column_check_type(vector, err);
    for (size_t i = 0; i < key_fields; i++)
        fields[i] = fc_type_child(self->leaves.prototype->type, i);
    fields[key_fields] = vector;
    if (status == FC_OK) status = fc_type_new_struct(NULL, fields, key_fields + 1, &entry, err);
    if (status == FC_OK) status = fc_type_new_sequence(entry, &entries, err);
    if (status == FC_OK) *out = fc_column_new(key_fields ? entries : vector);
    fc_type_free(entries);
    fc_type_free(entry);
    fc_type_free(vector);
    free((void *)fields);
    return fc_wrap(err, status, "the private total");
}

fc_status fc_fold_open_private(const fc_program *program, fc_privacy_terms *terms,
                               const fc_key_memory *memory, fc_fold **out, fc_error *err) {
    const fc_step *step = fc_program_step(program);
    const fc_type *type = step->result_type;
    if (step->fold->aggregate == FC_AGGREGATE_MEAN) type = fc_type_child(type, VALUE_FIELD);
    fc_private_fold *self = fc_alloc(1, sizeof *self);
    *self = (fc_private_fold){.fold = {type, check, add, false, encode, merge, fc_private_release,
                                       clear, close_fold, keyed_bytes},
                              .program = program,
                              .spec = step->fold,
                              .terms = terms,
                              .memory = memory};
    *out = &self->fold;

    const size_t key_fields = step->fold->key_fields;
    fc_status status = fc_sums_open(&self->leaves, key_fields ? fc_type_child(type, 0) : type,
                                    key_fields, "the update", err);
    for (size_t i = 0; status == FC_OK && i < self->leaves.leaf_count; i++)
        self->width += self->leaves.leaves[i].elements;
    if (status == FC_OK) status = new_column(self, FC_INT32, &self->clipped, err);
    if (status == FC_OK) status = new_column(self, FC_INT64, &self->totals, err);
    if (status != FC_OK) return status;
    const fc_fold_spec plain = {.aggregate =
                                    key_fields ? FC_AGGREGATE_SUM_BY_KEY : FC_AGGREGATE_SUM,
                                .key_fields = key_fields};
    return fc_fold_open_built_in(&plain, self->clipped->type, memory, &self->inner, err);
}
