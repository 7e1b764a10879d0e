/* An engine whose every call gives the text of its "graph". */
#include "engine/child/module.h"

typedef struct echo {
    fc_computation base;
    const fc_computation_spec *spec;
} echo;

static fc_status echo_map(fc_computation *base, const fc_calls *calls, fc_column *results,
                          fc_failures *failures, size_t *done, fc_error *err) {
    (void)failures, (void)err;
    for (*done = 0; *done < calls->count; ++*done) {
        fc_column_add_text(results, fc_buffer_bytes(&((echo *)base)->spec->graph));
        fc_column_end_row(results);
    }
    return FC_OK;
}

static void echo_close(fc_computation *base) {
    free(base);
}

static fc_status echo_open(const fc_computation_spec *spec, fc_computation **out, fc_error *err) {
    if (spec->graph.size == 0) return fc_fail(err, FC_ERR_INPUT, "the graph is empty");
    echo *self = fc_alloc(1, sizeof *self);
    *self = (echo){{.map = echo_map, .close = echo_close}, spec};
    *out = &self->base;
    return FC_OK;
}

const fc_host_module fc_module = {FC_VERSION, echo_open};
