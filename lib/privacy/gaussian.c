/* Algorithms 1 to 3 of Canonne, Kamath and Steinke, "The Discrete Gaussian for Differential
 * Privacy". Their proof holds for a Laplace proposal of any scale; ours is sigma, which keeps every
 * fraction within 128 bits. */
#include "privacy/gaussian.h"

#include <assert.h>
#include <stdbool.h>
#include <string.h>

__extension__ typedef unsigned __int128 uint128;

typedef fc_gaussian_bytes random_bytes;

static void refill(random_bytes *random) {
    fc_secret_draw(&random->key, random->refills++, random->bytes, sizeof random->bytes);
    random->used = 0;
}

static inline const uint8_t *take(random_bytes *random, size_t size) {
    if (random->used + size > sizeof random->bytes) refill(random);
    random->used += size;
    return random->bytes + random->used - size;
}

/* Uniform below `bound`, by Lemire's multiplication with rejection. */
static inline uint64_t uniform(random_bytes *random, uint64_t bound) {
    for (;;) {
        uint64_t word;
        memcpy(&word, take(random, sizeof word), sizeof word);
        uint128 product = (uint128)word * bound;
        uint64_t low = (uint64_t)product;
        if (low >= bound || low >= -bound % bound) return (uint64_t)(product >> 64);
    }
}

/* True with probability above / below. It draws a uniform real number byte by byte, until that is
 * known to lie on one side of the fraction. */
static inline bool bernoulli(random_bytes *random, uint128 above, uint128 below) {
    for (;;) {
        uint128 drawn = *take(random, 1) * below;
        above <<= 8;
        if (above - drawn >= below) return drawn < above; /* Also when the difference wraps. */
        above -= drawn;
    }
}

/* True with probability exp(-above / below), for a fraction of at most 1. */
static inline bool bernoulli_exp(random_bytes *random, uint128 above, uint128 below) {
    bool odd = true;
    for (uint128 divisor = below; bernoulli(random, above, divisor); divisor += below)
        odd = !odd;
    return odd;
}

/* bernoulli_exp of 1. Its first k trials all succeed with probability 1 / k!, so one number that is
 * uniform below a multiple of 7! settles seven of them without a branch. */
static inline bool bernoulli_inverse_e(random_bytes *random) {
    enum { RANGE = 13 * 5040 };
    uint16_t x = RANGE;
    while (x >= RANGE)
        memcpy(&x, take(random, sizeof x), sizeof x);
    if (x >= RANGE / 5040)
        return (x < RANGE / 2) ^ (x < RANGE / 6) ^ (x < RANGE / 24) ^ (x < RANGE / 120) ^
               (x < RANGE / 720);
    bool odd = false;
    for (uint64_t divisor = 8; bernoulli(random, 1, divisor); divisor++)
        odd = !odd;
    return odd;
}

/* x >= 0, with a probability in proportion to exp(-x / scale). */
static inline uint64_t geometric(random_bytes *random, uint64_t scale) {
    uint64_t x = uniform(random, scale);
    while (!bernoulli_exp(random, x, scale))
        x = uniform(random, scale);
    while (bernoulli_inverse_e(random))
        x += scale;
    return x;
}

/* True with probability exp(-(magnitude - sigma)^2 / (2 sigma^2)). */
static inline bool accept(random_bytes *random, uint64_t magnitude, uint64_t sigma) {
    uint64_t distance = magnitude > sigma ? magnitude - sigma : sigma - magnitude;
    uint128 above = (uint128)distance * distance, below = (uint128)sigma * sigma * 2;
    for (; above > below; above -= below) {
        if (!bernoulli_inverse_e(random)) return false;
    }
    return bernoulli_exp(random, above, below);
}

/* In two's complement. */
static inline uint64_t gaussian(random_bytes *random, uint64_t sigma) {
    for (;;) {
        uint64_t magnitude = geometric(random, sigma);
        if (!accept(random, magnitude, sigma)) continue;
        uint64_t negative = *take(random, 1) & 1;
        if (magnitude == 0 && negative) continue; /* Or zero would come twice as often. */
        return (magnitude ^ -negative) + negative;
    }
}

void fc_gaussian_start(fc_gaussian *noise, const fc_secret *secret, uint64_t stream,
                       uint64_t sigma) {
    assert(sigma >= 1 && sigma <= FC_GAUSSIAN_MAX_SIGMA);
    *noise = (fc_gaussian){.sigma = sigma, .random.used = sizeof noise->random.bytes};
    fc_secret_draw(secret, stream, noise->random.key.bytes, sizeof noise->random.key.bytes);
}

void fc_gaussian_add_next(fc_gaussian *noise, int64_t *totals, size_t count) {
    const uint64_t sigma = noise->sigma;
    for (size_t i = 0; i < count; i++)
        totals[i] = (int64_t)((uint64_t)totals[i] + gaussian(&noise->random, sigma));
}

void fc_gaussian_add(const fc_secret *secret, uint64_t stream, uint64_t sigma, int64_t *totals,
                     size_t count) {
    fc_gaussian noise;
    fc_gaussian_start(&noise, secret, stream, sigma);
    fc_gaussian_add_next(&noise, totals, count);
}
