/* C11 threads in terms of POSIX threads, for ops/test-threads to preload. librdkafka uses them, and
 * glibc's own go round ThreadSanitizer, which then crashes in a thread that it never saw start. */
#include <errno.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <threads.h>

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,performance-no-int-to-ptr) */
#pragma GCC visibility push(default)

static int outcome(int code) {
    return code == 0 ? thrd_success : code == ETIMEDOUT ? thrd_timedout : thrd_error;
}

typedef struct start {
    thrd_start_t body;
    void *argument;
} start;

static void *begin(void *boxed) {
    const start own = *(start *)boxed;
    free(boxed);
    return (void *)(intptr_t)own.body(own.argument);
}

int thrd_create(thrd_t *thread, thrd_start_t body, void *argument) {
    start *boxed = malloc(sizeof *boxed);
    if (!boxed) return thrd_nomem;
    *boxed = (start){body, argument};
    const int code = pthread_create(thread, NULL, begin, boxed);
    if (code != 0) free(boxed);
    return outcome(code);
}

int thrd_join(thrd_t thread, int *result) {
    void *value = NULL;
    const int code = pthread_join(thread, &value);
    if (result) *result = (int)(intptr_t)value;
    return outcome(code);
}

int mtx_init(mtx_t *mutex, int type) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    if (type & mtx_recursive) pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
    const int code = pthread_mutex_init((pthread_mutex_t *)mutex, &attributes);
    pthread_mutexattr_destroy(&attributes);
    return outcome(code);
}

void mtx_destroy(mtx_t *mutex) {
    pthread_mutex_destroy((pthread_mutex_t *)mutex);
}

int mtx_lock(mtx_t *mutex) {
    return outcome(pthread_mutex_lock((pthread_mutex_t *)mutex));
}

int mtx_unlock(mtx_t *mutex) {
    return outcome(pthread_mutex_unlock((pthread_mutex_t *)mutex));
}

int cnd_wait(cnd_t *condition, mtx_t *mutex) {
    return outcome(pthread_cond_wait((pthread_cond_t *)condition, (pthread_mutex_t *)mutex));
}

int cnd_timedwait(cnd_t *condition, mtx_t *mutex, const struct timespec *deadline) {
    return outcome(
        pthread_cond_timedwait((pthread_cond_t *)condition, (pthread_mutex_t *)mutex, deadline));
}

#pragma GCC visibility pop
/* NOLINTEND(readability-inconsistent-declaration-parameter-name,performance-no-int-to-ptr) */
