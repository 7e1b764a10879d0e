#include "support/support.h"

#include "db/received_slices.h"
#include "values/key.h"

#include <malloc.h>
#include <stdio.h>

enum { BATCH = 500 };

static fc_column *new_keys(fc_dtype dtype, const int64_t *numbers, size_t count) {
    fc_column *keys = fc_key_column_new(dtype);
    for (size_t i = 0; i < count; i++) {
        char text[32];
        snprintf(text, sizeof text, "%.*d", numbers[i] ? 1 + (int)numbers[i] % 9 : 0,
                 (int)numbers[i]);
        fc_key_add(keys, dtype == FC_STR ? fc_bytes_of(text)
                                         : (fc_bytes){(const uint8_t *)&numbers[i], 8});
    }
    return keys;
}

/* The key k has the row 3k + version, but every seventh fails. */
static void add(fc_received_slices *received, int64_t version, fc_dtype dtype,
                const int64_t *numbers, size_t count) {
    fc_column *keys = new_keys(dtype, numbers, count), *values = fc_key_column_new(FC_INT64);
    fc_failures failures = {0};
    for (size_t i = 0; i < count; i++) {
        const int64_t row = 3 * numbers[i] + version;
        if (numbers[i] % 7 == 6)
            fc_failures_add(&failures, i, "no row");
        else
            fc_key_add(values, (fc_bytes){(const uint8_t *)&row, sizeof row});
    }
    fc_received_slices_add(received, version, keys, values, &failures);
    fc_failures_free(&failures);
    fc_column_free(values);
    fc_column_free(keys);
}

/* Checks what it finds, and gives how many. `is_found` may be NULL. */
static size_t find(fc_received_slices *received, int64_t version, fc_dtype dtype,
                   const int64_t *numbers, size_t count, bool *is_found) {
    fc_column *keys = new_keys(dtype, numbers, count), *values = fc_key_column_new(FC_INT64);
    fc_failures failures = {0};
    fc_buffer found = {0};
    fc_received_slices_find(received, version, keys, &found, values, &failures);
    const size_t total = FC_ITEM_COUNT(size_t, &found);
    assert_int_equal(values->rows + failures.count, total);
    for (size_t i = 0, failed = 0; i < total; i++) {
        const size_t index = FC_ITEMS(size_t, &found)[i];
        if (is_found) is_found[index] = true;
        if (numbers[index] % 7 == 6) {
            assert_int_equal(fc_failures_position(&failures, failed), i);
            assert_string_equal(fc_failures_cause(&failures, failed++), "no row");
        } else {
            assert_int_equal(FC_ITEMS(int64_t, &values->data)[i - failed],
                             3 * numbers[index] + version);
        }
    }
    fc_buffer_free(&found);
    fc_failures_free(&failures);
    fc_column_free(values);
    fc_column_free(keys);
    return total;
}

static void check_against_a_set(size_t memory_bytes, fc_dtype dtype, size_t key_count) {
    fc_random random = {memory_bytes};
    fc_received_pool *pool = fc_received_pool_new(memory_bytes);
    fc_received_slices *received = fc_received_slices_open(pool, "run", 1, 0);
    bool *is_added = fc_alloc(key_count, sizeof *is_added);
    for (size_t done = 0; done < 3 * key_count; done += BATCH) {
        int64_t numbers[BATCH];
        bool is_found[BATCH] = {0};
        for (size_t i = 0; i < BATCH; i++)
            numbers[i] = (int64_t)fc_random_below(&random, key_count);
        find(received, 0, dtype, numbers, BATCH, is_found);
        for (size_t i = 0; i < BATCH; i++)
            assert_int_equal(is_found[i], is_added[numbers[i]]);
        add(received, 0, dtype, numbers, BATCH / 2);
        for (size_t i = 0; i < BATCH / 2; i++)
            is_added[numbers[i]] = true;
    }
    free(is_added);
    fc_received_slices_close(received);
    fc_received_pool_free(pool);
}

