#include "replay/drive.h"

#include "base/text.h"
#include "engine/child/paths.h"
#include "engine/registry.h"
#include "store/cohort.h"

/* Adds a row to `state`. */
static fc_status initialize(fc_rig *rig, fc_side side, fc_column *state, fc_error *err) {
    fc_program program = {
        .job = rig->jobs[side], .policy = &rig->policy, .randomness.seed = rig->run.record.seed};
    program.randomness.has_key = fc_run_has_key(&rig->run.record) && fc_job_draws(program.job);
    fc_status status = program.randomness.has_key
                           ? fc_run_load_key(&rig->queue, &rig->run, &program.randomness.key, err)
                           : FC_OK;
    if (status != FC_OK) return status;
    fc_program_set_round(&program, 0, 0);
    fc_column *result = fc_program_new_result(&program, FC_PART_INITIALIZE);
    status = fc_program_call(&program, FC_PART_INITIALIZE, NULL, 0, result, err);
    if (status == FC_OK) fc_column_append(state, result, 0, 1);
    fc_column_free(result);
    fc_program_close(&program);
    return status;
}

/* A recording does not say whether --server gave the first state, so the recorded job is asked. */
static fc_status came_from_initialize(fc_rig *rig, const fc_column *first, bool *did,
                                      fc_error *err) {
    const fc_computation_spec *spec = fc_job_shared_part(rig->recorded_job, FC_PART_INITIALIZE);
    char *library = NULL;
    const bool is_missing =
        spec->library && fc_hosted_find_code(spec, &rig->policy, &library, err) != FC_OK;
    free(library);
    if (is_missing)
        return fc_fail(err, FC_ERR_INPUT,
                       "the job's initialize does not give the recorded first state. If the run "
                       "had --server, give --plugin-dir with the recorded build of %s, or take "
                       "initialize out of the job",
                       fc_quote(fc_bytes_of(spec->library)).text);
    fc_column *made = fc_column_new(first->type);
    const fc_status status = initialize(rig, FC_RECORDED, made, err);
    *did = status == FC_OK && fc_column_rows_equal(first, 0, made, 0);
    fc_column_free(made);
    return status == FC_ERR_COMPUTE ? FC_OK : status;
}

static fc_status compare(fc_rig *rig, const fc_column *first, const fc_outcome_view *replayed,
                         fc_report *report, fc_error *err) {
    const fc_site site = {.name = "state"};
    const fc_outcome_view recorded = {.values = first};
    fc_report trial = {.tolerance = report->tolerance};
    fc_report_outcomes(&trial, site, &recorded, replayed);
    const bool differs = trial.differences > 0;
    fc_report_free(&trial);
    if (!differs) return FC_OK;

    bool matters = false;
    const fc_status status = came_from_initialize(rig, first, &matters, err);
    if (matters) fc_report_outcomes(report, site, &recorded, replayed);
    return status;
}

/* Keras draws a model's first weights with seeds that it picks anew for each export, so two graphs
 * of one program give different states. */
static bool has_comparable_initialize(const fc_job *job) {
    const fc_computation_spec *spec = fc_job_shared_part(job, FC_PART_INITIALIZE);
    return spec && !fc_engine_of(spec)->varies_by_export;
}

fc_status fc_drive_initialize(fc_rig *rig, fc_report *report, fc_error *err) {
    const fc_job *job = rig->jobs[FC_REPLAYED];
    if (job == rig->recorded_job || rig->server.size || !has_comparable_initialize(job) ||
        !has_comparable_initialize(rig->recorded_job))
        return FC_OK;

    fc_message start = {0};
    fc_shared_value *first;
    fc_column *made = fc_column_new(job->server_type);
    fc_rig_find(rig, FC_REPLAYED, FC_TOPIC_RUNS, &rig->recording.entry.checkpoint, &start);
    fc_status status = fc_rig_load_value(rig, &start.checkpoint.server_state,
                                         rig->recorded_job->server_type, &first, err);
    if (status != FC_OK) goto done;

    status = initialize(rig, FC_REPLAYED, made, err);
    if (status != FC_OK && status != FC_ERR_COMPUTE) goto done;
    const fc_error cause = status == FC_OK ? (fc_error){0} : *err;
    const fc_outcome_view replayed = {.values = made,
                                      .error = status == FC_OK ? NULL : cause.message};
    status = compare(rig, fc_shared_value_column(first), &replayed, report, err);
done:
    fc_column_free(made);
    fc_shared_value_free(first);
    fc_message_free(&start);
    return status;
}
