#include "base/memory.h"
#include "privacy/gaussian.h"
#include "support/support.h"

#include <math.h>
#include <stdlib.h>

enum { SAMPLES = 1000000, MOST_BINS = 80 };

/* A statistic further than this many deviations from its mean has a chance of about 1e-6. */
static const double LIMIT = 4.9;

static int64_t *draw(uint8_t seed, uint64_t stream, uint64_t sigma, size_t count) {
    int64_t *noise = fc_alloc(count, sizeof *noise);
    fc_gaussian_add(&(fc_secret){{seed}}, stream, sigma, noise, count);
    return noise;
}

/* Pearson's statistic as a normal deviate, by Wilson and Hilferty's transformation. */
static double chi_square(const double *seen, const double *chances, int bins) {
    double sum = 0, variance = 2.0 / (9 * (bins - 1));
    for (int i = 0; i < bins; i++)
        sum += pow(seen[i] - SAMPLES * chances[i], 2) / (SAMPLES * chances[i]);
    return (cbrt(sum / (bins - 1)) - 1 + variance) / sqrt(variance);
}

static int bin_of(double x, int edge) {
    return (int)fmin(fmax(x, -edge), edge) + edge;
}

/* Each integer has a bin, but for those beyond four sigmas. */
static double misfit_of_integers(const int64_t *noise, int sigma) {
    double seen[MOST_BINS] = {0}, chances[MOST_BINS] = {0}, total = 0;
    int edge = 4 * sigma;
    for (int x = -10 * edge; x <= 10 * edge; x++)
        total += exp(-x * x / (2.0 * sigma * sigma));
    for (int x = -10 * edge; x <= 10 * edge; x++)
        chances[bin_of(x, edge)] += exp(-x * x / (2.0 * sigma * sigma)) / total;
    for (size_t i = 0; i < SAMPLES; i++)
        seen[bin_of((double)noise[i], edge)]++;
    return chi_square(seen, chances, 2 * edge + 1);
}

/* Bins of an eighth of sigma, and one for each tail. */
static double misfit_of_bins(const int64_t *noise, double sigma) {
    double seen[MOST_BINS] = {0}, chances[MOST_BINS] = {0};
    int edge = 33;
    for (int x = -10 * edge; x <= 10 * edge; x++)
        chances[bin_of(x, edge)] +=
            (erf((x + 0.5) / 8 * M_SQRT1_2) - erf((x - 0.5) / 8 * M_SQRT1_2)) / 2;
    for (size_t i = 0; i < SAMPLES; i++)
        seen[bin_of(round((double)noise[i] / sigma * 8), edge)]++;
    return chi_square(seen, chances, 2 * edge + 1);
}

static double misfit_of_low_bits(const int64_t *noise) {
    double seen[64] = {0}, chances[64];
    for (int i = 0; i < 64; i++)
        chances[i] = 1.0 / 64;
    for (size_t i = 0; i < SAMPLES; i++)
        seen[(uint64_t)noise[i] % 64]++;
    return chi_square(seen, chances, 64);
}

static double misfit_of_tails(const int64_t *noise, double sigma) {
    double seen = 0, expected = SAMPLES * erfc(4 * M_SQRT1_2);
    for (size_t i = 0; i < SAMPLES; i++)
        seen += fabs((double)noise[i]) > 4 * sigma;
    return fabs(seen - expected) / sqrt(expected);
}

static double misfit_of_moments(const int64_t *noise, double sigma) {
    static const double moments[] = {1, 0, 1, 0, 3, 0, 15, 0, 105};
    double sums[5] = {0}, worst = 0;
    for (size_t i = 0; i < SAMPLES; i++) {
        double power = 1;
        for (size_t k = 1; k <= 4; k++)
            sums[k] += power *= (double)noise[i] / sigma;
    }
    for (size_t k = 1; k <= 4; k++) {
        double deviation = sqrt((moments[2 * k] - moments[k] * moments[k]) / SAMPLES);
        worst = fmax(worst, fabs(sums[k] / SAMPLES - moments[k]) / deviation);
    }
    return worst;
}

