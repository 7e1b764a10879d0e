/* Runs a native computation in this process, unprotected: timeouts are left to the caller. */
#ifndef FC_ENGINE_NATIVE_NATIVE_H
#define FC_ENGINE_NATIVE_NATIVE_H

#include "engine/engine.h"

/* Loads spec->symbol from the library at `path`. *whole_shard tells whether batches are worth
 * passing whole, because the library also has SYMBOL_shard. */
fc_status fc_native_open(const fc_computation_spec *spec, const char *path, fc_computation **out,
                         bool *whole_shard, fc_error *err);

#endif
