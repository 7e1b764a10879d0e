/* Draws a cluster, its runs and its faults from the seed, and sees the runs to their end. */
#include "simulation/simulation.h"

#include "stages/stages.h"

#include <inttypes.h>
#include <stdarg.h>

enum {
    LOOK_MS = 50,
    WAIT_MS = 100,
    DEADLINE_MS = 600000, /* From the end of the faults. */
    /* The product's defaults. A storm divides them, which makes it fiercer and quicker to run. */
    SESSION_MS = 10000,
    TRANSACTION_MS = 30000,
};

void fc_sim_fail(fc_simulation *sim, const char *format, ...) {
    if (sim->has_failed) return;
    sim->has_failed = true;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sim->failure.message, sizeof sim->failure.message, format, arguments);
    va_end(arguments);
}

void fc_sim_log(const fc_simulation *sim, const char *format, ...) {
    if (!sim->log) return;
    fprintf(sim->log, "%" PRId64 " ", fc_world_now_ms(sim->world));
    va_list arguments;
    va_start(arguments, format);
    vfprintf(sim->log, format, arguments);
    va_end(arguments);
    fputc('\n', sim->log);
}

static bool wait_for_news(void *simulation, fc_queue *waiter, fc_topic topic) {
    (void)waiter;
    fc_scheduler_await(((fc_simulation *)simulation)->scheduler, topic, WAIT_MS);
    return true;
}

static void build_world(fc_simulation *sim) {
    static const int64_t compute_ms[] = {3, 20, 150};
    const bool is_stormy = sim->weather == FC_WEATHER_STORM;
    sim->session_ms = SESSION_MS / (is_stormy ? 10 + fc_sim_below(sim, 30) : 1);
    sim->patience_ms = is_stormy ? 100 + fc_sim_below(sim, 1000) : FC_DEFAULT_PATIENCE_MS;
    sim->most_downtime_ms = fc_sim_chance(sim, 0.7) ? 200 : 2 * sim->session_ms;
    sim->most_compute_ms = compute_ms[fc_sim_below(sim, FC_COUNT_OF(compute_ms))];
    if (sim->weather == FC_WEATHER_ONE_CRASH) sim->steps_to_crash = 1 + fc_sim_below(sim, 800);

    sim->world = fc_world_new(
        &(fc_world_options){.seed = fc_random_next(&sim->random),
                            .partitions = 1 + (int32_t)fc_sim_below(sim, 4),
                            .max_delay_ms = sim->session_ms,
                            .session_timeout_ms = sim->session_ms,
                            .transaction_timeout_ms = sim->session_ms * TRANSACTION_MS / SESSION_MS,
                            .wait = wait_for_news,
                            .preempt = fc_sim_preempt,
                            .observe = fc_sim_observe,
                            .disguise = fc_sim_disguise,
                            .released = fc_sim_observe_release,
                            .context = sim});
    sim->scheduler = fc_scheduler_new(sim->world, fc_random_next(&sim->random));
    sim->board.queue = fc_faulty_queue_open_reliable(sim->world);
}

static void add_run(fc_simulation *sim, fc_workload *workload, int private_workers) {
    fc_sim_run *run = &sim->runs[sim->run_count++];
    *run = (fc_sim_run){.workload = workload, .private_workers = private_workers};
    snprintf(run->id, sizeof run->id, "r%c%c", (char)('0' + sim->run_count),
             (char)('a' + fc_sim_below(sim, 26)));
    fc_sim_log(sim, "%s is workload %td, %s, with %d private workers", run->id,
               workload - sim->catalog->workloads, workload->name, private_workers);
    fc_process_start(sim, (fc_process){.run = run, .start_delay_ms = fc_sim_below(sim, 300)});
    if (sim->weather == FC_WEATHER_STORM && fc_sim_chance(sim, 0.25))
        fc_process_start(
            sim,
            (fc_process){.run = run, .is_rival = true, .start_delay_ms = fc_sim_below(sim, 500)});
}

static fc_workload *draw_workload(fc_simulation *sim) {
    const fc_catalog *catalog = sim->catalog;
    const fc_span some = sim->workloads;
    fc_workload *workload;
    do
        workload = &catalog->workloads[some.first + (size_t)fc_sim_below(sim, (int64_t)some.count)];
    while (workload->is_heavy && fc_sim_chance(sim, 0.7));
    return workload;
}

static void plan_extension(fc_simulation *sim, fc_sim_run *run) {
    const int64_t rounds = run->workload->submission.rounds;
    const bool is_extended =
        sim->weather == FC_WEATHER_STORM && rounds > 1 && fc_sim_chance(sim, 0.35);
    run->first_rounds = is_extended ? 1 + fc_sim_below(sim, rounds - 1) : 0;
}

static void add_random_run(fc_simulation *sim) {
    fc_workload *workload = draw_workload(sim);
    add_run(sim, workload, fc_sim_chance(sim, 0.25) ? 1 + (int)fc_sim_below(sim, 3) : 0);
    sim->runs[sim->run_count - 1].uses_data_set = fc_sim_chance(sim, 0.25);
    plan_extension(sim, &sim->runs[sim->run_count - 1]);
}

