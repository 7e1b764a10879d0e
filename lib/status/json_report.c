#include "status/json_report.h"

#include "status/json_writer.h"
#include "status/time_report.h"

#include <inttypes.h>

static void put_summary(fc_buffer *out, const fc_run_view *view) {
    const fc_run_entry *entry = view->entry;
    const fc_run_record *run = &entry->run.record;
    const fc_checkpoint *at = &entry->checkpoint.checkpoint;
    fc_put_text(out, "run", entry->run.run);
    fc_put_text(out, "state", fc_run_state_name(fc_run_entry_state(entry)));
    fc_put_text(out, "form", fc_run_form_name(run));
    fc_put_text_or_null(out, "data_set", run->data_name);
    fc_put_count(out, "clients_total", view->clients_total);
    fc_put_flag(out, "clients_total_is_estimate", view->is_total_rough);
    fc_put_count(out, "clients_done", at->clients_done);
    fc_put_count(out, "clients_failed", at->clients_failed);
    fc_put_count(out, "rounds_total", view->rounds_total);
    fc_put_count(out, "rounds_done", view->rounds_done);
    fc_put_count(out, "first_round", run->rounds_before + 1);
    fc_put_count(out, "round", view->round);
    fc_put_text_or_null(out, "step", view->step);
    fc_put_flag(out, "stopped", at->is_stopped);
    fc_put_text_or_null(out, "stopped_by",
                        fc_bytes_of(at->is_stopped ? fc_checkpoint_stopper(at) : ""));
    fc_put_flag(out, "has_privacy", run->noised_steps != 0);
    const bool has_epsilon = run->noised_steps && view->rounds_done > 0;
    fc_put_raw(out, "epsilon", has_epsilon ? "" : "null");
    if (has_epsilon) fc_buffer_printf(out, "%g", at->epsilon);
    fc_put_count(out, "slice_bytes", at->slice_bytes);
    fc_put_rate(out, "clients_per_second", view->clients_per_second);
    fc_put_count(out, "created_ms", run->created_ms);
    fc_put_count(out, "elapsed_ms", view->elapsed_ms);
    fc_put_count(out, "left_ms", view->left_ms);
    fc_put_flag(out, "private", run->is_private);
    fc_put_flag(out, "freed", entry->is_freed);
    fc_put_text_or_null(out, "waiting", fc_bytes_of(view->waiting.message));
    fc_put_text_or_null(out, "remedy", fc_bytes_of(view->remedy.message));
    fc_put_text_or_null(out, "error", at->error);
    if (run->out_topic.size == 0) return;
    fc_put_bytes(out, "out_topic", run->out_topic);
    fc_put_text(out, "delivery", fc_run_delivery_name(entry));
    fc_put_text_or_null(out, "delivery_error", entry->delivery.mark.cause);
}

static void put_steps(fc_buffer *out, const fc_run_entry *entry) {
    const fc_run_record *run = &entry->run.record;
    fc_put_raw(out, "steps", "[");
    for (size_t i = 0; i < run->step_count; i++) {
        const fc_step_view step = fc_step_view_of(entry, i);
        fc_put_raw(out, NULL, "{");
        fc_put_bytes(out, "name", step.record->name);
        fc_put_count(out, "every", step.record->every);
        fc_put_count(out, "own_clients", step.own_clients);
        fc_put_text_or_null(out, "data_set", step.record->data_name);
        fc_put_count(out, "done", step.done);
        fc_put_count(out, "total", step.total);
        fc_buffer_append_text(out, "}");
    }
    fc_buffer_append_text(out, "]");
}

static void put_stages(fc_buffer *out, const fc_run_view *view) {
    fc_put_raw(out, "stages", "[");
    for (size_t i = 0; i < FC_STAGE_COUNT; i++) {
        const fc_stage_view *stage = &view->stages[i];
        if (!stage->is_used) continue;
        fc_put_raw(out, NULL, "{");
        fc_put_text(out, "stage", stage->name);
        fc_put_text(out, "topic", stage->topic);
        fc_put_count(out, "workers", stage->workers);
        fc_put_count(out, "lag", stage->lag);
        fc_put_count(out, "done", stage->done);
        fc_put_count(out, "total", stage->total);
        fc_put_text(out, "unit", stage->unit);
        fc_buffer_append_text(out, "}");
    }
    fc_buffer_append_text(out, "]");
}

