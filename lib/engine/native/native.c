#include "engine/native/native.h"

#include "base/text.h"
#include "engine/child/protocol.h"
#include "engine/child/slices.h"
#include "engine/native/call.h"
#include "types/optional.h"

#include <dlfcn.h>
#include <inttypes.h>

typedef struct native {
    fc_computation base;
    const fc_type *type;
    void *library;
    fc_native_function *function, *shard_function;
    fc_native_call call;
} native;

static bool run_slice(void *context, size_t first, size_t count, fc_column *results) {
    (void)results; /* They are bound already. */
    native *self = context;
    return fc_native_call_run(&self->call, self->shard_function, first, count);
}

static fc_status map_one_by_one(native *self, const fc_calls *calls, fc_column *results,
                                fc_failures *failures, size_t *done, fc_error *err) {
    fc_error *cause = &self->call.cause;
    while (*done < calls->count && (*done == 0 || !fc_calls_are_over_budget(calls, results))) {
        if (!fc_pulse_beat(calls->pulse))
            return fc_fail(err, FC_ERR_STOPPED, "the computation was stopped");
        const size_t call = (*done)++;
        if (fc_native_call_run(&self->call, self->function, call, 1)) continue;
        if (fc_budget_explain(&self->call.budget, cause) == FC_ERR_EXHAUSTED)
            return fc_fail(err, FC_ERR_EXHAUSTED, "%s", cause->message);
        fc_failures_add(failures, call, cause->message);
        if (calls->stop_at_failure) break;
    }
    return FC_OK;
}

/* The shape of a missing tensor follows its column's type, which in a child is the declared one.
 * Gives the copy that makes it so here too, or NULL if none is needed. */
static fc_column *use_declared_type(const native *self, fc_calls *calls, size_t index) {
    fc_argument *argument = &calls->arguments[index];
    const fc_type *given = argument->column->type;
    if (!fc_type_has_optional(given)) return NULL;
    const fc_type *type = fc_host_argument_type(self->type, index, calls->argument_count);
    if (fc_type_is_equivalent(type, given)) return NULL;
    fc_column *copy = fc_column_new(type);
    fc_column_append(copy, argument->column, argument->first, argument->shared ? 1 : calls->count);
    argument->column = copy;
    argument->first = 0;
    return copy;
}

static fc_status native_map(fc_computation *base, const fc_calls *given, fc_column *results,
                            fc_failures *failures, size_t *done, fc_error *err) {
    native *self = (native *)base;
    fc_calls declared = *given, *calls = &declared;
    fc_column *copies[FC_MAX_ARGUMENTS] = {0};
    for (size_t i = 0; i < calls->argument_count; i++)
        copies[i] = use_declared_type(self, calls, i);
    *done = 0;
    fc_native_call_bind(&self->call, calls, results);
    const bool one_shared_parameter = calls->argument_count == 1 && calls->arguments[0].shared;
    if (self->shard_function && !one_shared_parameter)
        *done = fc_slices_map(calls, run_slice, self, results);
    const fc_status status = map_one_by_one(self, calls, results, failures, done, err);
    fc_budget_reset(&self->call.budget);
    for (size_t i = 0; i < calls->argument_count; i++)
        fc_column_free(copies[i]);
    return status;
}

static void native_close(fc_computation *base) {
    native *self = (native *)base;
    fc_native_call_free(&self->call);
    if (self->library) dlclose(self->library);
    free(self);
}

/* The version mark also keeps a job from naming just any function, such as one of libc's. */
static fc_status find_function(void *library, const char *symbol, bool required,
                               fc_native_function **function, fc_error *err) {
    char *mark = fc_format("fc_abi_%s", symbol);
    const uint32_t *version = dlsym(library, mark);
    free(mark);
    void *address = dlsym(library, symbol);
    if (!address && !required) return FC_OK;
    const fc_quoted name = fc_quote(fc_bytes_of(symbol));
    if (!address || !version)
        return fc_fail(err, FC_ERR_INPUT, "no function %s is declared with FC_EXPORT", name.text);
    if (*version < 1 || *version > FC_NATIVE_ABI)
        return fc_fail(err, FC_ERR_INPUT,
                       "%s was built for native ABI version %" PRIu32 ", but this fedcast has %d",
                       name.text, *version, FC_NATIVE_ABI);
    memcpy(function, &address, sizeof *function); /* ISO C has no cast for this. */
    return FC_OK;
}

static fc_status load(native *self, const fc_computation_spec *spec, const char *path,
                      fc_error *err) {
    /* Never unmapped: a library may have left threads running. */
    self->library = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!self->library)
        return fc_fail(err, spec->library_path ? FC_ERR_INPUT : FC_ERR_UNEQUIPPED,
                       "cannot be loaded: %s", dlerror());
    fc_status status = find_function(self->library, spec->symbol, true, &self->function, err);
    if (status != FC_OK) return status;
    char *shard_symbol = fc_format("%s_shard", spec->symbol);
    status = find_function(self->library, shard_symbol, false, &self->shard_function, err);
    free(shard_symbol);
    return status;
}

fc_status fc_native_open(const fc_computation_spec *spec, const char *path, fc_computation **out,
                         bool *whole_shard, fc_error *err) {
    native *self = fc_alloc(1, sizeof *self);
    self->base = (fc_computation){.map = native_map, .close = native_close};
    self->type = spec->type;
    fc_native_call_init(&self->call, spec->type);
    const fc_status status = load(self, spec, path, err);
    if (status != FC_OK) {
        native_close(&self->base);
        return fc_wrap(err, status, "%s", path);
    }
    if (dlsym(self->library, "exp")) fc_versions_add_maths(&self->base.versions);
    *whole_shard = self->shard_function != NULL;
    *out = &self->base;
    return FC_OK;
}
