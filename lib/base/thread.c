#include "base/thread.h"

#include "base/clock.h"
#include "base/memory.h"

#include <errno.h>
#include <signal.h>

fc_status fc_thread_start(void *(*body)(void *), void *context, pthread_t *id, fc_error *err) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int code = pthread_create(id, NULL, body, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = code;
    return code ? fc_fail_errno(err, FC_ERR_SYSTEM, "cannot start a thread") : FC_OK;
}

void fc_thread_join(pthread_t id) {
    pthread_join(id, NULL);
}

bool fc_thread_join_within(pthread_t id, int wait_ms) {
    const struct timespec deadline = fc_wall_deadline(wait_ms);
    return pthread_timedjoin_np(id, NULL, &deadline) == 0;
}

struct fc_lock {
    pthread_mutex_t mutex;
    pthread_cond_t change;
};

fc_lock *fc_lock_new(void) {
    fc_lock *lock = fc_alloc(1, sizeof *lock);
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_mutex_init(&lock->mutex, NULL);
    pthread_cond_init(&lock->change, &attributes);
    pthread_condattr_destroy(&attributes);
    return lock;
}

void fc_lock_free(fc_lock *lock) {
    if (!lock) return;
    pthread_cond_destroy(&lock->change);
    pthread_mutex_destroy(&lock->mutex);
    free(lock);
}

void fc_lock_take(fc_lock *lock) {
    pthread_mutex_lock(&lock->mutex);
}

bool fc_lock_take_within(fc_lock *lock, int wait_ms) {
    const struct timespec deadline = fc_wall_deadline(wait_ms);
    return pthread_mutex_timedlock(&lock->mutex, &deadline) == 0;
}

void fc_lock_release(fc_lock *lock) {
    pthread_mutex_unlock(&lock->mutex);
}

void fc_lock_wait(fc_lock *lock, int wait_ms) {
    const int64_t end_ms = fc_monotonic_ms() + wait_ms;
    const struct timespec deadline = {end_ms / 1000, end_ms % 1000 * 1000000};
    pthread_cond_timedwait(&lock->change, &lock->mutex, &deadline);
}

void fc_lock_wake(fc_lock *lock) {
    pthread_cond_broadcast(&lock->change);
}
