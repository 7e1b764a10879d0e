/* Where a run's collector works, and the name under which it commits. */
#ifndef FC_STORE_COLLECTOR_H
#define FC_STORE_COLLECTOR_H

#include "store/board.h"

typedef struct fc_writer_name {
    char text[FC_MAX_RUN_ID_BYTES + 32];
} fc_writer_name;

/* Of the topic partials. */
int32_t fc_collector_partition(const fc_queue *queue, const fc_run_entry *entry);

/* A private run has a writer of its own, and the others share that of their partition. */
fc_writer_name fc_collector_writer_name(const fc_queue *queue, const fc_run_entry *entry);

#endif
