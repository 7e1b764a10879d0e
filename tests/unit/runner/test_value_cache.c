#include "support/support.h"

#include "base/thread.h"
#include "runner/value_cache.h"
#include "support/random_values.h"

#include <stdatomic.h>

typedef struct fixture {
    fc_value_cache *cache;
    fc_column *column;
    atomic_int made, freed, failures_left;
} fixture;

static int set_up(void **state) {
    fixture *f = *state = fc_alloc(1, sizeof *f);
    f->cache = fc_value_cache_new();
    f->column = fc_test_new_column("int32");
    fc_random_rows(&(fc_random){1}, f->column, 1);
    return 0;
}

static int tear_down(void **state) {
    fixture *f = *state;
    fc_value_cache_free(f->cache);
    const int left = f->made - f->freed;
    fc_column_free(f->column);
    free(f);
    return left;
}

static fc_status count_made(void *context, void **out, fc_error *err) {
    (void)err;
    ((fixture *)(*out = context))->made++;
    return FC_OK;
}

static void count_freed(void *context) {
    ((fixture *)context)->freed++;
}

static fc_status make(void *context, fc_shared_value **out, fc_error *err) {
    static const fc_attachment_kind counter = {count_made, count_freed};
    fixture *f = context;
    fc_sleep_ms(5); /* So that other threads come meanwhile. */
    if (f->failures_left-- > 0) return fc_fail(err, FC_ERR_GONE, "lost");
    void *attached;
    const fc_status status = fc_shared_value_take_row(f->column->type, f->column, out, err);
    if (status != FC_OK) return status;
    return fc_shared_value_attach(*out, &counter, (fc_bytes){0}, f, &attached, err);
}

static fc_shared_value *get(fixture *f, uint64_t run, uint64_t digest, int64_t exchange) {
    const fc_value_key key = {run, digest, f->column->type, exchange};
    fc_shared_value *value;
    fc_error err;
    fc_value_cache_get(f->cache, &key, make, f, (fc_pulse){0}, &value, &err);
    return value;
}

static void use(fixture *f, uint64_t run, uint64_t digest, int64_t exchange) {
    fc_value_cache_release(f->cache, get(f, run, digest, exchange));
}

static fc_status use_if_made(void *context, fc_error *err) {
    fixture *f = context;
    const fc_shared_value *value = get(f, 1, 7, 1);
    if (!value) return fc_fail(err, FC_ERR_GONE, "not made");
    fc_value_cache_release(f->cache, value);
    return FC_OK;
}

static void threads_share_one_value_but_not_a_failure_to_make_it(void **state) {
    fixture *f = *state;
    enum { THREADS = 8 };
    fc_errand *errands = fc_alloc(THREADS, sizeof *errands);
    fc_error err;
    f->failures_left = 2;
    for (size_t i = 0; i < THREADS; i++)
        fc_errand_start(&errands[i], use_if_made, f);
    int failed = 0;
    for (size_t i = 0; i < THREADS; i++)
        failed += fc_errand_wait(&errands[i], &err) != FC_OK;
    free(errands);
    assert_int_equal(failed, 2);
    assert_int_equal(f->made, 1);
}

static void runs_share_nothing_even_under_one_digest(void **state) {
    fixture *f = *state;
    use(f, 1, 7, 1);
    use(f, 2, 7, 5);
    assert_int_equal(f->made, 2);
    fc_value_cache_forget(f->cache, 2, INT64_MAX, 0);
    use(f, 1, 7, 1);
    assert_int_equal(f->made, 2);
    assert_int_equal(f->freed, 1);
}

static void a_value_lasts_until_its_exchange_is_over_and_nobody_uses_it(void **state) {
    fixture *f = *state;
    use(f, 1, 7, 1);
    use(f, 1, 7, 2); /* An unchanged context is not fetched again. */
    assert_int_equal(f->made, 1);
    const fc_shared_value *held = get(f, 1, 8, 2);
    assert_int_equal(f->freed, 0);
    use(f, 1, 9, 3);
    assert_int_equal(f->freed, 1);
    fc_value_cache_release(f->cache, held);
    assert_int_equal(f->freed, 2);
    fc_value_cache_forget(f->cache, 1, 4, 9);
    assert_int_equal(f->freed, 2);
}

#define cache_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        cache_test(threads_share_one_value_but_not_a_failure_to_make_it),
        cache_test(runs_share_nothing_even_under_one_digest),
        cache_test(a_value_lasts_until_its_exchange_is_over_and_nobody_uses_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
