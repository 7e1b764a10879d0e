#include "base/random.h"

#include <stdlib.h>
#include <sys/random.h>

uint64_t fc_random_nonce(void) {
    uint64_t nonce;
    if (getentropy(&nonce, sizeof nonce) != 0) abort();
    return nonce;
}
