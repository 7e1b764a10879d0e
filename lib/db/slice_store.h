/* What a select replica remembers: hot rows in bounded memory, and every computed slice. */
#ifndef FC_DB_SLICE_STORE_H
#define FC_DB_SLICE_STORE_H

#include "values/column.h"
#include "values/failures.h"

/* Any thread may use it. */
typedef struct fc_slice_store fc_slice_store;

/* Where slices come from. `fetch` behaves as fc_lookup_fetch does. */
typedef struct fc_slice_source {
    uint64_t scope; /* Names the source: within a scope, a key always gives the same slice. */
    bool costly;    /* Keep every answer, so that no key is fetched twice. */
    fc_status (*fetch)(void *context, const fc_column *keys, fc_column *values,
                       fc_failures *failures, fc_error *err);
    void *context;
} fc_slice_source;

/* `memory_bytes` bounds the cache of all scopes together. Costly ones have a quarter as much
 * besides. */
fc_slice_store *fc_slice_store_new(size_t memory_bytes);
void fc_slice_store_free(fc_slice_store *store); /* Accepts NULL. */

/* As source->fetch, for distinct keys in rising order, asking the source only for what is new.
 * FC_ERR_UNEQUIPPED: this machine cannot keep the answers. */
fc_status fc_slice_store_get(fc_slice_store *store, const fc_slice_source *source,
                             const fc_column *keys, fc_column *values, fc_failures *failures,
                             fc_error *err);

/* Frees what is kept for a costly scope that will not be asked for again. */
void fc_slice_store_forget(fc_slice_store *store, uint64_t scope);

#endif