/* Outside a storm all start together, since a worker that joins also moves work. */
static void add_workers(fc_simulation *sim) {
    for (size_t kind = 0; kind < FC_STAGE_COUNT; kind++) {
        const int64_t count = 1 + fc_sim_below(sim, kind == FC_STAGE_MAP ? 3 : 2);
        for (int64_t i = 0; i < count; i++) {
            const bool is_late = sim->weather == FC_WEATHER_STORM && fc_sim_chance(sim, 0.3);
            fc_process_start(sim,
                             (fc_process){.stage = fc_stages[kind],
                                          .start_delay_ms = is_late ? fc_sim_below(sim, 1500) : 0});
        }
    }
}

/* Each storm has only some kinds of fault, since one kind can keep another from doing harm. */
static double draw_rate(fc_simulation *sim, double most) {
    return fc_sim_chance(sim, 0.5) ? 0 : most / (double)(1 << fc_sim_below(sim, 4));
}

static void set_rates(fc_simulation *sim, double force) {
    static const double most[FC_FAULT_COUNT] = {
        [FC_FAULT_REPEAT] = 0.2,        [FC_FAULT_DELAY] = 0.1,
        [FC_FAULT_INTERLEAVE] = 1,      [FC_FAULT_LOST_ACKNOWLEDGEMENT] = 0.9,
        [FC_FAULT_REASSIGN] = 0.02,     [FC_FAULT_ZOMBIE] = 0.02,
        [FC_FAULT_DUPLICATE] = 0.2,     [FC_FAULT_COMPACT] = 0.5,
        [FC_FAULT_CRASH_BEFORE] = 0.02, [FC_FAULT_CRASH_AFTER] = 0.02,
        [FC_FAULT_OUTAGE] = 0.03};
    for (fc_fault fault = 0; fault < FC_FAULT_COUNT; fault++)
        fc_world_set_rate(sim->world, fault, draw_rate(sim, force * most[fault]));
    sim->pause_rate = draw_rate(sim, force * 0.03);
}

static void set_handicaps(fc_simulation *sim) {
    static const fc_message_kind kinds[] = {
        FC_MESSAGE_RUN,  FC_MESSAGE_CHECKPOINT, FC_MESSAGE_ROUND,   FC_MESSAGE_CONTEXT,
        FC_MESSAGE_TASK, FC_MESSAGE_REQUEST,    FC_MESSAGE_PARTIAL, FC_MESSAGE_NOTICE};
    sim->unable_rate = fc_sim_chance(sim, 0.3) ? 0.4 : 0;
    sim->older_rate = fc_sim_chance(sim, 0.15) ? 0.3 : 0;
    sim->shortage_rate = fc_sim_chance(sim, 0.4) ? draw_rate(sim, 0.3) : 0;
    sim->endless_rate = fc_sim_chance(sim, 0.1) ? 0.1 : 0;
    sim->server_failure_rate = fc_sim_chance(sim, 0.3) ? 0.25 : 0;
    sim->has_poison = fc_sim_chance(sim, 0.3);
    for (int i = 0; i < 3; i++)
        sim->newer_kinds |= FC_ACCEPTS(kinds[fc_sim_below(sim, FC_COUNT_OF(kinds))]);
}

/* Each id is then used again for another workload, while the workers live on. */
static void remake_queue(fc_simulation *sim) {
    fc_sim_note(sim, FC_MISHAP_REMADE_QUEUE, NULL);
    fc_world_remake(sim->world);
    fc_board_free(&sim->board);
    sim->board = (fc_board){.queue = sim->board.queue};
    sim->foreign.size = 0;
    for (fc_process *p = sim->processes; p < sim->processes + sim->process_count; p++)
        p->is_rival = true;
    for (fc_sim_run *run = sim->runs; run < sim->runs + sim->run_count; run++) {
        run->workload = draw_workload(sim);
        run->may_be_cancelled = run->is_extended = false;
        run->retries = 0;
        run->user = NULL;
        plan_extension(sim, run);
        run->done.size = run->requests.size = run->asked_keys.size = 0;
        fc_process_start(sim, (fc_process){.run = run});
    }
}

static void refresh_board(fc_simulation *sim) {
    fc_error err;
    if (fc_board_refresh(&sim->board, FC_SCAN_VISIBLE, &err) != FC_OK) abort();
}

static bool all_have_ended(fc_simulation *sim) {
    refresh_board(sim);
    bool have_ended = true;
    for (size_t i = 0; i < sim->run_count; i++) {
        const fc_run_entry *entry = fc_board_find(&sim->board, fc_bytes_of(sim->runs[i].id));
        if (!entry || !fc_run_entry_has_ended(entry) || fc_sim_go_on(sim, &sim->runs[i], entry))
            have_ended = false;
    }
    return have_ended;
}

