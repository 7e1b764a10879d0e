/* Eviction is SIEVE (Zhang, Yang, Yue, Vigfusson and Rashmi, 2024): a hand moves from old entries
 * to new ones and drops those not used since it last came by. Keys that are asked for once leave
 * soon, so the long tail of a skewed load does not push out its head. */
#include "db/slice_cache.h"

#include "base/memory.h"
#include "values/key.h"

#define BYTES_FOR_EACH_BUCKET 128
#define MAX_BUCKETS ((size_t)1 << 24)
#define MAX_ENTRY_BYTES FC_GIB
#define ALLOCATOR_OVERHEAD 24 /* A header, and rounding to 16 bytes. */

typedef struct entry {
    struct entry *next_in_bucket, *newer;
    uint64_t scope;
    uint32_t key_size;
    uint32_t size : 31, used : 1;
    uint8_t bytes[]; /* The key, and then `size` more. */
} entry;

struct fc_slice_cache {
    entry **buckets;
    size_t bucket_count;
    entry *oldest;
    entry **end, **hand; /* Links in the list that starts at `oldest`. */
    size_t capacity, in_use;
};

fc_slice_cache *fc_slice_cache_new(size_t memory_bytes) {
    fc_slice_cache *cache = fc_alloc(1, sizeof *cache);
    cache->bucket_count = 1;
    while (2 * cache->bucket_count <= FC_MIN(memory_bytes / BYTES_FOR_EACH_BUCKET, MAX_BUCKETS))
        cache->bucket_count *= 2;
    cache->buckets = fc_alloc(cache->bucket_count, sizeof *cache->buckets);
    const size_t fixed =
        sizeof *cache + cache->bucket_count * sizeof *cache->buckets + 2 * ALLOCATOR_OVERHEAD;
    cache->capacity = memory_bytes - FC_MIN(fixed, memory_bytes);
    cache->end = cache->hand = &cache->oldest;
    return cache;
}

void fc_slice_cache_free(fc_slice_cache *cache) {
    for (entry *next, *at = cache->oldest; at; at = next) {
        next = at->newer;
        free(at);
    }
    free(cache->buckets);
    free(cache);
}

static size_t cost_of(size_t size) {
    return sizeof(entry) + size + ALLOCATOR_OVERHEAD;
}

static fc_bytes key_of(const entry *at) {
    return (fc_bytes){at->bytes, at->key_size};
}

static inline entry **bucket_of(const fc_slice_cache *cache, uint64_t scope, fc_bytes key) {
    return &cache->buckets[fc_key_hash(scope, key) & (cache->bucket_count - 1)];
}

fc_bytes fc_slice_cache_find(fc_slice_cache *cache, uint64_t scope, fc_bytes key) {
    for (entry *at = *bucket_of(cache, scope, key); at; at = at->next_in_bucket) {
        if (at->scope != scope || !fc_bytes_equal(key_of(at), key)) continue;
        at->used = true;
        return (fc_bytes){at->bytes + at->key_size, at->size};
    }
    return (fc_bytes){0};
}

static void drop(fc_slice_cache *cache, entry **link) {
    entry *gone = *link;
    *link = gone->newer;
    if (cache->end == &gone->newer) cache->end = link;
    if (cache->hand == &gone->newer) cache->hand = link;

    entry **in_bucket = bucket_of(cache, gone->scope, key_of(gone));
    while (*in_bucket != gone)
        in_bucket = &(*in_bucket)->next_in_bucket;
    *in_bucket = gone->next_in_bucket;
    cache->in_use -= cost_of((size_t)gone->key_size + gone->size);
    free(gone);
}

static void make_room(fc_slice_cache *cache, size_t cost) {
    while (cache->capacity - cache->in_use < cost) {
        entry *at = *cache->hand;
        if (at->used) {
            at->used = false;
            cache->hand = &at->newer;
        } else {
            drop(cache, cache->hand);
        }
        if (!*cache->hand) cache->hand = &cache->oldest;
    }
}

void fc_slice_cache_add(fc_slice_cache *cache, uint64_t scope, fc_bytes key, fc_bytes bytes) {
    const size_t cost = cost_of(key.size + bytes.size);
    if (cost > FC_MIN(cache->capacity / 4, MAX_ENTRY_BYTES)) return;
    make_room(cache, cost);

    entry **bucket = bucket_of(cache, scope, key);
    entry *added = fc_realloc(NULL, 1, sizeof *added + key.size + bytes.size);
    *added = (entry){.next_in_bucket = *bucket,
                     .scope = scope,
                     .key_size = (uint32_t)key.size,
                     .size = bytes.size};
    if (key.size > 0) memcpy(added->bytes, key.data, key.size);
    memcpy(added->bytes + key.size, bytes.data, bytes.size);
    *bucket = *cache->end = added;
    cache->end = &added->newer;
    cache->in_use += cost;
}
