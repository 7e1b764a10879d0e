/* What a caller of the public API hears of a long call, and how it interrupts one. */
#ifndef FC_API_WATCHER_H
#define FC_API_WATCHER_H

#include "client/submit.h"
#include "store/board.h"

#include <fedcast/progress.h>

#include <pthread.h>
#include <stdatomic.h>

/* {0} hears nothing. */
typedef struct fc_progress_listener {
    fc_progress_handler handler;
    void *context;
} fc_progress_listener;

typedef struct fc_watcher {
    fc_progress_listener listener;
    pthread_t caller;
    int64_t clients_read, next_ms;
    atomic_bool is_interrupted;
} fc_watcher;

/* On the calling thread. The submission then borrows the watcher. */
void fc_watcher_begin(fc_watcher *watcher, fc_progress_listener listener,
                      fc_submission *submission);

/* For an fc_output_sink's `watch`. FC_ERR_STOPPED: the caller interrupts. */
fc_status fc_watcher_see_run(fc_watcher *watcher, const fc_run_entry *entry, fc_error *err);

#endif
