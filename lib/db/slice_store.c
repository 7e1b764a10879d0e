#include "db/slice_store.h"

#include "base/thread.h"
#include "db/slice_cache.h"
#include "db/slice_spill.h"
#include "values/column_codec.h"
#include "values/key.h"

struct fc_slice_store {
    fc_lock *lock; /* Never held while a source is asked, which may take any time. */
    fc_slice_cache *cache;
    fc_slice_spill spill;
};

/* An answer is one of these bytes, and then an encoded row or a cause with its terminator. */
enum { ANSWER_VALUE, ANSWER_FAILURE };

/* Where a key's answer is among the batch's bytes. Its size is 0 until it is known. */
typedef struct answer {
    size_t offset, size;
    bool was_cached, is_new;
} answer;

typedef struct batch {
    const fc_slice_source *source;
    const fc_column *keys;
    size_t count;
    answer *answers;
    fc_buffer bytes;
    fc_column *missing_keys;
    fc_column *fetched; /* The values of the new answers, which then need no decoding. */
} batch;

fc_slice_store *fc_slice_store_new(size_t memory_bytes) {
    fc_slice_store *store = fc_alloc(1, sizeof *store);
    store->lock = fc_lock_new();
    store->cache = fc_slice_cache_new(memory_bytes);
    return store;
}

void fc_slice_store_free(fc_slice_store *store) {
    if (!store) return;
    fc_slice_cache_free(store->cache);
    fc_slice_spill_close(&store->spill);
    fc_lock_free(store->lock);
    free(store);
}

void fc_slice_store_forget(fc_slice_store *store, uint64_t scope) {
    fc_lock_take(store->lock);
    fc_slice_cache_forget(store->cache, scope);
    fc_slice_spill_forget(&store->spill, scope);
    fc_lock_release(store->lock);
}

static fc_bytes bytes_of(const batch *work, size_t index) {
    const answer *at = &work->answers[index];
    return (fc_bytes){work->bytes.data + at->offset, at->size};
}

static int32_t number_of(const batch *work, size_t index) {
    return FC_ITEMS(const int32_t, &work->keys->data)[index];
}

static fc_status recall(fc_slice_store *store, batch *work, fc_error *err) {
    const uint64_t scope = work->source->scope;
    for (size_t i = 0; i < work->count; i++) {
        const fc_bytes key = fc_key_bytes(work->keys, i);
        const fc_bytes cached = fc_slice_cache_find(store->cache, scope, key);
        answer *at = &work->answers[i];
        *at = (answer){work->bytes.size, cached.size, .was_cached = cached.size > 0};
        fc_buffer_append(&work->bytes, cached.data, cached.size);
        if (!at->was_cached && work->source->costly) {
            const fc_status status =
                fc_slice_spill_find(&store->spill, scope, number_of(work, i), &work->bytes, err);
            if (status != FC_OK) return status;
            at->size = work->bytes.size - at->offset;
        }
        if (at->size == 0) fc_key_add(work->missing_keys, key);
    }
    return FC_OK;
}

static fc_status fetch_missing(batch *work, fc_error *err) {
    const fc_slice_source *source = work->source;
    fc_column *values = work->fetched;
    fc_failures failures = {0};
    fc_status status = source->fetch(source->context, work->missing_keys, values, &failures, err);

    size_t row = 0, failure = 0;
    for (size_t i = 0; status == FC_OK && i < work->count; i++) {
        answer *at = &work->answers[i];
        if (at->size > 0) continue;
        at->offset = work->bytes.size;
        if (failure < failures.count && fc_failures_position(&failures, failure) == row + failure) {
            const char *cause = fc_failures_cause(&failures, failure++);
            *FC_PUSH(uint8_t, &work->bytes) = ANSWER_FAILURE;
            fc_buffer_append(&work->bytes, cause, strlen(cause) + 1);
        } else {
            *FC_PUSH(uint8_t, &work->bytes) = ANSWER_VALUE;
            fc_column_encode(values, row++, 1, &work->bytes);
        }
        at->size = work->bytes.size - at->offset;
        at->is_new = true;
    }
    fc_failures_free(&failures);
    return status;
}

/* Runs share a lookup's answers, but not a failure that comes of one run's timeout or bounds. */
static bool names_a_flag(fc_bytes bytes) {
    return bytes.data[0] == ANSWER_FAILURE && strstr((const char *)bytes.data + 1, "(--client-");
}

static fc_status remember(fc_slice_store *store, batch *work, fc_error *err) {
    const uint64_t scope = work->source->scope;
    fc_status status = FC_OK;
    for (size_t i = 0; status == FC_OK && i < work->count; i++) {
        const fc_bytes key = fc_key_bytes(work->keys, i);
        if (work->answers[i].is_new && work->source->costly)
            status = fc_slice_spill_add(&store->spill, scope, number_of(work, i), bytes_of(work, i),
                                        err);
        if (!work->source->costly && names_a_flag(bytes_of(work, i))) continue;
        /* Another run may have asked for it meanwhile. */
        if (!work->answers[i].was_cached && fc_slice_cache_find(store->cache, scope, key).size == 0)
            fc_slice_cache_add(store->cache, scope, key, bytes_of(work, i));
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

static fc_status deliver(const batch *work, fc_column *values, fc_failures *failures,
                         fc_error *err) {
    fc_status status = FC_OK;
    for (size_t i = 0, fetched = 0; status == FC_OK && i < work->count; i++) {
        const fc_bytes bytes = bytes_of(work, i);
        if (bytes.data[0] == ANSWER_FAILURE) {
            fc_failures_add(failures, i, (const char *)bytes.data + 1);
        } else if (work->answers[i].is_new) {
            fc_column_append(values, work->fetched, fetched++, 1);
        } else {
            fc_wire in = fc_wire_over((fc_bytes){bytes.data + 1, bytes.size - 1});
            status = fc_column_decode(&in, values, err);
        }
    }
    return status;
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
    if (status == FC_OK && work.missing_keys->rows > 0) status = fetch_missing(&work, err);
    if (status == FC_OK) status = under_lock(store, &work, remember, err);
    if (status == FC_OK) status = deliver(&work, values, failures, err);
    free(work.answers);
    fc_buffer_free(&work.bytes);
    fc_column_free(work.missing_keys);
    fc_column_free(work.fetched);
    return status;
}
