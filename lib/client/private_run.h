/* Serving a private run with threads of this process. */
#ifndef FC_CLIENT_PRIVATE_RUN_H
#define FC_CLIENT_PRIVATE_RUN_H

#include "client/defaults.h"
#include "client/output.h"
#include "client/submit.h"
#include "runner/runner.h"

typedef struct fc_private_run {
    fc_submission submission;
    fc_receipt receipt;
    fc_board board;
    const fc_run_entry *entry;
    fc_engine_policy policy;
} fc_private_run;

/* Submits a run, or finds the one that an earlier process left. Free `run` even if this fails. */
fc_status fc_private_run_submit(fc_queue *queue, const fc_submission *submission,
                                fc_private_run *run, fc_error *err);

/* Finds a private run by its id alone, and takes its job from the queue, as a worker would. `given`
 * has the id, the database and the workers; the caller owns *job. Free `run` even if this fails. */
fc_status fc_private_run_find(fc_queue *queue, const fc_submission *given, fc_engine_policy policy,
                              fc_private_run *run, fc_job **job, fc_error *err);

/* Serves the run until it ends, and delivers as fc_follow_run does. `stages` is indexed by
 * fc_stage_kind. */
fc_status fc_private_run_serve(fc_private_run *run, const fc_stage *const *stages,
                               const fc_output_sink *sink, fc_error *err);

/* Cancels a run that serving left with `status`, since nobody else will serve it. One that has a
 * name and a lasting queue is kept to be taken up again, unless its user has given it up. */
void fc_private_run_abandon(fc_private_run *run, fc_status status, bool is_given_up);

void fc_private_run_free(fc_private_run *run);

#endif
