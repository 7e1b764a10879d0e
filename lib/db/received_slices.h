/* The slices that a process's map threads have received, so that each key crosses the queue once.
 * It is a cache: if its files fail, it forgets, and the keys are asked for again. */
#ifndef FC_DB_RECEIVED_SLICES_H
#define FC_DB_RECEIVED_SLICES_H

#include "values/column.h"
#include "values/failures.h"

/* Those of all runs. Any thread may use it. */
typedef struct fc_received_pool fc_received_pool;

/* Those of one step of one run. Any thread may use it. Runs share nothing, so the replies on the
 * queue hold every slice that a run has used, and its recording is whole. */
typedef struct fc_received_slices fc_received_slices;

/* What does not fit in `memory_bytes` goes to files, as slice_spill.h says. */
fc_received_pool *fc_received_pool_new(size_t memory_bytes);
void fc_received_pool_free(fc_received_pool *pool); /* After all in it is closed. Accepts NULL. */

/* The slices last until each who has opened them has closed them. */
fc_received_slices *fc_received_slices_open(fc_received_pool *pool, const char *run, uint64_t nonce,
                                            size_t step);
void fc_received_slices_close(fc_received_slices *received); /* Accepts NULL. */

/* A key has one slice within a `version`. Only the highest version that has been named is kept. */

/* For each of `keys` that is there, appends its index as a size_t to `found`, and adds a row to
 * `values` or a failure under its place among those found. */
void fc_received_slices_find(fc_received_slices *received, int64_t version, const fc_column *keys,
                             fc_buffer *found, fc_column *values, fc_failures *failures);

/* Takes a failure or a row for each of `keys`. */
void fc_received_slices_add(fc_received_slices *received, int64_t version, const fc_column *keys,
                            const fc_column *values, const fc_failures *failures);

#endif
