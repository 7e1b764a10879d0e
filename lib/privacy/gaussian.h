/* Exact discrete Gaussian noise: the integer x has a probability in proportion to
 * exp(-x^2 / (2 sigma^2)). Recordings are replayed with it, so what it gives must never change. */
#ifndef FC_PRIVACY_GAUSSIAN_H
#define FC_PRIVACY_GAUSSIAN_H

#include "base/secret.h"

#define FC_GAUSSIAN_MAX_SIGMA (UINT64_C(1) << 48)

/* Adds independent noise to each total, modulo 2^64. `sigma` is from 1 to FC_GAUSSIAN_MAX_SIGMA.
 * The noise of totals[i] follows from the secret, the stream, `sigma` and i, so a stream must serve
 * one call only. The time taken depends on the noise. Any thread may call this. */
void fc_gaussian_add(const fc_secret *secret, uint64_t stream, uint64_t sigma, int64_t *totals,
                     size_t count);

typedef struct fc_gaussian_bytes {
    fc_secret key;
    uint64_t refills;
    size_t used;
    uint8_t bytes[2048];
} fc_gaussian_bytes;

/* The same noise, for totals that come in pieces. */
typedef struct fc_gaussian {
    uint64_t sigma;
    fc_gaussian_bytes random;
} fc_gaussian;

void fc_gaussian_start(fc_gaussian *noise, const fc_secret *secret, uint64_t stream,
                       uint64_t sigma);
void fc_gaussian_add_next(fc_gaussian *noise, int64_t *totals, size_t count);

#endif