static void put_lines(fc_buffer *out, const char *name, fc_bytes lines) {
    fc_put_raw(out, name, "[");
    for (size_t start = 0, end = 0; end < lines.size; end++) {
        if (lines.data[end] != '\n') continue;
        fc_put_bytes(out, NULL, (fc_bytes){lines.data + start, end - start});
        start = end + 1;
    }
    fc_buffer_append_text(out, "]");
}

static void put_equipment(fc_buffer *out, const fc_heartbeat *beat) {
    fc_put_text_or_null(out, "engines", beat->engines);
    put_lines(out, "libraries", beat->libraries);
    fc_put_text_or_null(out, "database", beat->database);
    fc_put_text_or_null(out, "versions", beat->versions);
}

/* With a view, only those who serve that run. */
static void put_workers(fc_buffer *out, const fc_monitor *monitor, const fc_run_view *view) {
    fc_put_raw(out, "workers", "[");
    for (size_t kind = 0; kind < FC_STAGE_COUNT; kind++) {
        if (view && (!view->stages[kind].is_used || view->stages[kind].workers <= 0)) continue;
        for (size_t i = 0; i < fc_roster_count(&monitor->roster); i++) {
            const fc_worker *worker = fc_roster_worker(&monitor->roster, i);
            const fc_heartbeat *beat = &worker->latest.heartbeat;
            if (!fc_worker_serves(worker, monitor->stages[kind]->name,
                                  view ? view->private_run : NULL))
                continue;
            fc_put_raw(out, NULL, "{");
            fc_put_bytes(out, "worker", beat->worker);
            fc_put_bytes(out, "stage", beat->stage);
            fc_put_bytes(out, "host", beat->host);
            fc_put_count(out, "pid", beat->pid);
            put_equipment(out, &worker->equipped.heartbeat);
            fc_buffer_append_text(out, "}");
        }
    }
    fc_buffer_append_text(out, "]");
}

static void put_rejections(fc_buffer *out, const fc_roster *roster) {
    fc_put_count(out, "records_set_aside", roster->rejection_count);
    fc_put_raw(out, "set_aside", "[");
    for (size_t i = 0; i < fc_roster_listed_rejections(roster); i++) {
        const fc_rejection *rejection = fc_roster_rejection(roster, i);
        fc_put_raw(out, NULL, "{");
        fc_put_bytes(out, "topic", rejection->topic);
        fc_put_count(out, "partition", rejection->partition);
        fc_put_count(out, "offset", rejection->offset);
        fc_put_bytes(out, "cause", rejection->cause);
        fc_put_count(out, "time_ms", rejection->time_ms);
        fc_buffer_append_text(out, "}");
    }
    fc_buffer_append_text(out, "]");
}

void fc_report_failure(const fc_client_failure *failure, fc_buffer *out) {
    fc_buffer_append_text(out, "{");
    fc_put_count(out, "round", failure->round);
    fc_put_bytes(out, "client_id", failure->client_id);
    fc_put_bytes(out, "error", failure->cause);
    fc_buffer_append_text(out, "}");
}

void fc_report_runs(fc_monitor *monitor, fc_buffer *out) {
    fc_buffer entries = {0};
    fc_monitor_list(monitor, &entries);
    fc_buffer_append_text(out, "[");
    for (size_t i = 0; i < FC_ITEM_COUNT(const fc_run_entry *, &entries); i++) {
        const fc_run_view view =
            fc_run_view_of(monitor, FC_ITEMS(const fc_run_entry *, &entries)[i]);
        fc_put_raw(out, NULL, "{");
        put_summary(out, &view);
        fc_buffer_append_text(out, "}");
    }
    fc_buffer_append_text(out, "]");
    fc_buffer_free(&entries);
}

