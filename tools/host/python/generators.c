/* Seeds Python's generators for each call. Their own `seed` methods cost more than all the rest of
 * a small call, and NumPy's and torch's take only 32 bits, so whole states are written instead. */
#include "bridge.h"

#include "base/random.h"

void fc_bridge_draw_key(fc_bridge *bridge) {
    uint64_t *key = bridge->key;
    memset(key, 0, sizeof bridge->key);
    if (bridge->calls) fc_calls_draw(bridge->calls, bridge->first, key, FC_COUNT_OF(bridge->key));
    /* Under --seed, only the first word tells one call from another. */
    for (size_t i = 1; i < FC_COUNT_OF(bridge->key); i++)
        key[i] ^= fc_random_derive(key[i - 1], i);
}

/* `count` is a multiple of 8: the words take turns among a SplitMix64 for each word of the key. */
void fc_bridge_fill(const fc_bridge *bridge, uint64_t stream, uint32_t *words, size_t count) {
    fc_random sources[FC_COUNT_OF(bridge->key)];
    for (size_t i = 0; i < FC_COUNT_OF(sources); i++)
        sources[i].state = fc_random_derive(bridge->key[i], stream);
    for (size_t at = 0; at < count;) {
        for (size_t i = 0; i < FC_COUNT_OF(sources); i++, at += 2) {
            const uint64_t pair = fc_random_next(&sources[i]);
            memcpy(words + at, &pair, sizeof pair);
        }
    }
}

void fc_bridge_set_twisters(fc_bridge *bridge, const fc_twister *standard,
                            const fc_twister *numpy) {
    bridge->standard = *standard;
    bridge->numpy = *numpy;
}

static void seed(const fc_bridge *bridge, uint64_t stream, fc_twister twister) {
    if (!twister.words) return;
    fc_bridge_fill(bridge, stream, twister.words, FC_TWISTER_WORDS);
    *twister.position = FC_TWISTER_WORDS; /* So the first draw changes every word. */
}

bool fc_bridge_seed_twisters(fc_bridge *bridge) {
    uint32_t *start = bridge->numpy_start;
    const uint32_t *words = bridge->numpy.words;
    const bool was_used = words && memcmp(start, words, sizeof bridge->numpy_start) != 0;
    seed(bridge, 0, bridge->standard);
    seed(bridge, 1, bridge->numpy);
    if (words) memcpy(start, words, sizeof bridge->numpy_start);
    return was_used;
}
