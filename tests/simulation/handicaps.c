/* Workers that cannot do what others can: unable, short of memory, of an older release, or with
 * a computation that hangs or fails for once. */
#include "simulation/simulation.h"

#include "stages/stages.h"

enum { FINGERPRINT_AT = 2, PULSE_MS = 100 };

typedef struct handicapped {
    fc_computation base;
    fc_computation *inner;
    fc_process *worker;
} handicapped;

static fc_status run_short(fc_process *worker, fc_mishap mishap, fc_error *err) {
    fc_sim_note(worker->simulation, mishap, worker);
    return fc_fail(err, FC_ERR_EXHAUSTED, "this worker has too little memory");
}

/* Unlike a paused worker, this one goes on claiming its shard, on all of its lanes. It may first
 * be silent for so long that a backup goes to another of them. */
static fc_status hang(fc_process *worker, fc_pulse pulse, fc_error *err) {
    fc_sim_note(worker->simulation, FC_MISHAP_ENDLESS, worker);
    worker->is_stuck = true;
    fc_simulation *sim = worker->simulation;
    fc_scheduler_pause(sim->scheduler, worker, fc_sim_below(sim, 4 * sim->patience_ms));
    while (fc_pulse_beat(pulse))
        fc_sleep_ms(PULSE_MS);
    return fc_fail(err, FC_ERR_STOPPED, "the computation was stopped");
}

static fc_status map(fc_computation *base, const fc_calls *calls, fc_column *results,
                     fc_failures *failures, size_t *done, fc_error *err) {
    const handicapped *self = (handicapped *)base;
    fc_simulation *sim = self->worker->simulation;
    if (self->worker->is_unable) return fc_fail(err, FC_ERR_UNEQUIPPED, "there is no such engine");
    if (!calls->blames_shortage && fc_sim_chance(sim, sim->shortage_rate))
        return run_short(self->worker, FC_MISHAP_SHORTAGE, err);
    if (self->worker->stage == &fc_map_stage && fc_sim_chance(sim, sim->endless_rate) &&
        fc_sim_may_get_stuck(sim, self->worker))
        return hang(self->worker, calls->pulse, err);
    if (self->worker->stage == &fc_collect_stage && fc_sim_chance(sim, sim->server_failure_rate)) {
        fc_sim_note(sim, FC_MISHAP_SERVER_FAILURE, self->worker);
        return fc_fail(err, FC_ERR_COMPUTE, FC_SIM_SERVER_FAILURE);
    }

    const size_t failed_before = failures->count;
    const fc_status status = fc_computation_map(self->inner, calls, results, failures, done, err);
    if (sim->has_poison && !calls->blames_shortage && failures->count > failed_before)
        return run_short(self->worker, FC_MISHAP_POISON, err);
    return status;
}

static void close_handicapped(fc_computation *base) {
    fc_computation_close(((handicapped *)base)->inner);
    free(base);
}

static fc_computation *wrap(void *worker, const fc_computation_spec *spec, fc_computation *opened) {
    (void)spec;
    handicapped *self = fc_alloc(1, sizeof *self);
    *self = (handicapped){{.map = map, .close = close_handicapped}, opened, worker};
    return &self->base;
}

void fc_sim_handicap(fc_process *worker, fc_runner_options *options) {
    fc_simulation *sim = worker->simulation;
    worker->is_unable = worker->stage != &fc_fanout_stage && fc_sim_chance(sim, sim->unable_rate);
    worker->is_older = fc_sim_chance(sim, sim->older_rate);
    if (worker->is_unable) fc_sim_note(sim, FC_MISHAP_UNABLE, worker);
    if (worker->is_older) fc_sim_note(sim, FC_MISHAP_OLDER, worker);
    if (worker->is_unable) options->db_path = NULL;
    options->policy.wrap = wrap;
    options->policy.wrap_context = worker;
}

void fc_sim_disguise(void *simulation, fc_record *copy) {
    const fc_simulation *sim = simulation;
    const fc_process *reader = fc_scheduler_process(sim->scheduler);
    if (!reader->is_older) return;
    fc_error ignored;
    fc_message message = {0};
    if (fc_message_decode(copy->value, &message, &ignored) == FC_OK &&
        (sim->newer_kinds & FC_ACCEPTS(message.kind)) && strcmp(message.run, sim->runs[0].id) == 0)
        ((uint8_t *)copy->value.data)[FINGERPRINT_AT] ^= 1;
    fc_message_free(&message);
}

/* An able worker of the stage is sure of a partition only if there is one for each. */
static bool may_stay_unable(const fc_simulation *sim, const fc_process *worker) {
    int32_t workers = 0, able = 0;
    for (const fc_process *p = sim->processes; p < sim->processes + sim->process_count; p++) {
        if (p->stage != worker->stage) continue;
        if (p->is_stuck) return false;
        workers++;
        able += !p->is_unable || p < worker;
    }
    return able > 0 && workers <= fc_queue_partitions(sim->board.queue, worker->stage->input);
}

void fc_sim_roll_out(fc_simulation *sim) {
    sim->unable_rate = sim->older_rate = sim->shortage_rate = 0;
    sim->endless_rate = sim->server_failure_rate = 0;
    for (fc_process *p = sim->processes; p < sim->processes + sim->process_count; p++) {
        if (!p->queue || (!p->is_unable && !p->is_older)) continue;
        if (!p->is_older && may_stay_unable(sim, p))
            fc_sim_note(sim, FC_MISHAP_UNABLE_FOR_GOOD, p);
        else
            p->stop = FC_STOP_NOW;
    }
}
