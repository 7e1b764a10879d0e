/* Reads one partition of the embedded queue, holding nothing of the index between calls. */
#ifndef FC_QUEUE_EMBEDDED_CURSOR_H
#define FC_QUEUE_EMBEDDED_CURSOR_H

#include "queue/embedded/embedded.h"

typedef struct fc_embedded_cursor {
    fc_embedded *queue;
    fc_topic topic;
    int32_t partition;
    int64_t offset, end; /* What is yet to be fetched. */
    fc_buffer rows;      /* Fetched from the index, and delivered up to `rows_read`. */
    size_t rows_read, rows_wanted;
    fc_lot lot;
    int file; /* Of `lot`, or -1. */
    fc_buffer value, headers;
    fc_buffer *room; /* If set, it stands in for `value`. */
} fc_embedded_cursor;

void fc_embedded_cursor_init(fc_embedded_cursor *cursor, fc_embedded *queue);
void fc_embedded_cursor_free(fc_embedded_cursor *cursor);

/* The cursor will stop at the end that the partition has when its first record is read. */
void fc_embedded_cursor_seek(fc_embedded_cursor *cursor, fc_topic topic, int32_t partition,
                             int64_t offset);

/* *record is borrowed until the next call. FC_ERR_CORRUPT: it is damaged; its offset and key are
 * then set, or else the index is, and the offset is -1. */
fc_status fc_embedded_cursor_next(fc_embedded_cursor *cursor, fc_record *record, bool *found,
                                  fc_error *err);

/* Closes the bulk file, whose space could not be freed otherwise. */
void fc_embedded_cursor_rest(fc_embedded_cursor *cursor);

#endif
