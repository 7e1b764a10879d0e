#include "db/import_draft.h"

#include "base/memory.h"
#include "base/text.h"

enum { PAGES_PER_BEAT = 1024, LOCK_WAIT_MS = 2000 };

/* A draft needs no journal, since it is thrown away after any failure. */
static const char settings[] = "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
                               "PRAGMA secure_delete = OFF; PRAGMA cache_size = -32768;";

static fc_status fail_sqlite(const char *path, int code, const char *cause, fc_error *err) {
    const bool system = code == SQLITE_FULL || code == SQLITE_IOERR || code == SQLITE_NOMEM;
    return fc_fail(err, system ? FC_ERR_SYSTEM : FC_ERR_INPUT, "cannot write %s: %s", path,
                   fc_quote(fc_bytes_of(cause)).text);
}

fc_status fc_db_draft_fail(const fc_db_draft *draft, fc_error *err) {
    return fail_sqlite(draft->file.path, sqlite3_errcode(draft->db), sqlite3_errmsg(draft->db),
                       err);
}

fc_status fc_db_draft_execute(fc_db_draft *draft, const char *sql, fc_error *err) {
    if (sqlite3_exec(draft->db, sql, NULL, NULL, NULL) == SQLITE_OK) return FC_OK;
    return fc_db_draft_fail(draft, err);
}

static int open_file(const char *path, sqlite3 **db) {
    /* SQLite would take a name that starts with "file:" for a URI. */
    char *plain = fc_format("%s%s", *path == '/' ? "" : "./", path);
    const int code = sqlite3_open_v2(plain, db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL);
    free(plain);
    return code;
}

static int copy_pages(sqlite3 *source, sqlite3 *target, fc_pulse pulse) {
    sqlite3_backup *backup = sqlite3_backup_init(target, "main", source, "main");
    if (!backup) return sqlite3_errcode(target);
    int code = SQLITE_OK;
    while (code == SQLITE_OK)
        code =
            fc_pulse_beat(pulse) ? sqlite3_backup_step(backup, PAGES_PER_BEAT) : SQLITE_INTERRUPT;
    sqlite3_backup_finish(backup);
    return code;
}

/* `code` is that of copy_pages. */
static fc_status end_copy(fc_db_draft *draft, int code, fc_error *err) {
    if (code == SQLITE_INTERRUPT) return fc_fail(err, FC_ERR_STOPPED, "interrupted");
    if (code != SQLITE_DONE) return fail_sqlite(draft->file.path, code, sqlite3_errstr(code), err);
    /* The copy's header may ask for WAL. Reading it and setting the mode again undoes that. */
    fc_status status = fc_db_draft_execute(draft, "SELECT count(*) FROM sqlite_schema", err);
    return status == FC_OK ? fc_db_draft_execute(draft, settings, err) : status;
}

/* The original is opened for writing, so that closing it folds in and removes any WAL file. */
static fc_status copy_original(fc_db_draft *draft, fc_pulse pulse, fc_error *err) {
    sqlite3 *original;
    int code = open_file(draft->file.path, &original);
    if (code == SQLITE_OK) code = sqlite3_busy_timeout(original, LOCK_WAIT_MS);
    if (code == SQLITE_OK) code = copy_pages(original, draft->db, pulse);
    sqlite3_close(original);
    stat(draft->file.path, &draft->original);
    return end_copy(draft, code, err);
}

fc_status fc_db_draft_open_copy(const char *path, sqlite3 *source, fc_pulse pulse,
                                fc_db_draft *draft, fc_error *err) {
    *draft = (fc_db_draft){0};
    const bool exists = stat(path, &draft->original) == 0;
    if (strcmp(path, "-") == 0 || (exists && !S_ISREG(draft->original.st_mode)))
        return fc_fail(err, FC_ERR_INPUT, "%s: a database must be a regular file", path);
    fc_status status = fc_draft_open(path, &draft->file, err);
    if (status != FC_OK) return status;
    /* A descriptor, such as /dev/fd/3, is written as a stream and has no draft to open. */
    if (!draft->file.draft_path)
        return fc_fail(err, FC_ERR_INPUT, "%s: a database must be a regular file", path);
    if (open_file(draft->file.draft_path, &draft->db) != SQLITE_OK)
        return fc_db_draft_fail(draft, err);

    /* Larger pages than the default waste less room around rows of a few kilobytes. A copy
     * takes its source's size, but keeps the number of cached pages that this one gives. */
    status = fc_db_draft_execute(draft, "PRAGMA page_size = 16384", err);
    if (status == FC_OK) status = fc_db_draft_execute(draft, settings, err);
    if (status == FC_OK && source)
        status = end_copy(draft, copy_pages(source, draft->db, pulse), err);
    else if (status == FC_OK && exists)
        status = copy_original(draft, pulse, err);
    return status == FC_OK ? fc_db_draft_execute(draft, "BEGIN", err) : status;
}

fc_status fc_db_draft_open(const char *path, fc_pulse pulse, fc_db_draft *draft, fc_error *err) {
    return fc_db_draft_open_copy(path, NULL, pulse, draft, err);
}

static bool has_changed(const fc_db_draft *draft) {
    struct stat now = {0};
    stat(draft->file.path, &now);
    const struct stat *then = &draft->original;
    return now.st_ino != then->st_ino || now.st_size != then->st_size ||
           now.st_mtim.tv_sec != then->st_mtim.tv_sec ||
           now.st_mtim.tv_nsec != then->st_mtim.tv_nsec;
}

/* SQLite would apply the old file's log to the new one, and corrupt it. */
static fc_status check_no_log(const char *path, const char *suffix, fc_error *err) {
    char *log = fc_format("%s%s", path, suffix);
    struct stat about;
    fc_status status = FC_OK;
    if (stat(log, &about) == 0 && about.st_size > 0)
        status =
            fc_fail(err, FC_ERR_INPUT, "%s is in use by another program: %s exists", path, log);
    free(log);
    return status;
}

fc_status fc_db_draft_commit(fc_db_draft *draft, fc_error *err) {
    const char *path = draft->file.path;
    fc_status status = fc_db_draft_execute(draft, "COMMIT", err);
    if (status == FC_OK) status = check_no_log(path, "-wal", err);
    if (status == FC_OK) status = check_no_log(path, "-journal", err);
    if (status != FC_OK) return status;
    if (has_changed(draft))
        return fc_fail(err, FC_ERR_INPUT, "%s was changed during the import; run it again", path);
    return fc_draft_commit(&draft->file, err);
}

void fc_db_draft_close(fc_db_draft *draft) {
    sqlite3_close(draft->db);
    fc_draft_close(&draft->file);
    draft->db = NULL;
}
