#include "engine/child/paths.h"

#include "base/digest.h"
#include "base/text.h"
#include "engine/child/module.h"
#include "engine/child/protocol.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <unistd.h>

static const char build_tree[] = FC_BUILD_TREE "/";

static char *program_in(const char *folder, const char *subfolder) {
    char *candidate = fc_format("%s/%s/" FC_HOST_PROGRAM, folder, subfolder);
    char *path = access(candidate, X_OK) == 0 ? realpath(candidate, NULL) : NULL;
    free(candidate);
    return path;
}

static char *program_near(const char *file, const char *installed_folder) {
    char real[PATH_MAX];
    if (!realpath(file, real)) return NULL;
    /* Only what lies in the build tree may run that tree's program. */
    const bool built_here = strncmp(real, build_tree, sizeof build_tree - 1) == 0;
    const char *folder = dirname(real);
    char *path = program_in(folder, ".");
    if (!path) path = program_in(folder, installed_folder);
    if (!path && built_here) path = program_in(build_tree, ".");
    return path;
}

fc_status fc_hosted_find_program(char **path, fc_error *err) {
    const char *chosen = getenv("FEDCAST_HOST");
    if (chosen && *chosen) {
        *path = realpath(chosen, NULL);
        return *path ? FC_OK : fc_fail_errno(err, FC_ERR_UNEQUIPPED, "FEDCAST_HOST: %s", chosen);
    }
    *path = program_near("/proc/self/exe", FC_HOST_FROM_BIN);
    Dl_info library;
    /* A bare name is a program's argv[0], which says nothing of where it is. */
    if (!*path && dladdr(build_tree, &library) && strchr(library.dli_fname, '/'))
        *path = program_near(library.dli_fname, FC_HOST_FROM_LIB);
    if (*path) return FC_OK;
    return fc_fail(err, FC_ERR_UNEQUIPPED,
                   "cannot find " FC_HOST_PROGRAM ": put it beside this program, or name it in "
                   "the environment variable FEDCAST_HOST");
}

static fc_status find_tensorflow(const fc_engine_policy *policy, char **path, fc_error *err) {
    if (!policy->allow_tensorflow)
        return fc_fail(err, FC_ERR_UNEQUIPPED,
                       "this worker may not run TensorFlow graphs; start it as "
                       "`fedcast worker --allow-tensorflow`");
    char *program = NULL;
    fc_status status = fc_hosted_find_program(&program, err);
    if (status != FC_OK) return status;
    char *module = fc_format("%s/" FC_TENSORFLOW_MODULE, dirname(program));
    *path = realpath(module, NULL);
    if (!*path)
        status = fc_fail(err, FC_ERR_UNEQUIPPED,
                         "the tensorflow engine (%s) is missing; run `ops/setup tensorflow` and "
                         "build again",
                         module);
    free(module);
    free(program);
    return status;
}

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

fc_status fc_hosted_find_code(const fc_computation_spec *spec, const fc_engine_policy *policy,
                              char **path, fc_error *err) {
    *path = NULL;
    if (spec->engine == FC_ENGINE_TENSORFLOW) return find_tensorflow(policy, path, err);
    if (spec->library_path) return find_own_library(spec, path, err);
    return find_plugin(spec, policy, path, err);
}
