#include "base/random.h"

#include <assert.h>
#include <stdlib.h>
#include <sys/random.h>

uint64_t fc_random_next(fc_random *random) {
    uint64_t z = random->state += UINT64_C(0x9E3779B97F4A7C15);
    z = (z ^ (z >> 30)) * UINT64_C(0xBF58476D1CE4E5B9);
    z = (z ^ (z >> 27)) * UINT64_C(0x94D049BB133111EB);
    return z ^ (z >> 31);
}

uint64_t fc_random_below(fc_random *random, uint64_t bound) {
    assert(bound > 0);
    const uint64_t biased_below = -bound % bound;
    uint64_t draw;
    do {
        draw = fc_random_next(random);
    } while (draw < biased_below);
    return draw % bound;
}

uint64_t fc_random_derive(uint64_t seed, uint64_t salt) {
    fc_random random = {seed};
    random.state = fc_random_next(&random) ^ salt;
    return fc_random_next(&random);
}

uint64_t fc_random_nonce(void) {
    uint64_t nonce;
    if (getentropy(&nonce, sizeof nonce) != 0) abort();
    return nonce;
}
