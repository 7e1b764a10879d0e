/* Running totals of every tensor in a struct. There is one set of totals for each slot: a plain sum
 * has one slot, and a sum by key has one for each key. */
#ifndef FC_AGGREGATE_SUMS_H
#define FC_AGGREGATE_SUMS_H

#include "aggregate/lanes.h"
#include "base/pieces.h"
#include "values/column.h"
#include "values/wire.h"

typedef struct fc_leaf {
    char *name;   /* For messages: `the field "model.bias"`. */
    size_t depth; /* `path` leads from the summed struct to this tensor. */
    size_t path[FC_MAX_TYPE_DEPTH];
    const fc_column *prototype;

    bool shaped; /* The first term settles the shape; until then it is the type's smallest. */
    size_t rank, elements;
    int64_t dims[FC_MAX_RANK];
    fc_buffer totals;

    fc_wide max;     /* If not negative, every term must lie in [0, max]. */
    fc_wide modulus; /* If not 0, the total is reported modulo this. */
} fc_leaf;

const fc_column *fc_leaf_tensor(const fc_leaf *leaf, const fc_column *column);

/* Settles the leaf's shape. FC_ERR_COMPUTE: one of the rows differs from it. */
fc_status fc_leaf_agree_on_shapes(fc_leaf *leaf, const fc_column *tensor, fc_span rows,
                                  fc_error *err);

/* Starts as {0}. */
typedef struct fc_sums {
    fc_column *prototype; /* Empty, of the summed type. */
    fc_leaf *leaves;
    size_t leaf_count;
    bool is_unchecked; /* Any term will do, and a total that does not fit wraps or is infinite. */
} fc_sums;

/* Sums values of `type`, except for its first `skipped_fields`. Messages call it `name`.
 * FC_ERR_INPUT: it holds something other than numbers. */
fc_status fc_sums_open(fc_sums *sums, const fc_type *type, size_t skipped_fields, const char *name,
                       fc_error *err);
void fc_sums_close(fc_sums *sums);
void fc_sums_clear(fc_sums *sums);

/* FC_ERR_COMPUTE: one of the rows holds a number that is not finite, or not in its range. */
fc_status fc_sums_check(const fc_sums *sums, const fc_column *values, fc_span rows, fc_error *err);

/* Where rows or encoded totals go. */
typedef struct fc_slots {
    const size_t *of_row; /* NULL is slot 0 for all. */
    size_t count;         /* How many slots exist. */
} fc_slots;

/* `weights` may be NULL. FC_ERR_COMPUTE: a shape differs from earlier ones. */
fc_status fc_sums_add(fc_sums *sums, const fc_column *values, fc_span rows, fc_slots slots,
                      const double *weights, fc_error *err);

size_t fc_sums_bytes(const fc_sums *sums);
void fc_sums_keep_slots(fc_sums *sums, size_t count); /* The first so many. Shapes stay settled. */

/* One slot's totals as bytes, leaf after leaf. Merging them makes the slot if it is the next. */
size_t fc_sums_slot_bytes(const fc_sums *sums);
void fc_sums_copy_slot(const fc_sums *sums, size_t slot, fc_buffer *out);
void fc_sums_merge_last_slot(fc_sums *sums, size_t slot, const uint8_t *totals);

/* An array of fedcast.Total. */
void fc_sums_encode(const fc_sums *sums, fc_pieces *out);
fc_status fc_sums_merge(fc_sums *sums, fc_wire *in, size_t rows, fc_slots slots, fc_error *err);

/* Writes `rows` rows to `out`, whose skipped fields the caller has written, dividing floats by
 * `divisor`. Its integers may be wider than the terms. FC_ERR_COMPUTE: a total does not fit its
 * dtype. */
fc_status fc_sums_report(fc_sums *sums, size_t rows, fc_slots slots, double divisor, fc_column *out,
                         fc_error *err);

/* Ends that many rows of every struct in a column whose tensors have been written. */
void fc_end_struct_rows(fc_column *column, size_t rows);

/* A signed or unsigned element. */
fc_wide fc_integer_at(const fc_column *tensor, size_t element);

#endif
