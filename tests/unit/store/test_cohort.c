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

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(members_are_distinct_sorted_and_repeatable),
        cmocka_unit_test(seed_and_round_both_matter),
        cmocka_unit_test(every_client_is_equally_likely),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
