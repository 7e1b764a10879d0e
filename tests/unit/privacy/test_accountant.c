#include "base/memory.h"
#include "privacy/accountant.h"
#include "privacy/fft.h"
#include "privacy/loss.h"
#include "support/support.h"

#include <jansson.h>
#include <math.h>

static double epsilon_of(const fc_privacy_event *events, size_t count, double delta) {
    fc_accountant *accountant = fc_accountant_new();
    double epsilon = fc_accountant_epsilon(accountant, events, count, delta);
    fc_accountant_free(accountant);
    return epsilon;
}

/* dp-accounting's values are upper bounds too, on a grid so fine that they are within 1e-4. */
static void epsilon_agrees_with_dp_accounting(void **state) {
    char *text = fc_test_read_file(FC_SOURCE_DIR "/tests/fixtures/privacy/epsilons.jsonl");
    int rows = 0;
    (void)state;
    for (char *line, *rest = text; (line = strsep(&rest, "\n")) && *line; rows++) {
        json_t *row = json_loads(line, 0, NULL), *list = json_object_get(row, "events");
        fc_privacy_event events[4];
        for (size_t i = 0; i < json_array_size(list); i++) {
            json_int_t count = 0;
            json_unpack(json_array_get(list, i), "[FFI]", &events[i].noise_multiplier,
                        &events[i].sample_rate, &count);
            events[i].count = (uint64_t)count;
        }
        double wanted = json_number_value(json_object_get(row, "epsilon"));
        double got = epsilon_of(events, json_array_size(list),
                                json_number_value(json_object_get(row, "delta")));
        json_decref(row);
        if (!(got >= wanted * (1 - 1e-4) && got <= wanted * 1.005)) fail_msg("%g: %s", got, line);
    }
    free(text);
    assert_int_equal(rows, 112);
}

static long double upper_tail(long double x) {
    return erfcl(x / sqrtl(2)) / 2;
}

/* Of one sampled release, with the client against without. */
static long double exact_delta(long double noise, long double rate, long double epsilon) {
    long double ratio = 1 + expm1l(epsilon) / rate, x = noise * logl(ratio) + 0.5L / noise;
    return rate * (upper_tail(x - 1 / noise) - ratio * upper_tail(x));
}

static void check_exact(fc_privacy_event event, double delta, double noise, double rate) {
    double epsilon = epsilon_of(&event, 1, delta);
    if (!(exact_delta(noise, rate, epsilon) <= delta) ||
        (epsilon > 0 && !(exact_delta(noise, rate, epsilon / 1.01) > delta)))
        fail_msg("%g for noise %g, rate %g, count %.0f, delta %g", epsilon, event.noise_multiplier,
                 event.sample_rate, (double)event.count, delta);
}

static void one_release_is_just_above_the_closed_form(void **state) {
    static const double noises[] = {0.02, 0.5, 1, 30, 1000}, rates[] = {1e-3, 0.3, 0.99, 1};
    static const double deltas[] = {1e-2, 1e-6, 1e-12};
    (void)state;
    for (size_t z = 0; z < FC_COUNT_OF(noises); z++) {
        for (size_t q = 0; q < FC_COUNT_OF(rates); q++) {
            for (size_t d = 0; d < FC_COUNT_OF(deltas); d++)
                check_exact((fc_privacy_event){noises[z], rates[q], 1}, deltas[d], noises[z],
                            rates[q]);
        }
    }
}

/* Releases without sampling compose to one. Beside a sampled release that spends almost nothing
 * they go through the transform, and the closed form for that one, unsampled, is far off. */
static void many_releases_are_just_above_the_closed_form(void **state) {
    static const struct {
        double noise;
        uint64_t count;
        double delta;
    } cases[] = {{10, 127, 1e-12}, {3, 1000, 1e-30}, {1000, 1 << 24, 1e-12}, {5, 2, 0.05}};
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        fc_privacy_event events[] = {{cases[i].noise, 1, cases[i].count},
                                     {0.1, cases[i].delta * 1e-9, 1}};
        double epsilon = epsilon_of(events, 2, cases[i].delta);
        double noise = cases[i].noise / sqrt((double)cases[i].count);
        if (!(exact_delta(noise, 1, epsilon) <= cases[i].delta &&
              exact_delta(noise, 1, epsilon / 1.01) > cases[i].delta))
            fail_msg("case %zu: %g", i, epsilon);
        check_exact(events[0], cases[i].delta, noise, 1);
    }
}

static void epsilon_never_falls_and_the_cache_changes_nothing(void **state) {
    fc_accountant *accountant = fc_accountant_new();
    fc_privacy_event events[] = {{1.1, 0.01, 0}, {4, 0.05, 0}, {50, 1, 0}};
    double last = 0;
    (void)state;
    assert_true(fc_accountant_epsilon(accountant, events, 3, 1e-6) == 0);
    for (uint64_t round = 1; round <= 1100; round++) {
        for (size_t i = 0; i < 3; i++) {
            if (round % (uint64_t[]){1, 7, 300}[i] != 0) continue;
            events[i].count++;
            double epsilon = fc_accountant_epsilon(accountant, events, 3, 1e-6);
            if (epsilon < last) fail_msg("round %d: %g after %g", (int)round, epsilon, last);
            if (round % 250 == 0) assert_true(epsilon == epsilon_of(events, 3, 1e-6));
            last = epsilon;
        }
    }
    assert_true(fc_accountant_epsilon(accountant, events, 3, 1.5e-6) ==
                epsilon_of(events, 3, 1.5e-6));
    assert_true(fc_accountant_epsilon(accountant, events, 3, 1e-9) == epsilon_of(events, 3, 1e-9));
    events[0].sample_rate = 0.5;
    assert_true(fc_accountant_epsilon(accountant, events, 3, 1e-9) == epsilon_of(events, 3, 1e-9));
    events[0].noise_multiplier = 2;
    assert_true(fc_accountant_epsilon(accountant, events, 3, 1e-9) == epsilon_of(events, 3, 1e-9));
    fc_accountant_free(accountant);
}

