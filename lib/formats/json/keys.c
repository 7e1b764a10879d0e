#include "formats/json/keys.h"

#include "base/memory.h"

#include <search.h>

void fc_json_keys_free(fc_json_keys *keys) {
    tdestroy(keys->tree, free);
    *keys = (fc_json_keys){0};
}

static int compare(const void *a, const void *b) {
    const fc_bytes left = ((const fc_json_key *)a)->text, right = ((const fc_json_key *)b)->text;
    if (left.size != right.size) return left.size < right.size ? -1 : 1;
    return left.size ? memcmp(left.data, right.data, left.size) : 0;
}

static const fc_json_key *follow(fc_json_keys *keys, fc_json_key *key) {
    *keys->expected = key;
    keys->expected = &key->next;
    return key;
}

const fc_json_key *fc_json_keys_search(fc_json_keys *keys, fc_bytes text) {
    fc_json_key **found = (fc_json_key **)tfind(&(fc_json_key){.text = text}, &keys->tree, compare);
    return found ? follow(keys, *found) : NULL;
}

const fc_json_key *fc_json_keys_add(fc_json_keys *keys, fc_bytes text) {
    fc_json_key *key = fc_alloc(1, sizeof *key + text.size + 1);
    fc_copy_short(key + 1, text.data, text.size);
    *key = (fc_json_key){{(const uint8_t *)(key + 1), text.size}, keys->count++, NULL};
    if (!tsearch(key, &keys->tree, compare)) fc_out_of_memory("a key", 0);
    return follow(keys, key);
}
