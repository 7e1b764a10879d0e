/* A private copy of a database, which takes its place only once it is complete. */
#ifndef FC_DB_IMPORT_DRAFT_H
#define FC_DB_IMPORT_DRAFT_H

#include "base/clock.h"
#include "base/file.h"

#include <sqlite3.h>
#include <sys/stat.h>

typedef struct fc_db_draft {
    sqlite3 *db; /* In a transaction that cannot be rolled back. */
    fc_draft file;
    struct stat original; /* Zeroed if there was none. */
} fc_db_draft;

/* The draft starts with the content of `path`, if that exists. Close it even if this fails. */
fc_status fc_db_draft_open(const char *path, fc_pulse pulse, fc_db_draft *draft, fc_error *err);

/* The same, but it starts with the content of `source`. */
fc_status fc_db_draft_open_copy(const char *path, sqlite3 *source, fc_pulse pulse,
                                fc_db_draft *draft, fc_error *err);

/* Needs every statement finalized. FC_ERR_INPUT: someone else has written to the original. */
fc_status fc_db_draft_commit(fc_db_draft *draft, fc_error *err);
void fc_db_draft_close(fc_db_draft *draft); /* Accepts {0}. */

fc_status fc_db_draft_execute(fc_db_draft *draft, const char *sql, fc_error *err);
fc_status fc_db_draft_fail(const fc_db_draft *draft, fc_error *err); /* With SQLite's last error. */

#endif
