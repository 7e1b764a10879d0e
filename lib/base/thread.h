/* Threads, locks, and work that goes on beside its caller. The simulation links its own thread.c,
 * clock.c and nonce.c, so whatever it drives gets threads, time and chance from nowhere else. */
#ifndef FC_BASE_THREAD_H
#define FC_BASE_THREAD_H

#include "base/fail.h"

#include <pthread.h>
#include <stdbool.h>

/* The thread takes no signals, which leaves them to the program's own threads. */
fc_status fc_thread_start(void *(*body)(void *), void *context, pthread_t *id, fc_error *err);
void fc_thread_join(pthread_t id);
bool fc_thread_join_within(pthread_t id, int wait_ms);

/* A mutex, with a condition to wait for under it. */
typedef struct fc_lock fc_lock;

fc_lock *fc_lock_new(void);
void fc_lock_free(fc_lock *lock); /* Accepts NULL. */
void fc_lock_take(fc_lock *lock);
bool fc_lock_take_within(fc_lock *lock, int wait_ms);
void fc_lock_release(fc_lock *lock);

/* Lets go of the lock until a wake, or for at most `wait_ms`. It may return early. */
void fc_lock_wait(fc_lock *lock, int wait_ms);
void fc_lock_wake(fc_lock *lock); /* All who wait. */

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
