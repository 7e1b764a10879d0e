/* The jobs of a runner's runs, by content, with the computations that no run is using. So many
 * runs of one job load it once. Any thread may use it. */
#ifndef FC_RUNNER_JOB_CACHE_H
#define FC_RUNNER_JOB_CACHE_H

#include "job/program.h"

typedef struct fc_job_cache fc_job_cache;

fc_job_cache *fc_job_cache_new(void);
void fc_job_cache_free(fc_job_cache *cache); /* After every job has been released. */

/* Both give a job that lasts until it is released. The first gives NULL if it is not here. The
 * second takes `job`. */
const fc_job *fc_job_cache_find(fc_job_cache *cache, uint64_t digest);
const fc_job *fc_job_cache_add(fc_job_cache *cache, uint64_t digest, fc_job *job);
void fc_job_cache_release(fc_job_cache *cache, const fc_job *job); /* Accepts NULL. */

/* Takes the open computations of a program whose job is here. */
void fc_job_cache_keep(fc_job_cache *cache, fc_program *program);

/* For fc_engine_policy's take_spare. */
fc_computation *fc_job_cache_take(void *cache, const fc_computation_spec *spec);

#endif
