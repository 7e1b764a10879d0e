/* The tensorflow engine's row. The engine itself is a module, built from tools/tensorflow. */
#include "engine/child/hosted.h"
#include "engine/child/module.h"
#include "engine/child/paths.h"
#include "engine/registry.h"

#include <dlfcn.h>
#include <libgen.h>

static fc_status find_module(const fc_computation_spec *spec, const fc_engine_policy *policy,
                             char **path, fc_error *err) {
    (void)spec;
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

static fc_status load_module(const fc_computation_spec *spec, const char *path,
                             fc_computation **out, bool *whole_shard, fc_error *err) {
    *whole_shard = false;
    /* Stays loaded: TensorFlow does not survive being unloaded. */
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return fc_fail(err, FC_ERR_UNEQUIPPED, "%s; run `ops/setup tensorflow` and build again",
                       dlerror());
    const fc_host_module *module = dlsym(library, "fc_module");
    if (!module || strcmp(module->version, FC_VERSION) != 0)
        return fc_fail(err, FC_ERR_UNEQUIPPED, "%s is not a module of fedcast %s; build it again",
                       path, FC_VERSION);
    return module->open(spec, out, err);
}

const fc_engine fc_tensorflow_engine = {
    .name = "tensorflow",
    .keys = {[FC_KEY_GRAPH] = "graph"},
    .first_opening = FC_OPENS_ON_WORKERS,
    .draws = true,
    .refuses_missing = true,
    .varies_by_export = true,
    .starts_slowly = true,
    .open = fc_hosted_open,
    .find_code = find_module,
    .load = load_module,
};
