/* The contexts and states of a process's runs, each held once for all its runners. Runs share
 * nothing, since a digest can be forged. Any thread may use it. */
#ifndef FC_RUNNER_VALUE_CACHE_H
#define FC_RUNNER_VALUE_CACHE_H

#include "base/clock.h"
#include "values/shared_value.h"

typedef struct fc_value_cache fc_value_cache;

fc_value_cache *fc_value_cache_new(void);
void fc_value_cache_free(fc_value_cache *cache); /* After every value has been released. */

typedef struct fc_value_key {
    uint64_t run; /* Its nonce. */
    uint64_t digest;
    const fc_type *type;
    int64_t exchange; /* That needs it. No part of its identity. */
} fc_value_key;

typedef fc_status fc_value_maker(void *context, fc_shared_value **out, fc_error *err);

/* Gives a value that lasts until it is released. Unless it is here, this calls `make`, or waits for
 * the thread that does. FC_ERR_STOPPED: `pulse` ended that wait. */
fc_status fc_value_cache_get(fc_value_cache *cache, const fc_value_key *key, fc_value_maker *make,
                             void *context, fc_pulse pulse, fc_shared_value **out, fc_error *err);
void fc_value_cache_release(fc_value_cache *cache, const fc_shared_value *value);

/* Frees the values of a run that only exchanges before `exchange` have needed, except those with
 * the digest `kept`. One that is in use is freed when it is released. */
void fc_value_cache_forget(fc_value_cache *cache, uint64_t run, int64_t exchange, uint64_t kept);

#endif