static void epsilon_does_not_fall_at_a_large_power_of_two(void **state) {
    (void)state;
    for (int bits = 12; bits <= 20; bits += 4) {
        fc_privacy_event before = {2, 1e-3, (UINT64_C(1) << bits) - 1}, after = before;
        after.count++;
        assert_true(epsilon_of(&before, 1, 1e-8) <= epsilon_of(&after, 1, 1e-8));
    }
}

/* No run spends less than its first round, or more than it would without sampling. */
static void extremes_give_finite_bounds(void **state) {
    static const struct {
        fc_privacy_event event;
        double delta;
    } cases[] = {
        {{0.01, 1e-6, 1 << 24}, 1e-12}, {{1000, 1e-6, 1 << 24}, 1e-12}, {{1e-9, 0.5, 10}, 1e-5},
        {{1, 1e-300, 5}, 1e-5},         {{1, 0.5, UINT64_MAX}, 1e-5},   {{1, 0.5, 3}, 5e-324},
        {{1, 0.5, 3}, 1e-100},          {{0.1, 0.5, 3}, 0.999999},      {{1e300, 0.5, 3}, 1e-5},
        {{1e12, 1e-9, 3}, 1e-50},       {{1, 1 - 1e-16, 3}, 1e-5},
    };
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        fc_privacy_event event = cases[i].event, unsampled = event;
        unsampled.sample_rate = 1;
        double epsilon = epsilon_of(&event, 1, cases[i].delta);
        if (!isfinite(epsilon) || epsilon > epsilon_of(&unsampled, 1, cases[i].delta) ||
            exact_delta(event.noise_multiplier, event.sample_rate, epsilon) > cases[i].delta)
            fail_msg("case %zu: %g", i, epsilon);
    }
}

static void the_noise_for_an_epsilon_is_the_least_that_reaches_it(void **state) {
    static const struct {
        double epsilon, rate;
        uint64_t count;
        double delta;
    } cases[] = {{1, 1, 1, 1e-5}, {0.5, 0.02, 300, 1e-6}, {8, 0.3, 50, 1e-5}};
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        fc_privacy_event event = {0, cases[i].rate, cases[i].count};
        event.noise_multiplier = fc_accountant_noise_multiplier(cases[i].epsilon, event.sample_rate,
                                                                event.count, cases[i].delta);
        assert_true(epsilon_of(&event, 1, cases[i].delta) <= cases[i].epsilon);
        event.noise_multiplier *= 0.999;
        assert_true(epsilon_of(&event, 1, cases[i].delta) > cases[i].epsilon);
    }
}

static void the_grid_keeps_each_sides_probability_and_their_ratio(void **state) {
    static const struct {
        fc_privacy_event event;
        double spacing;
    } cases[] = {
        {{1, 0.01, 1}, 1e-3}, {{1000, 1e-6, 1}, 1e-10}, {{0.05, 0.5, 1}, 2}, {{2, 1, 1}, 1}};
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        fc_loss loss = fc_loss_of(&cases[i].event, 1e-20);
        fc_loss_points points = fc_loss_on_grid(&loss, cases[i].spacing);
        long double with = 0, without = 0;
        for (const fc_loss_point *point = points.items; point < points.items + points.count;
             point++) {
            with += point->chance[FC_WITH_CLIENT];
            without += point->chance[FC_WITHOUT_CLIENT];
            double ratio = point->chance[FC_WITH_CLIENT] / point->chance[FC_WITHOUT_CLIENT];
            assert_true(fabs(log(ratio) - (double)point->index * cases[i].spacing) < FC_LOSS_ERROR);
        }
        assert_true(fabsl(with - 1) < FC_LOSS_ERROR / 10 &&
                    fabsl(without - 1) < FC_LOSS_ERROR / 10);
        free(points.items);
    }
}

static void the_transform_stays_within_its_error_bound(void **state) {
    enum { SIZE = 1 << 16, TERMS = 200 };
    double complex *values = fc_alloc(SIZE, sizeof *values);
    (void)state;
    for (size_t k = 0; k < TERMS; k++)
        values[k * 327] = ldexp(1, -1 - (int)k);
    fc_fft(values, SIZE);
    for (size_t j = 0; j < SIZE; j += 211) {
        long double complex sum = 0;
        for (size_t k = 0; k < TERMS; k++)
            sum += cexpl(2 * M_PIl * I * (j * k * 327 % SIZE) / SIZE) * ldexp(1, -1 - (int)k);
        assert_true(cabsl(sum - values[j]) < FC_FFT_ERROR);
    }
    free(values);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(epsilon_agrees_with_dp_accounting),
        cmocka_unit_test(one_release_is_just_above_the_closed_form),
        cmocka_unit_test(many_releases_are_just_above_the_closed_form),
        cmocka_unit_test(epsilon_never_falls_and_the_cache_changes_nothing),
        cmocka_unit_test(epsilon_does_not_fall_at_a_large_power_of_two),
        cmocka_unit_test(extremes_give_finite_bounds),
        cmocka_unit_test(the_noise_for_an_epsilon_is_the_least_that_reaches_it),
        cmocka_unit_test(the_grid_keeps_each_sides_probability_and_their_ratio),
        cmocka_unit_test(the_transform_stays_within_its_error_bound),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
