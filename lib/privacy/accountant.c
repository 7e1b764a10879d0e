#include "privacy/accountant.h"

#include "base/memory.h"
#include "privacy/normal.h"
#include "privacy/spectrum.h"

#include <assert.h>
#include <float.h>
#include <math.h>
#include <stdbool.h>

#define DISCRETE_SLACK 1e-8
#define LEAST_SAMPLED_NOISE 0.01
#define LEAST_SAMPLED_DELTA 1e-100
#define MOST_SAMPLED_COUNT (UINT64_C(1) << 40)

struct fc_accountant {
    /* What the spectra were made for, with the highest bit alone of delta and of each count. */
    fc_privacy_event *events;
    size_t event_count;
    double delta;
    fc_spectrum *spectra[FC_LOSS_SIDES];
};

fc_accountant *fc_accountant_new(void) {
    return fc_alloc(1, sizeof(fc_accountant));
}

void fc_accountant_free(fc_accountant *accountant) {
    if (!accountant) return;
    for (int side = 0; side < FC_LOSS_SIDES; side++)
        fc_spectrum_free(accountant->spectra[side]);
    free(accountant->events);
    free(accountant);
}

/* A bound on log delta for one Gaussian mechanism whose sensitivity is `shift` sigmas (Balle and
 * Wang). It is a difference of two tails, so it allows for their rounding. */
static double gaussian_log_delta(double shift, double epsilon) {
    double near = fc_normal_log_tail(epsilon / shift - shift / 2);
    double far = fc_normal_log_tail(epsilon / shift + shift / 2);
    double rounding = 16 * DBL_EPSILON * (1 - far);
    return near + log(-expm1(fmin(epsilon + far - near, 0) - rounding));
}

/* Without sampling, the events compose to one Gaussian mechanism. */
static double unsampled_epsilon(const fc_privacy_event *events, size_t count, double delta) {
    double shift = 0;
    for (size_t i = 0; i < count; i++)
        shift = hypot(shift, sqrt((double)events[i].count) / events[i].noise_multiplier);
    shift /= 1 - DISCRETE_SLACK;
    if (shift * 0.4 <= delta) return 0; /* Delta at 0 is below shift / sqrt(2 pi). */
    double low = 0, high = shift * (shift / 2 + fc_normal_tail_point(log(delta)));
    if (isinf(high)) return high;
    if (gaussian_log_delta(shift, 0) <= log(delta)) return 0;
    for (int i = 0; i < 50; i++) {
        double middle = low + (high - low) / 2;
        *(gaussian_log_delta(shift, middle) <= log(delta) ? &high : &low) = middle;
    }
    return high;
}

static bool sampling_counts(const fc_privacy_event *events, size_t count, double delta) {
    bool is_sampled = false;
    for (size_t i = 0; i < count; i++) {
        if (events[i].count == 0) continue;
        if (events[i].noise_multiplier < LEAST_SAMPLED_NOISE) return false;
        if (events[i].count > MOST_SAMPLED_COUNT) return false;
        is_sampled |= events[i].sample_rate < 1;
    }
    return is_sampled && delta >= LEAST_SAMPLED_DELTA;
}

/* A grid adds about spacing^2 / 12 to the mean loss of a release, which this keeps near 0.1% of it.
 * It is a power of two and ignores the counts, so a later grid has only points of an earlier one,
 * and cannot give a lower epsilon. */
static double spacing_for(const fc_privacy_event *events, size_t count) {
    double mean = INFINITY;
    for (size_t i = 0; i < count; i++) {
        if (events[i].noise_multiplier < LEAST_SAMPLED_NOISE) continue;
        fc_loss loss = fc_loss_of(&events[i], 1);
        mean = fmin(mean, fc_loss_mean(&loss));
    }
    return exp2(floor(log2(fmax(sqrt(2 * mean) / 8, 1e-12))));
}

static fc_privacy_event cache_key(fc_privacy_event event) {
    if (event.count > 0) event.count = fc_count_floor(event.count);
    return event;
}

static bool is_cached(const fc_accountant *accountant, const fc_privacy_event *events, size_t count,
                      double delta) {
    if (accountant->event_count != count || accountant->delta != delta) return false;
    for (size_t i = 0; i < count; i++) {
        fc_privacy_event kept = accountant->events[i], wanted = cache_key(events[i]);
        if (kept.noise_multiplier != wanted.noise_multiplier ||
            kept.sample_rate != wanted.sample_rate || kept.count != wanted.count)
            return false;
    }
    return true;
}

