/* The distinct keys of the objects at one place in a file. Each remembers which key came after it,
 * so where objects are alike, finding a key takes one comparison. */
#ifndef FC_FORMATS_JSON_KEYS_H
#define FC_FORMATS_JSON_KEYS_H

#include "base/short_bytes.h"

typedef struct fc_json_key fc_json_key;
struct fc_json_key {
    fc_bytes text; /* A NUL follows it. */
    size_t index;  /* In order of first appearance. */
    fc_json_key *next;
};

/* Starts as {0}. Call fc_json_keys_begin before each object. */
typedef struct fc_json_keys {
    size_t count;
    fc_json_key *first, **expected;
    void *tree;
} fc_json_keys;

void fc_json_keys_free(fc_json_keys *keys); /* Leaves it empty and usable. */

static inline void fc_json_keys_begin(fc_json_keys *keys) {
    keys->expected = &keys->first;
}

const fc_json_key *fc_json_keys_search(fc_json_keys *keys, fc_bytes text);

/* NULL if it has not been added. */
static inline const fc_json_key *fc_json_keys_find(fc_json_keys *keys, fc_bytes text) {
    fc_json_key *key = *keys->expected;
    if (!key || !fc_equal_short(key->text, text)) return fc_json_keys_search(keys, text);
    keys->expected = &key->next;
    return key;
}

/* Copies `text`, which was not found. */
const fc_json_key *fc_json_keys_add(fc_json_keys *keys, fc_bytes text);

#endif
