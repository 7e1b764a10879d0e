#include "engine/engine.h"

#include "base/digest.h"
#include "base/text.h"
#include "engine/child/description.h"
#include "engine/registry.h"
#include "types/brief.h"
#include "types/optional.h"

uint64_t fc_computation_digest(const fc_computation_spec *spec) {
    const uint64_t contents[] = {spec->library_digest, fc_digest(fc_description_graph(spec))};
    fc_buffer bytes = {0};
    fc_description_write_head(spec, &bytes);
    fc_buffer_append(&bytes, contents, sizeof contents);
    const uint64_t digest = fc_digest(fc_buffer_bytes(&bytes));
    fc_buffer_free(&bytes);
    return digest;
}

bool fc_computation_draws(const fc_computation_spec *spec) {
    return spec && fc_engine_of(spec)->draws;
}

fc_status fc_computation_check_type(const fc_computation_spec *spec, fc_error *err) {
    const char *name;
    const fc_type *optional = fc_type_find_optional(spec->type, &name);
    if (!optional || !fc_engine_of(spec)->refuses_missing) return FC_OK;
    fc_error_set(err,
                 "%s may be missing, which the %s engine cannot express; drop the ? and fill in "
                 "or leave out the missing values beforehand, or use the sql or native engine",
                 fc_type_brief(optional).text, fc_engine_of(spec)->name);
    if (name) fc_error_prefix(err, "field %s", fc_quote(fc_bytes_of(name)).text);
    return FC_ERR_INPUT;
}

fc_status fc_computation_open(const fc_computation_spec *spec, const fc_engine_policy *policy,
                              fc_pulse pulse, fc_computation **out, fc_error *err) {
    *out = policy->take_spare ? policy->take_spare(policy->spare_context, spec) : NULL;
    if (*out) return FC_OK;
    fc_timesheet_enter(policy->timesheet, FC_ACTIVITY_LOADING);
    const fc_status status = fc_engine_of(spec)->open(spec, policy, pulse, out, err);
    fc_timesheet_leave(policy->timesheet, FC_ACTIVITY_LOADING);
    if (status != FC_OK || !policy->wrap) return status;
    const fc_versions versions = (*out)->versions;
    *out = policy->wrap(policy->wrap_context, spec, *out);
    (*out)->versions = versions;
    return FC_OK;
}

void fc_computation_close(fc_computation *computation) {
    if (computation) computation->close(computation);
}

fc_status fc_computation_map(fc_computation *computation, const fc_calls *calls, fc_column *results,
                             fc_failures *failures, size_t *done, fc_error *err) {
    *done = 0;
    if (calls->count == 0) return FC_OK;
    fc_timesheet_enter(calls->timesheet, FC_ACTIVITY_CODE);
    const fc_status status = computation->map(computation, calls, results, failures, done, err);
    fc_timesheet_leave(calls->timesheet, FC_ACTIVITY_CODE);
    return status;
}

fc_status fc_computation_call(fc_computation *computation, const fc_calls *calls,
                              fc_column *results, fc_error *err) {
    fc_calls one = *calls;
    one.count = 1;
    fc_failures failures = {0};
    size_t done;
    fc_status status = fc_computation_map(computation, &one, results, &failures, &done, err);
    if (status == FC_OK && failures.count > 0)
        status = fc_fail(err, FC_ERR_COMPUTE, "%s", fc_failures_cause(&failures, 0));
    fc_failures_free(&failures);
    return status;
}
