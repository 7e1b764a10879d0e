#include "dashboard/lookout.h"

#include "base/clock.h"
#include "base/text.h"
#include "stages/stages.h"
#include "status/curves.h"
#include "status/json_report.h"
#include "status/prometheus.h"

#include <pthread.h>

enum {
    PATIENCE_MS = 3000,
    STALE_MS = 5000,
    LAG_MS = 2000, /* On Kafka it takes fifteen requests. */
    CURVES_BUDGET_MS = 200,
    WATCHED_RUNS = 16,
};

typedef struct watched_run {
    const fc_run_entry *entry;
    fc_curves curves;
    uint64_t last_use;
} watched_run;

struct fc_lookout {
    const fc_queue_settings *settings;

    pthread_mutex_t monitor_lock; /* Held while the queue is read, which may take long. */
    fc_queue *queue;
    fc_monitor monitor;
    bool was_empty;
    bool was_lost; /* Then a queue that is missing is an outage, not one that is yet to be used. */
    int64_t next_lag_ms;
    watched_run watched[WATCHED_RUNS];
    uint64_t uses;

    pthread_mutex_t health_lock;
    fc_status health;
    fc_error fault;
    int64_t refreshed_ms;
};

fc_lookout *fc_lookout_new(const fc_queue_settings *settings) {
    fc_lookout *lookout = fc_alloc(1, sizeof *lookout);
    lookout->settings = settings;
    pthread_mutex_init(&lookout->monitor_lock, NULL);
    pthread_mutex_init(&lookout->health_lock, NULL);
    lookout->health = fc_fail(&lookout->fault, FC_ERR_UNAVAILABLE, "it has not answered yet");
    return lookout;
}

static void close_queue(fc_lookout *lookout) {
    for (watched_run *run = lookout->watched; run < lookout->watched + WATCHED_RUNS; run++) {
        fc_curves_free(&run->curves);
        *run = (watched_run){0};
    }
    fc_monitor_free(&lookout->monitor);
    fc_queue_close(lookout->queue);
    lookout->monitor = (fc_monitor){0};
    lookout->queue = NULL;
}

void fc_lookout_free(fc_lookout *lookout) {
    close_queue(lookout);
    pthread_mutex_destroy(&lookout->monitor_lock);
    pthread_mutex_destroy(&lookout->health_lock);
    free(lookout);
}

static fc_status open_queue(fc_lookout *lookout, fc_error *err) {
    close_queue(lookout);
    const fc_queue_use use = lookout->was_lost ? FC_QUEUE_READ_EXISTING : FC_QUEUE_READ;
    fc_status status = fc_queue_settings_open(lookout->settings, use, &lookout->queue, err);
    if (status != FC_OK) return status;
    lookout->monitor = fc_monitor_new(lookout->queue, fc_stages);
    lookout->next_lag_ms = 0;
    status = fc_board_refresh(&lookout->monitor.board, FC_SCAN_VISIBLE, err);
    lookout->was_empty = fc_board_count(&lookout->monitor.board) == 0;
    return status;
}

/* A later run's entry may get the address of a forgotten one, and must not get its curves. */
static void drop_forgotten_runs(fc_lookout *lookout) {
    fc_board *board = &lookout->monitor.board;
    for (watched_run *run = lookout->watched; run < lookout->watched + WATCHED_RUNS; run++) {
        if (!run->entry || fc_board_find(board, fc_bytes_of(run->entry->run.run)) == run->entry)
            continue;
        fc_curves_free(&run->curves);
        *run = (watched_run){0};
    }
    fc_board_sweep(board);
}

static fc_status refresh_monitor(fc_lookout *lookout, fc_error *err) {
    fc_monitor *monitor = &lookout->monitor;
    drop_forgotten_runs(lookout);
    fc_status status = lookout->queue ? fc_board_refresh(&monitor->board, FC_SCAN_VISIBLE, err)
                                      : open_queue(lookout, err);
    /* A queue that was opened before its topics were made has guessed their partitions. */
    if (status == FC_OK && ((lookout->was_empty && fc_board_count(&monitor->board) > 0) ||
                            fc_queue_has_new_partitions(lookout->queue)))
        status = open_queue(lookout, err);
    if (status == FC_OK) status = fc_roster_refresh(&monitor->roster, err);
    if (status != FC_OK || fc_monotonic_ms() < lookout->next_lag_ms) return status;
    lookout->next_lag_ms = fc_monotonic_ms() + LAG_MS;
    return fc_monitor_refresh_lag(monitor, err);
}

