/* A job's computations, each opened when first needed. For one thread at a time. */
#ifndef FC_JOB_PROGRAM_H
#define FC_JOB_PROGRAM_H

#include "job/job.h"

/* Starts with the first two members set and the rest zero. */
typedef struct fc_program {
    const fc_job *job;
    const fc_engine_policy *policy;

    /* Given to every call. */
    fc_pulse pulse;
    int64_t round;
    uint64_t seed; /* For calls that have no client. */

    fc_computation *opened[FC_PART_COUNT];
} fc_program;

void fc_program_close(fc_program *program);

/* Sets the round, 0 for `initialize`, and the seed that follows from it. */
void fc_program_set_round(fc_program *program, uint64_t run_seed, int64_t round);

/* Borrowed until the program is closed. The job must have the part. */
fc_status fc_program_open_part(fc_program *program, fc_part part, fc_computation **out,
                               fc_error *err);

/* Calls a part once and adds its result to `result`. Errors begin with the part's name. */
fc_status fc_program_call(fc_program *program, fc_part part, const fc_argument *arguments,
                          size_t argument_count, fc_column *result, fc_error *err);

/* A new, empty column for the part's results. */
fc_column *fc_program_new_result(const fc_program *program, fc_part part);

#endif
