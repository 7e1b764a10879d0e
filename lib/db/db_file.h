/* The server database from inside: what lookups need of it. */
#ifndef FC_DB_DB_FILE_H
#define FC_DB_DB_FILE_H

#include "db/server_db.h"
#include "engine/sql/guard.h"

fc_sql_guard *fc_server_db_guard(fc_server_db *db);
const char *fc_server_db_path(const fc_server_db *db);

/* Brackets reads, which then see one state of the file. Always call both, passing the status so
 * far to the second. It makes FC_ERR_UNEQUIPPED of a file that has changed or cannot be read, and
 * what was read must then be dropped. */
fc_status fc_server_db_begin(fc_server_db *db, fc_pulse pulse, fc_error *err);
fc_status fc_server_db_end(fc_server_db *db, fc_status status, fc_error *err);

#endif
