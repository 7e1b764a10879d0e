#include "support/support.h"

#include "aggregate/grid.h"
#include "base/random.h"

#include <float.h>
#include <math.h>

static double uniform(fc_random *random) {
    return (double)(fc_random_next(random) >> 11) * 0x1p-53;
}

/* Norms are worked out in long double, whose squares hold those of any double. */
static void no_vector_leaves_the_clip_and_none_shrinks_more_than_it_must(void **state) {
    enum { MOST = 1300 };
    double numbers[MOST];
    int32_t steps[MOST];
    (void)state;
    for (uint64_t seed = 0; seed < 3000; seed++) {
        fc_random random = {seed};
        const size_t count = 1 + fc_random_below(&random, seed % 2 ? 4 : MOST);
        const size_t cut = fc_random_below(&random, count + 1);
        const double size = pow(10, seed % 3 ? 6 * uniform(&random) : 616 * uniform(&random) - 308);
        long double square = 0;
        for (size_t i = 0; i < count; i++) {
            numbers[i] = seed % 5 ? size * (2 * uniform(&random) - 1) : size;
            square += (long double)numbers[i] * numbers[i];
        }
        const long double norm = sqrtl(square);
        const bool is_at_clip = seed % 7 == 0 && norm > 1e-30 && norm < 1e30;
        const double clip = is_at_clip ? (double)norm : pow(10, 60 * uniform(&random) - 30);
        const fc_numbers pieces[] = {{FC_FLOAT64, numbers, cut},
                                     {FC_FLOAT64, numbers + cut, count - cut}};
        const bool was_longer = fc_grid_clip(pieces, 2, clip, steps);
        if (!is_at_clip) assert_int_equal(was_longer, norm > clip);

        long double steps_square = 0;
        for (size_t i = 0; i < count; i++) {
            const long double wanted = numbers[i] / fmaxl(norm, clip) * FC_GRID_CLIP;
            if (fabsl(steps[i] - wanted) > 1 + fabsl(wanted) * 1e-8L)
                fail_msg("seed %d: %d steps in place of %Lf", (int)seed, steps[i], wanted);
            steps_square += (long double)steps[i] * steps[i];
        }
        if (steps_square > (long double)FC_GRID_CLIP * FC_GRID_CLIP) fail_msg("seed %d", (int)seed);
    }
}

static void a_vector_that_is_not_finite_becomes_zero(void **state) {
    static const double faults[] = {INFINITY, -INFINITY, NAN};
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(faults); i++) {
        const double numbers[] = {1, faults[i]};
        int32_t steps[] = {7, 7};
        fc_grid_clip(&(fc_numbers){FC_FLOAT64, numbers, 2}, 1, 1, steps);
        assert_true(steps[0] == 0 && steps[1] == 0);
    }
}

static void totals_are_rounded_and_kept_within_their_dtype(void **state) {
    static const int64_t totals[] = {INT64_MIN, -6, 5, INT64_MAX};
    (void)state;
    int8_t small[4];
    fc_grid_store(totals, 4, 0.3, FC_INT8, small);
    assert_memory_equal(small, ((int8_t[]){-127, -2, 2, 127}), sizeof small);
    uint64_t wide[4];
    fc_grid_store(totals, 4, 4, FC_UINT64, wide);
    assert_memory_equal(wide, ((uint64_t[]){0, 0, 20, UINT64_MAX - 2047}), sizeof wide);
    float floats[4];
    fc_grid_store(totals, 4, 0x1p100, FC_FLOAT32, floats);
    assert_memory_equal(floats, ((float[]){-FLT_MAX, -0x6p100F, 0x5p100F, FLT_MAX}), sizeof floats);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_vector_leaves_the_clip_and_none_shrinks_more_than_it_must),
        cmocka_unit_test(a_vector_that_is_not_finite_becomes_zero),
        cmocka_unit_test(totals_are_rounded_and_kept_within_their_dtype)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
