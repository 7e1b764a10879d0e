/* Drives a computation of plugin.c with JSON. */
#ifndef FC_TESTS_NATIVE_RIG_H
#define FC_TESTS_NATIVE_RIG_H

#include "support/support.h"

#include "engine/engine.h"

/* Starts as {0}; set `policy`, `spec` and `calls` as needed. */
typedef struct rig {
    fc_engine_policy policy;
    fc_computation_spec spec;
    fc_computation *computation;
    fc_calls calls;
    fc_column *arguments[FC_MAX_ARGUMENTS], *results;
    fc_failures failures;
    fc_buffer text;
} rig;

fc_status rig_try_open(rig *self, const char *type, const char *symbol, fc_error *err);
void rig_open(rig *self, const char *type, const char *symbol);
void rig_close(rig *self);

/* Sets an argument from a JSON array of its rows; unless it is shared, also the number of calls. */
void rig_argument(rig *self, size_t index, const char *type, const char *rows, bool shared);

size_t rig_map(rig *self); /* Gives the number of calls made. */

/* Makes the calls, and gives their results as JSON or their causes after a "!", parted by " | ". */
const char *rig_outcomes(rig *self);

#endif
