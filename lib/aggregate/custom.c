/* A job's own zero, accumulate, merge and report. */
#include "aggregate/fold.h"
#include "values/column_codec.h"

/* The three parts may return different types, so a state remembers which of them made it. */
typedef struct state {
    fc_part maker;
    fc_column *column; /* NULL until first used. */
} state;

typedef struct custom {
    fc_fold fold;
    fc_program *program;
    bool started; /* `current` holds a row. */
    state current, next, incoming;
} custom;

static fc_column *empty_state(const custom *self, state *slot, fc_part maker) {
    if (!slot->column || slot->maker != maker) {
        fc_column_free(slot->column);
        *slot = (state){maker, fc_program_new_result(self->program, maker)};
    }
    fc_column_truncate(slot->column, 0);
    return slot->column;
}

static void adopt(custom *self, state *slot) {
    const state old = self->current;
    self->current = *slot;
    *slot = old;
    self->started = true;
}

static fc_status advance(custom *self, fc_part part, const fc_argument *arguments, size_t count,
                         fc_error *err) {
    fc_column *result = empty_state(self, &self->next, part);
    const fc_status status = fc_program_call(self->program, part, arguments, count, result, err);
    if (status == FC_OK) adopt(self, &self->next);
    return status;
}

static fc_status start(custom *self, fc_error *err) {
    return self->started ? FC_OK : advance(self, FC_PART_ZERO, NULL, 0, err);
}

static fc_status add(fc_fold *fold, const fc_column *values, fc_span rows, bool *refused,
                     fc_error *err) {
    custom *self = (custom *)fold;
    *refused = false;
    fc_status status = start(self, err);
    if (status != FC_OK) return status;
    const fc_argument arguments[] = {{.column = self->current.column},
                                     {.column = values, .first = rows.first}};
    status = advance(self, FC_PART_ACCUMULATE, arguments, 2, err);
    *refused = status == FC_ERR_COMPUTE;
    return status;
}

static void encode(const fc_fold *fold, fc_pieces *out) {
    const custom *self = (const custom *)fold;
    fc_wire_put_long(&out->own, FC_FOLD_CUSTOM);
    fc_wire_put_long(&out->own, self->current.maker == FC_PART_MERGE);
    fc_column_encode_pieces(self->current.column, 0, 1, out);
}

static fc_status merge(fc_fold *fold, fc_wire *in, bool first, fc_error *err) {
    custom *self = (custom *)fold;
    const int64_t branch = fc_wire_get_long(in), merged = fc_wire_get_long(in);
    if (branch != FC_FOLD_CUSTOM || merged < 0 || merged > 1)
        return fc_fail(err, FC_ERR_CORRUPT, "a stored accumulator is not of this job's aggregate");
    fc_column *other =
        empty_state(self, &self->incoming, merged ? FC_PART_MERGE : FC_PART_ACCUMULATE);
    const fc_status status = fc_column_decode(in, other, err);
    if (status != FC_OK) return status;
    if (other->rows != 1)
        return fc_fail(err, FC_ERR_CORRUPT, "a stored accumulator has %zu values", other->rows);
    if (first) {
        adopt(self, &self->incoming);
        return FC_OK;
    }
    const fc_argument arguments[] = {{.column = self->current.column}, {.column = other}};
    return advance(self, FC_PART_MERGE, arguments, 2, err);
}

static fc_status report(fc_fold *fold, fc_column *out, fc_error *err) {
    custom *self = (custom *)fold;
    const fc_status status = start(self, err);
    if (status != FC_OK) return status;
    const fc_argument argument = {.column = self->current.column};
    return fc_program_call(self->program, FC_PART_REPORT, &argument, 1, out, err);
}

static void clear(fc_fold *fold) {
    ((custom *)fold)->started = false;
}

static void close_fold(fc_fold *fold) {
    custom *self = (custom *)fold;
    fc_column_free(self->current.column);
    fc_column_free(self->next.column);
    fc_column_free(self->incoming.column);
    free(self);
}

fc_fold *fc_fold_open_custom(fc_program *program) {
    custom *self = fc_alloc(1, sizeof *self);
    const fc_type *type = fc_type_result(fc_program_step(program)->parts[FC_PART_REPORT]->type);
    self->program = program;
    self->fold = (fc_fold){type, NULL, add, true, encode, merge, report, clear, close_fold, NULL};
    return &self->fold;
}
