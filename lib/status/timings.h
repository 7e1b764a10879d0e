/* What workers have reported of a run's time, in the topic events. */
#ifndef FC_STATUS_TIMINGS_H
#define FC_STATUS_TIMINGS_H

#include "engine/timesheet.h"
#include "store/board.h"

#define FC_FOLLOWED_TIMINGS 8

/* Starts as {0}. */
typedef struct fc_timings {
    char run[FC_MAX_RUN_ID_BYTES + 1];
    uint64_t nonce;
    int64_t offset, used_ms;
    fc_buffer reports; /* fc_message: the latest Timing of each worker and serial. */
} fc_timings;

/* Reads on for the run, in its place among the FC_FOLLOWED_TIMINGS of `followed`, or else in that
 * of the least used. What cannot be read is left for the next call. */
const fc_timings *fc_timings_follow(fc_timings *followed, fc_queue *queue,
                                    const fc_run_entry *entry);
void fc_timings_free(fc_timings *timings); /* Leaves it as {0}. */

/* Of all the workers of one stage, in all rounds. */
typedef struct fc_stage_time {
    int64_t workers;
    double code_ms, loading_ms, waiting_ms, other_ms;
} fc_stage_time;

fc_stage_time fc_timings_of_stage(const fc_timings *timings, const char *stage);

/* Adds the slowest clients of all workers to `times`. */
void fc_timings_list_slowest(const fc_timings *timings, fc_times *times);

#endif
