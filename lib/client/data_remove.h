/* Removing a data set, and freeing what is stored under a name but is no data set. */
#ifndef FC_CLIENT_DATA_REMOVE_H
#define FC_CLIENT_DATA_REMOVE_H

#include "client/hold.h"
#include "store/board.h"

/* Frees the data set, and what unfinished additions left under its name. Repeating it finishes a
 * removal that was killed. FC_ERR_INPUT: there is none. FC_ERR_UNAVAILABLE: a live
 * run or another command uses it. */
fc_status fc_data_set_remove(fc_queue *queue, const char *name, uint64_t *freed_bytes,
                             fc_error *err);

/* For a purge: whether the records of `owner` are of a removed data set, or else are old enough and
 * belong to none and to nobody. `board` was read after `holds`. False for a run's. */
bool fc_data_set_may_go(const fc_board *board, const fc_holds *holds, fc_bytes owner,
                        bool is_old_enough);

#endif
