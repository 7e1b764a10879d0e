/* Goes over a struct field by field, to encode it, decode it or describe it, so that one function
 * for each record serves all three. Only decoding writes to the struct. */
#ifndef FC_MESSAGES_WALK_H
#define FC_MESSAGES_WALK_H

#include "codec/wire.h"
#include "messages/message.h"

struct json_t;

/* Exactly one of `out`, `in` and `json` is set. */
typedef struct fc_walk {
    fc_buffer *out;
    fc_wire *in;
    fc_buffer *arrays; /* Decoding: gets a pointer to each array, for the caller to free. */
    struct json_t *json;
} fc_walk;

typedef void (*fc_walker)(fc_walk *walk, void *item);

/* Decoding breaks the wire on a number outside [least, most]. */
void fc_walk_long(fc_walk *walk, const char *name, int64_t *value, int64_t least, int64_t most);
void fc_walk_count(fc_walk *walk, const char *name, int64_t *value); /* Sums of two cannot wrap. */
void fc_walk_bits(fc_walk *walk, const char *name, uint64_t *value);
void fc_walk_bool(fc_walk *walk, const char *name, bool *value);
void fc_walk_bytes(fc_walk *walk, const char *name, fc_bytes *value);
void fc_walk_text(fc_walk *walk, const char *name, fc_bytes *value);

/* `symbols` ends with NULL. Gives `value`, or what was decoded. */
int fc_walk_enum(fc_walk *walk, const char *name, const char *const *symbols, int value);

void fc_walk_record(fc_walk *walk, const char *name, fc_walker walker, void *item);

/* Gives `items`, or what was decoded. A NULL `walker` is for int64_t counts. */
const void *fc_walk_array(fc_walk *walk, const char *name, fc_walker walker, size_t item_size,
                          const void *items, size_t *count);

void fc_walk_payload(fc_walk *walk, void *payload); /* An fc_walker. */

void fc_walk_free_arrays(fc_buffer *arrays);

#endif
