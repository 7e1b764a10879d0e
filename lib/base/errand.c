#include "base/thread.h"

#include <assert.h>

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
    if (errand->is_running && fc_thread_join_within(errand->thread, wait_ms))
        errand->is_running = false;
    return !errand->is_running;
}

fc_status fc_errand_wait(fc_errand *errand, fc_error *err) {
    if (errand->is_running) fc_thread_join(errand->thread);
    errand->is_running = false;
    if (errand->status != FC_OK) *err = errand->err;
    return errand->status;
}
