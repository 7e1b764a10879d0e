/* SplitMix64 (Steele, Lea and Flood, 2014). Cohorts and clients' seeds are drawn from it, so its
 * output must never change. */
#ifndef FC_BASE_RANDOM_H
#define FC_BASE_RANDOM_H

#include <stdint.h>

typedef struct fc_random {
    uint64_t state; /* Any value is a good seed. */
} fc_random;

/* Scrambles a word; no two give the same. */
static inline uint64_t fc_random_mix(uint64_t z) {
    z = (z ^ (z >> 30)) * UINT64_C(0xBF58476D1CE4E5B9);
    z = (z ^ (z >> 27)) * UINT64_C(0x94D049BB133111EB);
    return z ^ (z >> 31);
}

static inline uint64_t fc_random_next(fc_random *random) {
    return fc_random_mix(random->state += UINT64_C(0x9E3779B97F4A7C15));
}

uint64_t fc_random_below(fc_random *random, uint64_t bound); /* Uniform in [0, bound). */

/* A seed that depends on `seed` and `salt` alone. */
static inline uint64_t fc_random_derive(uint64_t seed, uint64_t salt) {
    fc_random random = {seed};
    random.state = fc_random_next(&random) ^ salt;
    return fc_random_next(&random);
}

/* From the system: for names that must differ between processes. */
uint64_t fc_random_nonce(void);

#endif
