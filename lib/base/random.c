#include "base/random.h"

#include <assert.h>
#include <stdlib.h>
#include <sys/random.h>

uint64_t fc_random_below(fc_random *random, uint64_t bound) {
    assert(bound > 0);
    const uint64_t biased_below = -bound % bound;
    uint64_t draw;
    do {
        draw = fc_random_next(random);
    } while (draw < biased_below);
    return draw % bound;
}

uint64_t fc_random_nonce(void) {
    uint64_t nonce;
    if (getentropy(&nonce, sizeof nonce) != 0) abort();
    return nonce;
}
