/* Engines that run users' machine code, which may crash or hang, in a child process. */
#ifndef FC_ENGINE_CHILD_HOSTED_H
#define FC_ENGINE_CHILD_HOSTED_H

#include "engine/engine.h"

fc_status fc_hosted_open(const fc_computation_spec *spec, const fc_engine_policy *policy,
                         fc_pulse pulse, fc_computation **out, fc_error *err);

#endif
