/* Engines that are built apart, as modules beside the host program, so that the core builds and
 * starts without their dependencies. A module links its own copy of the layers that it uses. */
#ifndef FC_ENGINE_CHILD_MODULE_H
#define FC_ENGINE_CHILD_MODULE_H

#include "engine/engine.h"

#define FC_TENSORFLOW_MODULE "fedcast-tensorflow.so"

/* A module defines this, as {FC_VERSION, ...}. */
typedef struct fc_host_module {
    const char *version; /* Internal structs cross this seam, so it must equal the host's. */

    /* As fc_computation_open; of `spec`, only `type` and `graph` are sure to be set. The host makes
     * one call at a time, with the declared types, and itself sees to timeouts and budgets. */
    fc_status (*open)(const fc_computation_spec *spec, fc_computation **out, fc_error *err);
} fc_host_module;

extern FC_API const fc_host_module fc_module;

#endif
