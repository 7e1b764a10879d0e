#include "dashboard/cache.h"

#include <inttypes.h>

fc_run_mark fc_run_mark_of(const fc_run_entry *entry) {
    fc_run_mark mark = {.nonce = entry->run.nonce,
                        .created_ms = entry->run.record.created_ms,
                        .retries = entry->checkpoint.checkpoint.retries};
    memcpy(mark.id, entry->run.run, sizeof mark.id);
    return mark;
}

const fc_run_entry *fc_run_mark_find(const fc_run_mark *mark, const fc_board *board) {
    const fc_run_entry *entry = fc_board_find(board, fc_bytes_of(mark->id));
    const bool is_same = entry && !entry->is_freed && entry->run.nonce == mark->nonce &&
                         entry->run.record.created_ms == mark->created_ms &&
                         entry->checkpoint.checkpoint.retries == mark->retries;
    return is_same ? entry : NULL;
}

static void drop(fc_cached_query *query) {
    fc_curves_free(query->curves);
    fc_failure_page_free(query->failures);
    free(query->key);
    *query = (fc_cached_query){0};
}

void fc_query_cache_clear(fc_query_cache *cache) {
    for (size_t i = 0; i < FC_CACHED_QUERIES; i++)
        drop(&cache->queries[i]);
}

void fc_query_cache_sweep(fc_query_cache *cache, const fc_board *board) {
    for (size_t i = 0; i < FC_CACHED_QUERIES; i++)
        if (!fc_run_mark_find(&cache->queries[i].run, board)) drop(&cache->queries[i]);
}

/* Takes `key`. A query that is new takes the place of the one that was used longest ago. */
static fc_cached_query *find_or_add(fc_query_cache *cache, const fc_run_entry *entry, char *key) {
    fc_cached_query *found = NULL, *oldest = cache->queries;
    for (fc_cached_query *each = cache->queries; each < cache->queries + FC_CACHED_QUERIES;
         each++) {
        if (each->key && strcmp(each->key, key) == 0 && strcmp(each->run.id, entry->run.run) == 0)
            found = each;
        if (each->last_use < oldest->last_use) oldest = each;
    }
    if (found) {
        free(key);
    } else {
        drop(oldest);
        found = oldest;
        *found = (fc_cached_query){.run = fc_run_mark_of(entry), .key = key};
    }
    found->last_use = ++cache->uses;
    return found;
}

fc_curves *fc_query_cache_curves(fc_query_cache *cache, const fc_run_entry *entry,
                                 const fc_curves_query *query) {
    fc_cached_query *cached = find_or_add(
        cache, entry,
        fc_format("curves %" PRId64 " %" PRId64 " %s", query->from, query->to, query->find));
    if (cached->curves) return cached->curves;
    fc_curves *curves = fc_curves_new(query);
    for (fc_cached_query *each = cache->queries; each < cache->queries + FC_CACHED_QUERIES; each++)
        if (each->curves && strcmp(each->run.id, entry->run.run) == 0)
            fc_curves_skip_ahead(curves, each->curves);
    cached->curves = curves;
    return curves;
}

fc_failure_page *fc_query_cache_failures(fc_query_cache *cache, const fc_run_entry *entry,
                                         const fc_failure_query *query) {
    fc_cached_query *cached =
        find_or_add(cache, entry,
                    fc_format("failures %" PRId64 " %zu %s%s", query->skip, strlen(query->cause),
                              query->cause, query->find));
    if (!cached->failures) cached->failures = fc_failure_page_new(query);
    return cached->failures;
}
