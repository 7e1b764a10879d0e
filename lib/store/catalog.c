#include "store/catalog.h"

#include "base/random.h"

#include <inttypes.h>
#include <stdio.h>

enum { NONCE_DIGITS = 16 };

fc_owner fc_data_set_owner(fc_bytes name, uint64_t nonce) {
    fc_owner owner;
    snprintf(owner.text, sizeof owner.text, "@%.*s@%016" PRIx64,
             (int)FC_MIN(name.size, FC_MAX_RUN_ID_BYTES), name.size ? (const char *)name.data : "",
             nonce);
    return owner;
}

fc_owner fc_clients_owner(const char *run_id, const fc_run_record *run) {
    if (run->data_nonce) return fc_data_set_owner(run->data_name, run->data_nonce);
    fc_owner owner;
    snprintf(owner.text, sizeof owner.text, "%s", run_id);
    return owner;
}

/* Finds the name between an '@' and the last `rest` bytes. */
static bool parse_name(fc_bytes text, size_t rest, fc_bytes *name) {
    if (text.size <= rest + 1 || text.data[0] != '@') return false;
    *name = (fc_bytes){text.data + 1, text.size - rest - 1};
    return fc_run_id_is_valid(*name);
}

bool fc_owner_parse(fc_bytes owner, fc_bytes *name) {
    return parse_name(owner, 1 + NONCE_DIGITS, name) && name->data[name->size] == '@';
}

static bool parse_key(fc_bytes key, fc_bytes *name) {
    const fc_bytes end = fc_bytes_of(FC_DATA_SET_KEY_END);
    return parse_name(key, end.size, name) &&
           memcmp(name->data + name->size, end.data, end.size) == 0;
}

const char *fc_data_set_state_name(fc_data_set_state state) {
    static const char *const names[] = {"stored", "removed", "damaged", "of a newer fedcast"};
    return names[state];
}

static fc_data_catalog_entry *entries_of(const fc_data_catalog *catalog) {
    return FC_ITEMS(fc_data_catalog_entry, &catalog->entries);
}

size_t fc_data_catalog_count(const fc_data_catalog *catalog) {
    return FC_ITEM_COUNT(fc_data_catalog_entry, &catalog->entries);
}

const fc_data_catalog_entry *fc_data_catalog_at(const fc_data_catalog *catalog, size_t index) {
    return &entries_of(catalog)[index];
}

void fc_data_catalog_free(fc_data_catalog *catalog) {
    for (size_t i = 0; i < fc_data_catalog_count(catalog); i++)
        fc_message_free(&entries_of(catalog)[i].message);
    fc_buffer_free(&catalog->entries);
}

/* Gives whether the name, which is valid, is there. *index is where it belongs. */
static bool search(const fc_data_catalog *catalog, fc_bytes name, size_t *index) {
    char text[FC_MAX_RUN_ID_BYTES + 1] = {0};
    memcpy(text, name.data, name.size);
    size_t low = 0, high = fc_data_catalog_count(catalog);
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (strcmp(entries_of(catalog)[middle].name, text) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    *index = low;
    return low < fc_data_catalog_count(catalog) && strcmp(entries_of(catalog)[low].name, text) == 0;
}

const fc_data_catalog_entry *fc_data_catalog_find(const fc_data_catalog *catalog, fc_bytes name) {
    size_t index;
    const bool is_known = fc_run_id_is_valid(name) && search(catalog, name, &index);
    return is_known ? fc_data_catalog_at(catalog, index) : NULL;
}

static fc_data_catalog_entry *find_or_insert(fc_data_catalog *catalog, fc_bytes name) {
    size_t index;
    if (search(catalog, name, &index)) return &entries_of(catalog)[index];
    const size_t later = fc_data_catalog_count(catalog) - index;
    fc_buffer_extend(&catalog->entries, sizeof(fc_data_catalog_entry));
    fc_data_catalog_entry *entry = &entries_of(catalog)[index];
    memmove(entry + 1, entry, later * sizeof *entry);
    memset(entry, 0, sizeof *entry);
    memcpy(entry->name, name.data, name.size);
    return entry;
}

bool fc_data_catalog_take(fc_data_catalog *catalog, const fc_record *record) {
    fc_bytes name;
    if (!parse_key(record->key, &name)) return false;
    fc_data_catalog_entry *entry = find_or_insert(catalog, name);
    fc_message message = {0};
    fc_error unreadable;
    if (fc_message_decode(record->value, &message, &unreadable) == FC_OK &&
        message.kind == FC_MESSAGE_DATASET && message.nonce != 0 &&
        fc_bytes_equal(message.data_set.name, name)) {
        entry->state = message.data_set.is_removed ? FC_DATA_SET_REMOVED : FC_DATA_SET_STORED;
        fc_message_copy(&message, &entry->message);
    } else {
        entry->state = fc_message_has_unknown_schema(record->value) ? FC_DATA_SET_TOO_NEW
                                                                    : FC_DATA_SET_DAMAGED;
        fc_message_free(&entry->message);
    }
    fc_message_free(&message);
    return true;
}

uint64_t fc_data_catalog_parts_nonce(const fc_data_catalog *catalog, fc_bytes name) {
    const fc_data_catalog_entry *entry = fc_data_catalog_find(catalog, name);
    return fc_random_derive(entry ? entry->message.nonce : 0, 1) | 1;
}
