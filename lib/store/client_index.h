/* A node of the two-level index over a run's clients (schemas/index.avsc). */
#ifndef FC_STORE_CLIENT_INDEX_H
#define FC_STORE_CLIENT_INDEX_H

#include "messages/message.h"

typedef struct fc_index_entry {
    int64_t clients;
    fc_payload payload;
    int64_t first; /* Set by decoding: the position of its first client in the input. */
} fc_index_entry;

/* Starts as {0}. */
typedef struct fc_client_index {
    const fc_index_entry *entries;
    size_t count;
    fc_buffer arrays;
} fc_client_index;

void fc_client_index_encode(const fc_index_entry *entries, size_t count, fc_buffer *out);

/* Replaces the content by a node that must cover `clients` clients, from position `first`. */
fc_status fc_client_index_decode(fc_bytes bytes, int64_t first, int64_t clients,
                                 fc_client_index *index, fc_error *err);

/* The entry that covers `position`, which lies within the node. */
const fc_index_entry *fc_client_index_find(const fc_client_index *index, int64_t position);

void fc_client_index_free(fc_client_index *index);

#endif
