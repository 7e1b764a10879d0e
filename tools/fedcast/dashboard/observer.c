#include "dashboard/observer.h"

#include "base/clock.h"
#include "stages/stages.h"

#include <errno.h>
#include <pthread.h>
#include <unistd.h>

enum {
    PATIENCE_MS = 3000,
    STALE_MS = 5000,
    HIDDEN_MS = 3000,
    LAG_MS = 2000, /* On Kafka it takes fifteen requests. */
};

struct fc_observer {
    const fc_queue_settings *settings;

    pthread_mutex_t monitor_lock; /* Held while the queue is read, which may take long. */
    fc_queue *queue;
    fc_observed observed;
    bool was_empty;
    bool was_lost; /* Then a queue that is missing is an outage, not one that is yet to be used. */
    int64_t next_lag_ms;

    pthread_mutex_t health_lock;
    fc_status health;
    fc_error fault;
    int64_t refreshed_ms;
};

fc_observer *fc_observer_new(const fc_queue_settings *settings) {
    fc_observer *observer = fc_alloc(1, sizeof *observer);
    observer->settings = settings;
    pthread_mutex_init(&observer->monitor_lock, NULL);
    pthread_mutex_init(&observer->health_lock, NULL);
    observer->health = fc_fail(&observer->fault, FC_ERR_UNAVAILABLE, "it has not answered yet");
    return observer;
}

static void close_queue(fc_observer *observer) {
    fc_query_cache_clear(&observer->observed.cache);
    fc_monitor_free(&observer->observed.monitor);
    fc_queue_close(observer->queue);
    observer->observed.monitor = (fc_monitor){0};
    observer->queue = NULL;
}

void fc_observer_free(fc_observer *observer) {
    close_queue(observer);
    pthread_mutex_destroy(&observer->monitor_lock);
    pthread_mutex_destroy(&observer->health_lock);
    free(observer);
}

/* Whether all that is wrong with the settings is that their folder is missing. */
static bool awaits_folder(const fc_queue_settings *settings) {
    const char *folder = fc_queue_settings_folder(settings);
    if (!folder || !*folder || access(folder, F_OK) == 0 || errno != ENOENT) return false;
    fc_queue *queue;
    fc_error ignored;
    const fc_status status =
        fc_queue_settings_open(settings, FC_QUEUE_READ_EXISTING, &queue, &ignored);
    fc_queue_close(queue);
    return status == FC_OK || status == FC_ERR_GONE;
}

static fc_status open_queue(fc_observer *observer, fc_error *err) {
    close_queue(observer);
    const fc_queue_use use = observer->was_lost ? FC_QUEUE_READ_EXISTING : FC_QUEUE_READ;
    fc_status status = fc_queue_settings_open(observer->settings, use, &observer->queue, err);
    if (status == FC_ERR_INPUT && awaits_folder(observer->settings))
        return fc_fail(err, FC_ERR_UNAVAILABLE, "waiting for the queue folder %s to be made",
                       fc_queue_settings_folder(observer->settings));
    if (status != FC_OK) return status;
    observer->observed.monitor = fc_monitor_new(observer->queue, fc_stages);
    observer->next_lag_ms = 0;
    status = fc_board_refresh(&observer->observed.monitor.board, FC_SCAN_VISIBLE, err);
    observer->was_empty = fc_board_count(&observer->observed.monitor.board) == 0;
    return status;
}

static fc_status refresh_monitor(fc_observer *observer, fc_error *err) {
    fc_monitor *monitor = &observer->observed.monitor;
    fc_board_sweep(&monitor->board);
    fc_status status = observer->queue ? fc_board_refresh(&monitor->board, FC_SCAN_VISIBLE, err)
                                       : open_queue(observer, err);
    /* A queue that was opened before its topics were made has guessed their partitions. */
    if (status == FC_OK && ((observer->was_empty && fc_board_count(&monitor->board) > 0) ||
                            fc_queue_has_new_partitions(observer->queue)))
        status = open_queue(observer, err);
    fc_query_cache_sweep(&observer->observed.cache, &monitor->board);
    if (status == FC_OK) status = fc_roster_refresh(&monitor->roster, err);
    if (status != FC_OK || fc_monotonic_ms() < observer->next_lag_ms) return status;
    observer->next_lag_ms = fc_monotonic_ms() + LAG_MS;
    status = fc_monitor_watch_hidden_runs(monitor, HIDDEN_MS, err);
    return status == FC_OK ? fc_monitor_refresh_lag(monitor, err) : status;
}

fc_status fc_observer_refresh(fc_observer *observer, fc_error *err) {
    pthread_mutex_lock(&observer->monitor_lock);
    const fc_status status = refresh_monitor(observer, err);
    observer->was_lost |= status == FC_ERR_GONE;
    /* What comes back after an outage may be another cluster, with other offsets. */
    if (status != FC_OK) close_queue(observer);
    pthread_mutex_lock(&observer->health_lock);
    observer->health = status;
    if (status != FC_OK) observer->fault = *err;
    observer->refreshed_ms = fc_monotonic_ms();
    pthread_mutex_unlock(&observer->health_lock);
    pthread_mutex_unlock(&observer->monitor_lock);
    return status;
}

static fc_status unreachable(fc_error *err, const char *cause) {
    return fc_fail(err, FC_ERR_UNAVAILABLE, "the queue cannot be reached: %s", cause);
}

fc_status fc_observer_health(fc_observer *observer, fc_error *err) {
    fc_status status = FC_OK;
    pthread_mutex_lock(&observer->health_lock);
    if (observer->health != FC_OK)
        status = unreachable(err, observer->fault.message);
    else if (fc_monotonic_ms() - observer->refreshed_ms > STALE_MS)
        status = unreachable(err, "it has stopped answering");
    pthread_mutex_unlock(&observer->health_lock);
    return status;
}

fc_status fc_observer_lock(fc_observer *observer, fc_observed **observed, fc_error *err) {
    *observed = &observer->observed;
    const fc_status status = fc_observer_health(observer, err);
    if (status != FC_OK) return status;
    const struct timespec deadline = fc_wall_deadline(PATIENCE_MS);
    if (pthread_mutex_timedlock(&observer->monitor_lock, &deadline) != 0)
        return unreachable(err, "it is slow to answer");
    if (observer->queue) return FC_OK;
    /* The refresh that this call waited for has failed. Only another can change the fault. */
    unreachable(err, observer->fault.message);
    fc_observer_unlock(observer);
    return FC_ERR_UNAVAILABLE;
}

void fc_observer_unlock(fc_observer *observer) {
    pthread_mutex_unlock(&observer->monitor_lock);
}
