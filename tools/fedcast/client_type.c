#include "client_type.h"

#include "job/job.h"

fc_status fc_client_type_of(const char *spelled, const char *job_path, fc_type **out,
                            fc_error *err) {
    if (!spelled == !job_path)
        return fc_fail(err, FC_ERR_INPUT, "give either --type or a job, for the clients' type");
    if (spelled) return fc_wrap(err, fc_type_parse(spelled, out, err), "--type");
    fc_job *job = NULL;
    const fc_status status = fc_job_load(job_path, &job, err);
    if (status == FC_OK) *out = fc_type_copy(job->steps[0].data_type);
    fc_job_free(job);
    return status;
}
