/* Where stored inputs lie, as far as indexes and checkpoints tell. */
#ifndef FC_STORE_STRETCHES_H
#define FC_STORE_STRETCHES_H

#include "store/board.h"
#include "store/payload.h"

/* Adds an fc_stretch for each long row of a data set, or of the clients, job and state of a run
 * that is not freed. It reads only the indexes, and leaves out what it cannot read. */
void fc_board_list_stretches(const fc_board *board, fc_buffer *stretches);

/* The same for all the pages of one population, however short their rows. */
void fc_pages_list_stretches(const fc_shelf *shelf, const fc_run_record *clients,
                             fc_buffer *stretches);

#endif
