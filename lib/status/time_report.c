#include "status/time_report.h"

#include "base/text.h"
#include "status/json_writer.h"

#include <inttypes.h>
#include <stdio.h>

typedef struct round_times {
    bool is_known;
    double round_ms; /* Negative if unknown. */
    /* In a mean round, but for loading, which is mostly done once. */
    fc_stage_time stages[FC_STAGE_COUNT];
    fc_times clients;
} round_times;

/* The round under way counts by its shards. The first counts as whole: its time is that so far. */
static double rounds_worked(const fc_run_view *view) {
    const fc_stage_view *map = &view->stages[FC_STAGE_MAP];
    const double done = (double)view->rounds_done;
    if (view->round == FC_UNKNOWN || map->total == 0) return FC_MAX(done, 1);
    const double by_shards = (double)view->rounds_total * (double)map->done / (double)map->total;
    return FC_MAX(FC_MIN(by_shards, done + 1), FC_MAX(done, 1));
}

static round_times read_times(fc_monitor *monitor, const fc_run_view *view) {
    const fc_timings *timings =
        fc_timings_follow(monitor->timings, monitor->board.queue, view->entry);
    const double rounds = rounds_worked(view);
    round_times times = {.is_known = timings->reports.size > 0,
                         .round_ms = (double)view->elapsed_ms / rounds};
    for (size_t i = 0; i < FC_STAGE_COUNT; i++) {
        fc_stage_time *stage = &times.stages[i];
        *stage = fc_timings_of_stage(timings, view->stages[i].name);
        stage->code_ms /= rounds;
        stage->waiting_ms /= rounds;
        stage->other_ms /= rounds;
    }
    fc_timings_list_slowest(timings, &times.clients);
    return times;
}

static double busy_ms(const fc_stage_time *stage) {
    return stage->code_ms + stage->waiting_ms + stage->other_ms;
}

static void show_time(fc_buffer *out, int width, double ms) {
    char text[32] = "-";
    if (ms >= 1000)
        snprintf(text, sizeof text, "%.*fs", ms < 1e5 ? 2 : 0, ms / 1000);
    else if (ms > 0)
        snprintf(text, sizeof text, "%.*fms", (ms < 100) + (ms < 1), ms);
    fc_buffer_printf(out, " %*s", width, text);
}

static void show_stages(const round_times *times, const fc_run_view *view, fc_buffer *out) {
    const bool is_mean = view->rounds_done > 0 && view->rounds_total > 1;
    fc_buffer_printf(out, "\nTime in %s:",
                     is_mean                     ? "a mean round"
                     : view->round == FC_UNKNOWN ? "the round"
                                                 : "the round so far");
    show_time(out, 0, times->round_ms);
    fc_buffer_printf(out, ". Each stage's is summed over its workers.\n");
    fc_buffer_printf(out, "%-8s %8s %8s %8s %8s %8s %15s\n", "STAGE", "WORKERS", "BUSY", "CODE",
                     "SLICES", "OTHER", "LOADING IN ALL");
    for (size_t i = 0; i < FC_STAGE_COUNT; i++) {
        const fc_stage_time *stage = &times->stages[i];
        if (stage->workers == 0) continue;
        fc_buffer_printf(out, "%-8s %8" PRId64, view->stages[i].name, stage->workers);
        show_time(out, 8, busy_ms(stage));
        show_time(out, 8, stage->code_ms);
        show_time(out, 8, stage->waiting_ms);
        show_time(out, 8, stage->other_ms);
        show_time(out, 15, stage->loading_ms);
        fc_buffer_append_text(out, "\n");
    }
}

static bool names_clients(const fc_run_view *view) {
    return !view->entry->run.record.noised_steps;
}

void fc_show_times(fc_monitor *monitor, const fc_run_view *view, fc_buffer *out) {
    round_times times = read_times(monitor, view);
    if (times.is_known) show_stages(&times, view, out);
    if (times.clients.slow_count > 0)
        fc_buffer_printf(out, "\nSlowest clients%s:\n",
                         names_clients(view) ? "" : ", whom a job with privacy does not name");
    for (size_t i = 0; i < times.clients.slow_count; i++) {
        const fc_timed_call *call = &times.clients.slowest[i].call;
        show_time(out, 8, (double)call->duration_us / 1000);
        fc_buffer_printf(out, "  round %" PRId64, call->round);
        if (names_clients(view))
            fc_buffer_printf(out, ", client %s", fc_quote(call->client_id).text);
        fc_buffer_append_text(out, ", in ");
        fc_text_append_printable(out, call->part);
        fc_buffer_append_text(out, call->is_first ? ", as a new process's first call\n" : "\n");
    }
    fc_times_free(&times.clients);
}

static void put_stages(fc_buffer *out, const round_times *times, const fc_run_view *view) {
    fc_put_raw(out, "stage_times", "[");
    for (size_t i = 0; i < FC_STAGE_COUNT; i++) {
        const fc_stage_time *stage = &times->stages[i];
        if (stage->workers == 0) continue;
        fc_put_raw(out, NULL, "{");
        fc_put_text(out, "stage", view->stages[i].name);
        fc_put_count(out, "workers", stage->workers);
        fc_put_rate(out, "busy_ms", busy_ms(stage));
        fc_put_rate(out, "code_ms", stage->code_ms);
        fc_put_rate(out, "slices_ms", stage->waiting_ms);
        fc_put_rate(out, "other_ms", stage->other_ms);
        fc_put_rate(out, "loading_ms", stage->loading_ms);
        fc_buffer_append_text(out, "}");
    }
    fc_buffer_append_text(out, "]");
}

void fc_put_times(fc_buffer *out, fc_monitor *monitor, const fc_run_view *view) {
    round_times times = read_times(monitor, view);
    fc_put_rate(out, "round_ms", times.round_ms);
    put_stages(out, &times, view);
    fc_put_raw(out, "slowest_clients", "[");
    for (size_t i = 0; i < times.clients.slow_count; i++) {
        const fc_timed_call *call = &times.clients.slowest[i].call;
        fc_put_raw(out, NULL, "{");
        fc_put_count(out, "round", call->round);
        if (names_clients(view))
            fc_put_bytes(out, "client_id", call->client_id);
        else
            fc_put_raw(out, "client_id", "null");
        fc_put_bytes(out, "part", call->part);
        fc_put_rate(out, "time_ms", (double)call->duration_us / 1000);
        fc_put_flag(out, "first_call", call->is_first);
        fc_buffer_append_text(out, "}");
    }
    fc_buffer_append_text(out, "]");
    fc_times_free(&times.clients);
}
