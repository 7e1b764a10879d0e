#include "db/slice_store.h"

#include "codec/column_codec.h"
#include "db/slice_cache.h"
#include "db/slice_spill.h"

struct fc_slice_store {
    fc_slice_cache *cache;
    fc_slice_spill spill;
};

/* An answer is one of these bytes, and then an encoded row or a cause with its terminator. */
enum { ANSWER_VALUE, ANSWER_FAILURE };

/* Where a key's answer is: in the cache, in the batch's `fresh` bytes, or nowhere yet. */
typedef struct answer {
    const uint8_t *cached;
    size_t offset, size;
} answer;

typedef struct batch {
    const fc_slice_source *source;
    const int32_t *keys;
    size_t count;
    answer *answers;
    fc_buffer fresh;
    fc_buffer missing_keys;
} batch;

fc_slice_store *fc_slice_store_new(size_t memory_bytes) {
    fc_slice_store *store = fc_alloc(1, sizeof *store);
    store->cache = fc_slice_cache_new(memory_bytes);
    return store;
}

void fc_slice_store_free(fc_slice_store *store) {
    if (!store) return;
    fc_slice_cache_free(store->cache);
    fc_slice_spill_close(&store->spill);
    free(store);
}

void fc_slice_store_forget(fc_slice_store *store, uint64_t scope) {
    fc_slice_cache_forget(store->cache, scope);
    fc_slice_spill_forget(&store->spill, scope);
}

static fc_bytes bytes_of(const batch *work, size_t index) {
    const answer *at = &work->answers[index];
    return (fc_bytes){at->cached ? at->cached : work->fresh.data + at->offset, at->size};
}

static fc_status recall(fc_slice_store *store, batch *work, fc_error *err) {
    const uint64_t scope = work->source->scope;
    for (size_t i = 0; i < work->count; i++) {
        const fc_bytes cached = fc_slice_cache_find(store->cache, scope, work->keys[i]);
        answer *at = &work->answers[i];
        *at = (answer){cached.data, work->fresh.size, cached.size};
        if (!at->cached && work->source->costly) {
            const fc_status status =
                fc_slice_spill_find(&store->spill, scope, work->keys[i], &work->fresh, err);
            if (status != FC_OK) return status;
            at->size = work->fresh.size - at->offset;
        }
        if (at->size == 0) *FC_PUSH(int32_t, &work->missing_keys) = work->keys[i];
    }
    return FC_OK;
}

static fc_status fetch_missing(fc_slice_store *store, batch *work, const fc_type *type,
                               fc_error *err) {
    const fc_slice_source *source = work->source;
    fc_column *values = fc_column_new(type);
    fc_failures failures = {0};
    fc_status status =
        source->fetch(source->context, FC_ITEMS(int32_t, &work->missing_keys),
                      FC_ITEM_COUNT(int32_t, &work->missing_keys), values, &failures, err);

    size_t row = 0, failure = 0;
    for (size_t i = 0; status == FC_OK && i < work->count; i++) {
        answer *at = &work->answers[i];
        if (at->size > 0) continue;
        at->offset = work->fresh.size;
        if (failure < failures.count && fc_failures_position(&failures, failure) == row + failure) {
            const char *cause = fc_failures_cause(&failures, failure++);
            *FC_PUSH(uint8_t, &work->fresh) = ANSWER_FAILURE;
            fc_buffer_append(&work->fresh, cause, strlen(cause) + 1);
        } else {
            *FC_PUSH(uint8_t, &work->fresh) = ANSWER_VALUE;
            fc_column_encode(values, row++, 1, &work->fresh);
        }
        at->size = work->fresh.size - at->offset;
        if (source->costly)
            status = fc_slice_spill_add(&store->spill, source->scope, work->keys[i],
                                        bytes_of(work, i), err);
    }
    fc_failures_free(&failures);
    fc_column_free(values);
    return status;
}

static fc_status deliver(const batch *work, fc_column *values, fc_failures *failures,
                         fc_error *err) {
    fc_status status = FC_OK;
    for (size_t i = 0; status == FC_OK && i < work->count; i++) {
        const fc_bytes bytes = bytes_of(work, i);
        if (bytes.data[0] == ANSWER_FAILURE) {
            fc_failures_add(failures, i, (const char *)bytes.data + 1);
        } else {
            fc_wire in = fc_wire_over((fc_bytes){bytes.data + 1, bytes.size - 1});
            status = fc_column_decode(&in, values, err);
        }
    }
    return status;
}

fc_status fc_slice_store_get(fc_slice_store *store, const fc_slice_source *source,
                             const int32_t *keys, size_t count, fc_column *values,
                             fc_failures *failures, fc_error *err) {
    batch work = {.source = source, .keys = keys, .count = count};
    work.answers = fc_alloc(count, sizeof *work.answers);
    fc_buffer_reserve(&work.fresh, 1);
    fc_status status = recall(store, &work, err);
    if (status == FC_OK && work.missing_keys.size > 0)
        status = fetch_missing(store, &work, values->type, err);
    if (status == FC_OK) status = deliver(&work, values, failures, err);

    /* Last, because adding evicts entries that the answers point into. */
    for (size_t i = 0; status == FC_OK && i < count; i++) {
        if (!work.answers[i].cached)
            fc_slice_cache_add(store->cache, source->scope, keys[i], bytes_of(&work, i));
    }
    free(work.answers);
    fc_buffer_free(&work.fresh);
    fc_buffer_free(&work.missing_keys);
    return status;
}
