/* Saving what a run leaves besides its results: its state, its trained database, its clients'
 * states and its cohorts. The first three always stem from one checkpoint. */
#ifndef FC_CLIENT_SAVING_H
#define FC_CLIENT_SAVING_H

#include "client/output.h"
#include "client/submit.h"
#include "formats/result_file.h"

/* Any may be NULL. */
typedef struct fc_saving_paths {
    const char *state, *db, *client_states, *cohorts;
} fc_saving_paths;

typedef struct fc_saving_options {
    fc_saving_paths paths;
    fc_csv_text csv_text;
    fc_pulse pulse;
    fc_remarks remarks;
} fc_saving_options;

typedef struct fc_saving fc_saving;

/* Checks the destinations, so that no run is wasted on one that cannot be written. `db_path` is the
 * run's database, or NULL. It borrows all texts, and the job. Close *out even if this fails. */
fc_status fc_saving_open(const fc_saving_options *options, const fc_job *job, const char *db_path,
                         fc_saving **out, fc_error *err);
void fc_saving_close(fc_saving *saving); /* Accepts NULL. */

/* Makes a submission refuse the ids that could not be saved.
 * FC_ERR_INPUT: it asks for states along the way, and nothing would keep them. */
fc_status fc_saving_check_submission(fc_saving *saving, fc_submission *submission, bool queue_lasts,
                                     fc_error *err);

/* Borrows the board and its entry. FC_ERR_INPUT: the database is not this run's. */
fc_status fc_saving_attach(fc_saving *saving, fc_board *board, const fc_run_entry *entry,
                           fc_error *err);

/* A sink for fc_follow_run that writes the states of --save-every as they come, and passes
 * everything on to `next`. */
fc_output_sink fc_saving_sink(fc_saving *saving, const fc_output_sink *next);

/* Takes the status with which the results were written, which come first so that neither is lost
 * to a fault of the other. After a failure it saves as far as the run has come, remarks on that,
 * and gives the same status. */
fc_status fc_saving_finish(fc_saving *saving, fc_status status, fc_error *err);

#endif
