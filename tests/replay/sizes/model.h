/* The arithmetic of the jobs, shared by their library and by the test's own computation. Every
 * value is a text of the letters a to p, of a planned length, that depends on every letter of its
 * inputs. */
#ifndef FC_TESTS_SIZES_MODEL_H
#define FC_TESTS_SIZES_MODEL_H

#include <stdint.h>
#include <string.h>

/* The places in a plan, which travels in the state and the context as int32[PLAN_SIZE]. */
typedef enum plan_item {
    /* Lengths. In a MapReduceForm a result's is also its accumulator's. */
    STATE,
    CONTEXT,
    CLIENT,
    SLICE, /* Also a trained row. */
    RESULT,
    OUTPUT,
    KEPT, /* A client's state. */
    VALUE_COUNT,

    KEYS = VALUE_COUNT, /* For each client. */
    KEY_SETS,           /* Clients this far apart ask for the same keys. */
    HELD_ROUND,         /* In this round, while HOLD_FILE exists, */
    FIRST_HELD,         /* the clients from this position on wait. */
    PLAN_SIZE,
} plan_item;

#define HOLD_FILE "hold"

enum { LETTERS = 16 };

static inline uint64_t mix(uint64_t seed, uint64_t word) {
    const uint64_t product = (seed ^ word ^ (seed >> 29)) * UINT64_C(0x9E3779B97F4A7C15);
    return product ^ (product >> 32) ^ 1;
}

static inline uint64_t mix_text(uint64_t seed, const char *text, size_t size) {
    for (size_t at = 0; at < size; at += sizeof seed) {
        uint64_t word = 0;
        if (size - at >= sizeof word)
            memcpy(&word, text + at, sizeof word);
        else
            memcpy(&word, text + at, size - at);
        seed = mix(seed, word);
    }
    return mix(seed, size);
}

static inline void fill_text(uint64_t seed, char *text, size_t size) {
    for (size_t at = 0; at < size; at += sizeof seed) {
        seed = mix(seed, at);
        const uint64_t word = (seed & UINT64_C(0x0F0F0F0F0F0F0F0F)) + UINT64_C(0x6161616161616161);
        if (size - at >= sizeof word)
            memcpy(text + at, &word, sizeof word);
        else
            memcpy(text + at, &word, size - at);
    }
}

static inline char letter_of(unsigned number) {
    return (char)('a' + number % LETTERS);
}

static inline unsigned number_of(char letter) {
    return (unsigned)(letter - 'a');
}

static inline void add_text(char *total, const char *term, size_t size) {
    for (size_t i = 0; i < size; i++)
        total[i] = letter_of(number_of(total[i]) + number_of(term[i]));
}

static inline int32_t first_key(const int32_t *plan, int32_t position) {
    return position % plan[KEY_SETS] * plan[KEYS];
}

/* What a client adds to the total of each of its keys. */
static inline int64_t amount_of(uint64_t clients_seed) {
    return (int64_t)(clients_seed >> 40);
}

#endif
