/* The children that a job's parts share. A computation borrows one for each batch, so there are
 * only as many as have been busy at once. Any thread may call these. */
#ifndef FC_ENGINE_CHILD_POOL_H
#define FC_ENGINE_CHILD_POOL_H

#include "engine/child/process.h"

typedef struct fc_pool fc_pool;

/* Computations that give the same `key` get the same pool. It lasts until the last has left, and
 * never keeps more idle children than it has members. */
fc_pool *fc_pool_join(uint64_t key);
void fc_pool_leave(fc_pool *pool);

/* An idle child, or else a new one that has no process yet. *out is NULL on failure. */
fc_status fc_pool_borrow(fc_pool *pool, const fc_child_part *part, fc_child **out, fc_error *err);
void fc_pool_give_back(fc_pool *pool, fc_child *child);

/* Sees to it that every child lets go of the value's file when the value is freed. */
void fc_pools_follow_value(fc_shared_value *value);

#endif
