/* Where a run's stored inputs lie, as far as its index and checkpoint tell. */
#ifndef FC_STORE_STRETCHES_H
#define FC_STORE_STRETCHES_H

#include "store/board.h"

/* Adds an fc_stretch for each long row of the run's clients, job and state. It reads only the
 * index, and leaves out what it cannot read. */
void fc_run_list_stretches(fc_queue *queue, const fc_run_entry *entry, fc_buffer *stretches);

#endif
