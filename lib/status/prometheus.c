#include "status/prometheus.h"

#include "status/run_view.h"

/* Doubles, as in Prometheus, so that no sum can overflow. */
typedef struct totals {
    double runs[FC_RUN_CANCELLED + 1];
    double waiting, clients_left;
} totals;

static totals add_up(fc_monitor *monitor) {
    totals sum = {0};
    for (size_t i = 0; i < fc_board_count(&monitor->board); i++) {
        const fc_run_entry *entry = fc_board_entry(&monitor->board, i);
        const fc_checkpoint *at = &entry->checkpoint.checkpoint;
        const fc_run_view view = fc_run_view_of(monitor, entry);
        sum.runs[fc_run_entry_state(entry)]++;
        sum.waiting += view.waiting.message[0] != '\0';
        if (!fc_run_entry_has_ended(entry))
            sum.clients_left += FC_MAX(0, (double)view.clients_total - (double)at->clients_done -
                                              (double)at->clients_failed);
    }
    return sum;
}

static void declare(fc_buffer *out, const char *name, const char *help) {
    fc_buffer_printf(out, "# HELP fedcast_%s %s\n# TYPE fedcast_%s %s\n", name, help, name,
                     strstr(name, "_total") ? "counter" : "gauge");
}

static void put(fc_buffer *out, const char *name, const char *help, double value) {
    declare(out, name, help);
    fc_buffer_printf(out, "fedcast_%s %.0f\n", name, value);
}

static void put_stages(const fc_monitor *monitor, fc_buffer *out) {
    declare(out, "workers", "Live standing workers.");
    for (fc_stage_kind kind = 0; kind < FC_STAGE_COUNT; kind++)
        fc_buffer_printf(out, "fedcast_workers{stage=\"%s\"} %.0f\n", monitor->stages[kind]->name,
                         (double)fc_monitor_workers(monitor, kind, NULL));
    declare(out, "lag_records", "Records of a stage's input that it has not acknowledged.");
    for (fc_stage_kind kind = 0; kind < FC_STAGE_COUNT; kind++)
        if (monitor->lag[kind] != FC_UNKNOWN)
            fc_buffer_printf(out, "fedcast_lag_records{stage=\"%s\"} %.0f\n",
                             monitor->stages[kind]->name, (double)monitor->lag[kind]);
}

void fc_prometheus_write(fc_monitor *monitor, fc_buffer *out) {
    put(out, "queue_up", "Whether the queue can be read.", monitor != NULL);
    if (!monitor) return;
    const totals sum = add_up(monitor);
    const fc_work_counts work = fc_board_work(&monitor->board);
    declare(out, "runs", "Runs, by state.");
    for (fc_run_state state = 0; state <= FC_RUN_CANCELLED; state++)
        fc_buffer_printf(out, "fedcast_runs{state=\"%s\"} %.0f\n", fc_run_state_name(state),
                         sum.runs[state]);
    put(out, "runs_waiting", "Live runs that are held up.", sum.waiting);
    put(out, "clients_left", "Clients that live runs have yet to process.", sum.clients_left);
    put(out, "clients_done_total", "Clients processed, once for each step of each round.",
        work.clients_done);
    put(out, "clients_failed_total", "Clients whose computation failed.", work.clients_failed);
    put(out, "rounds_total", "Rounds finished.", work.rounds);
    put(out, "slice_bytes_total", "Bytes moved by select.", work.slice_bytes);
    put(out, "records_set_aside_total", "Foreign or damaged records that workers passed over.",
        (double)monitor->roster.rejection_count);
    put_stages(monitor, out);
}
