/* The grid on which private updates are added, so that sums are exact and noise is whole numbers.
 * Floating-point noise can show what it was added to. */
#ifndef FC_AGGREGATE_GRID_H
#define FC_AGGREGATE_GRID_H

#include "types/dtype.h"

/* The clip, in steps of the grid. */
#define FC_GRID_CLIP (INT64_C(1) << 30)

/* Adjacent elements of an integer or float dtype. */
typedef struct fc_numbers {
    fc_dtype dtype;
    const void *data;
    size_t count;
} fc_numbers;

void fc_numbers_read(fc_numbers numbers, double *out);

/* Takes all the pieces as one vector, scales it down to the L2 norm `clip` if it is longer, and
 * truncates it onto the grid. The norm of `out` is then at most FC_GRID_CLIP, exactly. Gives
 * whether it had to be scaled down. A vector that is not finite becomes zero. */
bool fc_grid_clip(const fc_numbers *pieces, size_t piece_count, double clip, int32_t *out);

/* Stores each total times `step` as the nearest element of `dtype`. That never fails, since a
 * failure would tell of the data. */
void fc_grid_store(const int64_t *totals, size_t count, double step, fc_dtype dtype, void *out);

#endif
