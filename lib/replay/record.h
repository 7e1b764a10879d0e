/* Writing a recording. */
#ifndef FC_REPLAY_RECORD_H
#define FC_REPLAY_RECORD_H

#include "job/job.h"
#include "store/board.h"

typedef struct fc_record_options {
    const char *folder; /* As for fc_destination_open. */
    const fc_job *job;  /* Optional: the user's own job, whose libraries are then copied. */
    fc_pulse pulse;
    /* The caller served this private run, and has left it live. It is recorded as if cancelled. */
    bool is_interrupted;
} fc_record_options;

/* Copies all that the queue has of a run on `board`. FC_ERR_UNAVAILABLE: it has not ended.
 * FC_ERR_GONE: some of it has been freed, or the recording was written without a library that
 * has changed since the job was loaded. */
fc_status fc_record_run(fc_board *board, const fc_run_entry *entry,
                        const fc_record_options *options, fc_error *err);

#endif