static void run_until_ended(fc_simulation *sim, int64_t most_ms, double trouble_rate) {
    for (; most_ms > 0 && !sim->has_failed && !all_have_ended(sim); most_ms -= LOOK_MS) {
        if (fc_sim_chance(sim, trouble_rate)) fc_sim_make_trouble(sim);
        fc_scheduler_run(sim->scheduler, LOOK_MS);
    }
}

/* Some storms have one kind of fault, which others would mend by chance. */
static void aim_storm(fc_simulation *sim) {
    if (fc_sim_chance(sim, 0.75)) {
        /* Collectors wake up long after another has gone on. */
        sim->pause_target = &fc_collect_stage;
        sim->pause_rate = 0.04;
        fc_process_start(sim, (fc_process){.stage = &fc_collect_stage});
    } else {
        /* A map worker hangs, and keeps its partitions through its silence. */
        sim->endless_rate = 0.3;
        sim->patience_ms = sim->session_ms / 5;
        fc_process_start(sim, (fc_process){.stage = &fc_map_stage});
    }
}

static void rage(fc_simulation *sim) {
    const bool is_aimed = fc_sim_chance(sim, 0.2);
    set_rates(sim, is_aimed ? 0 : 1);
    if (is_aimed)
        aim_storm(sim);
    else
        set_handicaps(sim);
    const double trouble_rate = is_aimed ? 0 : draw_rate(sim, 0.6);
    if (fc_sim_chance(sim, 0.08)) {
        run_until_ended(sim, 100 + fc_sim_below(sim, 1500), trouble_rate);
        remake_queue(sim);
    }
    run_until_ended(sim, 500 + fc_sim_below(sim, 8000), trouble_rate);
    set_rates(sim, 0);
    fc_sim_roll_out(sim);
    if (fc_sim_chance(sim, 0.3)) fc_sim_retry(sim, &sim->runs[0]);
    fc_sim_log(sim, "the storm is over");
}

static void play(fc_simulation *sim) {
    if (sim->weather == FC_WEATHER_STORM) rage(sim);
    run_until_ended(sim, DEADLINE_MS, 0);
    /* Whoever was paused may yet wake up and do harm. */
    fc_scheduler_run(sim->scheduler, sim->weather == FC_WEATHER_STORM ? 3 * sim->session_ms : 0);

    sim->is_over = true;
    fc_sim_kill_all(sim);
    fc_scheduler_finish(sim->scheduler);
    fc_world_advance(sim->world, TRANSACTION_MS);
    refresh_board(sim);
}

static bool conclude(fc_simulation *sim, fc_error *err) {
    for (size_t i = 0; i < sim->run_count; i++) {
        fc_sim_audit(sim, &sim->runs[i]);
        fc_buffer_free(&sim->runs[i].done);
        fc_buffer_free(&sim->runs[i].requests);
        fc_buffer_free(&sim->runs[i].asked_keys);
    }
    sim->tally->runs += sim->run_count;
    for (fc_fault fault = 0; fault < FC_FAULT_COUNT; fault++)
        sim->tally->faults[fault] += fc_world_fault_count(sim->world, fault);
    fc_buffer_free(&sim->foreign);
    fc_board_free(&sim->board);
    fc_queue_close(sim->board.queue);
    fc_scheduler_free(sim->scheduler);
    fc_world_free(sim->world);
    *err = sim->failure;
    return !sim->has_failed;
}

static fc_span workloads_of(const fc_catalog *catalog, uint64_t seed) {
    const size_t rest = catalog->first_of_rest, last = catalog->first_of_last;
    if (seed % 64 == 63) return (fc_span){last, catalog->count - last};
    return seed % 8 == 7 ? (fc_span){rest, last - rest} : (fc_span){0, rest};
}

bool fc_simulate(const fc_catalog *catalog, uint64_t seed, FILE *log, fc_tally *tally,
                 fc_error *err) {
    fc_simulation sim = {.catalog = catalog, .random = {seed}, .log = log, .tally = tally};
    sim.workloads = workloads_of(catalog, seed);
    sim.weather = fc_sim_chance(&sim, 0.2) ? FC_WEATHER_ONE_CRASH : FC_WEATHER_STORM;
    build_world(&sim);
    for (int64_t runs = fc_sim_chance(&sim, 0.7) ? 1 : 2 + fc_sim_below(&sim, 2); runs > 0; runs--)
        add_random_run(&sim);
    if (sim.run_count > 1 || !sim.runs[0].private_workers) add_workers(&sim);
    play(&sim);
    return conclude(&sim, err);
}

bool fc_simulate_calmly(const fc_catalog *catalog, fc_workload *workload, fc_error *err) {
    fc_simulation sim = {.catalog = catalog, .weather = FC_WEATHER_CALM, .tally = &(fc_tally){0}};
    build_world(&sim);
    for (size_t kind = 0; kind < FC_STAGE_COUNT; kind++)
        fc_process_start(&sim, (fc_process){.stage = fc_stages[kind]});
    add_run(&sim, workload, 0);
    play(&sim);
    return conclude(&sim, err);
}
