/* The native engine's row, and where it finds users' libraries. */
#include "base/digest.h"
#include "base/text.h"
#include "engine/child/hosted.h"
#include "engine/native/native.h"
#include "engine/registry.h"

#include <inttypes.h>

static fc_status find_own_library(const fc_computation_spec *spec, char **path, fc_error *err) {
    uint64_t digest;
    const fc_status status = fc_digest_file(spec->library_path, &digest, err);
    if (status != FC_OK) return status;
    if (spec->library_digest && digest != spec->library_digest)
        return fc_fail(err, FC_ERR_INPUT, "%s has changed since the job was loaded",
                       spec->library_path);
    *path = realpath(spec->library_path, NULL);
    return *path ? FC_OK : fc_fail_errno(err, FC_ERR_INPUT, "%s", spec->library_path);
}

static fc_status find_plugin(const fc_computation_spec *spec, const fc_engine_policy *policy,
                             char **path, fc_error *err) {
    const fc_quoted name = fc_quote(fc_bytes_of(spec->library));
    if (strchr(spec->library, '/'))
        return fc_fail(err, FC_ERR_INPUT, "the library's name %s holds a folder", name.text);
    const char *other_build = NULL;
    for (size_t i = 0; i < policy->plugin_dir_count && !*path; i++) {
        char *candidate = fc_format("%s/%s", policy->plugin_dirs[i], spec->library);
        uint64_t digest;
        fc_error absent;
        if (fc_digest_file(candidate, &digest, &absent) == FC_OK) {
            if (digest == spec->library_digest) *path = realpath(candidate, NULL);
            other_build = policy->plugin_dirs[i];
        }
        free(candidate);
    }
    if (*path) return FC_OK;
    return fc_fail(err, FC_ERR_UNEQUIPPED,
                   "this worker lacks the library %s with digest %016" PRIx64
                   "; pass the folder that holds the job's copy to --plugin-dir%s%s",
                   name.text, spec->library_digest, other_build ? "; another build is in " : "",
                   other_build ? other_build : "");
}

static fc_status find_library(const fc_computation_spec *spec, const fc_engine_policy *policy,
                              char **path, fc_error *err) {
    if (spec->library_path) return find_own_library(spec, path, err);
    return find_plugin(spec, policy, path, err);
}

const fc_engine fc_native_engine = {
    .name = "native",
    .keys = {[FC_KEY_LIBRARY] = "library", [FC_KEY_SYMBOL] = "symbol"},
    .first_opening = FC_OPENS_AT_SUBMIT,
    .runs_in_process = true,
    .open = fc_hosted_open,
    .find_code = find_library,
    .load = fc_native_open,
};
