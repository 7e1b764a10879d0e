/* The epsilon of composed Gaussian mechanisms with Poisson sampling, where neighbouring inputs
 * differ by adding or removing one client.
 *
 * It is never below the true epsilon, and normally within 0.3% of it. Without sampling it comes
 * from the closed form; with it, from the privacy loss distribution (spectrum.h). Sampling
 * earns nothing if an event has a noise multiplier below 0.01 or a count above 2^40, or if delta is
 * below 1e-100. The bound on rounding errors loosens it where rare, large losses decide a tiny
 * delta: with noise 0.6 and rate 1e-6, by 4% at a delta of 1e-15 a release, and by 17% at 1e-20.
 *
 * It also holds for fc_gaussian_add's discrete noise, if sigma is at least 2^16. Add continuous
 * noise of variance sigma^2 - 64 to an integer, and round the result y to the integer k with a
 * probability in proportion to exp(-(k - y)^2 / 128). By Poisson summation the divisor of that
 * proportion is the same for every y to within 1e-500, so each k is as likely as under discrete
 * noise, to within such a factor. Rounding looks at no data and so costs no privacy. The discrete
 * mechanism is therefore as private as the continuous one with sqrt(1 - 64 / sigma^2) of its noise,
 * in any dimension, and the accountant takes 1e-8 off every multiplier to cover that. For a smaller
 * sigma, the caller must apply that factor. */
#ifndef FC_PRIVACY_ACCOUNTANT_H
#define FC_PRIVACY_ACCOUNTANT_H

#include <stddef.h>
#include <stdint.h>

#define FC_ACCOUNTANT_MIN_SIGMA (UINT64_C(1) << 16)

/* `count` releases, each from a sample of its own. Releases that share one sample are one event,
 * whose 1 / noise_multiplier^2 is the sum of theirs. */
typedef struct fc_privacy_event {
    double noise_multiplier; /* The noise's sigma over the L2 sensitivity; above 0. */
    double sample_rate;      /* Above 0; 1 means that there is no sampling. */
    uint64_t count;
} fc_privacy_event;

/* A cache, which changes no result. It makes a call cheap if only the counts and delta differ from
 * the last call's, and none has passed a power of two. For one thread at a time. */
typedef struct fc_accountant fc_accountant;

fc_accountant *fc_accountant_new(void);
void fc_accountant_free(fc_accountant *accountant); /* Accepts NULL. */

/* The epsilon of all the events together, rounded up to six digits, for a delta between 0 and 1.
 * It does not fall as counts grow, if the list is otherwise the same: so list an event that is
 * still to come with a count of 0. It is infinite if a double cannot hold it. */
double fc_accountant_epsilon(fc_accountant *accountant, const fc_privacy_event *events,
                             size_t event_count, double delta);

/* The least noise multiplier of four digits, from 0.001 to 1e9, with which `count` releases spend
 * at most `epsilon`. Infinite if there is none. */
double fc_accountant_noise_multiplier(double epsilon, double sample_rate, uint64_t count,
                                      double delta);

#endif
