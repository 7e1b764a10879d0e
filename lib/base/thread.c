#include "base/thread.h"

#include "base/clock.h"

#include <assert.h>
#include <errno.h>
#include <signal.h>

fc_status fc_thread_start(void *(*body)(void *), void *context, pthread_t *thread, fc_error *err) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int code = pthread_create(thread, NULL, body, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = code;
    return code ? fc_fail_errno(err, FC_ERR_SYSTEM, "cannot start a thread") : FC_OK;
}

static void *run(void *context) {
    fc_errand *errand = context;
    errand->status = errand->work(errand->context, &errand->err);
    return NULL;
}

void fc_errand_start(fc_errand *errand, fc_errand_work *work, void *context) {
    assert(!errand->is_running);
    errand->work = work;
    errand->context = context;
    const fc_status status = fc_thread_start(run, errand, &errand->thread, &errand->err);
    errand->is_running = status == FC_OK;
    if (status != FC_OK) errand->status = status;
}

bool fc_errand_ends_within(fc_errand *errand, int wait_ms) {
    const struct timespec deadline = fc_wall_deadline(wait_ms);
    if (errand->is_running && pthread_timedjoin_np(errand->thread, NULL, &deadline) == 0)
        errand->is_running = false;
    return !errand->is_running;
}

fc_status fc_errand_wait(fc_errand *errand, fc_error *err) {
    if (errand->is_running) pthread_join(errand->thread, NULL);
    errand->is_running = false;
    if (errand->status != FC_OK) *err = errand->err;
    return errand->status;
}