fc_status fc_lookout_refresh(fc_lookout *lookout, fc_error *err) {
    pthread_mutex_lock(&lookout->monitor_lock);
    const fc_status status = refresh_monitor(lookout, err);
    lookout->was_lost |= status == FC_ERR_GONE;
    /* What comes back after an outage may be another cluster, with other offsets. */
    if (status != FC_OK) close_queue(lookout);
    pthread_mutex_lock(&lookout->health_lock);
    lookout->health = status;
    if (status != FC_OK) lookout->fault = *err;
    lookout->refreshed_ms = fc_monotonic_ms();
    pthread_mutex_unlock(&lookout->health_lock);
    pthread_mutex_unlock(&lookout->monitor_lock);
    return status;
}

static fc_status unreachable(fc_error *err, const char *cause) {
    return fc_fail(err, FC_ERR_UNAVAILABLE, "the queue cannot be reached: %s", cause);
}

fc_status fc_lookout_health(fc_lookout *lookout, fc_error *err) {
    fc_status status = FC_OK;
    pthread_mutex_lock(&lookout->health_lock);
    if (lookout->health != FC_OK)
        status = unreachable(err, lookout->fault.message);
    else if (fc_monotonic_ms() - lookout->refreshed_ms > STALE_MS)
        status = unreachable(err, "it has stopped answering");
    pthread_mutex_unlock(&lookout->health_lock);
    return status;
}

static fc_curves *curves_of(fc_lookout *lookout, const fc_run_entry *entry) {
    watched_run *chosen = lookout->watched;
    for (watched_run *run = chosen; run < lookout->watched + WATCHED_RUNS; run++)
        if (chosen->entry != entry && (run->entry == entry || run->last_use < chosen->last_use))
            chosen = run;
    if (chosen->entry != entry) fc_curves_free(&chosen->curves);
    chosen->entry = entry;
    chosen->last_use = ++lookout->uses;
    return &chosen->curves;
}

static fc_status answer_for_run(fc_lookout *lookout, fc_question question, fc_bytes run,
                                fc_buffer *answer, fc_error *err) {
    fc_monitor *monitor = &lookout->monitor;
    const fc_run_entry *entry = fc_board_find(&monitor->board, run);
    if (!entry) return fc_fail(err, FC_ERR_INPUT, "there is no run %s", fc_quote(run).text);
    if (question == FC_ASK_RUN) {
        fc_report_run(monitor, entry, answer);
        return FC_OK;
    }
    fc_curves *curves = curves_of(lookout, entry);
    const fc_status status = fc_curves_refresh(curves, monitor, entry, CURVES_BUDGET_MS, err);
    if (status == FC_OK) fc_curves_report(curves, answer);
    return status;
}

static fc_status answer_locked(fc_lookout *lookout, fc_question question, fc_bytes run,
                               fc_buffer *answer, fc_error *err) {
    /* The refresh that this call waited for may have failed. */
    if (!lookout->queue) return fc_lookout_health(lookout, err);
    switch (question) {
    case FC_ASK_RUNS: fc_report_runs(&lookout->monitor, answer); return FC_OK;
    case FC_ASK_PIPELINE: fc_report_pipeline(&lookout->monitor, answer); return FC_OK;
    case FC_ASK_METRICS: fc_prometheus_write(&lookout->monitor, answer); return FC_OK;
    default: return answer_for_run(lookout, question, run, answer, err);
    }
}

fc_status fc_lookout_ask(fc_lookout *lookout, fc_question question, fc_bytes run, fc_buffer *answer,
                         fc_error *err) {
    fc_status status = fc_lookout_health(lookout, err);
    if (status != FC_OK) return status;
    const struct timespec deadline = fc_wall_deadline(PATIENCE_MS);
    if (pthread_mutex_timedlock(&lookout->monitor_lock, &deadline) != 0)
        return unreachable(err, "it is slow to answer");
    status = answer_locked(lookout, question, run, answer, err);
    pthread_mutex_unlock(&lookout->monitor_lock);
    return status;
}
