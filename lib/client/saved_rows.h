/* Saving the rows that a run has changed: its trained database, and its clients' states. */
#ifndef FC_CLIENT_SAVED_ROWS_H
#define FC_CLIENT_SAVED_ROWS_H

#include "db/trained_db.h"
#include "formats/result_file.h"
#include "table/overlay.h"

/* FC_ERR_INPUT unless the job trains a table. */
fc_status fc_saved_rows_check_job(const fc_job *job, fc_error *err);

/* FC_ERR_INPUT unless all that it may train can be put in a copy of `original`. */
fc_status fc_saved_rows_check_database(const fc_job *job, fc_server_db *original, fc_error *err);

fc_status fc_saved_rows_train(fc_overlay *rows, const fc_job *job, fc_trained_db *db,
                              fc_error *err);

/* In the order of the ids' bytes. */
fc_status fc_saved_rows_write_states(fc_overlay *rows, const fc_job *job, fc_pulse pulse,
                                     fc_result_file *file, fc_error *err);

#endif
