/* Threads, and work that goes on beside its caller. */
#ifndef FC_BASE_THREAD_H
#define FC_BASE_THREAD_H

#include "base/fail.h"

#include <pthread.h>
#include <stdbool.h>

/* The thread takes no signals, which leaves them to the program's own threads. */
fc_status fc_thread_start(void *(*body)(void *), void *context, pthread_t *thread, fc_error *err);

typedef fc_status fc_errand_work(void *context, fc_error *err);

/* One piece of work at a time, on another thread. Starts as {0}, may not move while it runs, and is
 * waited for before what the work uses is freed. */
typedef struct fc_errand {
    pthread_t thread;
    bool is_running;
    fc_errand_work *work;
    void *context;
    fc_status status;
    fc_error err;
} fc_errand;

/* The last work must have been waited for. A failure to start is told by fc_errand_wait. */
void fc_errand_start(fc_errand *errand, fc_errand_work *work, void *context);

bool fc_errand_ends_within(fc_errand *errand, int wait_ms);

/* Gives the outcome of the last work; FC_OK if there was none. */
fc_status fc_errand_wait(fc_errand *errand, fc_error *err);

#endif
