#include "base/memory.h"
#include "privacy/selection.h"
#include "support/support.h"

#include <jansson.h>
#include <math.h>

static void thresholds_agree_with_python_dp(void **state) {
    const double unit = 1 << 30;
    char *text = fc_test_read_file(FC_SOURCE_DIR "/tests/fixtures/privacy/thresholds.jsonl");
    int rows = 0;
    (void)state;
    for (char *line, *rest = text; (line = strsep(&rest, "\n")) && *line; rows++) {
        json_t *row = json_loads(line, 0, NULL);
        double sigma, keys, delta, wanted;
        assert_int_equal(json_unpack(row, "{sFsFsFsF}", "sigma", &sigma, "max_keys", &keys, "delta",
                                     &delta, "threshold", &wanted),
                         0);
        json_decref(row);
        double got = (double)fc_selection_threshold((uint64_t)(sigma * unit), (uint64_t)unit,
                                                    (uint64_t)keys, delta);
        if (!(fabs(got / unit / wanted - 1) < 1e-4)) fail_msg("%.6f for %s", got / unit, line);
    }
    free(text);
    assert_int_equal(rows, 40);
}

/* That any of `keys` counts of `unit` reaches the threshold, under exactly discrete noise. */
static double chance_of_release(int sigma, int unit, int keys, int64_t threshold) {
    long double all = 0, passing = 0;
    for (int x = -60 * sigma; x <= 60 * sigma; x++) {
        long double weight = expl(-(long double)x * x / (2.0L * sigma * sigma));
        all += weight;
        passing += unit + x >= threshold ? weight : 0;
    }
    return (double)-expm1l(keys * log1pl(-passing / all));
}

static void discrete_noise_passes_within_delta_and_would_not_two_steps_lower(void **state) {
    static const int sigmas[] = {1, 2, 5, 40}, keys[] = {1, 3, 1000};
    static const double deltas[] = {0.3, 1e-3, 1e-7, 1e-15, 1e-300};
    (void)state;
    for (size_t s = 0; s < FC_COUNT_OF(sigmas); s++) {
        for (size_t k = 0; k < FC_COUNT_OF(keys); k++) {
            for (size_t d = 0; d < FC_COUNT_OF(deltas); d++) {
                int64_t least =
                    fc_selection_threshold((uint64_t)sigmas[s], 7, (uint64_t)keys[k], deltas[d]);
                if (chance_of_release(sigmas[s], 7, keys[k], least) > deltas[d] ||
                    chance_of_release(sigmas[s], 7, keys[k], least - 2) <= deltas[d])
                    fail_msg("sigma %d, %d keys, delta %g", sigmas[s], keys[k], deltas[d]);
            }
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(thresholds_agree_with_python_dp),
        cmocka_unit_test(discrete_noise_passes_within_delta_and_would_not_two_steps_lower),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
