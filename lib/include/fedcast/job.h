/* A job: a BroadcastForm or a MapReduceForm whose types have been checked. */
#ifndef FEDCAST_JOB_H
#define FEDCAST_JOB_H

#include <fedcast/type.h>

/* Immutable, so any thread may use one. */
typedef struct fc_job fc_job;

/* `path` is a job.json or its folder. The caller owns *out. */
FC_API fc_status fc_job_load(const char *path, fc_job **out, fc_error *err);
FC_API void fc_job_free(fc_job *job); /* Accepts NULL. */

#endif
