#include "queue/kafka/cache.h"

#include "base/file.h"

#include <pthread.h>
#include <sys/uio.h>
#include <unistd.h>

/* A record has one possible slot, so the index never grows. Its untouched pages cost no memory. */
enum { SLOT_COUNT = 1 << 17 };

typedef struct slot {
    int64_t offset, timestamp_ms;
    uint64_t place; /* Counted in all the bytes ever written; the file is a ring. */
    int32_t partition;
    uint32_t key_size, value_size;
    bool used;
} slot;

struct fc_kafka_cache {
    pthread_rwlock_t lock;
    FILE *file; /* Made for the first record. */
    uint64_t capacity, head;
    slot *slots;
};

fc_kafka_cache *fc_kafka_cache_new(size_t capacity_bytes) {
    fc_kafka_cache *cache = fc_alloc(1, sizeof *cache);
    pthread_rwlock_init(&cache->lock, NULL);
    cache->capacity = capacity_bytes;
    cache->slots = fc_alloc(SLOT_COUNT, sizeof(slot));
    return cache;
}

void fc_kafka_cache_free(fc_kafka_cache *cache) {
    if (!cache) return;
    if (cache->file) fclose(cache->file);
    pthread_rwlock_destroy(&cache->lock);
    free(cache->slots);
    free(cache);
}

/* A partition's records take consecutive slots, and steps of the golden ratio keep partitions far
 * from each other. */
static slot *slot_for(const fc_kafka_cache *cache, const fc_record *record) {
    const uint64_t step = (uint64_t)(SLOT_COUNT * 0.618034) | 1;
    return &cache->slots[((uint64_t)record->partition * step + record->offset) % SLOT_COUNT];
}

static bool holds(const fc_kafka_cache *cache, const slot *entry, const fc_record *record) {
    return entry->used && entry->partition == record->partition &&
           entry->offset == record->offset && cache->head - entry->place <= cache->capacity;
}

static void append(fc_kafka_cache *cache, slot *entry, const fc_record *record) {
    const size_t size = record->key.size + record->value.size;
    const uint64_t room = cache->capacity - cache->head % cache->capacity;
    const uint64_t place = cache->head + (size > room ? room : 0);
    const struct iovec parts[] = {
        {(void *)record->key.data, record->key.size},
        {(void *)record->value.data, record->value.size},
    };
    cache->head = place + size;
    const ssize_t written =
        pwritev(fileno(cache->file), parts, 2, (off_t)(place % cache->capacity));
    *entry = (slot){
        .offset = record->offset,
        .timestamp_ms = record->timestamp_ms,
        .place = place,
        .partition = record->partition,
        .key_size = (uint32_t)record->key.size,
        .value_size = (uint32_t)record->value.size,
        .used = written == (ssize_t)size,
    };
}

void fc_kafka_cache_put(fc_kafka_cache *cache, const fc_record *record) {
    if (record->header_count || record->key.size + record->value.size > cache->capacity) return;
    fc_error ignored;
    slot *entry = slot_for(cache, record);
    pthread_rwlock_wrlock(&cache->lock);
    if (!holds(cache, entry, record) &&
        (cache->file || fc_temp_file(&cache->file, &ignored) == FC_OK))
        append(cache, entry, record);
    pthread_rwlock_unlock(&cache->lock);
}

bool fc_kafka_cache_get(fc_kafka_cache *cache, fc_record *record, fc_buffer *storage) {
    pthread_rwlock_rdlock(&cache->lock);
    const slot entry = *slot_for(cache, record);
    bool found = holds(cache, &entry, record);
    if (found) {
        const size_t size = (size_t)entry.key_size + entry.value_size;
        storage->size = 0;
        found = pread(fileno(cache->file), fc_buffer_extend(storage, size), size,
                      (off_t)(entry.place % cache->capacity)) == (ssize_t)size;
    }
    pthread_rwlock_unlock(&cache->lock);
    if (!found) return false;
    record->timestamp_ms = entry.timestamp_ms;
    record->key = (fc_bytes){storage->data, entry.key_size};
    record->value = (fc_bytes){storage->data + entry.key_size, entry.value_size};
    return true;
}

void fc_kafka_cache_clear(fc_kafka_cache *cache) {
    pthread_rwlock_wrlock(&cache->lock);
    cache->head = (cache->head / cache->capacity + 2) * cache->capacity; /* All is now too old. */
    if (cache->file) fclose(cache->file);
    cache->file = NULL;
    pthread_rwlock_unlock(&cache->lock);
}
