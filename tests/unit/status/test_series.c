#include "base/random.h"
#include "status/series.h"
#include "support/support.h"

#include <jansson.h>
#include <math.h>

enum { MOST_ROUNDS = 5000, NEAR_ROUNDS = 16 };

static json_t *report_of(const double *values, int64_t rounds) {
    fc_series series = {0};
    for (int64_t round = 1; round <= rounds; round++)
        fc_series_add(&series, round, values[round]);
    fc_buffer out = {0};
    fc_buffer_append_text(&out, "{");
    fc_series_report_rounds(&series, &out);
    fc_series_report_values(&series, FC_FLOAT64, &out);
    fc_buffer_append_text(&out, "}");
    json_t *report = json_loads(fc_buffer_text(&out), 0, NULL);
    assert_non_null(report);
    fc_buffer_free(&out);
    fc_series_free(&series);
    return report;
}

static void keep(const json_t *round, const json_t *value, const double *values, bool *is_kept) {
    const json_int_t at = json_integer_value(round);
    assert_false(is_kept[at]);
    assert_true(isnan(values[at]) ? json_is_null(value) : json_number_value(value) == values[at]);
    is_kept[at] = true;
}

static void assert_is_covered(const double *values, const bool *is_kept, int64_t round) {
    bool has_lower = false, has_higher = false, has_gap = false;
    for (int64_t near = FC_MAX(1, round - NEAR_ROUNDS); near < round + NEAR_ROUNDS; near++) {
        has_lower |= is_kept[near] && values[near] <= values[round];
        has_higher |= is_kept[near] && values[near] >= values[round];
        has_gap |= is_kept[near] && isnan(values[near]);
    }
    assert_true(isnan(values[round]) ? has_gap : has_lower && has_higher);
}

static void kept_points_are_true_and_span_every_value_near_them(void **state) {
    static const int64_t lengths[] = {1, 2, 511, 512, 513, 1024, 1025, 2049, MOST_ROUNDS};
    static double values[MOST_ROUNDS + NEAR_ROUNDS];
    (void)state;
    fc_random random = {1};
    for (size_t i = 0; i < FC_COUNT_OF(lengths); i++) {
        const int64_t rounds = lengths[i];
        for (int64_t round = 1; round <= rounds; round++) {
            const uint64_t draw = fc_random_next(&random) % 1000;
            values[round] = draw < 20 ? NAN : ((double)draw - 500) / 7;
        }
        json_t *report = report_of(values, rounds);
        const json_t *listed = json_object_get(report, "rounds");
        const json_t *extremes = json_object_get(report, "extremes");
        assert_true(json_array_size(listed) <= FC_SERIES_BUCKETS + 1);
        assert_true(rounds > FC_SERIES_BUCKETS || json_array_size(listed) == (size_t)rounds);
        bool is_kept[MOST_ROUNDS + NEAR_ROUNDS] = {0};
        for (size_t k = 0; k < json_array_size(listed); k++)
            keep(json_array_get(listed, k), json_array_get(json_object_get(report, "values"), k),
                 values, is_kept);
        for (size_t k = 0; k < json_array_size(extremes); k++)
            keep(json_array_get(json_array_get(extremes, k), 0),
                 json_array_get(json_array_get(extremes, k), 1), values, is_kept);
        assert_true(is_kept[1] && is_kept[rounds]);
        for (int64_t round = 1; round <= rounds; round++)
            assert_is_covered(values, is_kept, round);
        json_decref(report);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kept_points_are_true_and_span_every_value_near_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
