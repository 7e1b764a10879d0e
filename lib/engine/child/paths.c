#include "engine/child/paths.h"

#include "base/installed.h"
#include "engine/child/protocol.h"
#include "engine/registry.h"

#include <unistd.h>

fc_status fc_hosted_find_program(char **path, fc_error *err) {
    const char *chosen = getenv("FEDCAST_HOST");
    if (chosen && *chosen) {
        *path = realpath(chosen, NULL);
        return *path ? FC_OK : fc_fail_errno(err, FC_ERR_UNEQUIPPED, "FEDCAST_HOST: %s", chosen);
    }
    *path = fc_installed_find(FC_HOST_PROGRAM, X_OK);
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
