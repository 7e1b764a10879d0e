/* How a run's clients are cut into shards, how many are in flight, and where. */
#ifndef FC_CLIENT_SHAPE_H
#define FC_CLIENT_SHAPE_H

#include "job/job.h"
#include "queue/queue.h"

/* Float sums depend on the shard bounds, so this follows from the job and the input alone. */
int64_t fc_shard_size(const fc_step *step, int64_t cohort, int64_t bytes_per_client);

/* `lanes` is how many map workers the run can have at once. It has no effect on the results. */
int64_t fc_window_size(const fc_step *step, int64_t shard_size, int64_t lanes, bool is_private);

/* A run's home is below this, and so is a partition of every stage's topic. */
int32_t fc_home_count(const fc_queue *queue);

#endif
