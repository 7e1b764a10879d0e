#include "support/support.h"

#include "base/random.h"
#include "db/slice_store.h"
#include "values/key.h"

#include <stdio.h>

#define KEY_COUNT 20000

/* Gives a text that depends on scope and key, and fails for every seventh key. */
typedef struct counted {
    fc_slice_source source;
    unsigned fetches[KEY_COUNT];
} counted;

static const char *describe(uint64_t scope, int32_t key, char text[256]) {
    snprintf(text, 256, "%d/%*d", (int)scope, key % 200, key);
    return text;
}

static fc_status fetch(void *context, const fc_column *asked, fc_column *values,
                       fc_failures *failures, fc_error *err) {
    counted *self = context;
    const int32_t *keys = FC_ITEMS(int32_t, &asked->data);
    const size_t count = asked->rows;
    char text[256];
    (void)err;
    for (size_t i = 0; i < count; i++) {
        self->fetches[keys[i]]++;
        describe(self->source.scope, keys[i], text);
        if (keys[i] % 7 == 0) {
            fc_failures_add(failures, i, text);
        } else {
            fc_column_add_text(values, fc_bytes_of(text));
            fc_column_end_row(values);
        }
    }
    return FC_OK;
}

static counted *new_source(uint64_t scope, bool costly) {
    counted *self = fc_alloc(1, sizeof *self);
    self->source = (fc_slice_source){scope, costly, fetch, self};
    return self;
}

/* Asks for key k with the chance min(1, head / (k + 1)), as Zipf's law does, and checks all. */
static void ask(fc_slice_store *store, counted *from, uint64_t head, fc_random *random) {
    fc_error err;
    fc_column *batch = fc_key_column_new(FC_INT32);
    for (int32_t key = 0; key < KEY_COUNT; key++)
        if (fc_random_below(random, (uint64_t)key + 1) < head)
            fc_key_add(batch, (fc_bytes){(const uint8_t *)&key, sizeof key});
    const int32_t *keys = FC_ITEMS(int32_t, &batch->data);
    const size_t count = batch->rows;

    fc_column *values = fc_column_new_texts();
    fc_failures failures = {0};
    assert_ok(fc_slice_store_get(store, &from->source, batch, values, &failures, &err));
    assert_int_equal(values->rows + failures.count, count);
    char text[256];
    for (size_t i = 0, failure = 0; i < count; i++) {
        describe(from->source.scope, keys[i], text);
        if (keys[i] % 7 == 0) {
            assert_int_equal(fc_failures_position(&failures, failure), i);
            assert_string_equal(fc_failures_cause(&failures, failure++), text);
        } else {
            assert_true(fc_bytes_equal(fc_column_text(values, i - failure), fc_bytes_of(text)));
        }
    }
    fc_failures_free(&failures);
    fc_column_free(values);
    fc_column_free(batch);
}

static void answers_are_the_sources_at_every_size(void **state) {
    static const size_t sizes[] = {0, 2000, 50000, 10 * FC_MIB};
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(sizes); i++) {
        fc_random random = {i};
        fc_slice_store *store = fc_slice_store_new(sizes[i]);
        counted *sources[] = {new_source(1, false), new_source(2, true), new_source(3, true)};
        for (int step = 0; step < 100; step++) {
            counted *from = sources[fc_random_below(&random, 3)];
            if (fc_random_below(&random, 8) == 0) fc_slice_store_forget(store, from->source.scope);
            ask(store, from, fc_random_below(&random, 40), &random);
        }
        for (size_t j = 0; j < FC_COUNT_OF(sources); j++)
            free(sources[j]);
        fc_slice_store_free(store);
    }
}

static void a_costly_key_is_fetched_once_until_its_scope_is_forgotten(void **state) {
    (void)state;
    fc_random random = {1};
    fc_slice_store *store = fc_slice_store_new(10000);
    counted *kept = new_source(1, true), *forgotten = new_source(2, true);
    for (int round = 0; round < 2; round++) {
        ask(store, forgotten, KEY_COUNT, &random);
        ask(store, kept, KEY_COUNT, &random);
        fc_slice_store_forget(store, forgotten->source.scope);
    }
    for (size_t key = 0; key < KEY_COUNT; key++) {
        assert_int_equal(kept->fetches[key], 1);
        assert_int_equal(forgotten->fetches[key], 2);
    }
    free(kept);
    free(forgotten);
    fc_slice_store_free(store);
}

static void hot_keys_stay_within_the_bound(void **state) {
    (void)state;
    const size_t bound = 200000;
    fc_random random = {2};
    fc_slice_store *store = fc_slice_store_new(bound);
    counted *from = new_source(1, false);
    for (int step = 0; step < 200; step++)
        ask(store, from, 50, &random);
    for (size_t key = 0; key < 50; key++)
        assert_int_equal(from->fetches[key], 1);

    memset(from->fetches, 0, sizeof from->fetches);
    ask(store, from, KEY_COUNT, &random);
    size_t kept_bytes = 0;
    char text[256];
    for (int32_t key = 0; key < KEY_COUNT; key++)
        if (from->fetches[key] == 0) kept_bytes += strlen(describe(1, key, text));
    assert_in_range(kept_bytes, bound / 4, bound);
    free(from);
    fc_slice_store_free(store);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(answers_are_the_sources_at_every_size),
        cmocka_unit_test(a_costly_key_is_fetched_once_until_its_scope_is_forgotten),
        cmocka_unit_test(hot_keys_stay_within_the_bound),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
