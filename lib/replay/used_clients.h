/* The parts of data sets that a run used, as records of the run's own. */
#ifndef FC_REPLAY_USED_CLIENTS_H
#define FC_REPLAY_USED_CLIENTS_H

#include "store/board.h"

/* Delivers the chunks of each data set's index, and of every page that a replay may need. That is
 * all of them, unless the run has succeeded with cohorts sampled from that set. `visit` may stop
 * it, with FC_ERR_STOPPED. */
fc_status fc_used_clients_visit(fc_queue *queue, const fc_run_entry *entry, fc_record_visitor visit,
                                void *context, fc_error *err);

#endif
