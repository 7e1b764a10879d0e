#include "status/checkup.h"

#include "engine/child/paths.h"
#include "runner/equipment.h"
#include "status/run_view.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define AMPLE_BYTES 1e9
#define HANGING_MS 7000 /* Longer than a worker takes to end a dead writer's transaction. */

void fc_checkup_note(const fc_checkup *checkup, fc_verdict verdict, const char *remedy,
                     const char *format, ...) {
    char finding[sizeof(fc_error) + 512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(finding, sizeof finding, format, arguments);
    va_end(arguments);
    checkup->hear(checkup->context, verdict, finding, remedy);
}

void fc_check_folder(const fc_checkup *checkup, const char *what, const char *path) {
    struct statvfs disk;
    if (access(path, W_OK | X_OK) != 0 || statvfs(path, &disk) != 0) {
        fc_checkup_note(checkup, FC_VERDICT_PROBLEM, "make it a folder that this user may write",
                        "%s %s: %s", what, path, strerror(errno));
        return;
    }
    const double room = (double)disk.f_bavail * (double)disk.f_frsize;
    const bool is_ample = room >= AMPLE_BYTES;
    fc_checkup_note(checkup, is_ample ? FC_VERDICT_OK : FC_VERDICT_WARNING,
                    is_ample ? NULL : "make room; `fedcast gc` frees ended runs",
                    "%s %s has %.1f GB free", what, path, room / 1e9);
}

static void check_workers(const fc_checkup *checkup, const fc_monitor *monitor) {
    fc_buffer counts = {0};
    for (fc_stage_kind kind = 0; kind < FC_STAGE_COUNT; kind++) {
        const fc_stage *stage = monitor->stages[kind];
        const int64_t workers = fc_monitor_workers(monitor, kind, NULL);
        const int32_t partitions = fc_queue_partitions(monitor->board.queue, stage->input);
        fc_buffer_printf(&counts, "%s%s %" PRId64, kind ? ", " : "", stage->name, workers);
        if (workers > partitions)
            fc_checkup_note(checkup, FC_VERDICT_WARNING,
                            "stop some, or use a namespace with more --partitions",
                            "%s has %" PRId64 " workers for %" PRId32 " partitions, so some idle",
                            stage->name, workers, partitions);
    }
    fc_checkup_note(checkup, FC_VERDICT_OK, NULL, "standing workers: %s", fc_buffer_text(&counts));
    fc_buffer_free(&counts);
}

static void check_runs(const fc_checkup *checkup, fc_monitor *monitor) {
    fc_run_view first = {0};
    size_t waiting = 0;
    for (size_t i = 0; i < fc_board_count(&monitor->board); i++) {
        const fc_run_view view = fc_run_view_of(monitor, fc_board_entry(&monitor->board, i));
        if (view.waiting.message[0] && waiting++ == 0) first = view;
    }
    if (waiting > 0)
        fc_checkup_note(checkup, FC_VERDICT_WARNING, first.remedy.message,
                        "runs that are waiting: %zu, such as %s: %s", waiting, first.entry->run.run,
                        first.waiting.message);
}

void fc_check_pipeline(const fc_checkup *checkup, fc_monitor *monitor) {
    fc_error err;
    fc_status status = fc_board_refresh(&monitor->board, FC_SCAN_VISIBLE, &err);
    if (status == FC_OK) status = fc_monitor_find_hidden_runs(monitor, HANGING_MS, &err);
    if (status == FC_OK) status = fc_roster_refresh(&monitor->roster, &err);
    if (status != FC_OK) {
        fc_checkup_note(checkup, FC_VERDICT_PROBLEM, NULL, "%s", err.message);
        return;
    }
    if (monitor->has_hidden_runs)
        fc_checkup_note(checkup, FC_VERDICT_PROBLEM, FC_HIDDEN_RUNS_REMEDY, FC_HIDDEN_RUNS);
    check_workers(checkup, monitor);
    check_runs(checkup, monitor);
    if (monitor->roster.rejection_count > 0)
        fc_checkup_note(checkup, FC_VERDICT_WARNING,
                        "`fedcast topic events` lists them; find what else writes to these topics",
                        "records lately set aside: %" PRId64, monitor->roster.rejection_count);
}

static void list_engines(const fc_checkup *checkup) {
    const fc_engine_policy allows_all = {.plugin_dirs = (const char *[]){"."},
                                         .plugin_dir_count = 1,
                                         .allow_tensorflow = true,
                                         .allow_python = true};
    char *host = NULL;
    fc_buffer engines = {0};
    fc_error err;
    fc_equipment_list_engines(&allows_all, &engines);
    if (fc_hosted_find_program(&host, &err) == FC_OK)
        fc_checkup_note(checkup, FC_VERDICT_OK, NULL, "engines: %s", fc_buffer_text(&engines));
    else
        fc_checkup_note(checkup, FC_VERDICT_WARNING, NULL, "only the sql engine works: %s",
                        err.message);
    fc_buffer_free(&engines);
    free(host);
}

static void open_parts(const fc_checkup *checkup, const fc_job *job,
                       const fc_engine_policy *policy) {
    fc_program program = {.job = job, .policy = policy};
    for (size_t i = 0; i < job->computation_count; i++) {
        const fc_job_part *each = &job->computations[i];
        fc_computation *computation;
        fc_error err;
        if (fc_program_open(&program, each->step, each->part, &computation, &err) == FC_OK)
            fc_checkup_note(checkup, FC_VERDICT_OK, NULL, "%s loads", each->name);
        else
            fc_checkup_note(checkup, FC_VERDICT_PROBLEM, NULL, "%s", err.message);
    }
    fc_program_close(&program);
}

void fc_check_engines(const fc_checkup *checkup, const fc_job *job,
                      const fc_engine_policy *policy) {
    list_engines(checkup);
    if (!job) return;
    if (policy->plugin_dir_count == 0) {
        open_parts(checkup, job, policy);
        return;
    }
    /* A worker gets the job from a topic, without the paths of its libraries. */
    fc_buffer encoded = {0};
    fc_job *queued = NULL;
    fc_error err;
    fc_job_encode(job, &encoded);
    if (fc_job_decode(fc_buffer_bytes(&encoded), &queued, &err) == FC_OK)
        open_parts(checkup, queued, policy);
    else
        fc_checkup_note(checkup, FC_VERDICT_PROBLEM, NULL, "%s", err.message);
    fc_job_free(queued);
    fc_buffer_free(&encoded);
}

static fc_status try_lookups(fc_server_db *db, const fc_job *job, fc_error *err) {
    for (const fc_step *step = job->steps; step < job->steps + job->step_count; step++) {
        if (!fc_step_has_lookup(step)) continue;
        fc_lookup *lookup = NULL;
        const fc_status status = fc_lookup_open(db, step->select, &lookup, err);
        fc_lookup_close(lookup);
        if (status != FC_OK)
            return step->name ? fc_wrap(err, status, "step %s", step->name) : status;
    }
    return FC_OK;
}

void fc_check_database(const fc_checkup *checkup, const fc_job *job, const char *path) {
    const bool has_lookup = job && fc_job_any_step(job, fc_step_has_lookup);
    if (!path) {
        if (has_lookup)
            fc_checkup_note(checkup, FC_VERDICT_WARNING, "give --db FILE",
                            "the job's lookup needs a database, and was not checked");
        return;
    }
    fc_server_db *db = NULL;
    fc_error err;
    fc_status status = fc_server_db_open(path, &db, &err);
    if (status == FC_OK && has_lookup) status = try_lookups(db, job, &err);
    if (status == FC_OK)
        fc_checkup_note(checkup, FC_VERDICT_OK, NULL, "the database %s (digest %016" PRIx64 ") %s",
                        path, fc_server_db_digest(db),
                        has_lookup ? "fits the job's lookup" : "opens");
    else
        fc_checkup_note(checkup, FC_VERDICT_PROBLEM,
                        "`fedcast db info` shows a database, and `fedcast db import` builds one",
                        "%s", err.message);
    fc_server_db_close(db);
}
