#include "store/client_index.h"

#include "messages/walk.h"

static void walk_entry(fc_walk *walk, void *item) {
    fc_index_entry *entry = item;
    fc_walk_long(walk, "clients", &entry->clients, 1, FC_MAX_CLIENTS);
    fc_walk_record(walk, "payload", fc_walk_payload, &entry->payload);
    if (walk->in && !entry->payload.is_stored) fc_wire_break(walk->in);
}

void fc_client_index_encode(const fc_index_entry *entries, size_t count, fc_buffer *out) {
    fc_walk_array(&(fc_walk){.out = out}, "entries", walk_entry, sizeof *entries, entries, &count);
}

fc_status fc_client_index_decode(fc_bytes bytes, int64_t first, int64_t clients,
                                 fc_client_index *index, fc_error *err) {
    fc_client_index_free(index);
    fc_wire in = fc_wire_over(bytes);
    fc_walk walk = {.in = &in, .arrays = &index->arrays};
    fc_index_entry *entries = (fc_index_entry *)fc_walk_array(&walk, "entries", walk_entry,
                                                              sizeof *entries, NULL, &index->count);
    index->entries = entries;
    int64_t position = first;
    for (size_t i = 0; i < index->count; i++) {
        entries[i].first = position;
        position += entries[i].clients;
    }
    if (fc_wire_finished(&in) && position == first + clients) return FC_OK;
    fc_client_index_free(index);
    return fc_fail(err, FC_ERR_CORRUPT, "a damaged index of clients");
}

const fc_index_entry *fc_client_index_find(const fc_client_index *index, int64_t position) {
    size_t low = 0, high = index->count;
    while (high - low > 1) {
        const size_t middle = low + (high - low) / 2;
        if (index->entries[middle].first <= position)
            low = middle;
        else
            high = middle;
    }
    return &index->entries[low];
}

void fc_client_index_free(fc_client_index *index) {
    fc_walk_free_arrays(&index->arrays);
    *index = (fc_client_index){0};
}
