/* The field order of each kind of message. */
#ifndef FC_MESSAGES_LAYOUTS_H
#define FC_MESSAGES_LAYOUTS_H

#include "messages/walk.h"

/* A released layout never changes. A changed schema gets a further layout beside the old one. */
typedef struct fc_layout {
    const char *name;
    uint64_t fingerprint; /* CRC-64-AVRO of the schema's canonical form. */
    void (*walk)(fc_walk *walk, fc_message *message);
} fc_layout;

const fc_layout *fc_layout_of(fc_message_kind kind);

#endif
