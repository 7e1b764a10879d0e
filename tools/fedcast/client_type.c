#include "client_type.h"

#include "job/job.h"
#include "store/projection.h"

static bool serves_every_step(const fc_job *job, const fc_type *stored) {
    fc_status status = FC_OK;
    for (size_t i = 0; status == FC_OK && i < job->step_count; i++) {
        fc_projection *projection = NULL;
        fc_error misfit;
        status = fc_projection_new(job->steps[i].data_type, fc_bytes_of(fc_type_compact(stored)),
                                   &projection, &misfit);
        fc_projection_free(projection);
    }
    return status == FC_OK;
}

static fc_status choose_step(const fc_job *job, const char *name, size_t *step, fc_error *err) {
    if (name) return fc_wrap(err, fc_job_find_step(job, fc_bytes_of(name), step, err), "--step");
    for (*step = 0; *step < job->step_count; ++*step) {
        if (job->step_count == 1 || serves_every_step(job, job->steps[*step].data_type))
            return FC_OK;
    }
    return fc_fail(err, FC_ERR_INPUT,
                   "no step's data has all that the job's other steps take: name one with --step, "
                   "or give --type");
}

fc_status fc_client_type_of(const char *spelled, const char *job_path, const char *step_name,
                            fc_type **out, fc_error *err) {
    if (!spelled == !job_path)
        return fc_fail(err, FC_ERR_INPUT, "give either --type or a job, for the clients' type");
    if (spelled && step_name) return fc_fail(err, FC_ERR_INPUT, "--step needs a job, not --type");
    if (spelled) return fc_wrap(err, fc_type_parse(spelled, out, err), "--type");
    fc_job *job = NULL;
    size_t step;
    fc_status status = fc_job_load(job_path, &job, err);
    if (status == FC_OK) status = choose_step(job, step_name, &step, err);
    if (status == FC_OK) *out = fc_type_copy(job->steps[step].data_type);
    fc_job_free(job);
    return status;
}
