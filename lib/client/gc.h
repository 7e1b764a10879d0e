/* Freeing the space of ended runs. It needs no worker. */
#ifndef FC_CLIENT_GC_H
#define FC_CLIENT_GC_H

#include "store/board.h"

typedef struct fc_gc_options {
    /* What a submission left that never became a run or data set goes once it is this old. */
    int64_t orphan_age_ms;
    /* If there are any, only these runs are freed. Each must exist and have ended. */
    const char *const *runs;
    size_t run_count;
    /* If set, only runs that ended at least `age_ms` ago are freed, and they are forgotten too. */
    bool forgets;
    int64_t age_ms;
} fc_gc_options;

typedef struct fc_gc_report {
    size_t runs; /* Freed now for the first time. */
    size_t held; /* Left alone, because they are being read. */
    size_t forgotten;
    uint64_t bytes;
    size_t undelivered; /* Ended runs that were left, since their topic lacks results. */
} fc_gc_report;

/* Frees all of an ended run but its options and counts, which keep its id from being used again
 * until it is forgotten. `board` is new. */
fc_status fc_gc(fc_board *board, const fc_gc_options *options, fc_gc_report *report, fc_error *err);

#endif
