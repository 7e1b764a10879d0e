/* Keeps a server state from becoming infinite or NaN unnoticed. */
#ifndef FC_AGGREGATE_FINITE_H
#define FC_AGGREGATE_FINITE_H

#include "values/column.h"

/* FC_ERR_COMPUTE, naming the field, if a number that was finite in `before` is not in `after`.
 * Where a tensor has changed its size, it may not have more such numbers than it had. `after`'s
 * type is assignable to `before`'s, and `noun` says what they are. */
fc_status fc_state_check_finite(const fc_column *before, const fc_column *after, const char *noun,
                                fc_error *err);

#endif
