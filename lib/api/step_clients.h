/* The clients that a run of the public API gives to steps as their own. */
#ifndef FC_API_STEP_CLIENTS_H
#define FC_API_STEP_CLIENTS_H

#include "api/clients.h"

typedef struct fc_own_clients {
    fc_clients *clients; /* NULL unless they were asked for. */
    const char *data_name;
    fc_submission source; /* What the list below borrows from. */
} fc_own_clients;

/* Starts as {0}. */
typedef struct fc_step_sources {
    fc_own_clients *steps; /* One for each of the job's. */
    size_t count;
    fc_buffer list; /* fc_step_clients */
} fc_step_sources;

void fc_step_sources_free(fc_step_sources *sources);

/* FC_ERR_INPUT: the job has no such step. */
fc_status fc_step_sources_find(fc_step_sources *sources, const fc_job *job, const char *step,
                               size_t *index, fc_error *err);

/* Names them in the submission, which borrows from `sources` until the next call. */
fc_status fc_step_sources_give(fc_step_sources *sources, fc_submission *submission, fc_error *err);

#endif
