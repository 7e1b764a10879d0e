#include "status/run_view.h"

#include "formats/json/value.h"
#include "messages/exchange.h"
#include "status/waiting.h"
#include "values/column_codec.h"

#define MOST_LEFT_MS 1e15

/* If every cohort is a typical one. */
static int64_t shards_between(const fc_run_record *run, int64_t first, int64_t end) {
    int64_t shards = 0;
    for (size_t step = 0; step < (size_t)fc_run_step_count(run); step++) {
        const fc_run_record each =
            fc_run_in_exchange(run, fc_exchange_of(run, 1, step), run->cohort);
        shards += fc_exchanges_of_step(run, step, first, end) * fc_run_shard_count(&each);
    }
    return shards;
}

static void locate(fc_run_view *view) {
    const fc_run_record *run = &view->entry->run.record;
    const int64_t exchange = view->entry->checkpoint.round;
    if (exchange >= fc_run_entry_end_exchange(view->entry)) return;
    view->round = fc_exchange_round(run, exchange);
    if (run->step_count) view->step = run->steps[fc_exchange_step(run, exchange)].name;
    view->is_total_rough = fc_run_cohort_varies(run);
}

static void count_progress(fc_run_view *view) {
    const fc_run_record *run = &view->entry->run.record, now = fc_run_entry_exchange(view->entry);
    const fc_checkpoint *at = &view->entry->checkpoint.checkpoint;
    const int64_t first = fc_run_first_exchange(run), end = fc_run_entry_end_exchange(view->entry);
    const int64_t exchange = FC_MIN(view->entry->checkpoint.round, end);
    const int64_t before = shards_between(run, first, exchange);
    const int64_t shards = exchange < end ? fc_run_shard_count(&now) : 0;
    const int64_t counted = FC_MIN(at->next_shard, shards);
    const int64_t arrived = FC_MIN(counted + (int64_t)at->held_count, shards);
    /* Fan-out reports the first context. Of a later one, only a partial tells. */
    const bool has_context = arrived > 0 || (exchange == first && at->state == FC_RUN_RUNNING);
    const bool is_in_later_step =
        view->round != FC_UNKNOWN &&
        exchange > fc_exchange_after(run, fc_exchange_of(run, view->round, 0) - 1);

    fc_stage_view *stages = view->stages;
    const int64_t all_shards = before + shards + shards_between(run, exchange + 1, end);
    const int64_t all_rounds = at->is_stopped ? view->rounds_done : view->rounds_total;
    for (size_t i = 0; i < FC_STAGE_COUNT; i++) {
        stages[i].unit = i == FC_STAGE_CONTEXT ? "rounds" : "shards";
        stages[i].total = i == FC_STAGE_CONTEXT ? all_rounds : all_shards;
    }
    stages[FC_STAGE_CONTEXT].done = view->rounds_done + (has_context || is_in_later_step);
    stages[FC_STAGE_FANOUT].done =
        before + (has_context ? FC_MIN(counted + fc_run_lead(run), shards) : 0);
    stages[FC_STAGE_SELECT].done = stages[FC_STAGE_MAP].done = before + arrived;
    stages[FC_STAGE_COLLECT].done = before + counted;
}

static bool uses_select(fc_monitor *monitor, const fc_run_entry *entry) {
    if (entry->run.record.db_digest || entry->checkpoint.checkpoint.slice_bytes) return true;
    if (fc_run_entry_has_ended(entry)) return false;
    const fc_job *job = fc_monitor_job(monitor, entry);
    return job && fc_job_any_step(job, fc_step_asks_select);
}

static void count_workers(fc_monitor *monitor, fc_run_view *view) {
    const bool is_live = !fc_run_entry_has_ended(view->entry);
    for (fc_stage_kind kind = 0; kind < FC_STAGE_COUNT; kind++) {
        fc_stage_view *stage = &view->stages[kind];
        stage->name = monitor->stages[kind]->name;
        stage->topic = fc_topic_name(monitor->stages[kind]->input);
        stage->is_used = kind != FC_STAGE_SELECT || uses_select(monitor, view->entry);
        stage->workers =
            is_live ? fc_monitor_workers(monitor, kind, view->private_run) : FC_UNKNOWN;
        stage->lag = is_live && !view->private_run ? monitor->lag[kind] : FC_UNKNOWN;
    }
}

