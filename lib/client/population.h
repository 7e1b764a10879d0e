/* One set of a run's clients on the queue: stored for the run, or found in a data set. */
#ifndef FC_CLIENT_POPULATION_H
#define FC_CLIENT_POPULATION_H

#include "client/data_set.h"
#include "client/submit.h"
#include "store/page_writer.h"

/* Where a submission puts its clients. */
typedef struct fc_client_store {
    fc_queue *queue;
    fc_shelf shelf;               /* On a patient queue. */
    const fc_run_record *earlier; /* The run that has the id. Clients are then only compared. */
} fc_client_store;

/* Starts as {0}. */
typedef struct fc_population {
    fc_payload index;
    int64_t count, bytes;
    uint64_t digest;
    uint64_t topics; /* Of how its topics are named, if it comes from any. */
    fc_bytes type;   /* As it is stored. */
    fc_bytes data_name;
    uint64_t data_nonce;

    fc_page_writer pages;
    fc_held_data_set data;
} fc_population;

/* Takes the clients that `source` names, reading a file as `type`, which is borrowed. Free
 * `population` even after a failure. */
fc_status fc_population_store(const fc_client_store *store, const fc_submission *source,
                              const fc_type *type, fc_population *population, fc_error *err);
void fc_population_free(fc_population *population);

/* Gives what a run's record has as its data_type, for a step that takes `wanted`.
 * FC_ERR_INPUT names the field that does not fit. */
fc_status fc_population_fit(const fc_population *population, const fc_type *wanted,
                            fc_bytes *data_type, fc_error *err);

#endif
