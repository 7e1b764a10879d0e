/* What makes a run the run that it is: what its randomness depends on, and whether a submission
 * under its id is the same again. */
#ifndef FC_CLIENT_IDENTITY_H
#define FC_CLIENT_IDENTITY_H

#include "base/secret.h"
#include "messages/message.h"

/* What a run's record does not tell of its submission. */
typedef struct fc_input_digests {
    uint64_t job, clients;
    uint64_t topics; /* Of how the clients' topics are named, if they come from any. */
    uint64_t server; /* 0 if `initialize` draws the first state from the key. */
    /* These four are 0 in a run that has no such input. */
    uint64_t cohorts, client_states, step_clients;
    uint64_t step_sources; /* As step_clients, but with topics by how they are named. */
    int64_t shard_size;    /* As it was asked for: 0 leaves it to fedcast. */
} fc_input_digests;

uint64_t fc_run_fingerprint(const fc_run_record *run, const fc_input_digests *inputs);

/* Names a key file's key without telling anything of it. Never 0. */
uint64_t fc_run_key_id(const fc_secret *key);

/* What the run keeps of the user's key, and draws from. Two runs have the same only if they also
 * have the same first round, so no difference between runs cancels their noise. */
fc_secret fc_run_derive_key(const fc_secret *key, const fc_run_record *run,
                            const fc_input_digests *inputs);

/* FC_ERR_INPUT, naming what differs, unless `again` is `earlier` once more, with any number of
 * rounds. */
fc_status fc_run_check_same(const fc_message *earlier, const fc_run_record *again,
                            const fc_input_digests *inputs, fc_error *err);

#endif
