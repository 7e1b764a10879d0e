/* A copy of the server database, with trained rows in place of the original ones. */
#ifndef FC_DB_TRAINED_DB_H
#define FC_DB_TRAINED_DB_H

#include "db/server_db.h"

typedef struct fc_trained_db fc_trained_db;

/* FC_ERR_INPUT if rows that this lookup's write_back may give would not fit its table. */
fc_status fc_trained_db_check(fc_server_db *original, const fc_select_spec *spec, fc_error *err);

/* Copies `original`, which it borrows, to a draft of `path`. Close *out even if this fails. */
fc_status fc_trained_db_open(fc_server_db *original, const char *path, fc_pulse pulse,
                             fc_trained_db **out, fc_error *err);
void fc_trained_db_close(fc_trained_db *db); /* Accepts NULL. */

/* Chooses the table for the rows that follow. It borrows `spec`, which has passed the check. */
fc_status fc_trained_db_begin_table(fc_trained_db *db, const fc_select_spec *spec, fc_error *err);

/* Replaces or adds a row. `key` is as fc_key_bytes gives it, and `row` an encoded column. */
fc_status fc_trained_db_put(fc_trained_db *db, fc_bytes key, fc_bytes row, fc_error *err);

/* Only this gives the file its name. */
fc_status fc_trained_db_commit(fc_trained_db *db, fc_error *err);

#endif
