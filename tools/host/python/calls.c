/* A computation whose calls are made by Python. */
#include "bridge.h"

#include "base/text.h"
#include "engine/child/slices.h"

#include <fcntl.h>

typedef struct python_part {
    fc_computation base;
    fc_bridge *bridge;
} python_part;

void fc_bridge_set_cause(fc_bridge *bridge, const char *cause) {
    fc_text_copy_printable(fc_bytes_of(cause), bridge->cause.message, sizeof bridge->cause.message);
}

const char *fc_bridge_cause(const fc_bridge *bridge) {
    return bridge->cause.message;
}

void fc_bridge_add_version(fc_bridge *bridge, const char *name, const char *version) {
    fc_versions_add(&bridge->versions, name, version);
}

void fc_bridge_get_argument(const fc_bridge *bridge, size_t index, fc_bridge_argument *out) {
    const fc_argument *argument = &bridge->calls->arguments[index];
    const host_source *source = &bridge->host.sources[index];
    *out = (fc_bridge_argument){argument->column, source->data, source->descriptor,
                                argument->shared, source->value_bytes};
}

uint64_t fc_bridge_seed(const fc_bridge *bridge, size_t index) {
    return bridge->calls->seeds ? bridge->calls->seeds[bridge->first + index] : 0;
}

const uint8_t *fc_bridge_client_id(const fc_bridge *bridge, size_t index, size_t *size) {
    const fc_calls *calls = bridge->calls;
    if (!calls->ids) return NULL;
    const fc_bytes id = fc_column_text(calls->ids, calls->first_id + bridge->first + index);
    *size = id.size;
    return id.data;
}

/* Adds a row for each call, or else nothing. */
static fc_status run(fc_bridge *bridge, size_t first, size_t count, fc_column *results) {
    const size_t rows = results->rows;
    bridge->first = first;
    fc_bridge_draw_key(bridge);
    /* The host counts ids as it does rows, whether or not there are any. */
    fc_status status = (fc_status)bridge->python.call(bridge->calls->first_id + first, count);
    if (status == FC_ERR_EXHAUSTED) fc_budget_refuse(&bridge->budget, FC_SHORT_OF_MEMORY);
    if (status == FC_OK)
        fc_bridge_end_structs(results, count);
    else
        fc_column_truncate(results, rows);
    if (bridge->budget.overrun) {
        status = fc_budget_explain(&bridge->budget, &bridge->cause);
        fc_budget_give_back(results);
    }
    fc_budget_reset(&bridge->budget);
    return status;
}

static bool run_slice(void *bridge, size_t first, size_t count, fc_column *results) {
    return run(bridge, first, count, results) == FC_OK;
}

static fc_status bind(fc_bridge *bridge, const fc_calls *calls, const fc_column *results) {
    bridge->calls = calls;
    if (bridge->bound_request == bridge->host.requests) return FC_OK;
    bridge->bound_request = bridge->host.requests;
    bridge->budget = fc_budget_of(calls);
    return (fc_status)bridge->python.bind(results, calls->argument_count, calls->round);
}

static fc_status map(fc_computation *base, const fc_calls *calls, fc_column *results,
                     fc_failures *failures, size_t *done, fc_error *err) {
    const python_part *self = (const python_part *)base;
    fc_bridge *bridge = self->bridge;
    if (bind(bridge, calls, results) != FC_OK)
        return fc_fail(err, FC_ERR_UNEQUIPPED, "%s", bridge->cause.message);
    *done = calls->count > 1 ? fc_slices_map(calls, run_slice, bridge, results) : 0;
    while (*done < calls->count && (*done == 0 || !fc_calls_are_over_budget(calls, results))) {
        const size_t call = (*done)++;
        const fc_status status = run(bridge, call, 1, results);
        if (status == FC_OK) continue;
        if (status != FC_ERR_COMPUTE) return fc_fail(err, status, "%s", bridge->cause.message);
        fc_failures_add(failures, call, bridge->cause.message);
        if (calls->stop_at_failure) break;
    }
    return FC_OK;
}

static fc_status load(host *self, host_part *part, bool is_beside_job, fc_error *err) {
    fc_bridge *bridge = (fc_bridge *)self;
    const fc_computation_spec *spec = &part->spec;
    bridge->calls = NULL;
    bridge->versions = (fc_versions){0};
    fc_bridge_draw_key(bridge);
    if (bridge->python.load(bridge, part->results, fc_type_compact(spec->type), spec->python.file,
                            spec->symbol, spec->python.shard_function) != FC_OK)
        return fc_fail(err, is_beside_job ? FC_ERR_INPUT : FC_ERR_UNEQUIPPED, "%s",
                       bridge->cause.message);
    python_part *made = fc_alloc(1, sizeof *made);
    *made = (python_part){.base = {.map = map, .versions = bridge->versions}, .bridge = bridge};
    part->computation = &made->base;
    part->whole_shard = spec->python.shard_function != NULL;
    return FC_OK;
}

static void unmap_values(host *self) {
    ((fc_bridge *)self)->python.drop_views();
}

void fc_bridge_serve(const char *greeting, const char *folder, const fc_bridge_callbacks *python) {
    if (strcmp(greeting, FC_HOST_GREETING) != 0) return;
    fc_bridge bridge = {.host = {.load = load, .unmap_values = unmap_values, .folder = folder},
                        .python = *python,
                        .page_map = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC)};
    host_run(&bridge.host);
}
