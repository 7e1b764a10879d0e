/* What the files of the private fold share. It wraps a built-in sum, or sum by key, of vectors on
 * the grid: a client's numbers, leaf after leaf, and with keys a last element that counts the
 * clients. */
#ifndef FC_AGGREGATE_PRIVATE_H
#define FC_AGGREGATE_PRIVATE_H

#include "aggregate/fold.h"
#include "aggregate/grid.h"
#include "aggregate/sums.h"
#include "base/random.h"
#include "job/privacy.h"

typedef struct fc_private_fold {
    fc_fold fold;
    const fc_program *program;
    const fc_fold_spec *spec;
    fc_privacy_terms *terms;
    const fc_key_memory *memory;
    fc_sums leaves; /* Lists and checks the tensors; it adds nothing. */
    size_t width;   /* Their elements. */

    fc_fold *inner;
    fc_column *clipped, *totals; /* What `inner` takes and reports. */
    int64_t balance;             /* The clients within the clip, less those beyond it. */

    uint64_t clients; /* Since it was cleared. */
    fc_random salts;
    fc_buffer pieces, entries, merged, steps, rows;
} fc_private_fold;

/* The column of vectors in `clipped` or `totals`. */
static inline fc_column *fc_private_vectors(const fc_private_fold *self, fc_column *column) {
    return self->spec->key_fields ? &column->children[0].children[self->spec->key_fields] : column;
}

/* A secret of the run's key for this step and round. */
fc_secret fc_private_secret(const fc_private_fold *self, const char *purpose, uint64_t fact);

/* private_keys.c. Adds to `clipped` one client's keys, each once and at most max_keys of them, with
 * their vectors. Gives whether they had to be scaled down. */
bool fc_private_clip_by_key(fc_private_fold *self, const fc_column *values, size_t row);

/* private_release.c: the fold's report. */
fc_status fc_private_release(fc_fold *fold, fc_column *out, fc_error *err);

#endif
