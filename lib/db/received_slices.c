#include "db/received_slices.h"

#include "base/thread.h"
#include "db/slice_answer.h"
#include "db/slice_spill.h"
#include "values/key.h"

enum { KEYS_AHEAD = 8 };

struct fc_received_pool {
    fc_spill_memory memory;
    fc_lock *lock;
    fc_received_slices *first;
};

struct fc_received_slices {
    fc_received_pool *pool;
    char *run;
    uint64_t nonce;
    size_t step;

    /* Under the pool's lock. */
    fc_received_slices *next;
    size_t users;

    fc_lock *lock; /* For the rest. */
    int64_t version;
    fc_slice_spill *spill;
};

fc_received_pool *fc_received_pool_new(size_t memory_bytes) {
    fc_received_pool *pool = fc_alloc(1, sizeof *pool);
    pool->memory.limit = memory_bytes;
    pool->lock = fc_lock_new();
    return pool;
}

void fc_received_pool_free(fc_received_pool *pool) {
    if (pool) fc_lock_free(pool->lock);
    free(pool);
}

fc_received_slices *fc_received_slices_open(fc_received_pool *pool, const char *run, uint64_t nonce,
                                            size_t step) {
    fc_lock_take(pool->lock);
    fc_received_slices *at = pool->first;
    while (at && !(strcmp(at->run, run) == 0 && at->nonce == nonce && at->step == step))
        at = at->next;
    if (!at) {
        at = fc_alloc(1, sizeof *at);
        *at = (fc_received_slices){.pool = pool,
                                   .run = fc_strdup(run),
                                   .nonce = nonce,
                                   .step = step,
                                   .next = pool->first,
                                   .lock = fc_lock_new(),
                                   .spill = fc_slice_spill_new(&pool->memory)};
        pool->first = at;
    }
    at->users++;
    fc_lock_release(pool->lock);
    return at;
}

void fc_received_slices_close(fc_received_slices *received) {
    if (!received) return;
    fc_received_pool *pool = received->pool;
    fc_lock_take(pool->lock);
    const bool is_last = --received->users == 0;
    fc_received_slices **link = &pool->first;
    while (*link != received)
        link = &(*link)->next;
    if (is_last) *link = received->next;
    fc_lock_release(pool->lock);
    if (!is_last) return;
    fc_slice_spill_free(received->spill);
    fc_lock_free(received->lock);
    free(received->run);
    free(received);
}

/* Gives false for a version that has been left behind, as that of a late task is. */
static bool move_to(fc_received_slices *received, int64_t version) {
    if (version > received->version) fc_slice_spill_clear(received->spill);
    received->version = FC_MAX(received->version, version);
    return version == received->version;
}

typedef struct delivery {
    fc_buffer *found;
    fc_column *values;
    fc_failures *failures;
    size_t count;
} delivery;

static void deliver(void *context, size_t index, fc_bytes answer) {
    delivery *to = context;
    *FC_PUSH(size_t, to->found) = index;
    fc_answer_decode(answer, to->count++, to->values, to->failures);
}

void fc_received_slices_find(fc_received_slices *received, int64_t version, const fc_column *keys,
                             fc_buffer *found, fc_column *values, fc_failures *failures) {
    fc_error forgotten;
    fc_lock_take(received->lock);
    if (move_to(received, version))
        fc_slice_spill_find(received->spill, keys, deliver, &(delivery){found, values, failures, 0},
                            &forgotten);
    fc_lock_release(received->lock);
}

static void add_answers(fc_slice_spill *spill, const fc_column *keys, fc_answer_walk walk) {
    fc_buffer answer = {0};
    fc_error forgotten;
    for (size_t i = 0; i < keys->rows; i++) {
        if (i + KEYS_AHEAD < keys->rows)
            fc_slice_spill_expect(spill, fc_key_bytes(keys, i + KEYS_AHEAD));
        answer.size = 0;
        fc_answer_encode_next(&walk, &answer);
        if (!fc_answer_names_a_flag(fc_buffer_bytes(&answer)))
            fc_slice_spill_add(spill, fc_key_bytes(keys, i), fc_buffer_bytes(&answer), &forgotten);
    }
    fc_buffer_free(&answer);
}

void fc_received_slices_add(fc_received_slices *received, int64_t version, const fc_column *keys,
                            const fc_column *values, const fc_failures *failures) {
    fc_lock_take(received->lock);
    if (move_to(received, version))
        add_answers(received->spill, keys, (fc_answer_walk){values, .failures = failures});
    fc_lock_release(received->lock);
}
