#include "runner/job_cache.h"

#include "base/thread.h"

/* An idle computation may be a process, and one with TensorFlow in it is a large one. */
enum { MOST_IDLE_WEIGHT = 64, GRAPH_WEIGHT = 8 };

typedef struct entry {
    uint64_t digest;
    fc_job *job;
    size_t users;
} entry;

typedef struct spare {
    const fc_job *job;
    const fc_computation_spec *spec;
    fc_computation *computation;
} spare;

struct fc_job_cache {
    fc_lock *lock;
    fc_buffer entries;
    fc_buffer spares; /* The oldest first. */
    int weight;
};

fc_job_cache *fc_job_cache_new(void) {
    fc_job_cache *cache = fc_alloc(1, sizeof *cache);
    cache->lock = fc_lock_new();
    return cache;
}

void fc_job_cache_free(fc_job_cache *cache) {
    fc_buffer_free(&cache->entries);
    fc_buffer_free(&cache->spares);
    fc_lock_free(cache->lock);
    free(cache);
}

static int weight_of(const fc_computation_spec *spec) {
    return spec->graph.size ? GRAPH_WEIGHT : 1;
}

static fc_computation *take_spare_at(fc_job_cache *cache, size_t index) {
    const spare taken = FC_ITEMS(spare, &cache->spares)[index];
    FC_REMOVE(spare, &cache->spares, index);
    cache->weight -= weight_of(taken.spec);
    return taken.computation;
}

const fc_job *fc_job_cache_find(fc_job_cache *cache, uint64_t digest) {
    const fc_job *job = NULL;
    fc_lock_take(cache->lock);
    for (size_t i = 0; !job && i < FC_ITEM_COUNT(entry, &cache->entries); i++) {
        entry *each = &FC_ITEMS(entry, &cache->entries)[i];
        if (each->digest != digest) continue;
        each->users++;
        job = each->job;
    }
    fc_lock_release(cache->lock);
    return job;
}

const fc_job *fc_job_cache_add(fc_job_cache *cache, uint64_t digest, fc_job *job) {
    fc_lock_take(cache->lock);
    *FC_PUSH(entry, &cache->entries) = (entry){digest, job, 1};
    fc_lock_release(cache->lock);
    return job;
}

static void remove_entry(fc_job_cache *cache, size_t index) {
    fc_job *job = FC_ITEMS(entry, &cache->entries)[index].job;
    for (size_t i = FC_ITEM_COUNT(spare, &cache->spares); i-- > 0;) {
        if (FC_ITEMS(spare, &cache->spares)[i].job == job)
            fc_computation_close(take_spare_at(cache, i));
    }
    fc_job_free(job);
    FC_REMOVE(entry, &cache->entries, index);
}

void fc_job_cache_release(fc_job_cache *cache, const fc_job *job) {
    fc_lock_take(cache->lock);
    for (size_t i = FC_ITEM_COUNT(entry, &cache->entries); i-- > 0;) {
        entry *each = &FC_ITEMS(entry, &cache->entries)[i];
        if (each->job == job && --each->users == 0) remove_entry(cache, i);
    }
    fc_lock_release(cache->lock);
}

void fc_job_cache_keep(fc_job_cache *cache, fc_program *program) {
    fc_lock_take(cache->lock);
    for (size_t i = 0; program->job && i < program->job->computation_count; i++) {
        const fc_job_part *each = &program->job->computations[i];
        fc_computation **opened = &program->opened[each->step][each->part];
        if (!*opened) continue;
        *FC_PUSH(spare, &cache->spares) = (spare){program->job, each->spec, *opened};
        *opened = NULL;
        cache->weight += weight_of(each->spec);
    }
    while (cache->weight > MOST_IDLE_WEIGHT)
        fc_computation_close(take_spare_at(cache, 0));
    fc_lock_release(cache->lock);
}

fc_computation *fc_job_cache_take(void *cache, const fc_computation_spec *spec) {
    fc_job_cache *self = cache;
    fc_computation *found = NULL;
    fc_lock_take(self->lock);
    for (size_t i = FC_ITEM_COUNT(spare, &self->spares); !found && i-- > 0;) {
        if (FC_ITEMS(spare, &self->spares)[i].spec == spec) found = take_spare_at(self, i);
    }
    fc_lock_release(self->lock);
    return found;
}
