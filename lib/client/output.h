/* Reading what a run has made: its job, its results and its state. */
#ifndef FC_CLIENT_OUTPUT_H
#define FC_CLIENT_OUTPUT_H

#include "job/job.h"
#include "messages/results.h"
#include "store/board.h"

/* The caller owns *out. FC_ERR_GONE: gc has freed the run. */
fc_status fc_run_load_job(fc_queue *queue, const fc_run_entry *entry, fc_job **out, fc_error *err);

/* Replaces the content of `state` by the state after the last finished round. */
fc_status fc_run_load_state(fc_queue *queue, const fc_run_entry *entry, const fc_job *job,
                            fc_shared_value **state, fc_error *err);

/* A failure of either function ends the reading. */
typedef struct fc_output_sink {
    /* Gets each Results once, in order. A round's output has no ids. Its type lacks the steps that
     * gave none, and it has no row if none did. Nor has a BroadcastForm's server_result any ids. */
    fc_status (*take)(void *context, int64_t round, const fc_results *results, fc_error *err);
    /* Optional; called about ten times a second. */
    fc_status (*watch)(void *context, const fc_run_entry *entry, fc_error *err);
    void *context;
} fc_output_sink;

/* Delivers the run's output as it comes, until the run has ended, refreshing the board meanwhile.
 * FC_OK means that the run succeeded and all of its output was delivered. FC_ERR_COMPUTE carries a
 * failed run's cause, FC_ERR_STOPPED a cancellation, and FC_ERR_GONE a gap in the output. */
fc_status fc_follow_run(fc_board *board, const fc_run_entry *entry, const fc_job *job,
                        const fc_output_sink *sink, fc_error *err);

/* As fc_follow_run, but delivers only what is there now, whatever the run's state. */
fc_status fc_run_read_output(fc_queue *queue, const fc_run_entry *entry, const fc_job *job,
                             const fc_output_sink *sink, fc_error *err);

#endif
