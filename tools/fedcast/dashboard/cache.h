/* What has been read of runs' outputs for the latest few queries, so that a repeated request reads
 * on instead of anew. For one thread at a time. */
#ifndef FC_DASHBOARD_CACHE_H
#define FC_DASHBOARD_CACHE_H

#include "status/curves.h"
#include "status/failure_page.h"

#define FC_CACHED_QUERIES 24

/* Tells a run from an earlier one of its id, and from itself before a retry. */
typedef struct fc_run_mark {
    char id[FC_MAX_RUN_ID_BYTES + 1];
    uint64_t nonce;
    int64_t created_ms, retries;
} fc_run_mark;

fc_run_mark fc_run_mark_of(const fc_run_entry *entry);

/* NULL if the run has since been retried, freed or forgotten. */
const fc_run_entry *fc_run_mark_find(const fc_run_mark *mark, const fc_board *board);

typedef struct fc_cached_query {
    fc_run_mark run;
    char *key;
    fc_curves *curves; /* Or else */
    fc_failure_page *failures;
    uint64_t last_use;
} fc_cached_query;

/* Starts as {0}. */
typedef struct fc_query_cache {
    fc_cached_query queries[FC_CACHED_QUERIES];
    uint64_t uses;
} fc_query_cache;

void fc_query_cache_clear(fc_query_cache *cache);

/* Drops what is of runs that fc_run_mark_find no longer finds. Call it after each refresh. */
void fc_query_cache_sweep(fc_query_cache *cache, const fc_board *board);

/* Each is borrowed until the next call. */
fc_curves *fc_query_cache_curves(fc_query_cache *cache, const fc_run_entry *entry,
                                 const fc_curves_query *query);
fc_failure_page *fc_query_cache_failures(fc_query_cache *cache, const fc_run_entry *entry,
                                         const fc_failure_query *query);

#endif