static void just_what_was_added_is_found_whatever_the_memory(void **state) {
    (void)state;
    check_against_a_set(0, FC_INT64, 500);
    for (size_t bytes = 16 * FC_KIB; bytes <= 4 * FC_MIB; bytes *= 16) {
        check_against_a_set(bytes, FC_INT64, 10000);
        check_against_a_set(bytes, FC_STR, 10000);
    }
}

static size_t heap_bytes(void) {
    const struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

static void memory_stays_within_the_bound(void **state) {
    (void)state;
    const size_t bound = 2 * FC_MIB, before = heap_bytes();
    fc_received_pool *pool = fc_received_pool_new(bound);
    fc_received_slices *received = fc_received_slices_open(pool, "run", 1, 0);
    int64_t numbers[BATCH];
    for (int64_t first = 0; first < 500000; first += BATCH) {
        for (size_t i = 0; i < BATCH; i++)
            numbers[i] = first + (int64_t)i;
        add(received, 0, FC_INT64, numbers, BATCH);
        assert_true(heap_bytes() <= before + 2 * bound);
    }
    for (size_t i = 0; i < BATCH; i++)
        numbers[i] = 1000 * (int64_t)i;
    assert_int_equal(find(received, 0, FC_INT64, numbers, BATCH, NULL), BATCH);
    fc_received_slices_close(received);
    fc_received_pool_free(pool);
}

static const int64_t some[] = {0, 6, 9};

static void only_the_same_run_and_step_share_slices(void **state) {
    static const struct {
        const char *run;
        uint64_t nonce;
        size_t step, found;
    } cases[] = {{"run", 1, 0, 3}, {"other", 1, 0, 0}, {"run", 2, 0, 0}, {"run", 1, 1, 0}};
    (void)state;
    fc_received_pool *pool = fc_received_pool_new(FC_MIB);
    fc_received_slices *first = fc_received_slices_open(pool, "run", 1, 0);
    add(first, 0, FC_INT64, some, 3);
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        fc_received_slices *second =
            fc_received_slices_open(pool, cases[i].run, cases[i].nonce, cases[i].step);
        assert_int_equal(find(second, 0, FC_INT64, some, 3, NULL), cases[i].found);
        fc_received_slices_close(second);
    }
    fc_received_slices_close(first);
    fc_received_pool_free(pool);
}

static void a_version_gets_no_slice_of_another(void **state) {
    (void)state;
    fc_received_pool *pool = fc_received_pool_new(FC_MIB);
    fc_received_slices *received = fc_received_slices_open(pool, "run", 1, 0);
    add(received, 1, FC_INT64, some, 3);
    assert_int_equal(find(received, 2, FC_INT64, some, 3, NULL), 0);
    add(received, 1, FC_INT64, some, 3); /* A late task's. */
    add(received, 2, FC_INT64, some, 2);
    assert_int_equal(find(received, 1, FC_INT64, some, 3, NULL), 0);
    assert_int_equal(find(received, 2, FC_INT64, some, 3, NULL), 2);
    fc_received_slices_close(received);
    fc_received_pool_free(pool);
}

static void without_a_folder_for_files_it_forgets_and_goes_on(void **state) {
    (void)state;
    assert_int_equal(setenv("TMPDIR", "/dev/null/none", 1), 0);
    fc_received_pool *pool = fc_received_pool_new(16 * FC_KIB);
    fc_received_slices *received = fc_received_slices_open(pool, "run", 1, 0);
    size_t found = 0;
    for (int64_t key = 0; key < 5000; key++) {
        add(received, 0, FC_INT64, &key, 1);
        found += find(received, 0, FC_INT64, &key, 1, NULL);
    }
    assert_in_range(found, 4900, 4999);
    assert_int_equal(find(received, 0, FC_INT64, some, 3, NULL), 0);
    fc_received_slices_close(received);
    fc_received_pool_free(pool);
    unsetenv("TMPDIR");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(just_what_was_added_is_found_whatever_the_memory),
        cmocka_unit_test(memory_stays_within_the_bound),
        cmocka_unit_test(only_the_same_run_and_step_share_slices),
        cmocka_unit_test(a_version_gets_no_slice_of_another),
        cmocka_unit_test(without_a_folder_for_files_it_forgets_and_goes_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
