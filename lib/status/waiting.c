#include "status/waiting.h"

#include "engine/registry.h"
#include "messages/exchange.h"

#include <inttypes.h>
#include <stdio.h>

/* What a process needs to be told if it is to serve the run. */
static void list_flags(fc_monitor *monitor, const fc_run_view *view, fc_buffer *flags) {
    if (view->entry->run.record.db_digest) fc_buffer_append_text(flags, " --db FILE");
    const fc_job *job = fc_monitor_job(monitor, view->entry);
    bool is_used[FC_ENGINE_COUNT] = {0};
    for (size_t i = 0; job && i < job->computation_count; i++)
        is_used[job->computations[i].spec->engine] = true;
    for (fc_engine_kind kind = 0; kind < FC_ENGINE_COUNT; kind++) {
        if (!is_used[kind] || !fc_engines[kind]->find_code) continue;
        if (fc_engines[kind]->keys[FC_KEY_LIBRARY])
            fc_buffer_append_text(flags, " --plugin-dir DIR");
        else
            fc_buffer_printf(flags, " --allow-%s", fc_engines[kind]->name);
    }
}

static void advise_worker(fc_monitor *monitor, fc_run_view *view, const char *stage,
                          const char *ending) {
    fc_buffer flags = {0};
    list_flags(monitor, view, &flags);
    fc_error_set(&view->remedy, "start `fedcast worker --stage %s%s`%s", stage,
                 fc_buffer_text(&flags), ending);
    fc_buffer_free(&flags);
}

static void name_unserved_stages(fc_monitor *monitor, fc_run_view *view) {
    const char *names[FC_STAGE_COUNT];
    size_t count = 0, length = 0;
    for (size_t i = 0; i < FC_STAGE_COUNT; i++)
        if (view->stages[i].is_used && view->stages[i].workers == 0)
            names[count++] = view->stages[i].name;
    for (size_t i = 0; i < count; i++) {
        const char *between = i + 1 < count ? ", " : " or ";
        length +=
            (size_t)snprintf(view->waiting.message + length, sizeof view->waiting.message - length,
                             "%s%s", i == 0 ? "no worker serves " : between, names[i]);
    }
    if (count > 0) advise_worker(monitor, view, count == 1 ? names[0] : "all", "");
}

/* Users do not expect a job without `select` to need that stage. */
static void explain_select(fc_monitor *monitor, fc_run_view *view) {
    const fc_stage_view *select = &view->stages[FC_STAGE_SELECT];
    if (!select->is_used || select->workers > 0) return;
    const fc_job *job = fc_monitor_job(monitor, view->entry);
    if (!job || !fc_job_any_step(job, fc_step_asks_about_clients)) return;
    const fc_error unserved = view->waiting;
    fc_error_set(&view->waiting, "%s (select holds %s)", unserved.message,
                 job->client_state_type ? "the clients' state" : "what clients keep between steps");
}

static const fc_lack *find_run(const fc_lack *lacks, size_t count, const fc_run_view *view) {
    for (size_t i = 0; i < count; i++)
        if (fc_bytes_equal(lacks[i].run, fc_bytes_of(view->entry->run.run))) return &lacks[i];
    return NULL;
}

/* A worker that owns no partition is never asked, so a run that stalls need not wait for all. */
static void name_lack(fc_monitor *monitor, fc_run_view *view, bool is_stalled) {
    for (const fc_stage_view *stage = view->stages; stage < view->stages + FC_STAGE_COUNT;
         stage++) {
        const fc_lack *lack = NULL;
        int64_t lacking = 0;
        for (size_t i = 0; i < fc_roster_count(&monitor->roster); i++) {
            const fc_worker *worker = fc_roster_worker(&monitor->roster, i);
            const fc_heartbeat *beat = &worker->latest.heartbeat;
            const fc_lack *own = find_run(beat->lacks, beat->lack_count, view);
            if (!own || !fc_worker_serves(worker, stage->name, NULL)) continue;
            lack = own;
            lacking++;
        }
        if (!lack || (lacking < stage->workers && !is_stalled)) continue;
        fc_error text;
        if (lacking == stage->workers)
            fc_error_set(&text, "no %s worker can serve it", stage->name);
        else
            fc_error_set(&text, "%" PRId64 " of %" PRId64 " %s workers cannot serve it", lacking,
                         stage->workers, stage->name);
        fc_error_set(&view->waiting, "%s: %.*s", text.message, (int)lack->cause.size,
                     (const char *)lack->cause.data);
        advise_worker(monitor, view, "all", " on a host that has what they lack");
        if (lacking == stage->workers) return;
    }
}

