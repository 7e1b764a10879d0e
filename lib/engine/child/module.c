#include "engine/child/module.h"

#include "engine/native/native.h"

#include <dlfcn.h>

fc_status fc_host_load(const fc_computation_spec *spec, const char *path, fc_computation **out,
                       bool *whole_shard, fc_error *err) {
    if (spec->engine == FC_ENGINE_NATIVE) return fc_native_open(spec, path, out, whole_shard, err);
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
