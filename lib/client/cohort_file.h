/* --cohorts: a JSON array of ids on each line, line N for round N. */
#ifndef FC_CLIENT_COHORT_FILE_H
#define FC_CLIENT_COHORT_FILE_H

#include "client/population.h"
#include "table/row_file.h"

/* Starts as {0}. */
typedef struct fc_cohort_file {
    fc_payload index; /* As a run's `cohorts`. */
    int64_t lines, largest;
    uint64_t digest;

    fc_row_file *positions;
    int64_t population;
    fc_column *listed; /* The ids of the line that is being read. */
    fc_page_writer pages;
} fc_cohort_file;

/* For fc_submission's check_id: it is to be told of each client in turn. */
fc_status fc_cohort_file_note_client(void *file, fc_bytes id, fc_error *err);

/* FC_ERR_INPUT names the line, and an id that is no client's or is repeated there. */
fc_status fc_cohort_file_store(fc_cohort_file *file, const char *path, const fc_client_store *store,
                               fc_pulse pulse, fc_error *err);
void fc_cohort_file_free(fc_cohort_file *file);

#endif
