/* jobs/experiment.json, worked out here. Its step `count` has clients' state and obeys the traps,
 * `table` trains the rows of write_database, and `evaluate` takes a mean in every second round. */
#ifndef FC_TESTS_PIPELINE_EXPERIMENT_H
#define FC_TESTS_PIPELINE_EXPERIMENT_H

#include "workload.h"

#define EXPERIMENT "jobs/experiment.json --db server.db"

enum { MOST_LISTED_ROUNDS = 64 };

/* Clients' numbers are below 63. */
typedef struct experiment {
    clients all, evaluated; /* Without any of the latter, `evaluate` shares the cohort. */
    int rounds_before, rounds;
    const uint64_t *cohorts; /* From round 1, a bit for each client. NULL takes them all. */
    int skipped_round, skipped_client;
} experiment;

const char *experiment_results(experiment plan);

/* Takes the cohorts from what a run printed. They have room for MOST_LISTED_ROUNDS. */
void read_cohorts(const char *printed, uint64_t *cohorts);
void write_cohorts(const char *path, const uint64_t *cohorts, int rounds);

/* The options for a first state with which `stop` ends the run after so many rounds. */
const char *stop_after(int rounds);

#endif
