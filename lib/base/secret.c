#include "base/secret.h"

#include <sodium.h>
#include <stdlib.h>

/* Any thread may do this, any number of times. */
static void start_sodium(void) {
    if (sodium_init() < 0) abort();
}

fc_secret fc_secret_new(void) {
    fc_secret secret;
    start_sodium();
    randombytes_buf(secret.bytes, sizeof secret.bytes);
    return secret;
}

fc_secret fc_secret_of(fc_bytes bytes) {
    fc_secret secret;
    start_sodium();
    crypto_generichash_blake2b(secret.bytes, sizeof secret.bytes, bytes.data, bytes.size, NULL, 0);
    return secret;
}

fc_secret fc_secret_derive(const fc_secret *parent, const char *purpose, const uint64_t *facts,
                           size_t fact_count) {
    fc_secret child;
    crypto_generichash_blake2b_state hash;
    start_sodium();
    crypto_generichash_blake2b_init(&hash, parent->bytes, sizeof parent->bytes, sizeof child.bytes);
    crypto_generichash_blake2b_update(&hash, (const uint8_t *)purpose, strlen(purpose) + 1);
    crypto_generichash_blake2b_update(&hash, (const uint8_t *)facts, fact_count * sizeof *facts);
    crypto_generichash_blake2b_final(&hash, child.bytes, sizeof child.bytes);
    return child;
}

void fc_secret_draw(const fc_secret *secret, uint64_t stream, void *out, size_t size) {
    start_sodium();
    crypto_stream_chacha20(out, size, (const uint8_t *)&stream, secret->bytes);
}
