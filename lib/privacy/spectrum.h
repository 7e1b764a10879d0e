/* The privacy loss distribution of composed events on one side, kept as a Fourier transform.
 *
 * delta(epsilon) is the mean of max(0, 1 - exp(epsilon - L)), where L is the sum of the releases'
 * losses. On a grid that is a convolution, and so a product of transforms. Two things keep it an
 * upper bound, and a close one:
 *
 * - Each probability is first weighted by exp(tilt L). That moves the bulk of the distribution to
 *   near epsilon, so rounding errors are small beside delta, however small that is. A bound on
 *   them, and on the frequencies that are dropped, is added to delta.
 * - A transform is periodic, so losses outside its window wrap around. They only add to delta.
 *
 * A spectrum serves all counts that have the same highest bits as those that it was made for. */
#ifndef FC_PRIVACY_SPECTRUM_H
#define FC_PRIVACY_SPECTRUM_H

#include "privacy/loss.h"

/* The share of delta that each of the tails, the wrapping and the dropped frequencies may take. */
#define FC_SPECTRUM_SLACK 1e-5

/* The least and the greatest count with the same highest bit as one above 0. */
static inline uint64_t fc_count_floor(uint64_t count) {
    return UINT64_C(1) << (63 - __builtin_clzll(count));
}
static inline uint64_t fc_count_ceiling(uint64_t count) {
    return 2 * fc_count_floor(count) - 1;
}

typedef struct fc_spectrum fc_spectrum;

/* Every count is above 0. The grid is coarser than `spacing` if it would have over 2^20 points, or
 * over 2^22 for all events together. */
fc_spectrum *fc_spectrum_new(const fc_privacy_event *events, size_t event_count, double delta,
                             double spacing, fc_loss_side side);
void fc_spectrum_free(fc_spectrum *spectrum); /* Accepts NULL. */

/* An epsilon of at least `least` that holds on this side. Only the counts differ from those given
 * to fc_spectrum_new, and `delta` is at least half of that given. */
double fc_spectrum_epsilon(fc_spectrum *spectrum, const fc_privacy_event *events, double delta,
                           double least);

#endif
