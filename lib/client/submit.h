/* Putting a run on the queue. */
#ifndef FC_CLIENT_SUBMIT_H
#define FC_CLIENT_SUBMIT_H

#include "client/head_start.h"
#include "client/hold.h"
#include "client/patient_queue.h"
#include "client/remarks.h"
#include "db/server_db.h"
#include "formats/clients.h"
#include "formats/grouping.h"
#include "formats/result_file.h"
#include "job/job.h"
#include "store/payload.h"

#include <fedcast/value.h>

/* Clients of one step's own: one of the three. Several paths may be given for one step. */
typedef struct fc_step_clients {
    fc_bytes step;
    const char *path;
    const fc_client_source *reading; /* Its options, if not those of the submission's `clients`. */
    const char *data_name;
    fc_status (*read_clients)(void *context, const fc_client_sink *sink, fc_error *err);
    void *read_context;
} fc_step_clients;

/* Starts as fc_default_submission gives it. In one that is all zeros, nothing is limited. */
typedef struct fc_submission {
    const fc_job *job;
    const char *run_id; /* Submitting the same again under one id makes one run; with more rounds, a
                           longer one. */

    const char *server_path;
    const fc_value *server;   /* In place of server_path. */
    const char *ledger;       /* The privacy spent so far, unless server_path is to tell. */
    fc_client_source clients; /* Its pulse serves the whole submission. */
    /* In place of clients.path; behaves as fc_clients_read does. */
    fc_status (*read_clients)(void *context, const fc_client_sink *sink, fc_error *err);
    void *read_context;
    const char *data_name; /* A data set, in place of either. */
    const fc_step_clients *step_clients;
    size_t step_client_count;
    const char *db_path, *client_state_path;
    const char *key_path; /* Made if it is missing. Without it the key is fresh. */
    /* Optional: a user's topic for the results. Whoever serves a private run copies them itself. */
    const char *out_topic;
    /* Optional: may refuse a client's id, before the run exists. */
    fc_status (*check_id)(void *context, fc_bytes id, fc_error *err);
    void *check_id_context;

    int64_t first_round; /* With 0, the one after that of the state in server_path, or else 1. */
    int64_t rounds, save_every, shard_size;
    /* At most one of these three. */
    int64_t cohort;
    const char *cohorts_path;
    double sample_rate;
    bool has_sample_rate;

    fc_call_limits limits;
    fc_patience patience; /* With a queue that does not answer. */
    uint64_t seed;
    bool has_seed, skips_failures, keeps_rounds;

    /* If positive, no standing worker will serve the run: the caller does, with this many maps. */
    int private_workers;
    const char *python; /* As in fc_engine_policy. */
    fc_remarks remarks;
    fc_log log;                /* As in fc_engine_policy. */
    fc_head_start *head_start; /* Optional; begun unless the run exists. */
    int64_t *clients_read; /* If set, it counts the clients read so far, for the pulse to show. */
} fc_submission;

static inline bool fc_submission_is_sampled(const fc_submission *submission) {
    return submission->cohort > 0 || submission->cohorts_path || submission->has_sample_rate;
}

/* Makes it refuse the ids that `file`, which may be NULL, would not write as they are. */
void fc_submission_check_ids_for(fc_submission *submission, fc_result_file *file);

/* Counts a client that has been read, and checks its id. */
fc_status fc_submission_admit(const fc_submission *submission, fc_bytes id, fc_error *err);

/* The same for all of a run's stored clients. If `seen` is set, their ids are added at `place`. */
fc_status fc_submission_admit_stored(const fc_submission *submission, const fc_shelf *shelf,
                                     const fc_run_record *run, const fc_type *type,
                                     fc_grouping *seen, uint64_t place, fc_error *err);

typedef struct fc_receipt {
    char run[FC_MAX_RUN_ID_BYTES + 1];
    int64_t board_offset; /* The run's records in the topic runs lie at or above it. */
    fc_run_state state;   /* Of the run that had this id already; else FC_RUN_PENDING. */
    bool is_freed;        /* Likewise. */
    bool is_in_doubt;     /* After a failure: the run may exist all the same. */
    fc_error note;        /* Says why more rounds changed nothing, if that is so. */
    fc_hold *hold; /* On a private run, whose results are yet to be read. The caller releases it. */
    fc_buffer data_holds; /* fc_hold *: likewise on its data sets, which may have to be recorded. */
    fc_db_identity database;
} fc_receipt;

/* Workers see the run only once all of its input has been checked and stored. */
fc_status fc_submit_run(fc_queue *queue, const fc_submission *submission, fc_receipt *receipt,
                        fc_error *err);

#endif