static void reset_cache(fc_accountant *accountant, const fc_privacy_event *events, size_t count,
                        double delta) {
    accountant->events = fc_realloc(accountant->events, count, sizeof *events);
    for (size_t i = 0; i < count; i++)
        accountant->events[i] = cache_key(events[i]);
    accountant->event_count = count;
    accountant->delta = delta;
    for (int side = 0; side < FC_LOSS_SIDES; side++) {
        fc_spectrum_free(accountant->spectra[side]);
        accountant->spectra[side] = NULL;
    }
}

static double sampled_epsilon(fc_accountant *accountant, const fc_privacy_event *events,
                              size_t count, double delta) {
    double floor_delta = ldexp(1, ilogb(delta));
    if (!is_cached(accountant, events, count, floor_delta))
        reset_cache(accountant, events, count, floor_delta);
    fc_privacy_event *begun = fc_alloc(count, sizeof *begun);
    size_t begun_count = 0;
    double usable_delta = delta, epsilon = 0;
    for (size_t i = 0; i < count; i++) {
        if (events[i].count == 0) continue;
        begun[begun_count] = events[i];
        begun[begun_count++].noise_multiplier *= 1 - DISCRETE_SLACK;
        /* Each new spectrum gives up more of delta than the slack of the last one took, so that
         * epsilon does not fall where they meet. */
        usable_delta *=
            pow(1 - 10 * FC_SPECTRUM_SLACK, 1 + log2((double)fc_count_floor(events[i].count)));
    }
    usable_delta = fmax(usable_delta, delta / 2);
    for (fc_loss_side side = 0; side < FC_LOSS_SIDES; side++) {
        if (!accountant->spectra[side])
            accountant->spectra[side] =
                fc_spectrum_new(begun, begun_count, floor_delta, spacing_for(events, count), side);
        epsilon = fc_spectrum_epsilon(accountant->spectra[side], begun, usable_delta, epsilon);
    }
    free(begun);
    return epsilon;
}

/* The double nearest to digits * 10^exponent, while that power is exact. */
static double decimal(double digits, double exponent) {
    return exponent < 0 ? digits / pow(10, -exponent) : digits * pow(10, exponent);
}

/* The factor covers the rounding of the losses themselves. */
static double round_up(double epsilon) {
    if (epsilon == 0 || isinf(epsilon)) return epsilon;
    double exponent = fmax(floor(log10(epsilon)) - 5, -22);
    return decimal(ceil(decimal(epsilon * (1 + 1e-9), -exponent)), exponent);
}

double fc_accountant_epsilon(fc_accountant *accountant, const fc_privacy_event *events,
                             size_t event_count, double delta) {
    assert(delta > 0 && delta < 1);
    for (size_t i = 0; i < event_count; i++) {
        assert(events[i].noise_multiplier > 0 && isfinite(events[i].noise_multiplier));
        assert(events[i].sample_rate > 0 && events[i].sample_rate <= 1);
    }
    double epsilon = unsampled_epsilon(events, event_count, delta);
    if (epsilon > 0 && sampling_counts(events, event_count, delta))
        epsilon = fmin(epsilon, sampled_epsilon(accountant, events, event_count, delta));
    return round_up(epsilon);
}

enum { PER_DECADE = 9000, MULTIPLIERS = 12 * PER_DECADE + 1 };

/* The numbers of four digits from 0.001 up. */
static double multiplier_at(int position) {
    int decade = position / PER_DECADE;
    return decimal(1000 + position % PER_DECADE, decade - 6);
}

double fc_accountant_noise_multiplier(double epsilon, double sample_rate, uint64_t count,
                                      double delta) {
    fc_accountant *accountant = fc_accountant_new();
    int low = -1, high = MULTIPLIERS;
    while (high - low > 1) {
        int middle = low + (high - low) / 2;
        fc_privacy_event event = {multiplier_at(middle), sample_rate, count};
        *(fc_accountant_epsilon(accountant, &event, 1, delta) <= epsilon ? &high : &low) = middle;
    }
    fc_accountant_free(accountant);
    return high == MULTIPLIERS ? INFINITY : multiplier_at(high);
}
