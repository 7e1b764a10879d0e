/* Inputs for the jobs in jobs/, their results as worked out here, and the test's side of probe.c.
 * Text that is returned lasts until the end of the test. */
#ifndef FC_TESTS_PIPELINE_WORKLOAD_H
#define FC_TESTS_PIPELINE_WORKLOAD_H

#include "rig.h"

/* Clients `first` to `first + count - 1`, each with its number as id and data. */
typedef struct clients {
    int first, count;
} clients;

const char *clients_text(clients all);
const char *clients_file(clients all); /* Writes them to a file, and gives its name. */

/* A database for jobs/select.json, in which key k has the value k * k + offset. */
void write_database(const char *path, int offset);

/* Submits jobs/JOB.json under the id `run`. */
void submit(const char *run, const char *job, clients all, const char *options);

const char *broadcast_results(clients all); /* Those of jobs/plain.json too. */
const char *select_results(clients all);
const char *rounds_results(clients all, int rounds);

/* `kind` is "crash", "hold" or "snare". */
void set_trap(const char *kind, int round, int client);
void clear_trap(const char *kind, int round, int client);

typedef struct call {
    int round, client;
    pid_t worker, host;
} call;

size_t count_calls(int round, int client);
call first_call(int round, int client); /* Waits for it. */
size_t count_calls_by(const fc_test_process *worker);
bool host_lives(call made);

/* Keeps a run going until each of the map workers has had a share of it. */
void await_map_workers(fc_test_process *const *workers, size_t count);

#endif
