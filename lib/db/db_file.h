/* The server database from inside: what lookups need of it. */
#ifndef FC_DB_DB_FILE_H
#define FC_DB_DB_FILE_H

#include "db/blob_reader.h"
#include "db/server_db.h"
#include "engine/sql/guard.h"

/* Of a row of pragma_table_info, by SQLite's rules of affinity. The first takes precedence. */
#define FC_DB_HOLDS_INTEGERS "(instr(upper(type), 'INT') > 0)"
#define FC_DB_HOLDS_TEXTS                                                                          \
    "(upper(type) GLOB '*CHAR*' OR upper(type) GLOB '*CLOB*' OR upper(type) GLOB '*TEXT*')"

fc_sql_guard *fc_server_db_guard(fc_server_db *db);
const char *fc_server_db_path(const fc_server_db *db);

/* For use between fc_server_db_begin and its end. NULL if the database has a write-ahead log. */
fc_blob_reader *fc_server_db_blob_reader(fc_server_db *db);

/* The type of an imported table's rows, which the caller owns. For any other, *type stays NULL. */
fc_status fc_db_read_recorded_type(sqlite3 *db, const char *table, fc_type **type, fc_error *err);

/* The column of a `table` lookup that holds this cell of its type. Borrowed from the lookup. */
const char *fc_lookup_column_name(const fc_lookup *lookup, size_t cell);

/* Brackets reads, which then see one state of the file. Always call both, passing the status so
 * far to the second. It makes FC_ERR_UNEQUIPPED of a file that has changed or cannot be read, and
 * what was read must then be dropped. */
fc_status fc_server_db_begin(fc_server_db *db, fc_pulse pulse, fc_error *err);
fc_status fc_server_db_end(fc_server_db *db, fc_status status, fc_error *err);

#endif
