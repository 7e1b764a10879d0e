/* Where one worker's time for one run has gone, and which clients took longest. It is only for
 * people to read: nothing that a run computes or stores may depend on it. */
#ifndef FC_ENGINE_TIMESHEET_H
#define FC_ENGINE_TIMESHEET_H

#include "base/buffer.h"
#include "base/clock.h"

#define FC_SLOWEST_CLIENTS 5
#define FC_SLOW_CALL_US 10000 /* A quicker call is not listed. */

/* Time goes to the last of these that is under way. */
typedef enum fc_activity {
    FC_ACTIVITY_STEP,
    FC_ACTIVITY_WAITING, /* For slices. */
    FC_ACTIVITY_CODE,    /* The job's computations. */
    FC_ACTIVITY_LOADING, /* Of those. */
    FC_ACTIVITY_COUNT
} fc_activity;

typedef struct fc_timed_call {
    int64_t round;
    fc_bytes part, client_id;
    int64_t duration_us;
    bool is_first; /* Of its part in a child, where it may have paid for imports and caches. */
} fc_timed_call;

typedef struct fc_slow_client {
    fc_timed_call call;
    uint8_t *texts; /* That it points to. */
} fc_slow_client;

/* Starts as {0}. */
typedef struct fc_times {
    int64_t spent_us[FC_ACTIVITY_COUNT];
    fc_slow_client slowest[2 * FC_SLOWEST_CLIENTS + 1]; /* The slowest first. */
    size_t slow_count;
} fc_times;

/* A client is listed once, with its longest call; those with an empty id count as different. First
 * calls have FC_SLOWEST_CLIENTS places of their own, so that they crowd out no others. */
void fc_times_add_call(fc_times *times, const fc_timed_call *call);
void fc_times_free(fc_times *times); /* Leaves it as {0}. */

/* Any thread may use it. */
typedef struct fc_timesheet fc_timesheet;

fc_timesheet *fc_timesheet_new(void);
void fc_timesheet_free(fc_timesheet *sheet); /* This and the next three accept NULL. */
void fc_timesheet_enter(fc_timesheet *sheet, fc_activity activity);
void fc_timesheet_leave(fc_timesheet *sheet, fc_activity activity);
void fc_timesheet_add_call(fc_timesheet *sheet, const fc_timed_call *call);

/* Replaces *times by those up to now. */
void fc_timesheet_read(fc_timesheet *sheet, fc_times *times);

/* Times calls that follow each other. Between quick ones it reads only the kernel's coarse clock,
 * which costs a few nanoseconds, so a time may be too long by that clock's tick of 1 to 10 ms. */
typedef struct fc_stopwatch {
    struct timespec tick;
    int64_t began_us;
} fc_stopwatch;

/* The time of the call that has just ended, or 0 for a quick one. */
static inline int64_t fc_stopwatch_lap(fc_stopwatch *watch) {
    struct timespec tick;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &tick);
    if (tick.tv_nsec == watch->tick.tv_nsec && tick.tv_sec == watch->tick.tv_sec) return 0;
    const int64_t began_us = watch->began_us;
    *watch = (fc_stopwatch){tick, fc_monotonic_us()};
    return watch->began_us - began_us < FC_SLOW_CALL_US ? 0 : watch->began_us - began_us;
}

static inline fc_stopwatch fc_stopwatch_start(void) {
    fc_stopwatch watch = {0};
    fc_stopwatch_lap(&watch);
    return watch;
}

#endif
