#include "engine/child/paths.h"

#include "engine/child/protocol.h"
#include "engine/registry.h"

#include <dlfcn.h>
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

fc_status fc_hosted_find_code(const fc_computation_spec *spec, const fc_engine_policy *policy,
                              char **path, fc_error *err) {
    *path = NULL;
    return fc_engine_of(spec)->find_code(spec, policy, path, err);
}
