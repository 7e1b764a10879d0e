/* A job's computations, each opened when first needed. For one thread at a time. */
#ifndef FC_JOB_PROGRAM_H
#define FC_JOB_PROGRAM_H

#include "job/job.h"

/* What a run's calls take their seeds and their draws from. */
typedef struct fc_randomness {
    uint64_t seed;
    fc_secret key;
    bool has_key;             /* Otherwise all draw from their seeds. */
    bool clients_follow_seed; /* The clients do, even so. */
} fc_randomness;

/* A run's bounds on each call. 0 is none. */
typedef struct fc_call_limits {
    int64_t client_timeout_ms, server_timeout_ms;
    int64_t client_memory_bytes, client_disk_bytes;
} fc_call_limits;

/* Starts with the first two members set, and the others zero or set before any call. */
typedef struct fc_program {
    const fc_job *job;
    const fc_engine_policy *policy;

    fc_randomness randomness;
    fc_bytes versions; /* The run's. A part that has others does not open. */
    fc_call_limits limits;
    bool blames_shortage; /* As in fc_calls. */
    fc_pulse pulse;

    int64_t round, shard;
    size_t step;
    uint64_t seed;                 /* The round's, for calls that have no client. */
    uint64_t calls[FC_PART_COUNT]; /* By fc_program_call, in this round and shard. */
    fc_secret secrets[FC_PART_COUNT];
    fc_computation *opened[FC_MAX_STEPS][FC_PART_COUNT]; /* As in job->computations. */
} fc_program;

void fc_program_close(fc_program *program);

/* Sets the round, 0 for `initialize`, and the step whose parts are called, with no shard. */
void fc_program_set_round(fc_program *program, int64_t round, size_t step);

static inline const fc_step *fc_program_step(const fc_program *program) {
    return &program->job->steps[program->step];
}

/* Names the shard that is about to be accumulated or merged, so that each draws its own. */
void fc_program_set_shard(fc_program *program, int64_t shard);

/* FC_ERR_UNEQUIPPED, naming both, if any of `here` is not the run's. */
fc_status fc_program_check_versions(const fc_program *program, const fc_versions *here,
                                    fc_error *err);

/* A batch of the part's calls in this round, with all but its arguments and count. Each
 * call's seed then picks its draws. It borrows from the program. */
fc_calls fc_program_calls(fc_program *program, fc_part part);

/* Borrowed until the program is closed. The step, which for the second is the current one, must
 * have the part. Different parts may be opened on different threads. */
fc_status fc_program_open(fc_program *program, size_t step, fc_part part, fc_computation **out,
                          fc_error *err);
fc_status fc_program_open_part(fc_program *program, fc_part part, fc_computation **out,
                               fc_error *err);

/* Calls a part once and adds its result to `result`. Errors begin with the part's name. */
fc_status fc_program_call(fc_program *program, fc_part part, const fc_argument *arguments,
                          size_t argument_count, fc_column *result, fc_error *err);

/* A new, empty column for the part's results. */
fc_column *fc_program_new_result(const fc_program *program, fc_part part);

#endif
