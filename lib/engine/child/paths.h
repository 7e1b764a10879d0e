/* Where the host program, users' libraries and engines' modules are. The caller frees *path. */
#ifndef FC_ENGINE_CHILD_PATHS_H
#define FC_ENGINE_CHILD_PATHS_H

#include "engine/engine.h"

fc_status fc_hosted_find_program(char **path, fc_error *err);

/* The library or module that runs `spec`, if `policy` allows it. */
fc_status fc_hosted_find_code(const fc_computation_spec *spec, const fc_engine_policy *policy,
                              char **path, fc_error *err);

#endif
