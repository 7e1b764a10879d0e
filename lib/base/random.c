#include "base/random.h"

#include <assert.h>

uint64_t fc_random_below(fc_random *random, uint64_t bound) {
    assert(bound > 0);
    const uint64_t biased_below = -bound % bound;
    uint64_t draw;
    do {
        draw = fc_random_next(random);
    } while (draw < biased_below);
    return draw % bound;
}
