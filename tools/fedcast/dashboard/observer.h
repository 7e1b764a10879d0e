/* Keeps a monitor fresh from one thread, and lends it to any other. A borrower never waits long for
 * a queue that hangs: it fails with FC_ERR_UNAVAILABLE and the cause. */
#ifndef FC_DASHBOARD_OBSERVER_H
#define FC_DASHBOARD_OBSERVER_H

#include "dashboard/cache.h"
#include "queue_options.h"

/* How long a borrower should read a run's output before it gives the monitor back. */
#define FC_OBSERVER_TURN_MS 100

typedef struct fc_observer fc_observer;

fc_observer *fc_observer_new(const fc_queue_settings *settings); /* Borrows them. */
void fc_observer_free(fc_observer *observer);

/* Opens the queue when it has to. FC_ERR_UNAVAILABLE also if its folder does not exist yet. */
fc_status fc_observer_refresh(fc_observer *observer, fc_error *err);

fc_status fc_observer_health(fc_observer *observer, fc_error *err);

typedef struct fc_observed {
    fc_monitor monitor;
    fc_query_cache cache;
} fc_observed;

/* On FC_OK *observed is the caller's alone, until it unlocks. */
fc_status fc_observer_lock(fc_observer *observer, fc_observed **observed, fc_error *err);
void fc_observer_unlock(fc_observer *observer);

#endif
