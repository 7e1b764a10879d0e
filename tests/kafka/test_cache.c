#include "base/random.h"
#include "broker.h"

#include <stdio.h>

enum { CAPACITY = 10000, LARGEST = 900, COUNT = 500 };

static size_t size_of(int64_t offset) {
    return fc_random_derive(7, (uint64_t)offset) % LARGEST;
}

static void put(fc_kafka_cache *cache, int32_t partition, int64_t offset) {
    char key[32];
    snprintf(key, sizeof key, "%d/%d", partition, (int)offset);
    fc_buffer value = {0};
    fc_record record = {.partition = partition, .offset = offset, .key = fc_bytes_of(key)};
    make_noise(record.key, size_of(offset), &value);
    record.value = fc_buffer_bytes(&value);
    fc_kafka_cache_put(cache, &record);
    fc_buffer_free(&value);
}

/* Checks the record if it is there. */
static bool has(fc_kafka_cache *cache, int32_t partition, int64_t offset) {
    char key[32];
    snprintf(key, sizeof key, "%d/%d", partition, (int)offset);
    fc_buffer storage = {0};
    fc_record record = {.partition = partition, .offset = offset};
    const bool found = fc_kafka_cache_get(cache, &record, &storage);
    if (found) {
        assert_true(fc_bytes_equal(record.key, fc_bytes_of(key)));
        assert_int_equal(record.value.size, size_of(offset));
        assert_true(is_noise(&record));
    }
    fc_buffer_free(&storage);
    return found;
}

static void it_keeps_the_newest_records_whole_within_its_capacity(void **state) {
    (void)state;
    fc_kafka_cache *cache = fc_kafka_cache_new(CAPACITY);
    for (int64_t newest = 0; newest < COUNT; newest++) {
        put(cache, 1, newest);
        size_t bytes = 0;
        for (int64_t offset = newest; offset >= 0; offset--) {
            bytes += size_of(offset);
            const bool found = has(cache, 1, offset);
            if (bytes < CAPACITY - 2 * LARGEST) assert_true(found);
            if (bytes > CAPACITY) assert_false(found);
        }
        assert_false(has(cache, 0, newest));
    }
    fc_kafka_cache_free(cache);
}

static void clearing_forgets_everything(void **state) {
    (void)state;
    fc_kafka_cache *cache = fc_kafka_cache_new(CAPACITY);
    put(cache, 0, 1);
    fc_kafka_cache_clear(cache);
    assert_false(has(cache, 0, 1));
    put(cache, 0, 2);
    assert_false(has(cache, 0, 1));
    assert_true(has(cache, 0, 2));
    fc_kafka_cache_free(cache);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_keeps_the_newest_records_whole_within_its_capacity),
        cmocka_unit_test(clearing_forgets_everything),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
