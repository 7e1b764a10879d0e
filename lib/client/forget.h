/* Letting the records of freed runs go, so that no process holds them and their ids are free. */
#ifndef FC_CLIENT_FORGET_H
#define FC_CLIENT_FORGET_H

#include "base/clock.h"
#include "store/board.h"

/* Forgets these runs, whose data is purged, unless they are held; *count says how many. It also
 * removes what earlier calls left. `board` has read the whole topic, and was never swept. */
fc_status fc_forget_runs(fc_board *board, const fc_run_entry *const *runs, size_t run_count,
                         size_t *count, fc_error *err);

/* For one who holds the id `run`, has refreshed `board` since, and means to store under it. If the
 * id was another run's, a gc may still be deleting by it: this waits for that, and refreshes again.
 */
fc_status fc_forget_await(fc_board *board, const char *run, fc_pulse pulse, fc_error *err);

#endif
