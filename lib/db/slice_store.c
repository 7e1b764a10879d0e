#include "db/slice_store.h"

#include "base/thread.h"
#include "db/slice_answer.h"
#include "db/slice_cache.h"
#include "db/slice_spill.h"
#include "values/key.h"

/* All the answers of a costly source. */
typedef struct kept_scope {
    uint64_t scope;
    fc_slice_spill *spill;
} kept_scope;

struct fc_slice_store {
    fc_lock *lock; /* Never held while a source is asked, which may take any time. */
    fc_slice_cache *cache;
    fc_spill_memory spill_memory;
    fc_buffer kept; /* kept_scope */
};

/* Where a key's answer is among the batch's bytes. Its size is 0 until it is known. */
typedef struct answer {
    size_t offset, size;
    bool is_new;
} answer;

typedef struct batch {
    const fc_slice_source *source;
    const fc_column *keys;
    size_t count;
    answer *answers;
    fc_buffer bytes;
    fc_column *missing_keys;
    fc_column *fetched;
} batch;

fc_slice_store *fc_slice_store_new(size_t memory_bytes) {
    fc_slice_store *store = fc_alloc(1, sizeof *store);
    store->lock = fc_lock_new();
    store->cache = fc_slice_cache_new(memory_bytes);
    store->spill_memory.limit = memory_bytes / 4;
    return store;
}

void fc_slice_store_free(fc_slice_store *store) {
    if (!store) return;
    fc_slice_cache_free(store->cache);
    for (size_t i = 0; i < FC_ITEM_COUNT(kept_scope, &store->kept); i++)
        fc_slice_spill_free(FC_ITEMS(kept_scope, &store->kept)[i].spill);
    fc_buffer_free(&store->kept);
    fc_lock_free(store->lock);
    free(store);
}

void fc_slice_store_forget(fc_slice_store *store, uint64_t scope) {
    fc_lock_take(store->lock);
    for (size_t i = FC_ITEM_COUNT(kept_scope, &store->kept); i-- > 0;) {
        const kept_scope *kept = &FC_ITEMS(kept_scope, &store->kept)[i];
        if (kept->scope != scope) continue;
        fc_slice_spill_free(kept->spill);
        FC_REMOVE(kept_scope, &store->kept, i);
    }
    fc_lock_release(store->lock);
}

static fc_bytes bytes_of(const batch *work, size_t index) {
    const answer *at = &work->answers[index];
    return (fc_bytes){work->bytes.data + at->offset, at->size};
}

static fc_slice_spill *spill_of(fc_slice_store *store, uint64_t scope) {
    for (size_t i = 0; i < FC_ITEM_COUNT(kept_scope, &store->kept); i++) {
        const kept_scope *kept = &FC_ITEMS(kept_scope, &store->kept)[i];
        if (kept->scope == scope) return kept->spill;
    }
    fc_slice_spill *spill = fc_slice_spill_new(&store->spill_memory);
    *FC_PUSH(kept_scope, &store->kept) = (kept_scope){scope, spill};
    return spill;
}

static void take_answer(void *context, size_t index, fc_bytes bytes) {
    batch *work = context;
    work->answers[index] = (answer){work->bytes.size, .size = bytes.size};
    fc_buffer_append(&work->bytes, bytes.data, bytes.size);
}

static fc_status recall(fc_slice_store *store, batch *work, fc_error *err) {
    const uint64_t scope = work->source->scope;
    if (work->source->costly)
        return fc_slice_spill_find(spill_of(store, scope), work->keys, take_answer, work, err);
    for (size_t i = 0; i < work->count; i++)
        take_answer(work, i, fc_slice_cache_find(store->cache, scope, fc_key_bytes(work->keys, i)));
    return FC_OK;
}

static fc_status fetch_missing(batch *work, fc_error *err) {
    for (size_t i = 0; i < work->count; i++) {
        if (work->answers[i].size == 0) fc_key_add(work->missing_keys, fc_key_bytes(work->keys, i));
    }
    if (work->missing_keys->rows == 0) return FC_OK;
    const fc_slice_source *source = work->source;
    fc_failures failures = {0};
    const fc_status status =
        source->fetch(source->context, work->missing_keys, work->fetched, &failures, err);
    fc_answer_walk walk = {work->fetched, .failures = &failures};
    for (size_t i = 0; status == FC_OK && i < work->count; i++) {
        if (work->answers[i].size > 0) continue;
        const size_t offset = work->bytes.size;
        fc_answer_encode_next(&walk, &work->bytes);
        work->answers[i] = (answer){offset, work->bytes.size - offset, .is_new = true};
    }
    fc_failures_free(&failures);
    return status;
}

/* Runs share a lookup's answers, but not a failure that comes of one run's timeout or bounds. */
static void add_to_cache(fc_slice_cache *cache, uint64_t scope, fc_bytes key, fc_bytes bytes) {
    /* Another run may have asked for it meanwhile. */
    if (!fc_answer_names_a_flag(bytes) && fc_slice_cache_find(cache, scope, key).size == 0)
        fc_slice_cache_add(cache, scope, key, bytes);
}

static fc_status remember(fc_slice_store *store, batch *work, fc_error *err) {
    const uint64_t scope = work->source->scope;
    fc_slice_spill *spill = work->source->costly ? spill_of(store, scope) : NULL;
    fc_status status = FC_OK;
    for (size_t i = 0; status == FC_OK && i < work->count; i++) {
        if (!work->answers[i].is_new) continue;
        const fc_bytes key = fc_key_bytes(work->keys, i);
        if (spill)
            status = fc_slice_spill_add(spill, key, bytes_of(work, i), err);
        else
            add_to_cache(store->cache, scope, key, bytes_of(work, i));
    }
    return status;
}

/* The spill file is this machine's, so its trouble is no run's. */
static fc_status under_lock(fc_slice_store *store, batch *work,
                            fc_status (*act)(fc_slice_store *, batch *, fc_error *),
                            fc_error *err) {
    fc_lock_take(store->lock);
    const fc_status status = act(store, work, err);
    fc_lock_release(store->lock);
    return status == FC_OK ? FC_OK : FC_ERR_UNEQUIPPED;
}

fc_status fc_slice_store_get(fc_slice_store *store, const fc_slice_source *source,
                             const fc_column *keys, fc_column *values, fc_failures *failures,
                             fc_error *err) {
    batch work = {.source = source, .keys = keys, .count = keys->rows};
    work.missing_keys = fc_column_new(keys->type);
    work.fetched = fc_column_new(values->type);
    work.answers = fc_alloc(work.count, sizeof *work.answers);
    fc_buffer_reserve(&work.bytes, 1);
    fc_status status = under_lock(store, &work, recall, err);
    if (status == FC_OK) status = fetch_missing(&work, err);
    if (status == FC_OK) status = under_lock(store, &work, remember, err);
    for (size_t i = 0; status == FC_OK && i < work.count; i++)
        fc_answer_decode(bytes_of(&work, i), i, values, failures);
    free(work.answers);
    fc_buffer_free(&work.bytes);
    fc_column_free(work.missing_keys);
    fc_column_free(work.fetched);
    return status;
}
