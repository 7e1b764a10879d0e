/* A private run from its options to its recording: what `fedcast run` and fc_run_execute share. */
#ifndef FC_API_EXECUTION_H
#define FC_API_EXECUTION_H

#include "client/output.h"
#include "client/queue_source.h"
#include "client/saving.h"

/* Every function gets sink.context. */
typedef struct fc_execution {
    fc_submission submission; /* With no private_workers, there is one for each core. */
    fc_queue_source queue;
    fc_saving_options saving;
    const char *recording; /* Optional: a folder. */
    fc_pulse recording_pulse;

    fc_output_sink sink;
    /* Optional. The options are right and the queue is open, but nothing is stored yet. */
    fc_status (*begin)(void *context, fc_submission *submission, fc_error *err);
    /* Optional: whether the user wants no more of a run whose serving ended with `status`. */
    bool (*is_given_up)(void *context, fc_status status);
    /* Takes that status and gives the execution's. It may load the run's state. */
    fc_status (*finish)(void *context, fc_queue *queue, const fc_run_entry *entry, fc_status status,
                        fc_error *err);
    /* Optional. Hears what the user should know and is not returned, such as a second failure. */
    void (*warn)(void *context, const char *message);
} fc_execution;

/* Where a run that failed for a client can be debugged. Starts as {0}. */
typedef struct fc_failed_run {
    char run[FC_MAX_RUN_ID_BYTES + 1]; /* Empty if it did not fail so, or its queue is gone. */
    char *kept_queue;                  /* The folder of a queue that was temporary; or NULL. */
    bool was_not_kept; /* It did fail so, but nobody had asked to keep its temporary queue. */
} fc_failed_run;

void fc_failed_run_clear(fc_failed_run *failed);

fc_status fc_execute(const fc_execution *execution, fc_failed_run *failed, fc_error *err);

#endif
