#include "engine/child/pool.h"

#include <assert.h>
#include <pthread.h>
#include <unistd.h>

typedef struct place {
    fc_child *child; /* NULL if the place is free, or its child is being made. */
    bool is_busy;
    const fc_child_part *last_user; /* Only compared. */
    uint64_t last_part;
    fc_buffer freed_values; /* uint64_t: the serials of those that were freed while it was busy. */
} place;

struct fc_pool {
    fc_pool *next;
    uint64_t key;
    pid_t owner; /* A fork inherits the pool, but not its children. */
    size_t members;
    place *places; /* A child's index is that of its place. */
    size_t place_count;
};

/* Children and their indexes belong to the process, whichever runner or run needs them. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static fc_pool *pools;

fc_pool *fc_pool_join(uint64_t key) {
    pthread_mutex_lock(&lock);
    fc_pool *pool = pools;
    while (pool && (pool->key != key || pool->owner != getpid()))
        pool = pool->next;
    if (!pool) {
        pool = fc_alloc(1, sizeof *pool);
        *pool = (fc_pool){.next = pools, .key = key, .owner = getpid()};
        pools = pool;
    }
    pool->members++;
    pthread_mutex_unlock(&lock);
    return pool;
}

static void remove_pool(fc_pool *pool) {
    fc_pool **link = &pools;
    while (*link != pool)
        link = &(*link)->next;
    *link = pool->next;
    free(pool->places);
    free(pool);
}

/* Members leave one at a time, so there is at most one child too many. */
static fc_child *take_surplus(fc_pool *pool) {
    size_t children = 0;
    place *last_idle = NULL;
    for (size_t i = 0; i < pool->place_count; i++) {
        place *each = &pool->places[i];
        children += each->child || each->is_busy;
        if (each->child && !each->is_busy) last_idle = each;
    }
    if (children <= pool->members) return NULL;
    assert(last_idle);
    fc_child *child = last_idle->child;
    *last_idle = (place){0};
    return child;
}

void fc_pool_leave(fc_pool *pool) {
    pthread_mutex_lock(&lock);
    pool->members--;
    fc_child *surplus = take_surplus(pool);
    if (pool->members == 0) remove_pool(pool);
    pthread_mutex_unlock(&lock);
    fc_child_free(surplus);
}

/* The child that last served this caller, or this part, still holds its context and buffers. */
static int fitness(const place *each, const fc_child_part *part) {
    if (each->is_busy) return 0;
    if (!each->child) return 1;
    if (each->last_user == part) return 4;
    return each->last_part == part->id ? 3 : 2;
}

static size_t choose_place(fc_pool *pool, const fc_child_part *part) {
    size_t best = pool->place_count;
    int most = 0;
    for (size_t i = 0; i < pool->place_count; i++) {
        const int fits = fitness(&pool->places[i], part);
        if (fits <= most) continue;
        most = fits;
        best = i;
    }
    if (best < pool->place_count) return best;
    pool->places = fc_realloc(pool->places, ++pool->place_count, sizeof *pool->places);
    pool->places[best] = (place){0};
    return best;
}

static void release(fc_pool *pool, size_t index, fc_child *child) {
    pthread_mutex_lock(&lock);
    place *own = &pool->places[index];
    for (size_t i = 0; child && i < FC_ITEM_COUNT(uint64_t, &own->freed_values); i++)
        fc_child_close_value(child, FC_ITEMS(uint64_t, &own->freed_values)[i]);
    fc_buffer_free(&own->freed_values);
    own->child = child;
    own->is_busy = false;
    pthread_mutex_unlock(&lock);
}

fc_status fc_pool_borrow(fc_pool *pool, const fc_child_part *part, fc_child **out, fc_error *err) {
    pthread_mutex_lock(&lock);
    const size_t index = choose_place(pool, part);
    *out = pool->places[index].child;
    pool->places[index] =
        (place){.child = *out, .is_busy = true, .last_user = part, .last_part = part->id};
    pthread_mutex_unlock(&lock);
    const fc_status status = *out ? FC_OK : fc_child_new(index, out, err);
    if (status != FC_OK) release(pool, index, NULL);
    return status;
}

void fc_pool_give_back(fc_pool *pool, fc_child *child) {
    release(pool, child->index, child);
}

static fc_status name_value(void *value, void **out, fc_error *err) {
    (void)err;
    *out = value;
    return FC_OK;
}

static void close_everywhere(void *value) {
    fc_value_file file;
    fc_shared_value_file(value, &file);
    pthread_mutex_lock(&lock);
    for (fc_pool *pool = pools; pool; pool = pool->next) {
        for (size_t i = 0; pool->owner == getpid() && i < pool->place_count; i++) {
            place *each = &pool->places[i];
            if (each->is_busy)
                *FC_PUSH(uint64_t, &each->freed_values) = file.serial;
            else if (each->child)
                fc_child_close_value(each->child, file.serial);
        }
    }
    pthread_mutex_unlock(&lock);
}

void fc_pools_follow_value(fc_shared_value *value) {
    static const fc_attachment_kind notice = {name_value, close_everywhere};
    void *attached;
    fc_error never;
    fc_shared_value_attach(value, &notice, (fc_bytes){0}, value, &attached, &never);
}
