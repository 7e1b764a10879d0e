/* 256-bit secrets, and the randomness that is drawn from them. Recordings are replayed with it, so
 * what these functions give must never change. */
#ifndef FC_BASE_SECRET_H
#define FC_BASE_SECRET_H

#include "base/buffer.h"

typedef struct fc_secret {
    uint8_t bytes[32];
} fc_secret;

fc_secret fc_secret_new(void);          /* From the system. */
fc_secret fc_secret_of(fc_bytes bytes); /* Their BLAKE2b digest. */

/* A secret that tells nothing of `parent`, or of any made for another purpose or from other facts:
 * BLAKE2b, keyed by `parent`, of `purpose`, a NUL and the facts in little-endian order. */
fc_secret fc_secret_derive(const fc_secret *parent, const char *purpose, const uint64_t *facts,
                           size_t fact_count);

/* Fills `out` with the start of one of the secret's ChaCha20 streams. */
void fc_secret_draw(const fc_secret *secret, uint64_t stream, void *out, size_t size);

#endif
