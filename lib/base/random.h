/* SplitMix64 (Steele, Lea and Flood, 2014). Cohorts and clients' seeds are drawn from it, so its
 * output must never change. */
#ifndef FC_BASE_RANDOM_H
#define FC_BASE_RANDOM_H

#include <stdint.h>

typedef struct fc_random {
    uint64_t state; /* Any value is a good seed. */
} fc_random;

uint64_t fc_random_next(fc_random *random);
uint64_t fc_random_below(fc_random *random, uint64_t bound); /* Uniform in [0, bound). */

/* A seed that depends on `seed` and `salt` alone. */
uint64_t fc_random_derive(uint64_t seed, uint64_t salt);

/* From the system: for names that must differ between processes. */
uint64_t fc_random_nonce(void);

#endif
