/* How each kind of message lies on the wire. The build writes the table from schemas/. */
#ifndef FC_MESSAGES_LAYOUTS_H
#define FC_MESSAGES_LAYOUTS_H

#include "base/memory.h"
#include "messages/walk.h"

/* One version of a schema. Decoding leaves the fields of later versions zero. */
typedef struct fc_layout {
    uint64_t fingerprint;
    void (*walk)(fc_walk *walk, fc_message *message);
    bool (*holds)(const fc_message *message); /* Without loss. NULL in the newest. */
} fc_layout;

typedef struct fc_layouts {
    const char *name;
    const fc_layout *versions; /* The oldest first. */
    size_t count;
} fc_layouts;

extern const fc_layouts fc_layouts_by_kind[FC_MESSAGE_KIND_COUNT];

#endif
