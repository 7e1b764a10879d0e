#include "formats/sqlite/database.h"

#include "base/text.h"

#include <fcntl.h>
#include <unistd.h>

enum { STEPS_PER_BEAT = 10000, BUSY_TIMEOUT_MS = 5000 };
enum { READ_VERSION_AT = 19, WAL_VERSION = 2 };

fc_status fc_sqlite_fail(sqlite3 *db, const char *what, fc_error *err) {
    const fc_quoted cause = fc_quote(fc_bytes_of(sqlite3_errmsg(db)));
    switch (sqlite3_errcode(db)) {
    case SQLITE_INTERRUPT: return fc_fail(err, FC_ERR_STOPPED, "interrupted");
    case SQLITE_FULL:
    case SQLITE_IOERR: return fc_fail(err, FC_ERR_SYSTEM, "cannot read %s: %s", what, cause.text);
    default: return fc_fail(err, FC_ERR_INPUT, "cannot be read as %s: %s", what, cause.text);
    }
}

static int is_stopped(void *pulse) {
    return !fc_pulse_beat(*(fc_pulse *)pulse);
}

/* A file in WAL mode that has no log is open in no program. Even a reader would make the log and
 * its index and leave them behind, or fail where it may not. */
static bool is_idle_in_wal_mode(const char *path) {
    char *real = realpath(path, NULL), *log = fc_format("%s-wal", real ? real : path);
    const int descriptor = access(log, F_OK) == 0 ? -1 : open(path, O_RDONLY | O_CLOEXEC);
    free(log);
    free(real);
    if (descriptor < 0) return false;
    uint8_t version = 0;
    const bool has_header = pread(descriptor, &version, 1, READ_VERSION_AT) == 1;
    close(descriptor);
    return has_header && version == WAL_VERSION;
}

static int connect_to(fc_sqlite_file *file) {
    fc_buffer uri = {0};
    fc_buffer_append_text(&uri, "file:");
    fc_buffer_append_text(&uri, *file->path == '/' ? "//" : "./");
    for (const char *at = file->path; *at; at++)
        fc_buffer_printf(&uri, strchr("%?#", *at) ? "%%%02X" : "%c", *at);
    if (file->is_unlocked) fc_buffer_append_text(&uri, "?immutable=1");
    const int code =
        sqlite3_open_v2(fc_buffer_text(&uri), &file->db,
                        SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_URI, NULL);
    fc_buffer_free(&uri);
    return code;
}

fc_status fc_sqlite_file_open(const fc_client_source *source, fc_sqlite_file *file, fc_error *err) {
    *file = (fc_sqlite_file){.path = source->path, .pulse = source->pulse};
    if (strcmp(file->path, "-") == 0)
        return fc_fail(err, FC_ERR_INPUT, "an SQLite file cannot be read from standard input");
    if (access(file->path, R_OK) != 0 || stat(file->path, &file->at_start) != 0)
        return fc_fail_errno(err, FC_ERR_INPUT, "cannot be opened");
    if (!S_ISREG(file->at_start.st_mode) || file->at_start.st_nlink == 0)
        return fc_fail(err, FC_ERR_INPUT, "an SQLite file cannot be read from a pipe");
    file->is_unlocked = is_idle_in_wal_mode(file->path);
    if (connect_to(file) != SQLITE_OK) return fc_sqlite_fail(file->db, "an SQLite file", err);
    /* A view has no row order, and could run for ever. */
    sqlite3_db_config(file->db, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
    sqlite3_db_config(file->db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    sqlite3_db_config(file->db, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_busy_timeout(file->db, BUSY_TIMEOUT_MS);
    sqlite3_progress_handler(file->db, STEPS_PER_BEAT, is_stopped, &file->pulse);
    if (sqlite3_exec(file->db, "BEGIN", NULL, NULL, NULL) == SQLITE_OK) return FC_OK;
    return fc_sqlite_fail(file->db, "an SQLite file", err);
}

static bool has_changed(const fc_sqlite_file *file) {
    struct stat now;
    return stat(file->path, &now) == 0 && now.st_ino == file->at_start.st_ino &&
           (now.st_mtim.tv_sec != file->at_start.st_mtim.tv_sec ||
            now.st_mtim.tv_nsec != file->at_start.st_mtim.tv_nsec);
}

fc_status fc_sqlite_file_close(fc_sqlite_file *file, fc_status status, fc_error *err) {
    sqlite3_close(file->db);
    if (status != FC_ERR_STOPPED && file->is_unlocked && has_changed(file))
        status = fc_fail(err, FC_ERR_INPUT, "another program changed it while it was read");
    *file = (fc_sqlite_file){0};
    return status;
}