/* A checkpoint's times are its collector's, so they are compared with a collector's clock. */
static int64_t collector_clock_ms(const fc_monitor *monitor, const fc_run_view *view) {
    const char *stage = view->stages[FC_STAGE_COLLECT].name;
    const fc_worker *likeliest = NULL;
    for (size_t i = 0; i < fc_roster_count(&monitor->roster); i++) {
        const fc_worker *worker = fc_roster_worker(&monitor->roster, i);
        if (fc_worker_serves(worker, stage, view->private_run) &&
            (!likeliest || strcmp(worker->latest.run, view->entry->run.run) == 0))
            likeliest = worker;
    }
    return likeliest ? fc_worker_clock_ms(&monitor->roster, likeliest) : fc_wall_ms();
}

static void estimate(fc_run_view *view, int64_t now_ms) {
    const fc_checkpoint *at = &view->entry->checkpoint.checkpoint;
    const int64_t clients = at->clients_done + at->clients_failed;
    const int64_t working_ms = at->updated_ms - at->started_ms;
    if (at->state == FC_RUN_SUCCEEDED) now_ms = at->updated_ms; /* It may await an extension. */
    if (at->started_ms) view->elapsed_ms = FC_MAX(0, FC_MAX(working_ms, now_ms - at->started_ms));
    if (working_ms <= 0 || clients == 0) return;
    view->clients_per_second = 1000.0 * (double)clients / (double)working_ms;
    const double left = (double)FC_MAX(view->clients_total - clients, 0);
    if (!fc_run_entry_has_ended(view->entry))
        view->left_ms = (int64_t)FC_MIN(1000.0 * left / view->clients_per_second, MOST_LEFT_MS);
}

fc_run_view fc_run_view_of(fc_monitor *monitor, const fc_run_entry *entry) {
    const fc_run_record *run = &entry->run.record;
    fc_run_view view = {
        .entry = entry,
        .private_run = run->is_private ? entry->run.run : NULL,
        .clients_total = fc_run_entry_clients_total(entry),
        .rounds_done = fc_run_entry_rounds_done(entry),
        .rounds_total = fc_run_entry_rounds(entry),
        .round = FC_UNKNOWN,
        .elapsed_ms = FC_UNKNOWN,
        .left_ms = FC_UNKNOWN,
        .clients_per_second = FC_UNKNOWN,
    };
    locate(&view);
    count_progress(&view);
    count_workers(monitor, &view);
    const bool is_live = !fc_run_entry_has_ended(entry);
    const int64_t now_ms =
        is_live ? collector_clock_ms(monitor, &view) : entry->checkpoint.checkpoint.updated_ms;
    if (is_live) fc_run_view_explain_waiting(monitor, &view, now_ms);
    estimate(&view, now_ms);
    return view;
}

fc_step_view fc_step_view_of(const fc_run_entry *entry, size_t step) {
    const fc_run_record *run = &entry->run.record;
    const fc_step_record *record = &run->steps[step];
    const int64_t first = fc_run_first_exchange(run), end = fc_run_entry_end_exchange(entry);
    return (fc_step_view){
        .record = record,
        .own_clients = record->index.size ? record->population : FC_UNKNOWN,
        .done = fc_exchanges_of_step(run, step, first, FC_MIN(entry->checkpoint.round, end)),
        .total = fc_exchanges_of_step(run, step, first, end)};
}

const char *fc_run_delivery_name(const fc_run_entry *entry) {
    const fc_mark *mark = &entry->delivery.mark;
    if (fc_run_entry_awaits_delivery(entry)) return mark->cause.size > 0 ? "held" : "pending";
    return mark->is_complete ? "complete" : "abandoned";
}

bool fc_run_latest_output(fc_monitor *monitor, const fc_run_entry *entry, fc_buffer *out) {
    const fc_bytes encoded = entry->checkpoint.checkpoint.latest_output;
    const fc_job *job = encoded.size ? fc_monitor_job(monitor, entry) : NULL;
    if (!job) return false;
    fc_type *type = fc_job_round_type(job, entry->checkpoint.checkpoint.latest_absent);
    fc_column *output = fc_column_new(type);
    fc_error ignored;
    const bool is_sound = fc_column_decode_one(encoded, output, &ignored) == FC_OK;
    if (is_sound) fc_json_write_value(output, 0, out);
    fc_column_free(output);
    fc_type_free(type);
    return is_sound;
}
