#include "runner/value_cache.h"

#include "base/thread.h"

#include <assert.h>

enum { BEAT_MS = 50 };

typedef struct entry {
    uint64_t run, digest;
    fc_type *type;
    int64_t exchange;       /* The latest that has needed it. */
    fc_shared_value *value; /* NULL while it is being made. */
    size_t users;
    bool is_forgotten;
} entry;

/* Values are freed under the lock, so that the next is made only once their memory is back. */
struct fc_value_cache {
    fc_lock *lock;
    fc_buffer entries;
};

static size_t entry_count(const fc_value_cache *cache) {
    return FC_ITEM_COUNT(entry, &cache->entries);
}

static entry *entry_at(const fc_value_cache *cache, size_t index) {
    return &FC_ITEMS(entry, &cache->entries)[index];
}

static void remove_entry(fc_value_cache *cache, entry *unused) {
    fc_shared_value_free(unused->value);
    fc_type_free(unused->type);
    FC_REMOVE(entry, &cache->entries, (size_t)(unused - entry_at(cache, 0)));
}

fc_value_cache *fc_value_cache_new(void) {
    fc_value_cache *cache = fc_alloc(1, sizeof *cache);
    cache->lock = fc_lock_new();
    return cache;
}

void fc_value_cache_free(fc_value_cache *cache) {
    if (!cache) return;
    while (entry_count(cache) > 0)
        remove_entry(cache, entry_at(cache, 0));
    fc_buffer_free(&cache->entries);
    fc_lock_free(cache->lock);
    free(cache);
}

static entry *find(const fc_value_cache *cache, const fc_value_key *key) {
    for (size_t i = 0; i < entry_count(cache); i++) {
        entry *each = entry_at(cache, i);
        if (each->run == key->run && each->digest == key->digest &&
            strcmp(fc_type_compact(each->type), fc_type_compact(key->type)) == 0)
            return each;
    }
    return NULL;
}

static void forget(fc_value_cache *cache, uint64_t run, int64_t exchange, uint64_t kept) {
    for (size_t i = entry_count(cache); i-- > 0;) {
        entry *each = entry_at(cache, i);
        if (each->run != run || each->exchange >= exchange || each->digest == kept) continue;
        each->is_forgotten = true;
        if (each->users == 0) remove_entry(cache, each);
    }
}

/* The functions below are called with the lock, and let go of it while they wait or work. */

static fc_status add(fc_value_cache *cache, const fc_value_key *key, fc_value_maker *make,
                     void *context, fc_shared_value **out, fc_error *err) {
    forget(cache, key->run, key->exchange, key->digest);
    *FC_PUSH(entry, &cache->entries) = (entry){.run = key->run,
                                               .digest = key->digest,
                                               .type = fc_type_copy(key->type),
                                               .exchange = key->exchange,
                                               .users = 1};
    fc_lock_release(cache->lock);
    const fc_status status = make(context, out, err);
    fc_lock_take(cache->lock);
    if (status == FC_OK)
        find(cache, key)->value = *out;
    else
        remove_entry(cache, find(cache, key));
    fc_lock_wake(cache->lock);
    return status;
}

static bool await_maker(fc_value_cache *cache, fc_pulse pulse) {
    fc_lock_wait(cache->lock, BEAT_MS);
    fc_lock_release(cache->lock);
    const bool goes_on = fc_pulse_beat(pulse);
    fc_lock_take(cache->lock);
    return goes_on;
}

static fc_status get(fc_value_cache *cache, const fc_value_key *key, fc_value_maker *make,
                     void *context, fc_pulse pulse, fc_shared_value **out, fc_error *err) {
    entry *found;
    while ((found = find(cache, key)) && !found->value) {
        if (!await_maker(cache, pulse))
            return fc_fail(err, FC_ERR_STOPPED, "stopped while waiting for it");
    }
    if (!found) return add(cache, key, make, context, out, err);
    found->users++;
    if (key->exchange > found->exchange) {
        found->exchange = key->exchange;
        found->is_forgotten = false;
    }
    *out = found->value;
    return FC_OK;
}

fc_status fc_value_cache_get(fc_value_cache *cache, const fc_value_key *key, fc_value_maker *make,
                             void *context, fc_pulse pulse, fc_shared_value **out, fc_error *err) {
    *out = NULL;
    fc_lock_take(cache->lock);
    const fc_status status = get(cache, key, make, context, pulse, out, err);
    fc_lock_release(cache->lock);
    return status;
}

void fc_value_cache_release(fc_value_cache *cache, const fc_shared_value *value) {
    fc_lock_take(cache->lock);
    entry *held = entry_at(cache, 0);
    while (held->value != value)
        held++;
    assert(held->users > 0);
    if (--held->users == 0 && held->is_forgotten) remove_entry(cache, held);
    fc_lock_release(cache->lock);
}

void fc_value_cache_forget(fc_value_cache *cache, uint64_t run, int64_t exchange, uint64_t kept) {
    fc_lock_take(cache->lock);
    forget(cache, run, exchange, kept);
    fc_lock_release(cache->lock);
}
