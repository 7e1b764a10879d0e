/* One simulated cluster: the real stages, runner and submit, on the faulty queue. All that happens
 * in it follows from its seed. */
#ifndef FC_TESTS_SIMULATION_H
#define FC_TESTS_SIMULATION_H

#include "runner/runner.h"
#include "simulation/scheduler.h"
#include "simulation/workload.h"

#include <stdio.h>

typedef enum fc_weather {
    FC_WEATHER_CALM,      /* No fault: no work may be done twice. */
    FC_WEATHER_ONE_CRASH, /* Of one process, or of all: at most a window may be done twice. */
    FC_WEATHER_STORM,     /* Any number of faults for a while, after which every run must end. */
} fc_weather;

/* What befalls processes, beside the queue's own faults. */
typedef enum fc_mishap {
    FC_MISHAP_KILL,
    FC_MISHAP_KILL_ALL,
    FC_MISHAP_LEAVE,
    FC_MISHAP_PAUSE,
    FC_MISHAP_STUCK,
    FC_MISHAP_FOREIGN_RECORD,
    FC_MISHAP_CANCEL,
    FC_MISHAP_SUBMIT_DIED,
    FC_MISHAP_PRIVATE_RESUMED,
    FC_MISHAP_RETRY,
    FC_MISHAP_REMADE_QUEUE,
    FC_MISHAP_UNABLE,
    FC_MISHAP_UNABLE_FOR_GOOD,
    FC_MISHAP_SHORTAGE,
    FC_MISHAP_POISON,
    FC_MISHAP_OLDER,
    FC_MISHAP_ENDLESS,
    FC_MISHAP_SERVER_FAILURE,
    FC_MISHAP_EXTENDED_LIVE,
    FC_MISHAP_EXTENDED_ENDED,
    FC_MISHAP_COUNT,
} fc_mishap;

const char *fc_mishap_name(fc_mishap mishap);

/* Starts as {0}, and adds up over simulations. */
typedef struct fc_tally {
    uint64_t runs, records, faults[FC_FAULT_COUNT], mishaps[FC_MISHAP_COUNT];
    uint64_t trace; /* A digest of every record and its time. */
} fc_tally;

/* Both give false, and the reason in `err`, if a promise was broken. `log` may be NULL. */
bool fc_simulate(const fc_catalog *catalog, uint64_t seed, FILE *log, fc_tally *tally,
                 fc_error *err);

/* Runs one workload alone and without faults, and sets its calm_digest. */
bool fc_simulate_calmly(const fc_catalog *catalog, fc_workload *workload, fc_error *err);

/* The rest is shared by the files of the simulation. */

typedef struct fc_simulation fc_simulation;

typedef struct fc_sim_run {
    char id[8];
    fc_workload *workload;
    int private_workers;
    bool may_be_cancelled;
    bool uses_data_set; /* Which its processes first add, perhaps beside those of other runs. */
    fc_buffer done;     /* The round and shard of each Partial, as one int64_t, without repeats. */
    int64_t repeats;    /* Partials beyond those. */
    fc_buffer requests, asked_keys; /* audit_requests.c's. */

    int64_t first_rounds; /* If positive, it is submitted with so many, and extended to the rest. */
    bool is_extended;
    struct fc_process *user; /* Which retries or extends it, one thing at a time; or NULL. */
    int64_t retries;         /* As that has seen them. The board may not show them yet. */
} fc_sim_run;

/* A standing worker of one stage, or whoever submits a run and, if it is private, serves it. It is
 * started again whenever it dies. */
typedef struct fc_process {
    fc_simulation *simulation;
    const fc_stage *stage;
    fc_sim_run *run;
    bool is_rival; /* A second process for the run, which tries only once. */
    bool retries;  /* In place of submitting. */
    int64_t start_delay_ms;
    bool has_ended;

    fc_queue *queue; /* NULL while it is down. */
    fc_stop_level stop;
    bool is_stuck;

    /* Drawn for each life of a worker. */
    bool is_unable; /* It has no engine and no database. */
    bool is_older;  /* It does not know the layout of the simulation's newer_kinds. */
} fc_process;

