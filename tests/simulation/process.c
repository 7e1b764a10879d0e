/* The lives of simulated processes, which call what `worker`, `submit` and `run` call. */
#include "simulation/simulation.h"

#include "client/data_add.h"
#include "client/lifecycle.h"
#include "client/private_run.h"
#include "runner/crew.h"
#include "stages/stages.h"

enum {
    WATCH_MS = 100,
    /* Clearing the index of one of the usual size would take a third of all the time. */
    SLICE_CACHE_BYTES = 1 << 20,
    FEW_SLICES_BYTES = 100,  /* The others go to files, and so do most of their places. */
    KEY_MEMORY_BYTES = 1100, /* For a few keys. */
};

static void write_log(void *simulation, const fc_log_entry *entry) {
    fc_sim_log(simulation, "%s %s: %.*s", entry->stage, entry->run ? entry->run : "",
               (int)entry->text.size, (const char *)entry->text.data);
}

static bool is_alive(const fc_process *process) {
    return !fc_faulty_queue_has_crashed(process->queue) && process->stop == FC_STOP_NEVER;
}

static void work(fc_process *process) {
    fc_simulation *sim = process->simulation;
    fc_runner_options options = {
        .queue = process->queue,
        .db_path = sim->catalog->db_path,
        .patience_ms = sim->patience_ms,
        .slice_cache_bytes = fc_monotonic_ms() % 3 ? SLICE_CACHE_BYTES : FEW_SLICES_BYTES,
        /* So that a run's keys spill with one collector, and fit with the next. */
        .key_memory_bytes = fc_monotonic_ms() % 2 ? 0 : KEY_MEMORY_BYTES,
        .log = {.write = sim->log ? write_log : NULL, .context = sim}};
    fc_sim_handicap(process, &options);
    fc_error err;
    fc_crew *crew;
    if (fc_crew_start(&(fc_crew_post){process->stage, 1}, 1, &options, NULL, &crew, &err) != FC_OK)
        abort();
    while (is_alive(process) && !fc_crew_has_failed(crew))
        fc_sleep_ms(WATCH_MS);
    fc_crew_stop(crew, FC_STOP_DRAIN);
    for (int64_t left_ms = sim->session_ms;
         process->stop == FC_STOP_DRAIN && !fc_crew_is_done(crew) && left_ms > 0;
         left_ms -= WATCH_MS)
        fc_sleep_ms(WATCH_MS);
    const fc_status status = fc_crew_finish(crew, &err);
    if (status != FC_OK && status != FC_ERR_GONE)
        fc_sim_fail(sim, "a worker gave up: %s", err.message);
}

static fc_status take_nothing(void *process, int64_t round, const fc_results *results,
                              fc_error *err) {
    (void)process, (void)round, (void)results, (void)err;
    return FC_OK;
}

static fc_status watch(void *process, const fc_run_entry *entry, fc_error *err) {
    (void)entry;
    return is_alive(process) ? FC_OK : fc_fail(err, FC_ERR_UNAVAILABLE, "the process has ended");
}

static fc_status run_privately(fc_process *process, const fc_submission *submission,
                               fc_error *err) {
    fc_private_run run;
    fc_status status = fc_private_run_submit(process->queue, submission, &run, err);
    if (status == FC_OK) {
        status = fc_private_run_serve(&run, fc_stages,
                                      &(fc_output_sink){take_nothing, watch, process}, err);
        if (fc_run_entry_has_ended(run.entry)) status = FC_OK;
        if (status != FC_OK) fc_sim_note(process->simulation, FC_MISHAP_PRIVATE_RESUMED, process);
    }
    fc_private_run_free(&run);
    return status;
}

/* Stores the submission's clients as the data set `name`, and makes it name that instead. */
static fc_status move_to_data_set(fc_process *process, const char *name, fc_submission *submission,
                                  fc_error *err) {
    const fc_addition addition = {name, submission->job->steps[0].data_type,
                                  fc_sim_chance(process->simulation, 0.5), submission};
    fc_addition_report report;
    const fc_status status = fc_data_set_add(process->queue, &addition, &report, err);
    submission->clients = (fc_client_source){0};
    submission->read_clients = NULL;
    submission->data_name = name;
    return status;
}

static bool may_pass(fc_status status) {
    return status == FC_ERR_UNAVAILABLE || status == FC_ERR_FENCED || status == FC_ERR_GONE;
}

/* Gives true once there is no more to do for the run. */
static bool submit(fc_process *process) {
    fc_simulation *sim = process->simulation;
    fc_submission submission = process->run->workload->submission;
    submission.run_id = process->run->id;
    const bool is_short = process->run->first_rounds && !process->run->is_extended;
    if (is_short) submission.rounds = process->run->first_rounds;
    submission.private_workers = process->run->private_workers;

    fc_error err;
    fc_receipt receipt;
    char name[32];
    snprintf(name, sizeof name, "set%td", process->run->workload - sim->catalog->workloads);
    fc_status status =
        process->run->uses_data_set ? move_to_data_set(process, name, &submission, &err) : FC_OK;
    if (status == FC_OK)
        status = submission.private_workers
                     ? run_privately(process, &submission, &err)
                     : fc_submit_run(process->queue, &submission, &receipt, &err);
    /* The run has been extended meanwhile, and cannot be shortened. */
    if (status == FC_ERR_INPUT && is_short && process->run->is_extended) return true;
    if (status != FC_OK && !may_pass(status))
        fc_sim_fail(sim, "%s: its command gave up: %s", process->run->id, err.message);
    if (status != FC_OK && !submission.private_workers)
        fc_sim_note(sim, FC_MISHAP_SUBMIT_DIED, process);
    return status == FC_OK;
}

static bool retry(fc_process *process) {
    fc_sim_run *run = process->run;
    if (run->user != process) return true; /* The queue has been made again. */
    fc_error err;
    fc_board board = {.queue = process->queue};
    bool is_unchanged;
    const fc_status status = fc_retry_run(&board, run->id, 0, (fc_pulse){0}, &is_unchanged, &err);
    const fc_run_entry *entry = fc_board_find(&board, fc_bytes_of(run->id));
    if (entry && run->user == process) run->retries = entry->retries;
    const bool has_succeeded = entry && fc_run_entry_state(entry) == FC_RUN_SUCCEEDED;
    if (status != FC_OK && !may_pass(status) && !has_succeeded)
        fc_sim_fail(process->simulation, "%s: it cannot be retried: %s", run->id, err.message);
    fc_board_free(&board);
    return !may_pass(status);
}

static void live(void *context) {
    fc_process *process = context;
    fc_simulation *sim = process->simulation;
    fc_sleep_ms(process->start_delay_ms);
    for (bool is_done = false; !is_done && !sim->is_over;) {
        process->queue = fc_faulty_queue_open(sim->world);
        process->stop = FC_STOP_NEVER;
        if (process->retries)
            is_done = retry(process);
        else if (process->run)
            is_done = submit(process) || process->is_rival;
        else
            work(process);
        fc_queue_close(process->queue);
        process->queue = NULL;
        fc_sleep_ms(1 + fc_sim_below(sim, sim->most_downtime_ms));
    }
    process->has_ended = true;
}

/* A run's user takes the place of its last, which has ended. */
fc_process *fc_process_start(fc_simulation *sim, fc_process plan) {
    if (sim->process_count == FC_SIM_MOST_PROCESSES) abort();
    fc_process *process =
        plan.run && plan.run->user ? plan.run->user : &sim->processes[sim->process_count++];
    *process = plan;
    process->simulation = sim;
    fc_scheduler_spawn(sim->scheduler, live, process, process);
    return process;
}
