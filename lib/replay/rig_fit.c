/* Letting another job stand in for the recorded one. */
#include "replay/rig.h"

#include "job/privacy.h"
#include "store/projection.h"

#include <inttypes.h>

static bool is_same_text(const char *a, const char *b) {
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool fc_rig_shares_lookup(const fc_step *ours, const fc_step *theirs) {
    const fc_select_spec *a = ours->select, *b = theirs->select;
    return fc_step_has_lookup(ours) && fc_step_has_lookup(theirs) && a->key_dtype == b->key_dtype &&
           is_same_text(a->lookup_query, b->lookup_query) &&
           is_same_text(a->lookup_table, b->lookup_table) &&
           is_same_text(a->default_json, b->default_json) &&
           fc_type_is_assignable(a->slice_type, b->slice_type);
}

static fc_status check_lookup(const fc_rig *rig, const fc_step *step, const fc_step *recorded,
                              fc_error *err) {
    const fc_select_spec *ours = step->select, *theirs = recorded->select;
    /* The database answers any lookup, but the run's trained rows lie over just its own. */
    if (rig->source && (!ours || !ours->table)) return FC_OK;
    if (rig->source && !fc_rig_shares_lookup(step, recorded))
        return fc_fail(err, FC_ERR_INPUT, "it trains a lookup that is not the run's");
    if (ours && theirs && ours->key_dtype != theirs->key_dtype)
        return fc_fail(err, FC_ERR_INPUT, "its keys are %s, and the recorded ones %s",
                       fc_dtype_name(ours->key_dtype), fc_dtype_name(theirs->key_dtype));
    if (!ours || !fc_step_has_lookup(step)) return FC_OK;
    if (theirs && ours->bound == FC_KEYS_UP_TO_LARGEST && theirs->bound != ours->bound &&
        !rig->source)
        return fc_fail(err, FC_ERR_INPUT,
                       "it takes max_key from the database, which is not in the recording");
    if (!theirs || !fc_rig_shares_lookup(step, recorded))
        return fc_fail(err, FC_ERR_INPUT,
                       "its lookup is not the recorded one, and a recording has only the slices "
                       "that were looked up, not the database");
    /* The log knows a table by its number, which must not pass to another. */
    if (!ours->table || ours->table == theirs->table ||
        !fc_job_trained_table(recorded->job, ours->table))
        return FC_OK;
    return fc_fail(err, FC_ERR_INPUT, "the job trains other lookups than the recorded one did");
}

/* The job may read any of the stored fields, which in a data set may be more than the run read. */
static fc_status fit_data(fc_rig *rig, size_t index, const fc_type *wanted, fc_error *err) {
    fc_run_record *run = &rig->run.record;
    fc_bytes *stored = run->step_count ? &rig->steps[index].data_type : &run->data_type;
    const fc_type *recorded = rig->recorded_job->steps[index].data_type;
    if (stored->size == 0 && fc_type_is_assignable(wanted, recorded)) return FC_OK;
    if (stored->size == 0) *stored = fc_bytes_of(fc_type_compact(recorded));
    fc_projection *projection;
    const fc_status status = fc_projection_new(wanted, *stored, &projection, err);
    fc_projection_free(projection);
    return fc_wrap(err, status, "the clients' data");
}

static fc_status fit_step(fc_rig *rig, const fc_job *job, size_t index, fc_error *err) {
    const fc_step *step = &job->steps[index], *recorded = &rig->recorded_job->steps[index];
    if (!is_same_text(step->name, recorded->name))
        return fc_fail(err, FC_ERR_INPUT, "the recorded step in its place is %s", recorded->name);
    if (fc_step_is_before(step) != fc_step_is_before(recorded) || step->keeps != recorded->keeps)
        return fc_fail(err, FC_ERR_INPUT,
                       "its place in a `before`, or its `keeps`, is not as recorded");
    if (step->every != recorded->every)
        return fc_fail(err, FC_ERR_INPUT, "its `every` is %" PRId64 ", and was %" PRId64,
                       step->every, recorded->every);
    if (step->select && step->select->max_key >= 0) {
        rig->steps[index].max_key = step->select->max_key;
        if (index == 0) rig->run.record.max_key = step->select->max_key;
    }
    const fc_status status = fit_data(rig, index, step->data_type, err);
    return status == FC_OK ? check_lookup(rig, step, recorded, err) : status;
}

fc_status fc_rig_fit_job(fc_rig *rig, const fc_job *job, bool has_other_server, fc_error *err) {
    const fc_job *recorded = rig->recorded_job;
    if (fc_job_has_rounds(job) != fc_job_has_rounds(recorded) ||
        (job->form == FC_FORM_STEPS) != (recorded->form == FC_FORM_STEPS))
        return fc_fail(err, FC_ERR_INPUT, "it is of another form");
    if (!fc_job_server_result(job) != !fc_job_server_result(recorded))
        return fc_fail(err, FC_ERR_INPUT, "only one of them has a server_result");
    if (job->step_count != recorded->step_count)
        return fc_fail(err, FC_ERR_INPUT, "the number of its steps is %zu, and was %zu",
                       job->step_count, recorded->step_count);
    for (size_t i = 0; i < job->step_count; i++) {
        const fc_step *step = &job->steps[i];
        const fc_status status = fit_step(rig, job, i, err);
        if (status != FC_OK)
            return step->name ? fc_wrap(err, status, "step %s", step->name) : status;
    }
    rig->jobs[FC_REPLAYED] = job;
    rig->run.record.noised_steps = fc_job_private_steps(job);
    const fc_status status =
        has_other_server ? FC_OK
                         : fc_type_check_assignable(job->server_type, recorded->server_type, err);
    if (status != FC_OK) return fc_wrap(err, status, "the server data");
    const fc_type *ours = job->client_state_type, *theirs = recorded->client_state_type;
    if (!ours || !theirs) return FC_OK;
    return fc_wrap(err, fc_type_check_assignable(ours, theirs, err), "the clients' state");
}
