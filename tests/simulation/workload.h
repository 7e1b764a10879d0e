/* The runs that the simulation submits, and what each must give, worked out in plain C. */
#ifndef FC_TESTS_WORKLOAD_H
#define FC_TESTS_WORKLOAD_H

#include "client/submit.h"
#include "messages/results.h"

typedef struct fc_workload {
    const char *name;         /* Of its job, in tests/simulation/jobs. */
    fc_submission submission; /* Complete but for the run's id and who serves it. */
    bool is_heavy;
    fc_buffer numbers; /* int64_t: the data of the clients "c0", "c1" and so on. */

    /* For the jobs of training.h, whose model waits for the key of their first run. */
    bool is_training;
    fc_step_clients own_clients;
    fc_buffer own_numbers, snapshots;
    char *cohorts_path, *states_path;

    fc_buffer expected;     /* The output, as fc_workload_describe writes it. */
    int64_t failing_client; /* The one that fails the run, or -1. */
    uint64_t calm_digest;   /* Of the output's records in a run without faults; 0 until known. */
} fc_workload;

typedef struct fc_catalog {
    fc_workload *workloads;
    size_t count, first_of_rest, first_of_last;
    char *folder, *db_path, *key_path;
} fc_catalog;

/* Close it even if this fails. */
fc_status fc_catalog_open(fc_catalog *catalog, fc_error *err);
void fc_catalog_close(fc_catalog *catalog);

/* Appends a line "ROUND CLIENT VALUE" for each result. A round's output has no CLIENT, and
 * with steps its VALUE is "STEP=VALUE;" for each. */
void fc_workload_describe(int64_t round, const fc_results *results, fc_buffer *out);

#endif
