/* Byte strings by scope and key, in bounded memory; those that are asked for again stay longest. */
#ifndef FC_DB_SLICE_CACHE_H
#define FC_DB_SLICE_CACHE_H

#include "base/buffer.h"

typedef struct fc_slice_cache fc_slice_cache;

/* The bound includes the index and the allocator's headers. */
fc_slice_cache *fc_slice_cache_new(size_t memory_bytes);
void fc_slice_cache_free(fc_slice_cache *cache);

/* Borrowed until the next add; `data` is NULL if it is not there. */
fc_bytes fc_slice_cache_find(fc_slice_cache *cache, uint64_t scope, fc_bytes key);

/* For a key that is not there. Bytes that would take over a quarter of the cache are not kept. */
void fc_slice_cache_add(fc_slice_cache *cache, uint64_t scope, fc_bytes key, fc_bytes bytes);

#endif
