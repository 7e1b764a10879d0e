/* The lives of simulated processes. They do what `worker`, `submit` and `run` do, but with fibers
 * for threads and the world's clock. */
#include "simulation/simulation.h"

#include "stages/stages.h"

enum { POLL_MS = 100, RETRY_MS = 200, SHARED_FEED_MS = 20 };

static int64_t now_ms(void *simulation) {
    return fc_world_now_ms(((fc_simulation *)simulation)->world);
}

static void sleep_ms(void *simulation, int64_t duration_ms) {
    fc_scheduler_sleep(((fc_simulation *)simulation)->scheduler, duration_ms);
}

static void write_log(void *simulation, fc_log_level level, const char *stage, const char *run,
                      const char *text) {
    (void)level;
    fc_sim_log(simulation, "%s %s: %s", stage, run ? run : "", text);
}

static bool is_alive(const fc_process *process) {
    return !fc_faulty_queue_has_crashed(process->queue) && process->stop == FC_STOP_NEVER;
}

static fc_runner *new_runner(const fc_sim_thread *thread) {
    fc_process *process = thread->process;
    fc_simulation *sim = process->simulation;
    const fc_runner_options options = {.queue = process->queue,
                                       .db_path = sim->catalog->db_path,
                                       .patience_ms = sim->patience_ms,
                                       .log = {sim->log ? write_log : NULL, sim},
                                       .stop = &process->stop,
                                       .run = process->run ? process->run->id : NULL,
                                       .job = process->run ? process->run->workload->submission.job
                                                           : NULL,
                                       .now_ms = now_ms,
                                       .clock = sim,
                                       .seed = fc_random_next(&sim->random) | 1};
    return fc_runner_new(thread->stage, &options, thread->feed);
}

/* As fc_runner_serve. A feed's lock waits in real time, so those who share one wait outside it. */
static void serve(const fc_sim_thread *thread) {
    fc_process *process = thread->process;
    fc_simulation *sim = process->simulation;
    fc_runner *runner = new_runner(thread);
    while (is_alive(process)) {
        fc_error err;
        const fc_status status = fc_runner_turn(runner, thread->shares_feed ? 0 : POLL_MS, &err);
        if (thread->shares_feed) sleep_ms(sim, 1 + fc_sim_below(sim, 2 * SHARED_FEED_MS));
        if (status == FC_OK || status == FC_ERR_STOPPED || !is_alive(process)) continue;
        fc_sim_log(sim, "%s: %s", thread->stage->name, err.message);
        if (status != FC_ERR_UNAVAILABLE && status != FC_ERR_FENCED)
            fc_sim_fail(sim, "a %s worker gave up: %s", thread->stage->name, err.message);
        if (status == FC_ERR_FENCED && thread->feed) process->stop = FC_STOP_DRAIN;
        sleep_ms(sim, RETRY_MS);
    }
    fc_runner_free(runner);
}

static void serve_feed(void *context) {
    const fc_sim_thread *thread = context;
    serve(thread);
    thread->process->threads--;
}

static const fc_run_entry *find_run(const fc_process *process) {
    return fc_board_find(&process->simulation->board, fc_bytes_of(process->run->id));
}

static bool has_ended(const fc_process *process) {
    return find_run(process) && fc_run_entry_has_ended(find_run(process));
}

/* As fc_private_run_serve. */
static void serve_privately(fc_process *process) {
    fc_simulation *sim = process->simulation;
    while (is_alive(process) && !find_run(process))
        sleep_ms(sim, POLL_MS / 4);

    fc_feed *feeds[FC_STAGE_COUNT] = {0};
    fc_sim_thread threads[FC_SIM_MOST_PROCESSES];
    for (size_t kind = 0; kind < FC_STAGE_COUNT && is_alive(process); kind++) {
        fc_error err;
        const fc_stage *stage = fc_stages[kind];
        const int32_t home = (int32_t)find_run(process)->run.record.home;
        if (fc_feed_open(process->queue, stage->input, home, &feeds[kind], &err) != FC_OK) abort();
        const int count = kind == FC_STAGE_MAP ? process->run->private_workers : 1;
        for (int i = 0; i < count; i++) {
            fc_sim_thread *thread = &threads[process->threads++];
            *thread = (fc_sim_thread){process, stage, feeds[kind], count > 1};
            fc_scheduler_spawn(sim->scheduler, serve_feed, thread);
        }
    }
    while (process->threads > 0) {
        if (has_ended(process)) process->stop = FC_STOP_NOW;
        sleep_ms(sim, POLL_MS);
    }
    for (size_t kind = 0; kind < FC_STAGE_COUNT; kind++)
        fc_feed_close(feeds[kind]);
}

/* Gives true once there is no more to do for the run. */
static bool submit(fc_process *process) {
    fc_simulation *sim = process->simulation;
    fc_submission submission = process->run->workload->submission;
    submission.run_id = process->run->id;
    submission.private_workers = process->run->private_workers;
    submission.now_ms = now_ms;
    submission.sleep_ms = sleep_ms;
    submission.clock = sim;
    submission.nonce_seed = fc_random_next(&sim->random) | 1;

    fc_error err;
    fc_receipt receipt;
    const fc_status status = fc_run_submit(process->queue, &submission, &receipt, &err);
    if (status != FC_OK && status != FC_ERR_UNAVAILABLE && status != FC_ERR_FENCED)
        fc_sim_fail(sim, "submit gave up: %s", err.message);
    if (status != FC_OK) fc_sim_note(sim, FC_MISHAP_SUBMIT_DIED, process);
    if (status != FC_OK || !submission.private_workers) return status == FC_OK;

    serve_privately(process);
    if (!has_ended(process)) fc_sim_note(sim, FC_MISHAP_PRIVATE_RESUMED, process);
    return has_ended(process);
}

static void live(void *context) {
    const fc_sim_thread *thread = context;
    fc_process *process = thread->process;
    fc_simulation *sim = process->simulation;
    sleep_ms(sim, process->start_delay_ms);
    for (bool is_done = false; !is_done && !sim->is_over;) {
        process->queue = fc_faulty_queue_open(sim->world);
        process->stop = FC_STOP_NEVER;
        if (process->run)
            is_done = submit(process) || process->is_rival;
        else
            serve(thread);
        fc_queue_close(process->queue);
        process->queue = NULL;
        sleep_ms(sim, 1 + fc_sim_below(sim, sim->most_downtime_ms));
    }
}

void fc_process_start(fc_simulation *sim, fc_process plan) {
    const size_t index = sim->process_count++;
    sim->processes[index] = plan;
    sim->processes[index].simulation = sim;
    sim->main_threads[index] = (fc_sim_thread){&sim->processes[index], .stage = plan.stage};
    fc_scheduler_spawn(sim->scheduler, live, &sim->main_threads[index]);
}
