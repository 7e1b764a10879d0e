/* What is done to processes: between any two calls on the queue, and from outside. */
#include "simulation/simulation.h"

#include "stages/stages.h"
#include "store/outbox.h"

enum { MOST_CALL_MS = 3, FOR_GOOD_MS = 1 << 30 };

const char *fc_mishap_name(fc_mishap mishap) {
    static const char *const names[FC_MISHAP_COUNT] = {"kill",
                                                       "kill all",
                                                       "leave",
                                                       "pause",
                                                       "stuck for good",
                                                       "foreign record",
                                                       "cancel",
                                                       "submit died",
                                                       "private run cut short",
                                                       "retry",
                                                       "remade queue",
                                                       "unable worker",
                                                       "unable for good",
                                                       "shortage",
                                                       "poison shard",
                                                       "older worker",
                                                       "endless computation",
                                                       "failure on the server",
                                                       "extended while live",
                                                       "extended after its end"};
    return names[mishap];
}

void fc_sim_note(fc_simulation *sim, fc_mishap mishap, const fc_process *victim) {
    if (sim->is_over) return;
    sim->tally->mishaps[mishap]++;
    fc_sim_log(sim, "MISHAP %s %s", fc_mishap_name(mishap),
               !victim       ? ""
               : victim->run ? victim->run->id
                             : victim->stage->name);
}

void fc_sim_kill_all(fc_simulation *sim) {
    fc_sim_note(sim, FC_MISHAP_KILL_ALL, NULL);
    for (const fc_process *p = sim->processes; p < sim->processes + sim->process_count; p++) {
        if (p->queue) fc_faulty_queue_crash(p->queue);
    }
}

static void kill_one(fc_simulation *sim, const fc_process *victim) {
    fc_sim_note(sim, FC_MISHAP_KILL, victim);
    fc_faulty_queue_crash(victim->queue);
}

/* Only shards and requests are issued again to others, so only their workers may be stuck, and one
 * of each stage must be left. */
bool fc_sim_may_get_stuck(const fc_simulation *sim, const fc_process *victim) {
    if (victim->stage != &fc_map_stage && victim->stage != &fc_select_stage) return false;
    size_t peers = 0;
    for (const fc_process *p = sim->processes; p < sim->processes + sim->process_count; p++) {
        if (p->is_stuck) return false;
        peers += p != victim && p->stage == victim->stage;
    }
    return peers > 0 && fc_queue_partitions(sim->board.queue, victim->stage->input) > 1;
}

static void hold_up(fc_simulation *sim, fc_process *victim) {
    const bool is_for_good = fc_sim_may_get_stuck(sim, victim) && fc_sim_chance(sim, 0.3) &&
                             fc_faulty_queue_wedge(victim->queue, victim->stage->input);
    victim->is_stuck |= is_for_good;
    fc_sim_note(sim, is_for_good ? FC_MISHAP_STUCK : FC_MISHAP_PAUSE, victim);
    const int64_t pause_ms = is_for_good ? FOR_GOOD_MS : fc_sim_below(sim, 3 * sim->session_ms);
    /* All of the process, as by SIGSTOP, or only the thread at hand. */
    if (is_for_good || fc_sim_chance(sim, 0.7))
        fc_scheduler_pause(sim->scheduler, victim, pause_ms);
    fc_scheduler_sleep(sim->scheduler, pause_ms);
}

void fc_sim_preempt(void *simulation, fc_queue *caller) {
    (void)caller;
    fc_simulation *sim = simulation;
    fc_process *process = fc_scheduler_process(sim->scheduler);
    if (--sim->steps_to_crash == 0) {
        if (fc_sim_chance(sim, 0.25))
            fc_sim_kill_all(sim);
        else
            kill_one(sim, process);
    }
    const bool is_target = !sim->pause_target || sim->pause_target == process->stage;
    if (is_target && fc_sim_chance(sim, sim->pause_rate)) hold_up(sim, process);
    const int64_t most_ms = process->stage == &fc_map_stage ? sim->most_compute_ms : MOST_CALL_MS;
    if (fc_sim_chance(sim, 0.5)) fc_scheduler_sleep(sim->scheduler, 1 + fc_sim_below(sim, most_ms));
}

