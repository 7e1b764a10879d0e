#include "status/json_report.h"

#include "formats/json/value.h"

#include <inttypes.h>

/* Starts a member, or with NULL an element. */
static void put_name(fc_buffer *out, const char *name) {
    const uint8_t last = out->data[out->size - 1];
    if (last != '{' && last != '[') fc_buffer_append_text(out, ",");
    if (name) fc_buffer_printf(out, "\"%s\":", name);
}

static void put_raw(fc_buffer *out, const char *name, const char *json) {
    put_name(out, name);
    fc_buffer_append_text(out, json);
}

static void put_bytes(fc_buffer *out, const char *name, fc_bytes text) {
    put_name(out, name);
    fc_json_write_string(text, out);
}

static void put_text(fc_buffer *out, const char *name, const char *text) {
    put_bytes(out, name, fc_bytes_of(text));
}

static void put_text_or_null(fc_buffer *out, const char *name, fc_bytes text) {
    if (text.size)
        put_bytes(out, name, text);
    else
        put_raw(out, name, "null");
}

static void put_flag(fc_buffer *out, const char *name, bool flag) {
    put_raw(out, name, flag ? "true" : "false");
}

static void put_count(fc_buffer *out, const char *name, int64_t count) {
    put_raw(out, name, count < 0 ? "null" : "");
    if (count >= 0) fc_buffer_printf(out, "%" PRId64, count);
}

static void put_rate(fc_buffer *out, const char *name, double rate) {
    put_raw(out, name, rate < 0 ? "null" : "");
    if (rate >= 0) fc_buffer_printf(out, "%.3f", rate);
}

static void put_summary(fc_buffer *out, const fc_run_view *view) {
    const fc_run_entry *entry = view->entry;
    const fc_run_record *run = &entry->run.record;
    const fc_checkpoint *at = &entry->checkpoint.checkpoint;
    put_text(out, "run", entry->run.run);
    put_text(out, "state", fc_run_state_name(fc_run_entry_state(entry)));
    put_text(out, "form", fc_run_form_name(run));
    put_text_or_null(out, "data_set", run->data_name);
    put_count(out, "clients_total", view->clients_total);
    put_flag(out, "clients_total_is_estimate", view->is_total_rough);
    put_count(out, "clients_done", at->clients_done);
    put_count(out, "clients_failed", at->clients_failed);
    put_count(out, "rounds_total", view->rounds_total);
    put_count(out, "rounds_done", view->rounds_done);
    put_count(out, "first_round", run->rounds_before + 1);
    put_count(out, "round", view->round);
    put_text_or_null(out, "step", view->step);
    put_flag(out, "stopped", at->is_stopped);
    const bool has_epsilon = run->noised_steps && view->rounds_done > 0;
    put_raw(out, "epsilon", has_epsilon ? "" : "null");
    if (has_epsilon) fc_buffer_printf(out, "%g", at->epsilon);
    put_count(out, "slice_bytes", at->slice_bytes);
    put_rate(out, "clients_per_second", view->clients_per_second);
    put_count(out, "created_ms", run->created_ms);
    put_count(out, "elapsed_ms", view->elapsed_ms);
    put_count(out, "left_ms", view->left_ms);
    put_flag(out, "private", run->is_private);
    put_flag(out, "freed", entry->is_freed);
    put_text_or_null(out, "waiting", fc_bytes_of(view->waiting.message));
    put_text_or_null(out, "error", at->error);
    if (run->out_topic.size == 0) return;
    put_bytes(out, "out_topic", run->out_topic);
    put_text(out, "delivery", fc_run_delivery_name(entry));
    put_text_or_null(out, "delivery_error", entry->delivery.mark.cause);
}

static void put_steps(fc_buffer *out, const fc_run_entry *entry) {
    const fc_run_record *run = &entry->run.record;
    put_raw(out, "steps", "[");
    for (size_t i = 0; i < run->step_count; i++) {
        const fc_step_view step = fc_step_view_of(entry, i);
        put_raw(out, NULL, "{");
        put_bytes(out, "name", step.record->name);
        put_count(out, "every", step.record->every);
        put_count(out, "own_clients", step.own_clients);
        put_text_or_null(out, "data_set", step.record->data_name);
        put_count(out, "done", step.done);
        put_count(out, "total", step.total);
        fc_buffer_append_text(out, "}");
    }
    fc_buffer_append_text(out, "]");
}

static void put_stages(fc_buffer *out, const fc_run_view *view) {
    put_raw(out, "stages", "[");
    for (size_t i = 0; i < FC_STAGE_COUNT; i++) {
        const fc_stage_view *stage = &view->stages[i];
        if (!stage->is_used) continue;
        put_raw(out, NULL, "{");
        put_text(out, "stage", stage->name);
        put_text(out, "topic", stage->topic);
        put_count(out, "workers", stage->workers);
        put_count(out, "lag", stage->lag);
        put_count(out, "done", stage->done);
        put_count(out, "total", stage->total);
        put_text(out, "unit", stage->unit);
        fc_buffer_append_text(out, "}");
    }
    fc_buffer_append_text(out, "]");
}

