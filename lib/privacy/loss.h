/* The privacy loss of one release of a sampled Gaussian mechanism.
 *
 * In units of the noise, the output is N(0, 1) without the client. With the client it is
 * N(1 / noise_multiplier, 1) with the probability sample_rate, and otherwise the same. The loss of
 * an output is the logarithm of the second density over the first. */
#ifndef FC_PRIVACY_LOSS_H
#define FC_PRIVACY_LOSS_H

#include "privacy/accountant.h"

/* Which of two neighbouring inputs the output came from. The loss counts negated for the second. */
typedef enum fc_loss_side { FC_WITH_CLIENT, FC_WITHOUT_CLIENT, FC_LOSS_SIDES } fc_loss_side;

typedef struct fc_loss {
    double shift, rate;
    double first_output, last_output; /* An output beyond these gives the client away. */
} fc_loss;

/* On either side, the outputs that are left out have a probability of at most `tail`. */
fc_loss fc_loss_of(const fc_privacy_event *event, double tail);

double fc_loss_range(const fc_loss *loss); /* From the least loss to the greatest. */
double fc_loss_mean(const fc_loss *loss);  /* With the client, roughly. */

/* A loss that is a multiple of the grid's spacing, and its probability on each side. */
typedef struct fc_loss_point {
    int64_t index;
    double chance[FC_LOSS_SIDES];
} fc_loss_point;

typedef struct fc_loss_points {
    fc_loss_point *items; /* The caller frees them. */
    size_t count;
} fc_loss_points;

/* The distribution on a grid. Each loss is split between the grid points around it so that its
 * probability is kept on both sides ("connect the dots", Doroshenko and others). Merging them again
 * gives the real mechanism, which is therefore at least as private, also in any composition. Each
 * probability has a relative error below FC_LOSS_ERROR. */
fc_loss_points fc_loss_on_grid(const fc_loss *loss, double spacing);
#define FC_LOSS_ERROR 1e-12

/* A rough likeness of that, in about a thousand points, by which to choose a grid. */
fc_loss_points fc_loss_sketch(const fc_loss *loss, double spacing);

#endif
