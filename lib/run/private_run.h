/* Serving a private run with threads of this process. */
#ifndef FC_RUN_PRIVATE_RUN_H
#define FC_RUN_PRIVATE_RUN_H

#include "run/output.h"
#include "run/submit.h"
#include "runner/runner.h"

/* The cores that this process may use. */
int fc_default_workers(void);

/* Serves `entry`, which `submission` made, until it ends, and delivers as fc_run_follow does.
 * `stages` is indexed by fc_stage_kind. It takes up a run that an earlier process left. */
fc_status fc_run_serve_privately(const fc_stage *const *stages, const fc_submission *submission,
                                 const fc_receipt *receipt, fc_board *board,
                                 const fc_run_entry *entry, const fc_output_sink *sink,
                                 fc_error *err);

#endif
