/* The code of a job's computations, as far as it concerns several of them. Private to this layer.
 */
#ifndef FC_JOB_CODE_H
#define FC_JOB_CODE_H

#include "job/definition.h"

/* Reads the keys of FC_KEY_CODE. The spec is not complete before fc_job_gather_code, which must be
 * called while `origin` lasts. */
fc_status fc_code_from_json(json_t *object, const char *key, const fc_job_origin *origin,
                            fc_computation_spec *spec, fc_error *err);

/* Gives the Python parts of each folder one bundle, and every hosted part its family. */
fc_status fc_job_gather_code(fc_job *job, fc_error *err);

#endif
