/* Goes over a struct field by field, to encode it, decode it or describe it, so that one function
 * for each record serves all three. Only decoding writes to the struct. */
#ifndef FC_MESSAGES_WALK_H
#define FC_MESSAGES_WALK_H

#include "messages/message.h"
#include "values/wire.h"

struct json_t;

/* Exactly one of `out`, `in` and `json` is set. */
typedef struct fc_walk {
    fc_buffer *out;
    fc_wire *in;
    fc_buffer *arrays; /* Decoding: gets a pointer to each array, for the caller to free. */
    struct json_t *json;
} fc_walk;

typedef void (*fc_walker)(fc_walk *walk, void *item);

#define FC_MAX_COUNT (INT64_MAX / 2) /* Sums of two cannot wrap. */

/* Decoding breaks the wire on a number outside [least, most]. */
void fc_walk_long(fc_walk *walk, const char *name, int64_t *value, int64_t least, int64_t most);
void fc_walk_count(fc_walk *walk, const char *name, int64_t *value); /* Up to FC_MAX_COUNT. */
void fc_walk_bits(fc_walk *walk, const char *name, uint64_t *value);
void fc_walk_double(fc_walk *walk, const char *name, double *value); /* Only a finite one. */
void fc_walk_boolean(fc_walk *walk, const char *name, bool *value);
void fc_walk_bytes(fc_walk *walk, const char *name, fc_bytes *value);
void fc_walk_string(fc_walk *walk, const char *name, fc_bytes *value);
void fc_walk_run_id(fc_walk *walk, fc_message *message, bool may_be_empty);

/* `symbols` ends with NULL. Gives `value`, or what was decoded. */
int fc_walk_enum(fc_walk *walk, const char *name, const char *const *symbols, int value);

void fc_walk_record(fc_walk *walk, const char *name, fc_walker walker, void *item);

/* Gives `items`, or what was decoded. A NULL `walker` is for int64_t counts. */
const void *fc_walk_array(fc_walk *walk, const char *name, fc_walker walker, size_t item_size,
                          const void *items, size_t *count);

/* Assigning only when decoding keeps encoding free of writes, so threads may share a message. */
#define FC_WALK_ENUM(walk, name, member, ...)                                                      \
    do {                                                                                           \
        static const char *const symbols[] = {__VA_ARGS__, NULL};                                  \
        const int walked = fc_walk_enum(walk, name, symbols, (int)(member));                       \
        if ((walk)->in) (member) = walked;                                                         \
    } while (0)

#define FC_WALK_ARRAY(walk, name, walker, items, count)                                            \
    do {                                                                                           \
        const void *walked = fc_walk_array(walk, name, walker, sizeof *(items), items, &(count));  \
        if ((walk)->in) (items) = walked;                                                          \
    } while (0)

void fc_walk_payload(fc_walk *walk, void *payload); /* An fc_walker. */

void fc_walk_free_arrays(fc_buffer *arrays);

#endif