typedef struct fc_sim_spot {
    fc_topic topic;
    fc_place place;
} fc_sim_spot;

enum { FC_SIM_MOST_RUNS = 3, FC_SIM_MOST_PROCESSES = 32 };

struct fc_simulation {
    const fc_catalog *catalog;
    fc_span workloads; /* Those of the catalog that it draws from. */
    fc_weather weather;
    fc_random random;
    fc_world *world;
    fc_scheduler *scheduler;
    fc_board board; /* On a reliable handle. */
    FILE *log;
    fc_tally *tally;

    int64_t patience_ms, session_ms, most_downtime_ms, most_compute_ms;
    double pause_rate;
    const fc_stage *pause_target; /* NULL is everyone. */
    int64_t steps_to_crash;
    bool is_over;

    double unable_rate, older_rate, shortage_rate, endless_rate;
    double server_failure_rate; /* Of a collector's computation, which a retry then gets past. */
    unsigned newer_kinds;       /* As FC_ACCEPTS gives them; only of the first run. */
    bool has_poison;            /* A client that fails first exhausts each worker that tries it. */
    fc_buffer foreign;          /* fc_sim_spot, for each foreign record. */

    fc_sim_run runs[FC_SIM_MOST_RUNS];
    fc_process processes[FC_SIM_MOST_PROCESSES];
    size_t run_count, process_count;

    bool has_failed;
    fc_error failure;
};

static inline int64_t fc_sim_below(fc_simulation *sim, int64_t bound) {
    return (int64_t)fc_random_below(&sim->random, (uint64_t)bound);
}

static inline bool fc_sim_chance(fc_simulation *sim, double probability) {
    return (double)(fc_random_next(&sim->random) >> 11) * 0x1p-53 < probability;
}

/* simulation.c. Only the first failure is kept. */
void fc_sim_fail(fc_simulation *sim, const char *format, ...) FC_PRINTF(2, 3);
void fc_sim_log(const fc_simulation *sim, const char *format, ...) FC_PRINTF(2, 3);

/* process.c */
fc_process *fc_process_start(fc_simulation *sim, fc_process plan);

/* mishaps.c */
void fc_sim_note(fc_simulation *sim, fc_mishap mishap, const fc_process *victim);
void fc_sim_preempt(void *simulation, fc_queue *caller);
void fc_sim_make_trouble(fc_simulation *sim);
void fc_sim_kill_all(fc_simulation *sim);
void fc_sim_retry(fc_simulation *sim, fc_sim_run *run);
bool fc_sim_may_get_stuck(const fc_simulation *sim, const fc_process *victim);

/* Retries or extends a run that has ended, as its user would. False if there is nothing to do. */
bool fc_sim_go_on(fc_simulation *sim, fc_sim_run *run, const fc_run_entry *entry);

/* handicaps.c */
#define FC_SIM_SERVER_FAILURE "it fails only this once"
void fc_sim_handicap(fc_process *worker, fc_runner_options *options);
void fc_sim_disguise(void *simulation, fc_record *copy);
void fc_sim_roll_out(fc_simulation *sim); /* Replaces enough workers for every run to end. */

/* audit.c */
void fc_sim_observe(void *simulation, const fc_record *record);
void fc_sim_observe_release(void *simulation, const char *run, int64_t first, int64_t last);
void fc_sim_audit(fc_simulation *sim, const fc_sim_run *run);

/* audit_requests.c */
void fc_sim_audit_request(fc_simulation *sim, fc_sim_run *run, const fc_message *request);

/* audit_training.c, for workloads that are training. */
void fc_sim_model_training(fc_simulation *sim, const fc_sim_run *run, const fc_message *record);
void fc_sim_audit_reply(fc_simulation *sim, const fc_sim_run *run, const fc_message *reply);
void fc_sim_audit_release(fc_simulation *sim, const fc_sim_run *run, int64_t first, int64_t last);
void fc_sim_audit_training(fc_simulation *sim, const fc_sim_run *run, const fc_message *last);

#endif
