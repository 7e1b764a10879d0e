/* Stands in for the tensorflow engine. A graph is a name, and each call adds the line
 * "NAME ROUND DRAW" to the file `draws`. Every int64 of its result is that draw plus all the int64
 * of its arguments. A call of "work" waits in round R for as long as the file hold.R exists.
 * DRAWING_VERSION is the engine's version. */
#include "engine/child/module.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

typedef struct drawer {
    fc_computation base;
    char name[32];
} drawer;

static uint64_t add_up(const fc_column *column, size_t row) {
    if (column->kind == FC_TYPE_TENSOR) return *(const uint64_t *)fc_column_elements(column, row);
    uint64_t total = 0;
    for (size_t i = 0; i < column->child_count; i++)
        total += add_up(&column->children[i], row);
    return total;
}

static void fill(fc_column *column, uint64_t value) {
    if (column->kind == FC_TYPE_TENSOR) *(uint64_t *)fc_column_add_elements(column, 1) = value;
    for (size_t i = 0; i < column->child_count; i++)
        fill(&column->children[i], value);
    fc_column_end_row(column);
}

static fc_status map(fc_computation *base, const fc_calls *calls, fc_column *results,
                     fc_failures *failures, size_t *done, fc_error *err) {
    (void)failures;
    const char *name = ((const drawer *)base)->name;
    uint64_t value;
    fc_calls_draw(calls, 0, &value, 1);
    FILE *draws = fopen("draws", "a");
    if (!draws) return fc_fail_errno(err, FC_ERR_SYSTEM, "draws");
    fprintf(draws, "%s %" PRId64 " %016" PRIx64 "\n", name, calls->round, value);
    fclose(draws);

    char trap[32];
    snprintf(trap, sizeof trap, "hold.%" PRId64, calls->round);
    while (strcmp(name, "work") == 0 && access(trap, F_OK) == 0)
        fc_sleep_ms(5);
    for (size_t i = 0; i < calls->argument_count; i++)
        value += add_up(calls->arguments[i].column, calls->arguments[i].first);
    fill(results, value);
    *done = 1;
    return FC_OK;
}

static void close_drawer(fc_computation *base) {
    free(base);
}

static fc_status open_drawer(const fc_computation_spec *spec, fc_computation **out, fc_error *err) {
    (void)err;
    drawer *self = fc_alloc(1, sizeof *self);
    self->base = (fc_computation){.map = map, .close = close_drawer};
    snprintf(self->name, sizeof self->name, "%.*s", (int)spec->graph.size,
             (char *)spec->graph.data);
    const char *version = getenv("DRAWING_VERSION");
    fc_versions_add(&self->base.versions, "TensorFlow", version ? version : "1.0");
    *out = &self->base;
    return FC_OK;
}

const fc_host_module fc_module = {FC_VERSION, open_drawer};