static double misfit(const int64_t *noise, uint64_t sigma) {
    if (sigma < 10) return misfit_of_integers(noise, (int)sigma);
    return fmax(
        fmax(misfit_of_bins(noise, (double)sigma), misfit_of_low_bits(noise)),
        fmax(misfit_of_tails(noise, (double)sigma), misfit_of_moments(noise, (double)sigma)));
}

static void noise_follows_the_exact_distribution(void **state) {
    static const uint64_t sigmas[] = {
        1, 2, 3, 7, 65537, 1 << 20, 3000000019, FC_GAUSSIAN_MAX_SIGMA - 1, FC_GAUSSIAN_MAX_SIGMA};
    (void)state;
    for (size_t i = 0; i < sizeof sigmas / sizeof sigmas[0]; i++) {
        int64_t *noise = draw(1, i, sigmas[i], SAMPLES);
        double found = misfit(noise, sigmas[i]);
        free(noise);
        if (!(found < LIMIT)) fail_msg("sigma %.0f: off by %g", (double)sigmas[i], found);
    }
}

static int64_t one_percent_less(int64_t x) {
    return x - x / 100;
}
static int64_t cut_at_four_sigmas(int64_t x) {
    return llabs(x) > 4 << 20 ? 0 : x;
}
static int64_t always_even(int64_t x) {
    return x & ~INT64_C(1);
}
static int64_t rounded_continuous(int64_t x) {
    return llround((double)x / (1 << 20));
}

static void the_statistics_notice_slightly_wrong_noise(void **state) {
    static const struct {
        const char *name;
        int64_t (*spoil)(int64_t);
        uint64_t claimed_sigma;
    } cases[] = {
        {"1% less", one_percent_less, 1 << 20},
        {"no tails", cut_at_four_sigmas, 1 << 20},
        {"a fixed low bit", always_even, 1 << 20},
        {"a rounded continuous Gaussian", rounded_continuous, 1},
    };
    (void)state;
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        int64_t *noise = draw(2, i, 1 << 20, SAMPLES);
        for (size_t k = 0; k < SAMPLES; k++)
            noise[k] = cases[i].spoil(noise[k]);
        double found = misfit(noise, cases[i].claimed_sigma);
        free(noise);
        if (!(found > LIMIT)) fail_msg("%s: off by only %g", cases[i].name, found);
    }
}

static void streams_secrets_and_neighbours_are_uncorrelated(void **state) {
    enum { COUNT = 100000, SIGMA = 1000, LAGS = 200 };
    int64_t *first = draw(3, 0, SIGMA, COUNT + LAGS);
    int64_t *others[] = {draw(3, 1, SIGMA, COUNT), draw(4, 0, SIGMA, COUNT), first};
    (void)state;
    for (size_t i = 0; i < 3; i++) {
        for (size_t lag = others[i] == first; lag < LAGS; lag++) {
            int64_t sum = 0;
            for (size_t k = 0; k < COUNT; k++)
                sum += first[k + lag] * others[i][k];
            if (fabs((double)sum) > LIMIT * SIGMA * SIGMA * sqrt(COUNT))
                fail_msg("pair %zu is correlated at lag %zu", i, lag);
        }
        free(others[i]);
    }
}

static void noise_is_added_and_depends_on_neither_totals_nor_their_count(void **state) {
    int64_t totals[] = {5, -7, INT64_MAX, INT64_MIN}, before[] = {5, -7, INT64_MAX, INT64_MIN};
    int64_t *noise = draw(5, 9, 1000, 5000);
    (void)state;
    fc_gaussian_add(&(fc_secret){{5}}, 9, 1000, totals, 4);
    for (size_t i = 0; i < 4; i++)
        assert_int_equal((uint64_t)totals[i] - (uint64_t)before[i], noise[i]);
    free(noise);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(noise_follows_the_exact_distribution),
        cmocka_unit_test(the_statistics_notice_slightly_wrong_noise),
        cmocka_unit_test(streams_secrets_and_neighbours_are_uncorrelated),
        cmocka_unit_test(noise_is_added_and_depends_on_neither_totals_nor_their_count),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
