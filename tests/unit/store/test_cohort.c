#include "support/support.h"

#include "base/random.h"
#include "store/cohort.h"

#include <math.h>

static void members_are_distinct_sorted_and_repeatable(void **state) {
    (void)state;
    fc_random random = {1};
    for (int trial = 0; trial < 500; trial++) {
        const int64_t population = 1 + (int64_t)fc_random_below(&random, trial % 2 ? 50 : 50000);
        const int64_t cohort =
            1 + (int64_t)fc_random_below(&random, (uint64_t)FC_MIN(population, 300));
        int64_t first[300], second[300];
        fc_cohort_draw(7, trial, population, cohort, first);
        fc_cohort_draw(7, trial, population, cohort, second);
        assert_memory_equal(first, second, (size_t)cohort * sizeof *first);
        for (int64_t i = 0; i < cohort; i++)
            assert_in_range(first[i], i ? first[i - 1] + 1 : 0, population - 1);
    }
}

static void seed_and_round_both_matter(void **state) {
    (void)state;
    int64_t base[10], other_seed[10], other_round[10];
    fc_cohort_draw(1, 1, 1000000, 10, base);
    fc_cohort_draw(2, 1, 1000000, 10, other_seed);
    fc_cohort_draw(1, 2, 1000000, 10, other_round);
    assert_memory_not_equal(base, other_seed, sizeof base);
    assert_memory_not_equal(base, other_round, sizeof base);
    assert_memory_not_equal(other_seed, other_round, sizeof base);
}

/* How often a client is drawn is binomial, so five standard deviations bound it. */
static void every_client_is_equally_likely(void **state) {
    enum { POPULATION = 400, ROUNDS = 20000 };
    static const int64_t cohorts[] = {5, 100}; /* One for each way of drawing. */
    (void)state;
    for (size_t c = 0; c < FC_COUNT_OF(cohorts); c++) {
        int counts[POPULATION] = {0};
        for (int round = 1; round <= ROUNDS; round++) {
            int64_t members[100];
            fc_cohort_draw(3, round, POPULATION, cohorts[c], members);
            for (int64_t i = 0; i < cohorts[c]; i++)
                counts[members[i]]++;
        }
        const double p = (double)cohorts[c] / POPULATION;
        for (int i = 0; i < POPULATION; i++)
            assert_true(fabs(counts[i] - ROUNDS * p) < 5 * sqrt(ROUNDS * p * (1 - p)));
    }
}

static fc_secret counting_key(void) {
    fc_secret key;
    for (size_t i = 0; i < sizeof key.bytes; i++)
        key.bytes[i] = (uint8_t)i;
    return key;
}

/* From Python's hashlib.blake2b and `openssl enc -chacha20`. Recordings depend on these. */
static void a_sample_has_the_known_answers(void **state) {
    static const int64_t half[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 16, 17, 18, 19};
    static const int64_t few[] = {321, 666, 1147, 1232, 1734, 1800, 2326, 2407};
    (void)state;
    const fc_secret key = counting_key();
    fc_buffer members = {0};
    fc_cohort_sample(&key, 1, 20, 0.5, &members);
    assert_int_equal(members.size, sizeof half);
    assert_memory_equal(members.data, half, sizeof half);
    members.size = 0;
    fc_cohort_sample(&key, 300, 2500, 0.004, &members);
    assert_int_equal(members.size, sizeof few);
    assert_memory_equal(members.data, few, sizeof few);
    fc_buffer_free(&members);
}

static void the_extreme_rates_take_all_or_none(void **state) {
    static const struct {
        double rate;
        int64_t population, taken;
    } cases[] = {
        {1, 1025, 1025}, {1 - 0x1p-53, 1024, 1024}, {1e-300, 1023, 0}, {0, 9, 0}, {1, 0, 0}};
    (void)state;
    const fc_secret key = counting_key();
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        fc_buffer members = {0};
        fc_cohort_sample(&key, 1, cases[i].population, cases[i].rate, &members);
        assert_int_equal(FC_ITEM_COUNT(int64_t, &members), cases[i].taken);
        fc_buffer_free(&members);
    }
}

static void assert_binomial(int count, int trials, double p) {
    assert_true(fabs(count - trials * p) < 5 * sqrt(trials * p * (1 - p)));
}

/* Clients are drawn for in blocks of 1,024, so those that far apart are compared too. */
static void each_client_is_sampled_by_itself(void **state) {
    enum { BLOCK = 1024, PAIRS = 100, POPULATION = BLOCK + PAIRS, ROUNDS = 2000 };
    static const double rate = 0.3;
    (void)state;
    const fc_secret key = counting_key();
    int alone[POPULATION] = {0}, with_next[PAIRS] = {0}, with_far[PAIRS] = {0}, again[PAIRS] = {0};
    bool was_taken[POPULATION] = {0};
    double squares = 0;
    fc_buffer members = {0};
    for (int round = 1; round <= ROUNDS; round++) {
        bool is_taken[POPULATION] = {0};
        members.size = 0;
        fc_cohort_sample(&key, round, POPULATION, rate, &members);
        const size_t size = FC_ITEM_COUNT(int64_t, &members);
        for (size_t i = 0; i < size; i++) {
            is_taken[FC_ITEMS(int64_t, &members)[i]] = true;
            alone[FC_ITEMS(int64_t, &members)[i]]++;
        }
        for (int i = 0; i < PAIRS; i++) {
            with_next[i] += is_taken[i] && is_taken[i + 1];
            with_far[i] += is_taken[i] && is_taken[i + BLOCK];
            again[i] += is_taken[i] && was_taken[i];
        }
        memcpy(was_taken, is_taken, sizeof was_taken);
        const double excess = (double)size - POPULATION * rate;
        squares += excess * excess;
    }
    for (int i = 0; i < POPULATION; i++)
        assert_binomial(alone[i], ROUNDS, rate);
    for (int i = 0; i < PAIRS; i++) {
        assert_binomial(with_next[i], ROUNDS, rate * rate);
        assert_binomial(with_far[i], ROUNDS, rate * rate);
        assert_binomial(again[i], ROUNDS, rate * rate);
    }
    /* The size varies as a binomial's does, which a sample of a fixed size would fail. */
    assert_true(fabs(squares / ROUNDS / (POPULATION * rate * (1 - rate)) - 1) <
                5 * sqrt(2.0 / ROUNDS));
    fc_buffer_free(&members);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(members_are_distinct_sorted_and_repeatable),
        cmocka_unit_test(seed_and_round_both_matter),
        cmocka_unit_test(every_client_is_equally_likely),
        cmocka_unit_test(a_sample_has_the_known_answers),
        cmocka_unit_test(the_extreme_rates_take_all_or_none),
        cmocka_unit_test(each_client_is_sampled_by_itself),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
