/* Records on their way into the embedded queue: stored, but not yet in the index. */
#ifndef FC_QUEUE_EMBEDDED_BATCH_H
#define FC_QUEUE_EMBEDDED_BATCH_H

#include "queue/embedded/embedded.h"

#include <stdio.h>

typedef struct fc_batch_lot {
    fc_lot name;
    int file;
    bool removed;
} fc_batch_lot;

/* Starts as {.queue = ...}. Its memory is bounded, however much is added. */
typedef struct fc_embedded_batch {
    fc_embedded *queue;
    fc_buffer lots;    /* Of fc_batch_lot. */
    fc_buffer entries; /* The latest of them; the earlier ones are in `spill`. */
    FILE *spill;
    uint32_t topics; /* A bit for each. */
} fc_embedded_batch;

fc_status fc_embedded_batch_add(fc_embedded_batch *batch, const fc_record *records, size_t count,
                                fc_error *err);

/* Says whether a release or purge has taken values of the batch. Ask under the write lock. */
bool fc_embedded_batch_find_removed(fc_embedded_batch *batch);

/* Indexes the records, bar those found removed. Unless `placed` is NULL, it has an element for each
 * record, whose offset and time are set. */
void fc_embedded_batch_insert(fc_embedded_batch *batch, fc_index_link *link, fc_record *placed);

/* Wakes those who wait for the batch's topics. */
void fc_embedded_batch_announce(const fc_embedded_batch *batch, unsigned topics); /* A bit each. */
void fc_embedded_batch_clear(fc_embedded_batch *batch); /* Leaves it empty and usable. */

#endif
