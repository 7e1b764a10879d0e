#include "client/head_start.h"

#include "base/thread.h"
#include "engine/registry.h"

#include <stdatomic.h>

enum { BEAT_MS = 20 };

/* Stands in for the context's computation, whose first call may already have been made. */
typedef struct early_context {
    fc_computation base;
    fc_engine_policy policy;
    fc_program program;
    fc_argument server;
    fc_column *state, *context;
    fc_errand errand;
    atomic_bool is_unwanted;
} early_context;

/* A computation that is opened, and kept open, only so that its process is there for others. */
typedef struct early_child {
    const fc_computation_spec *spec;
    fc_engine_policy policy;
    fc_computation *computation;
    fc_errand errand;
} early_child;

struct fc_head_start {
    const fc_job *job;
    early_child *children;
    size_t child_count;
    _Atomic(fc_computation *) *spares; /* For each of the job's computations. */
};

static bool is_wanted(void *context) {
    return !atomic_load(&((early_context *)context)->is_unwanted);
}

static fc_status compute(void *context, fc_error *err) {
    early_context *self = context;
    fc_calls call = fc_program_calls(&self->program, FC_PART_CONTEXT);
    call.arguments[call.argument_count++] = self->server;
    call.count = 1;
    call.seeds = &self->program.seed;
    fc_computation *real;
    fc_status status = fc_program_open_part(&self->program, FC_PART_CONTEXT, &real, err);
    if (status == FC_OK) status = fc_computation_call(real, &call, self->context, err);
    fc_column_free(self->state);
    self->state = NULL;
    return status;
}

static bool was_foreseen(const early_context *self, const fc_calls *calls) {
    return calls->count == 1 && calls->round == self->program.round && calls->seeds &&
           calls->seeds[0] == self->program.seed &&
           calls->arguments[0].digest == self->server.digest;
}

/* Gives the early call's outcome, once. Trouble that was not the call's own is left to recur. */
static bool hand_over(early_context *self, const fc_calls *calls, fc_column *results,
                      fc_failures *failures) {
    if (!self->context) return false;
    fc_error cause;
    const fc_status status = fc_errand_wait(&self->errand, &cause);
    const bool answers = was_foreseen(self, calls) && (status == FC_OK || status == FC_ERR_COMPUTE);
    if (answers && status == FC_OK) fc_column_append(results, self->context, 0, 1);
    if (answers && status != FC_OK) fc_failures_add(failures, 0, cause.message);
    fc_column_free(self->context);
    self->context = NULL;
    return answers;
}

static fc_status map(fc_computation *base, const fc_calls *calls, fc_column *results,
                     fc_failures *failures, size_t *done, fc_error *err) {
    early_context *self = (early_context *)base;
    while (!fc_errand_ends_within(&self->errand, BEAT_MS)) {
        if (!fc_pulse_beat(calls->pulse))
            return fc_fail(err, FC_ERR_STOPPED, "the computation was stopped");
    }
    if (hand_over(self, calls, results, failures)) {
        *done = 1;
        return FC_OK;
    }
    fc_computation *real;
    const fc_status status = fc_program_open_part(&self->program, FC_PART_CONTEXT, &real, err);
    return status == FC_OK ? fc_computation_map(real, calls, results, failures, done, err) : status;
}

static void close_early(fc_computation *base) {
    early_context *self = (early_context *)base;
    fc_error ignored;
    atomic_store(&self->is_unwanted, true);
    fc_errand_wait(&self->errand, &ignored);
    fc_program_close(&self->program);
    fc_column_free(self->state);
    fc_column_free(self->context);
    free(self);
}

static fc_computation *begin_context(fc_program *program, fc_column **server,
                                     uint64_t server_digest) {
    early_context *self = fc_alloc(1, sizeof *self);
    self->base = (fc_computation){.map = map, .close = close_early};
    self->policy = *program->policy;
    self->program = (fc_program){.job = program->job,
                                 .policy = &self->policy,
                                 .randomness = program->randomness,
                                 .limits = program->limits,
                                 .pulse = {is_wanted, self}};
    self->program.opened[program->step][FC_PART_CONTEXT] =
        program->opened[program->step][FC_PART_CONTEXT];
    fc_program_set_round(&self->program, program->round, program->step);
    self->state = *server;
    *server = NULL;
    self->server = (fc_argument){.column = self->state, .shared = true, .digest = server_digest};
    self->context = fc_program_new_result(program, FC_PART_CONTEXT);
    fc_errand_start(&self->errand, compute, self);
    return &self->base;
}

fc_head_start *fc_head_start_new(const fc_job *job) {
    fc_head_start *head_start = fc_alloc(1, sizeof *head_start);
    head_start->job = job;
    head_start->spares = fc_alloc(job->computation_count, sizeof *head_start->spares);
    return head_start;
}

static fc_status start_child(void *context, fc_error *err) {
    early_child *self = context;
    return fc_computation_open(self->spec, &self->policy, (fc_pulse){0}, &self->computation, err);
}

void fc_head_start_children(fc_head_start *head_start, const fc_engine_policy *policy,
                            size_t count) {
    const fc_computation_spec *spec = head_start->job->steps[0].parts[FC_PART_CLIENT];
    if (count == 0 || !spec || !fc_engine_of(spec)->starts_slowly) return;
    head_start->children = fc_alloc(count, sizeof *head_start->children);
    head_start->child_count = count;
    for (size_t i = 0; i < count; i++) {
        early_child *child = &head_start->children[i];
        *child = (early_child){.spec = spec, .policy = *policy};
        fc_errand_start(&child->errand, start_child, child);
    }
}

/* A map thread that found them all still loading would start yet another. */
void fc_head_start_await_children(fc_head_start *head_start) {
    fc_error left_to_recur;
    for (size_t i = 0; i < head_start->child_count; i++)
        fc_errand_wait(&head_start->children[i].errand, &left_to_recur);
}

void fc_head_start_free(fc_head_start *head_start) {
    if (!head_start) return;
    for (size_t i = 0; i < head_start->child_count; i++)
        fc_computation_close(head_start->children[i].computation);
    free(head_start->children);
    for (size_t i = 0; i < head_start->job->computation_count; i++)
        fc_computation_close(head_start->spares[i]);
    free((void *)head_start->spares);
    free(head_start);
}

void fc_head_start_begin(fc_head_start *head_start, fc_program *program, fc_column **server,
                         uint64_t server_digest) {
    /* Draws depend on the clients, which are yet to be read. */
    const fc_computation_spec *context = fc_program_step(program)->parts[FC_PART_CONTEXT];
    if (context && *server && !fc_computation_draws(context))
        program->opened[program->step][FC_PART_CONTEXT] =
            begin_context(program, server, server_digest);
    for (size_t i = 0; i < program->job->computation_count; i++) {
        const fc_job_part *each = &program->job->computations[i];
        if (each->part == FC_PART_INITIALIZE) continue; /* No stage calls it. */
        head_start->spares[i] = program->opened[each->step][each->part];
        program->opened[each->step][each->part] = NULL;
    }
}

fc_computation *fc_head_start_take(void *head_start, const fc_computation_spec *spec) {
    fc_head_start *self = head_start;
    for (size_t i = 0; i < self->job->computation_count; i++) {
        if (self->job->computations[i].spec == spec) return atomic_exchange(&self->spares[i], NULL);
    }
    return NULL;
}
