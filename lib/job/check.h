/* The type rules of the forms. Private to this layer. Errors are FC_ERR_INPUT. */
#ifndef FC_JOB_CHECK_H
#define FC_JOB_CHECK_H

#include "job/job.h"

/* Given a job's parts, checks that they fit, and fills in its types and argument indexes. */
fc_status fc_job_check_types(fc_job *job, fc_error *err);

/* Where a value leaves or enters a part. Errors call it "the ROLE of OWNER". */
typedef struct fc_port {
    const char *owner, *role;
    const fc_type *type; /* NULL if the step lacks the part. */
} fc_port;

fc_port fc_port_result(const fc_step *step, fc_part part);
fc_port fc_port_parameter(const fc_step *step, fc_part part);
fc_port fc_port_update(const fc_step *step); /* What a client gives, but for what stays with it. */

/* One element of a port, which is known to be a struct. Its name does not matter. */
fc_port fc_port_element(fc_port port, size_t index, const char *role);

/* These pass if a port has no type. */
fc_status fc_port_check_flow(fc_port from, fc_port to, fc_error *err);
fc_status fc_port_check_struct(fc_port port, size_t count, const char *shape, fc_error *err);

/* Fails with "the result of prepare must be RULE, but is TYPE". */
fc_status fc_port_refuse(fc_port port, const char *rule, fc_error *err);

/* The way from work's result to update's second argument, once the parameters have their shapes. */
fc_status fc_step_check_reduction(const fc_step *step, fc_error *err);

/* Checks each write_back, and numbers the lookups that they train. */
fc_status fc_job_check_tables(fc_job *job, fc_error *err);

#endif