/* Noise, or one of our messages: cut short, of no known run, or on a topic that takes no such. */
static void send_foreign_record(fc_simulation *sim) {
    fc_queue *queue = sim->board.queue;
    const fc_topic topic = (fc_topic)fc_sim_below(sim, FC_TOPIC_COUNT);
    const int64_t flaw = fc_sim_below(sim, 4);
    const fc_message message =
        flaw == 0 ? fc_message_of(FC_MESSAGE_HEARTBEAT, sim->runs[0].id, 0, FC_NO_SHARD)
                  : fc_message_of((fc_message_kind)(FC_MESSAGE_ROUND + fc_sim_below(sim, 8)),
                                  flaw == 1 ? "stranger" : sim->runs[0].id, 1, 0);
    fc_buffer value = {0};
    fc_message_encode(&message, &value);
    if (flaw == 2) value.size = (size_t)fc_sim_below(sim, (int64_t)value.size);
    for (size_t i = 0; flaw == 3 && i < value.size; i++)
        value.data[i] = (uint8_t)fc_sim_below(sim, 256);

    fc_error err;
    fc_record record = {.topic = topic,
                        .partition = (int32_t)fc_sim_below(sim, fc_queue_partitions(queue, topic)),
                        .key = fc_bytes_of("foreign"),
                        .value = fc_buffer_bytes(&value)};
    fc_sim_note(sim, FC_MISHAP_FOREIGN_RECORD, NULL);
    if (fc_queue_send(queue, &record, 1, &err) != FC_OK) abort();
    fc_buffer_free(&value);
}

static void send_mark(fc_simulation *sim, const fc_sim_run *run, fc_mark mark) {
    fc_error err;
    fc_message message = fc_message_of(FC_MESSAGE_MARK, run->id, 0, FC_NO_SHARD);
    message.mark = mark;
    if (fc_message_send(sim->board.queue, FC_TOPIC_RUNS, 0, &message, &err) != FC_OK) abort();
}

static void cancel(fc_simulation *sim, fc_sim_run *run) {
    const fc_run_entry *entry = fc_board_find(&sim->board, fc_bytes_of(run->id));
    if (!entry || fc_run_entry_has_ended(entry)) return;
    run->may_be_cancelled = true;
    fc_sim_note(sim, FC_MISHAP_CANCEL, NULL);
    send_mark(sim, run, (fc_mark){.action = FC_MARK_CANCELLED});
}

static bool is_user_busy(const fc_sim_run *run) {
    return run->user && !run->user->has_ended;
}

void fc_sim_retry(fc_simulation *sim, fc_sim_run *run) {
    const fc_run_entry *entry = fc_board_find(&sim->board, fc_bytes_of(run->id));
    if (!entry || !fc_run_entry_may_be_retried(entry) || run->private_workers || is_user_busy(run))
        return;
    fc_sim_note(sim, FC_MISHAP_RETRY, NULL);
    run->user = fc_process_start(sim, (fc_process){.run = run, .retries = true});
}

/* By the same command with more rounds. */
static void extend(fc_simulation *sim, fc_sim_run *run) {
    const fc_run_entry *entry = fc_board_find(&sim->board, fc_bytes_of(run->id));
    if (!entry || !run->first_rounds || run->is_extended || is_user_busy(run)) return;
    run->is_extended = true;
    fc_sim_note(sim,
                fc_run_entry_has_ended(entry) ? FC_MISHAP_EXTENDED_ENDED : FC_MISHAP_EXTENDED_LIVE,
                NULL);
    run->user = fc_process_start(sim, (fc_process){.run = run});
}

bool fc_sim_go_on(fc_simulation *sim, fc_sim_run *run, const fc_run_entry *entry) {
    extend(sim, run);
    const bool is_short = fc_run_entry_rounds(entry) < run->workload->submission.rounds &&
                          !entry->checkpoint.checkpoint.is_stopped;
    if (is_user_busy(run) || entry->retries < run->retries || is_short) return true;
    const fc_bytes cause = entry->checkpoint.checkpoint.error;
    if (fc_run_entry_state(entry) != FC_RUN_FAILED ||
        !memmem(cause.data, cause.size, FC_SIM_SERVER_FAILURE, strlen(FC_SIM_SERVER_FAILURE)))
        return false;
    fc_sim_retry(sim, run);
    return true;
}

void fc_sim_make_trouble(fc_simulation *sim) {
    fc_process *victim = &sim->processes[fc_sim_below(sim, (int64_t)sim->process_count)];
    fc_sim_run *run = &sim->runs[fc_sim_below(sim, (int64_t)sim->run_count)];
    const int64_t percent = fc_sim_below(sim, 100);
    if (percent < 2) {
        cancel(sim, run);
    } else if (percent < 6) {
        fc_sim_kill_all(sim);
    } else if (percent < 15) {
        fc_sim_retry(sim, run);
    } else if (percent < 25) {
        extend(sim, run);
    } else if (percent < 45) {
        send_foreign_record(sim);
    } else if (victim->queue && percent < 73) {
        kill_one(sim, victim);
    } else if (victim->queue) {
        fc_sim_note(sim, FC_MISHAP_LEAVE, victim);
        victim->stop = percent % 2 ? FC_STOP_DRAIN : FC_STOP_NOW;
    }
}
