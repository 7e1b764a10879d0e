/* Where stored inputs lie, as far as indexes and checkpoints tell. */
#ifndef FC_STORE_STRETCHES_H
#define FC_STORE_STRETCHES_H

#include "store/board.h"

/* Adds an fc_stretch for each long row of a data set, or of the clients, job and state of a run
 * that is not freed. It reads only the indexes, and leaves out what it cannot read. */
void fc_board_list_stretches(const fc_board *board, fc_buffer *stretches);

#endif
