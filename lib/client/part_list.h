/* The lines that uploads print, each saying where one part of some clients lies on the queue. */
#ifndef FC_CLIENT_PART_LIST_H
#define FC_CLIENT_PART_LIST_H

#include "formats/clients.h"
#include "messages/message.h"

#define FC_MAX_PARTS 100000

typedef struct fc_part_receipt {
    int64_t part, parts; /* From 1, and how many there are. */
    const char *run;     /* The fc_owner of its pages. */
    const char *type, *file;
    int64_t clients, bytes, uploaded_ms;
    uint64_t digest;
    fc_payload index, id_index; /* Of its pages, and of pages that hold nothing but its ids. */
    size_t line;                /* Set by reading. */
} fc_part_receipt;

/* Appends one line of JSON. */
void fc_part_receipt_write(const fc_part_receipt *receipt, fc_buffer *out);

/* Whether `source` names such lines, in place of clients. */
bool fc_part_list_is_named(const fc_client_source *source);

/* Starts as {0}. */
typedef struct fc_part_list {
    fc_part_receipt *parts; /* In the order of their numbers, whatever that of the lines. */
    int64_t count;
    fc_buffer lines; /* What the receipts borrow from. */
} fc_part_list;

/* FC_ERR_INPUT, naming the line or the part, unless every part is there and is of `run` and `type`.
 * Free `list` even then. */
fc_status fc_part_list_read(const fc_client_source *source, const char *run, const fc_type *type,
                            fc_part_list *list, fc_error *err);
void fc_part_list_free(fc_part_list *list);

#endif
