/* What the files behind fedcast/run.h share. */
#ifndef FC_API_RUN_H
#define FC_API_RUN_H

#include "api/execution.h"
#include "api/queue_choice.h"
#include "api/step_clients.h"
#include "client/result_output.h"
#include "client/saving.h"

#include <fedcast/run.h>

struct fc_run {
    fc_submission submission;
    fc_queue_choice queue;
    fc_clients *clients; /* NULL without a job. */
    fc_step_sources step_sources;
    fc_result_output out; /* Its path may be NULL. */
    fc_saving_paths saved;
    const char *recording;
    fc_progress_listener progress;
    fc_batch_handler on_batch;
    fc_buffer texts;      /* char * */
    fc_value *own_server; /* NULL if the submission's is lent. */
    fc_value *final_state;
    fc_buffer final_ledger;
    char chosen_id[FC_MAX_RUN_ID_BYTES + 1]; /* By the last submission. */
    fc_failed_run failed;                    /* The last execution. */
};

/* Completes a copy of the run's submission, which then borrows the run and the begun watcher. */
fc_status fc_run_give_inputs(fc_run *run, fc_watcher *watcher, fc_submission *submission,
                             fc_error *err);

/* FC_ERR_INPUT unless the run has an id and a lasting queue. `verb` is such as "cancelled". */
fc_status fc_run_check_is_named(const fc_run *run, const char *verb, fc_error *err);

#endif
