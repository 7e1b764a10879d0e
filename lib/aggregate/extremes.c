/* min and max, element by element. Only finite numbers are taken, and -0.0 is below 0.0, so the
 * order is total and no bit of the outcome depends on who came first. */
#include "aggregate/fold.h"
#include "aggregate/sums.h"
#include "values/column_codec.h"

typedef struct extremes {
    fc_fold fold;
    bool is_max;
    fc_sums sums;      /* Only its list of tensors, and their checks. */
    fc_column *best;   /* One row, or none before the first client. */
    fc_column *merged; /* Likewise. */
} extremes;

/* NOLINTBEGIN(bugprone-macro-parentheses): this macro takes a type. */

/* A float's bits are ordered as a signed integer's, once those of a negative one are flipped. */
#define DEFINE_KEEP(name, word, flipped)                                                           \
    static void name(void *kept, const void *offered, size_t count, bool is_max) {                 \
        word *restrict to = kept;                                                                  \
        const word *restrict from = offered;                                                       \
        for (size_t i = 0; i < count; i++) {                                                       \
            const word old = (word)(to[i] > 0 || !to[i] ? to[i] : to[i] ^ (flipped));              \
            const word new = (word)(from[i] > 0 || !from[i] ? from[i] : from[i] ^ (flipped));      \
            to[i] = (new > old) == is_max ? from[i] : to[i];                                       \
        }                                                                                          \
    }

/* NOLINTEND(bugprone-macro-parentheses) */

DEFINE_KEEP(keep_int8, int8_t, 0)
DEFINE_KEEP(keep_int16, int16_t, 0)
DEFINE_KEEP(keep_int32, int32_t, 0)
DEFINE_KEEP(keep_int64, int64_t, 0)
DEFINE_KEEP(keep_uint8, uint8_t, 0)
DEFINE_KEEP(keep_uint16, uint16_t, 0)
DEFINE_KEEP(keep_uint32, uint32_t, 0)
DEFINE_KEEP(keep_uint64, uint64_t, 0)
DEFINE_KEEP(keep_half, int16_t, INT16_MAX)
DEFINE_KEEP(keep_float32, int32_t, INT32_MAX)
DEFINE_KEEP(keep_float64, int64_t, INT64_MAX)

static void (*const keepers[FC_DTYPE_COUNT])(void *, const void *, size_t, bool) = {
    [FC_INT8] = keep_int8,     [FC_INT16] = keep_int16,     [FC_INT32] = keep_int32,
    [FC_INT64] = keep_int64,   [FC_UINT8] = keep_uint8,     [FC_UINT16] = keep_uint16,
    [FC_UINT32] = keep_uint32, [FC_UINT64] = keep_uint64,   [FC_FLOAT16] = keep_half,
    [FC_BFLOAT16] = keep_half, [FC_FLOAT32] = keep_float32, [FC_FLOAT64] = keep_float64,
};

static fc_status check(fc_fold *fold, const fc_column *values, fc_span rows, fc_error *err) {
    return fc_sums_check(&((extremes *)fold)->sums, values, rows, err);
}

static fc_status offer(extremes *self, const fc_column *values, fc_span rows, fc_error *err) {
    if (self->best->rows == 0) fc_column_append(self->best, values, rows.first, 1);
    for (size_t i = 0; i < self->sums.leaf_count; i++) {
        fc_leaf *leaf = &self->sums.leaves[i];
        const fc_column *tensor = fc_leaf_tensor(leaf, values);
        const fc_status status = fc_leaf_agree_on_shapes(leaf, tensor, rows, err);
        if (status != FC_OK) return status;
        void *kept = fc_leaf_tensor(leaf, self->best)->data.data;
        for (size_t row = rows.first; leaf->elements > 0 && row < rows.first + rows.count; row++)
            keepers[tensor->dtype](kept, fc_column_elements(tensor, row), leaf->elements,
                                   self->is_max);
    }
    return FC_OK;
}

static fc_status add(fc_fold *fold, const fc_column *values, fc_span rows, bool *refused,
                     fc_error *err) {
    *refused = false;
    return offer((extremes *)fold, values, rows, err);
}

static void encode(const fc_fold *fold, fc_pieces *out) {
    fc_wire_put_long(&out->own, FC_FOLD_EXTREMES);
    fc_column_encode_pieces(((const extremes *)fold)->best, 0, 1, out);
}

static fc_status merge(fc_fold *fold, fc_wire *in, bool first, fc_error *err) {
    (void)first;
    extremes *self = (extremes *)fold;
    const fc_span only_row = {0, 1};
    if (fc_wire_get_long(in) != FC_FOLD_EXTREMES)
        return fc_fail(err, FC_ERR_CORRUPT, "a stored accumulator is not of this job's aggregate");
    fc_column_truncate(self->merged, 0);
    const fc_status status = fc_column_decode(in, self->merged, err);
    if (status != FC_OK) return status;
    if (self->merged->rows != 1 || check(fold, self->merged, only_row, err) != FC_OK)
        return fc_fail(err, FC_ERR_CORRUPT, "a stored accumulator is damaged");
    return offer(self, self->merged, only_row, err);
}

static fc_status report(fc_fold *fold, fc_column *out, fc_error *err) {
    const extremes *self = (extremes *)fold;
    if (self->best->rows == 0)
        return fc_fail(err, FC_ERR_COMPUTE, "no client gave an update, so there is no %s",
                       self->is_max ? "max" : "min");
    fc_column_append(out, self->best, 0, 1);
    return FC_OK;
}

static void clear(fc_fold *fold) {
    extremes *self = (extremes *)fold;
    fc_sums_clear(&self->sums);
    fc_column_truncate(self->best, 0);
}

static void close_fold(fc_fold *fold) {
    extremes *self = (extremes *)fold;
    fc_sums_close(&self->sums);
    fc_column_free(self->best);
    fc_column_free(self->merged);
    free(self);
}

fc_status fc_fold_open_extremes(bool is_max, const fc_type *type, fc_fold **out, fc_error *err) {
    extremes *self = fc_alloc(1, sizeof *self);
    self->fold = (fc_fold){type, check, add, false, encode, merge, report, clear, close_fold, NULL};
    self->is_max = is_max;
    self->best = fc_column_new(type);
    self->merged = fc_column_new(type);
    *out = &self->fold;
    return fc_sums_open(&self->sums, type, 0, "the update", err);
}
