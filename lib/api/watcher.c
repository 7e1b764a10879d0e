#include "api/watcher.h"

enum { REPORT_EVERY_MS = 100 };

static bool report(fc_watcher *watcher, const fc_run_progress *progress) {
    const fc_progress_listener to = watcher->listener;
    if (to.handler && !to.handler(progress, to.context)) watcher->is_interrupted = true;
    return !watcher->is_interrupted;
}

/* Threads that store clients ask too, and only learn what the caller has said. */
static bool goes_on_reading(void *context) {
    fc_watcher *watcher = context;
    if (watcher->is_interrupted) return false;
    if (!pthread_equal(pthread_self(), watcher->caller) || fc_monotonic_ms() < watcher->next_ms)
        return true;
    watcher->next_ms = fc_monotonic_ms() + REPORT_EVERY_MS;
    return report(watcher, &(fc_run_progress){.clients_read = watcher->clients_read});
}

void fc_watcher_begin(fc_watcher *watcher, fc_progress_listener listener,
                      fc_submission *submission) {
    *watcher = (fc_watcher){.listener = listener, .caller = pthread_self()};
    if (!listener.handler) return;
    submission->clients.pulse = submission->patience.pulse = (fc_pulse){goes_on_reading, watcher};
    submission->clients_read = &watcher->clients_read;
}

fc_status fc_watcher_see_run(fc_watcher *watcher, const fc_run_entry *entry, fc_error *err) {
    const fc_run_record *run = &entry->run.record;
    const fc_checkpoint *at = &entry->checkpoint.checkpoint;
    fc_run_progress progress = {.clients_read = watcher->clients_read,
                                .run_id = entry->run.run,
                                .clients_done = at->clients_done,
                                .clients_failed = at->clients_failed,
                                .clients_total = fc_run_entry_clients_total(entry)};
    if (run->has_fold) {
        const bool is_under_way = entry->checkpoint.round < fc_run_entry_end_exchange(entry);
        progress.round = run->rounds_before + fc_run_entry_rounds_done(entry) + is_under_way;
        progress.last_round = fc_run_entry_last_round(entry);
    }
    return report(watcher, &progress) ? FC_OK : fc_fail(err, FC_ERR_STOPPED, "interrupted");
}
