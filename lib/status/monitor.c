#include "status/monitor.h"

#include "client/output.h"
#include "queue/kafka/inspect.h"

enum { RETRY_MS = 2000, HIDDEN_POLL_MS = 10 };

fc_monitor fc_monitor_new(fc_queue *queue, const fc_stage *const *stages) {
    fc_monitor monitor = {.stages = stages, .board.queue = queue, .roster.queue = queue};
    for (size_t i = 0; i < FC_STAGE_COUNT; i++)
        monitor.lag[i] = FC_UNKNOWN;
    return monitor;
}

void fc_monitor_free(fc_monitor *monitor) {
    fc_board_free(&monitor->board);
    fc_roster_free(&monitor->roster);
    fc_page_owners_free(&monitor->page_owners);
    for (size_t i = 0; i < FC_FOLLOWED_TIMINGS; i++)
        fc_timings_free(&monitor->timings[i]);
    for (size_t i = 0; i < FC_MONITOR_JOBS; i++)
        fc_job_free(monitor->jobs[i].job);
}

fc_status fc_monitor_refresh_lag(fc_monitor *monitor, fc_error *err) {
    for (size_t i = 0; i < FC_STAGE_COUNT; i++) {
        const fc_status status =
            fc_queue_lag(monitor->board.queue, monitor->stages[i]->input, &monitor->lag[i], err);
        if (status != FC_OK) monitor->lag[i] = FC_UNKNOWN;
        /* An observer may well lack the right to look at the workers' groups. */
        if (status == FC_ERR_UNAVAILABLE) return status;
    }
    return FC_OK;
}

fc_status fc_monitor_watch_hidden_runs(fc_monitor *monitor, int patience_ms, fc_error *err) {
    const fc_board *board = &monitor->board;
    const bool is_behind = board->offset < monitor->awaited_offset;
    monitor->has_hidden_runs =
        is_behind && fc_monotonic_ms() - monitor->awaited_since_ms >= patience_ms;
    if (is_behind || !fc_queue_is_kafka(board->queue)) return FC_OK;
    int64_t first;
    monitor->awaited_since_ms = fc_monotonic_ms();
    return fc_queue_bounds(board->queue, FC_TOPIC_RUNS, 0, &first, &monitor->awaited_offset, err);
}

fc_status fc_monitor_find_hidden_runs(fc_monitor *monitor, int patience_ms, fc_error *err) {
    fc_board *board = &monitor->board;
    fc_status status = fc_monitor_watch_hidden_runs(monitor, patience_ms, err);
    while (status == FC_OK && board->offset < monitor->awaited_offset &&
           !monitor->has_hidden_runs) {
        status = fc_board_refresh(board, FC_SCAN_VISIBLE, err);
        if (status != FC_OK || board->offset >= monitor->awaited_offset) break;
        fc_sleep_ms(HIDDEN_POLL_MS);
        status = fc_monitor_watch_hidden_runs(monitor, patience_ms, err);
    }
    return status;
}

int64_t fc_monitor_workers(const fc_monitor *monitor, fc_stage_kind stage,
                           const char *private_run) {
    int64_t count = 0;
    for (size_t i = 0; i < fc_roster_count(&monitor->roster); i++)
        count += fc_worker_serves(fc_roster_worker(&monitor->roster, i),
                                  monitor->stages[stage]->name, private_run);
    return count;
}

/* An observer runs nothing, and these may be hundreds of megabytes for each job. */
static void drop_graphs(fc_job *job) {
    for (size_t i = 0; i < job->computation_count; i++) {
        fc_computation_spec *spec = job->computations[i].spec;
        if (!spec->borrows_graph) fc_buffer_free(&spec->graph);
        spec->graph = (fc_buffer){0};
    }
}

const fc_job *fc_monitor_job(fc_monitor *monitor, const fc_run_entry *entry) {
    const uint64_t digest = entry->run.record.job.digest;
    const size_t place = digest % FC_MONITOR_JOBS;
    fc_job **job = &monitor->jobs[place].job;
    if (entry->is_freed) return NULL;
    const bool is_due = !*job && fc_monotonic_ms() >= monitor->jobs[place].retry_ms;
    if (is_due || monitor->jobs[place].digest != digest) {
        fc_error ignored;
        fc_job_free(*job);
        if (fc_run_load_job(monitor->board.queue, entry, job, &ignored) == FC_OK) drop_graphs(*job);
        monitor->jobs[place].digest = digest;
        monitor->jobs[place].retry_ms = fc_monotonic_ms() + RETRY_MS;
    }
    return *job;
}

static int compare_ages(const void *left, const void *right) {
    const fc_message *a = &(*(const fc_run_entry *const *)left)->run;
    const fc_message *b = &(*(const fc_run_entry *const *)right)->run;
    if (a->record.created_ms == b->record.created_ms) return strcmp(a->run, b->run);
    return a->record.created_ms < b->record.created_ms ? -1 : 1;
}

void fc_monitor_list(const fc_monitor *monitor, fc_buffer *entries) {
    const size_t count = fc_board_count(&monitor->board);
    entries->size = 0;
    for (size_t i = 0; i < count; i++)
        *FC_PUSH(const fc_run_entry *, entries) = fc_board_entry(&monitor->board, i);
    if (count) qsort(entries->data, count, sizeof(const fc_run_entry *), compare_ages);
}

static bool has_live_runs(const fc_board *board) {
    for (size_t i = 0; i < fc_board_count(board); i++)
        if (!fc_run_entry_has_ended(fc_board_entry(board, i))) return true;
    return false;
}

fc_status fc_monitor_refresh_for(fc_monitor *monitor, const fc_run_entry *entry, fc_error *err) {
    if (!entry && !has_live_runs(&monitor->board)) return FC_OK;
    const fc_status status = fc_roster_refresh(&monitor->roster, err);
    if (status != FC_OK || !entry || fc_run_entry_has_ended(entry) || entry->run.record.is_private)
        return status;
    return fc_monitor_refresh_lag(monitor, err);
}
