#include "formats/parquet/module.h"

#include "base/fail.h"
#include "base/installed.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REMEDY "run `ops/setup parquet` in fedcast's source folder"

fc_status fc_parquet_module_load(const fc_parquet_module **out, fc_error *err) {
    char *path = fc_installed_find(FC_PARQUET_MODULE, R_OK);
    if (!path)
        return fc_fail(err, FC_ERR_UNEQUIPPED,
                       "Parquet needs the module " FC_PARQUET_MODULE
                       ", which is not installed; " REMEDY);
    void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    free(path);
    if (!library)
        return fc_fail(err, FC_ERR_UNEQUIPPED, "the Parquet module does not load (%s); " REMEDY,
                       dlerror());
    const fc_parquet_module *module = dlsym(library, "fc_module");
    if (!module || strcmp(module->version, FC_VERSION) != 0)
        return fc_fail(err, FC_ERR_UNEQUIPPED,
                       "the Parquet module is not that of fedcast " FC_VERSION "; " REMEDY);
    *out = module;
    return FC_OK;
}