/* With a view, only those who serve that run. */
static void put_workers(fc_buffer *out, const fc_monitor *monitor, const fc_run_view *view) {
    put_raw(out, "workers", "[");
    for (size_t kind = 0; kind < FC_STAGE_COUNT; kind++) {
        if (view && (!view->stages[kind].is_used || view->stages[kind].workers <= 0)) continue;
        for (size_t i = 0; i < fc_roster_count(&monitor->roster); i++) {
            const fc_worker *worker = fc_roster_worker(&monitor->roster, i);
            const fc_heartbeat *beat = &worker->latest.heartbeat;
            if (!fc_worker_serves(worker, monitor->stages[kind]->name,
                                  view ? view->private_run : NULL))
                continue;
            put_raw(out, NULL, "{");
            put_bytes(out, "worker", beat->worker);
            put_bytes(out, "stage", beat->stage);
            put_bytes(out, "host", beat->host);
            put_count(out, "pid", beat->pid);
            fc_buffer_append_text(out, "}");
        }
    }
    fc_buffer_append_text(out, "]");
}

static void put_rejections(fc_buffer *out, const fc_roster *roster) {
    put_count(out, "records_set_aside", roster->rejection_count);
    put_raw(out, "set_aside", "[");
    for (size_t i = 0; i < fc_roster_listed_rejections(roster); i++) {
        const fc_rejection *rejection = fc_roster_rejection(roster, i);
        put_raw(out, NULL, "{");
        put_bytes(out, "topic", rejection->topic);
        put_count(out, "partition", rejection->partition);
        put_count(out, "offset", rejection->offset);
        put_bytes(out, "cause", rejection->cause);
        put_count(out, "time_ms", rejection->time_ms);
        fc_buffer_append_text(out, "}");
    }
    fc_buffer_append_text(out, "]");
}

void fc_report_failure(const fc_client_failure *failure, fc_buffer *out) {
    fc_buffer_append_text(out, "{");
    put_count(out, "round", failure->round);
    put_bytes(out, "client_id", failure->client_id);
    put_bytes(out, "error", failure->cause);
    fc_buffer_append_text(out, "}");
}

void fc_report_runs(fc_monitor *monitor, fc_buffer *out) {
    fc_buffer entries = {0};
    fc_monitor_list(monitor, &entries);
    fc_buffer_append_text(out, "[");
    for (size_t i = 0; i < FC_ITEM_COUNT(const fc_run_entry *, &entries); i++) {
        const fc_run_view view =
            fc_run_view_of(monitor, FC_ITEMS(const fc_run_entry *, &entries)[i]);
        put_raw(out, NULL, "{");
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
    put_workers(out, monitor, &view);
    put_name(out, "latest_output");
    if (!fc_run_latest_output(monitor, entry, out)) fc_buffer_append_text(out, "null");
    put_raw(out, "failures", "[");
    for (size_t i = 0; i < at->failure_count; i++) {
        put_name(out, NULL);
        fc_report_failure(&at->failures[i], out);
    }
    fc_buffer_append_text(out, "]");
    put_rejections(out, &monitor->roster);
    fc_buffer_append_text(out, "}");
}

void fc_report_pipeline(const fc_monitor *monitor, fc_buffer *out) {
    fc_buffer_append_text(out, "{");
    put_raw(out, "stages", "[");
    for (fc_stage_kind kind = 0; kind < FC_STAGE_COUNT; kind++) {
        put_raw(out, NULL, "{");
        put_text(out, "stage", monitor->stages[kind]->name);
        put_text(out, "topic", fc_topic_name(monitor->stages[kind]->input));
        put_count(out, "workers", fc_monitor_workers(monitor, kind, NULL));
        put_count(out, "lag", monitor->lag[kind]);
        fc_buffer_append_text(out, "}");
    }
    fc_buffer_append_text(out, "]");
    put_workers(out, monitor, NULL);
    put_rejections(out, &monitor->roster);
    fc_buffer_append_text(out, "}");
}

void fc_report_data_set(const fc_board *board, const fc_data_catalog_entry *entry, fc_buffer *out) {
    const fc_data_set_record *set = &entry->message.data_set;
    fc_buffer_append_text(out, "{");
    put_text(out, "name", entry->name);
    put_text(out, "state", fc_data_set_state_name(entry->state));
    if (entry->state == FC_DATA_SET_STORED) {
        put_bytes(out, "type", set->type);
        put_count(out, "clients", set->population);
        put_count(out, "bytes", fc_data_set_size(set));
        put_flag(out, "sampled", set->is_sampled);
        put_count(out, "created_ms", set->created_ms);
        fc_buffer_printf(out, ",\"digest\":\"%016" PRIx64 "\"", set->digest);
    }
    put_raw(out, "live_runs", "[");
    for (size_t i = 0; i < fc_board_count(board); i++) {
        const fc_run_entry *run = fc_board_entry(board, i);
        if (fc_run_entry_needs(run, entry)) put_text(out, NULL, run->run.run);
    }
    fc_buffer_append_text(out, "]}");
}

void fc_report_data_sets(const fc_board *board, fc_buffer *out) {
    fc_buffer_append_text(out, "[");
    for (size_t i = 0; i < fc_data_catalog_count(&board->catalog); i++) {
        const fc_data_catalog_entry *entry = fc_data_catalog_at(&board->catalog, i);
        if (entry->state == FC_DATA_SET_REMOVED) continue;
        put_name(out, NULL);
        fc_report_data_set(board, entry, out);
    }
    fc_buffer_append_text(out, "]");
}