void fc_report_run(fc_monitor *monitor, const fc_run_entry *entry, fc_buffer *out) {
    const fc_run_view view = fc_run_view_of(monitor, entry);
    const fc_checkpoint *at = &entry->checkpoint.checkpoint;
    fc_buffer_append_text(out, "{");
    put_summary(out, &view);
    put_steps(out, entry);
    put_stages(out, &view);
    fc_put_times(out, monitor, &view);
    put_workers(out, monitor, &view);
    fc_put_name(out, "latest_output");
    if (!fc_run_latest_output(monitor, entry, out)) fc_buffer_append_text(out, "null");
    fc_put_raw(out, "failures", "[");
    for (size_t i = 0; i < at->failure_count; i++) {
        fc_put_name(out, NULL);
        fc_report_failure(&at->failures[i], out);
    }
    fc_buffer_append_text(out, "]");
    put_rejections(out, &monitor->roster);
    fc_buffer_append_text(out, "}");
}

void fc_report_pipeline(const fc_monitor *monitor, fc_buffer *out) {
    fc_buffer_append_text(out, "{");
    fc_put_raw(out, "stages", "[");
    for (fc_stage_kind kind = 0; kind < FC_STAGE_COUNT; kind++) {
        fc_put_raw(out, NULL, "{");
        fc_put_text(out, "stage", monitor->stages[kind]->name);
        fc_put_text(out, "topic", fc_topic_name(monitor->stages[kind]->input));
        fc_put_count(out, "workers", fc_monitor_workers(monitor, kind, NULL));
        fc_put_count(out, "lag", monitor->lag[kind]);
        fc_buffer_append_text(out, "}");
    }
    fc_buffer_append_text(out, "]");
    fc_put_text_or_null(out, "waiting",
                        fc_bytes_of(monitor->has_hidden_runs ? FC_HIDDEN_RUNS : ""));
    fc_put_text_or_null(out, "remedy",
                        fc_bytes_of(monitor->has_hidden_runs ? FC_HIDDEN_RUNS_REMEDY : ""));
    put_workers(out, monitor, NULL);
    put_rejections(out, &monitor->roster);
    fc_buffer_append_text(out, "}");
}

void fc_report_data_set(const fc_board *board, const fc_data_catalog_entry *entry, fc_buffer *out) {
    const fc_data_set_record *set = &entry->message.data_set;
    fc_buffer_append_text(out, "{");
    fc_put_text(out, "name", entry->name);
    fc_put_text(out, "state", fc_data_set_state_name(entry->state));
    if (entry->state == FC_DATA_SET_STORED) {
        fc_put_bytes(out, "type", set->type);
        fc_put_count(out, "clients", set->population);
        fc_put_count(out, "bytes", fc_data_set_size(set));
        fc_put_flag(out, "sampled", set->is_sampled);
        fc_put_count(out, "created_ms", set->created_ms);
        fc_buffer_printf(out, ",\"digest\":\"%016" PRIx64 "\"", set->digest);
    }
    fc_put_raw(out, "live_runs", "[");
    for (size_t i = 0; i < fc_board_count(board); i++) {
        const fc_run_entry *run = fc_board_entry(board, i);
        if (fc_run_entry_needs(run, entry)) fc_put_text(out, NULL, run->run.run);
    }
    fc_buffer_append_text(out, "]}");
}

void fc_report_data_sets(const fc_board *board, fc_buffer *out) {
    fc_buffer_append_text(out, "[");
    for (size_t i = 0; i < fc_data_catalog_count(&board->catalog); i++) {
        const fc_data_catalog_entry *entry = fc_data_catalog_at(&board->catalog, i);
        if (entry->state == FC_DATA_SET_REMOVED) continue;
        fc_put_name(out, NULL);
        fc_report_data_set(board, entry, out);
    }
    fc_buffer_append_text(out, "]");
}