static void name_other_run(fc_monitor *monitor, fc_run_view *view) {
    for (const fc_stage_view *stage = view->stages; stage < view->stages + FC_STAGE_COUNT;
         stage++) {
        for (size_t i = 0; i < fc_roster_count(&monitor->roster); i++) {
            const fc_worker *worker = fc_roster_worker(&monitor->roster, i);
            const fc_heartbeat *beat = &worker->latest.heartbeat;
            const fc_lack *delay = find_run(beat->delays, beat->delay_count, view);
            const fc_run_entry *other = delay ? fc_board_find(&monitor->board, delay->cause) : NULL;
            if (!other || !fc_worker_serves(worker, stage->name, NULL)) continue;
            fc_error ending;
            fc_error_set(&ending, " for more room, or `fedcast cancel %s`", other->run.run);
            fc_error_set(&view->waiting, "a %s worker that has its work is busy with the run %s",
                         stage->name, other->run.run);
            advise_worker(monitor, view, stage->name, ending.message);
            return;
        }
    }
}

static void name_lost_process(fc_monitor *monitor, fc_run_view *view) {
    const char *run = view->entry->run.run;
    fc_buffer flags = {0};
    list_flags(monitor, view, &flags);
    fc_error_set(&view->waiting,
                 "the `fedcast run` that serves it is gone, and no other worker may take it");
    fc_error_set(&view->remedy, "go on with `fedcast retry %s --serve%s`, or `fedcast cancel %s`",
                 run, fc_buffer_text(&flags), run);
    fc_buffer_free(&flags);
}

static bool has_any_worker(const fc_run_view *view) {
    for (size_t i = 0; i < FC_STAGE_COUNT; i++)
        if (view->stages[i].workers > 0) return true;
    return false;
}

static void name_stall(fc_run_view *view, int64_t idle_ms) {
    fc_error_set(&view->remedy,
                 "wait for the slow computation or read the workers' logs; `fedcast cancel %s` "
                 "gives up",
                 view->entry->run.run);
    if (view->stages[FC_STAGE_CONTEXT].done == 0) {
        fc_error_set(&view->waiting, "the first context has not arrived in %" PRId64 " s",
                     idle_ms / 1000);
        return;
    }
    fc_error_set(&view->waiting,
                 "shard %" PRId64 " of round %" PRId64 "%s%.*s is awaited, and none has been "
                 "counted in %" PRId64 " s%s",
                 view->entry->checkpoint.checkpoint.next_shard, view->round,
                 view->step.size ? ", step " : "", (int)view->step.size,
                 view->step.size ? (const char *)view->step.data : "", idle_ms / 1000,
                 fc_exchange_has_fold(&view->entry->run.record, view->entry->checkpoint.round)
                     ? "; or all are in, and merge, report or update is slow"
                     : "");
}

static int64_t last_moved_ms(const fc_run_entry *entry) {
    const fc_checkpoint *at = &entry->checkpoint.checkpoint;
    if (at->retries < entry->retries) return FC_MAX(at->updated_ms, entry->written_ms);
    return at->updated_ms ? at->updated_ms : entry->run.record.created_ms;
}

void fc_run_view_explain_waiting(fc_monitor *monitor, fc_run_view *view, int64_t now_ms) {
    const int64_t idle_ms = now_ms - last_moved_ms(view->entry);
    const bool is_stalled = idle_ms > FC_STALL_MS;
    const char *cause = view->waiting.message;
    if (is_stalled && monitor->has_hidden_runs) {
        fc_error_set(&view->waiting, FC_HIDDEN_RUNS);
        fc_error_set(&view->remedy, FC_HIDDEN_RUNS_REMEDY);
    } else if (!view->private_run) {
        name_unserved_stages(monitor, view);
        explain_select(monitor, view);
    } else if (!has_any_worker(view) && llabs(idle_ms) > FC_SILENCE_MS) {
        /* A private run's first heartbeats come late, so a fresh checkpoint also shows life. */
        name_lost_process(monitor, view);
    }
    if (!*cause) name_lack(monitor, view, is_stalled);
    if (!*cause && is_stalled) name_other_run(monitor, view);
    if (!*cause && is_stalled) name_stall(view, idle_ms);
}
