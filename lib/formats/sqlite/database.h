/* Users' SQLite files, which are only read, and whose schema is not trusted. */
#ifndef FC_FORMATS_SQLITE_DATABASE_H
#define FC_FORMATS_SQLITE_DATABASE_H

#include "formats/source.h"

#include <sqlite3.h>
#include <sys/stat.h>

/* Starts as {0}, and must not move while it is open. Errors do not name the file. */
typedef struct fc_sqlite_file {
    sqlite3 *db;
    const char *path;
    fc_pulse pulse;
    bool is_unlocked;
    struct stat at_start;
} fc_sqlite_file;

/* All that is read until it is closed is of one moment. Close it even if this fails. */
fc_status fc_sqlite_file_open(const fc_client_source *source, fc_sqlite_file *file, fc_error *err);

/* Gives `status`, unless another program turns out to have changed the file under the reader. */
fc_status fc_sqlite_file_close(fc_sqlite_file *file, fc_status status, fc_error *err);

/* The connection's last error. `what` is what the file could not be read as. */
fc_status fc_sqlite_fail(sqlite3 *db, const char *what, fc_error *err);

/* A cell's bytes; for a number, SQLite's text of it. */
static inline fc_bytes fc_sqlite_bytes(sqlite3_stmt *statement, int column) {
    const uint8_t *data = sqlite3_column_type(statement, column) == SQLITE_BLOB
                              ? sqlite3_column_blob(statement, column)
                              : sqlite3_column_text(statement, column);
    return (fc_bytes){data, (size_t)sqlite3_column_bytes(statement, column)};
}

#endif
