/* The file is read, never mapped: truncating a mapped file would kill the process. */
#include "db/db_file.h"

#include "base/digest.h"
#include "base/random.h"
#include "db/db_digest.h"
#include "engine/sql/meter.h"

#include <sys/stat.h>

#define LOCK_WAIT_MS 2000
#define LOCK_RETRY_MS 20
#define FILE_TIME_TICK_MS 20

struct fc_server_db {
    char *path, *real_path, *log_path;
    sqlite3 *connection;
    fc_sql_guard guard;
    fc_db_stamp opened;
    uint64_t digest;
    fc_blob_reader *blob_reader;
};

static int64_t to_ns(struct timespec time) {
    return (int64_t)((uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec);
}

static bool take_stamp(const fc_server_db *db, fc_db_stamp *out) {
    struct stat file;
    if (stat(db->path, &file) != 0 || !S_ISREG(file.st_mode)) return false;
    *out = (fc_db_stamp){.device = (int64_t)file.st_dev,
                         .inode = (int64_t)file.st_ino,
                         .size = file.st_size,
                         .modified_ns = to_ns(file.st_mtim),
                         .changed_ns = to_ns(file.st_ctim)};
    if (stat(db->log_path, &file) == 0 && file.st_size > 0) {
        out->log_size = file.st_size;
        out->log_modified_ns = to_ns(file.st_mtim);
    }
    return true;
}

bool fc_server_db_has_changed(fc_server_db *db) {
    fc_db_stamp now;
    return !take_stamp(db, &now) || memcmp(&now, &db->opened, sizeof now) != 0;
}

/* File times advance in ticks, so a write in the same tick as the last would leave no trace. */
static void outwait_tick(const fc_db_stamp *last) {
    const int64_t age_ms = fc_wall_ms() - FC_MAX(last->changed_ns, last->log_modified_ns) / 1000000;
    if (age_ms >= 0 && age_ms < FILE_TIME_TICK_MS) fc_sleep_ms(FILE_TIME_TICK_MS - age_ms);
}

static int wait_for_lock(void *context, int attempts) {
    fc_sql_guard *guard = context;
    fc_budget *budget = fc_sql_meter_swap(NULL); /* A beat may use SQLite for work of its own. */
    guard->stopped = guard->stopped || !fc_pulse_beat(guard->pulse);
    const bool waits = !guard->stopped && attempts < LOCK_WAIT_MS / LOCK_RETRY_MS;
    if (waits) fc_sleep_ms(LOCK_RETRY_MS);
    fc_sql_meter_swap(budget);
    return waits;
}

static int connect_to(fc_server_db *db, const char *options) {
    fc_buffer uri = {0};
    fc_buffer_append_text(&uri, "file:");
    for (const char *c = db->real_path; *c; c++)
        fc_buffer_printf(&uri, strchr("%?#", *c) ? "%%%02x" : "%c", *c);
    fc_buffer_append_text(&uri, options);
    sqlite3_close(db->connection);
    const int code = sqlite3_open_v2(fc_buffer_text(&uri), &db->connection,
                                     SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX,
                                     fc_sql_meter_vfs());
    fc_buffer_free(&uri);
    return code;
}

static fc_status connect_read_only(fc_server_db *db, fc_error *err) {
    enum { READ_VERSION_OFFSET = 19, WAL_VERSION = 2 };
    uint8_t version = 0;
    int code = connect_to(db, "");
    if (code == SQLITE_OK) fc_db_read_block(db->connection, &version, 1, READ_VERSION_OFFSET);
    /* SQLite would create a log and its index beside the file, which a read-only folder forbids.
     * With no log, the file is the whole database, and the stamp stands in for locks. */
    if (version == WAL_VERSION && db->opened.log_size == 0) code = connect_to(db, "?immutable=1");
    if (code != SQLITE_OK) return fc_fail(err, FC_ERR_INPUT, "%s", sqlite3_errstr(code));

    sqlite3_busy_handler(db->connection, wait_for_lock, &db->guard);
    /* Sorted keys rarely return to a page, and a small cache stays in the CPU's own. */
    code = sqlite3_exec(db->connection, "PRAGMA cache_size = -2048", NULL, NULL, NULL);
    if (code == SQLITE_OK) return fc_sql_guard_install(&db->guard, db->connection, err);
    if (code == SQLITE_READONLY || code == SQLITE_CANTOPEN)
        return fc_fail(err, FC_ERR_INPUT,
                       "its journal or log needs recovery: query it once with the sqlite3 shell, "
                       "in a folder that can be written");
    db->guard.db = db->connection;
    return fc_sql_guard_explain(&db->guard, code, err);
}

static fc_status compute_digest(fc_server_db *db, fc_error *err) {
    fc_status status = fc_db_digest(db->connection, db->opened.size, &db->digest, err);
    if (status != FC_OK || db->opened.log_size == 0) return status;

    uint64_t log_digest = 0;
    status = fc_digest_file(db->log_path, &log_digest, err);
    db->digest = fc_random_derive(db->digest, log_digest);
    return status;
}

static fc_status set_up(fc_server_db *db, const fc_db_identity *known, fc_error *err) {
    db->real_path = realpath(db->path, NULL);
    if (!db->real_path) return fc_fail_errno(err, FC_ERR_INPUT, "cannot open the database");
    db->log_path = fc_format("%s-wal", db->real_path);
    if (!take_stamp(db, &db->opened))
        return fc_fail(err, FC_ERR_INPUT, "not a regular file, so not a database");
    outwait_tick(&db->opened);

    fc_status status = connect_read_only(db, err);
    if (memcmp(&known->stamp, &db->opened, sizeof db->opened) == 0)
        db->digest = known->digest;
    else if (status == FC_OK)
        status = compute_digest(db, err);
    if (status == FC_OK && fc_server_db_has_changed(db))
        return fc_fail(err, FC_ERR_INPUT, "the database is being written to");
    return status == FC_OK ? FC_OK : FC_ERR_INPUT;
}

fc_status fc_server_db_open(const char *path, fc_server_db **out, fc_error *err) {
    return fc_server_db_reopen(path, &(fc_db_identity){0}, out, err);
}

fc_status fc_server_db_reopen(const char *path, const fc_db_identity *known, fc_server_db **out,
                              fc_error *err) {
    fc_server_db *db = fc_alloc(1, sizeof *db);
    db->path = fc_strdup(path);
    const fc_status status = set_up(db, known, err);
    if (status != FC_OK) fc_server_db_close(db);
    *out = status == FC_OK ? db : NULL;
    return fc_wrap(err, status, "%s", path);
}

void fc_server_db_close(fc_server_db *db) {
    if (!db) return;
    fc_blob_reader_free(db->blob_reader);
    sqlite3_close(db->connection);
    free(db->path);
    free(db->real_path);
    free(db->log_path);
    free(db);
}

uint64_t fc_server_db_digest(const fc_server_db *db) {
    return db->digest;
}

fc_db_identity fc_server_db_identity(const fc_server_db *db) {
    return (fc_db_identity){db->opened, db->digest};
}

fc_sql_guard *fc_server_db_guard(fc_server_db *db) {
    return &db->guard;
}

const char *fc_server_db_path(const fc_server_db *db) {
    return db->path;
}

fc_blob_reader *fc_server_db_blob_reader(fc_server_db *db) {
    if (!db->blob_reader && db->opened.log_size == 0)
        db->blob_reader = fc_blob_reader_new(db->connection);
    return db->blob_reader;
}

static int run_own(fc_server_db *db, const char *sql) {
    db->guard.confined = false;
    const int code = sqlite3_exec(db->connection, sql, NULL, NULL, NULL);
    db->guard.confined = true;
    return code;
}

static fc_status check_unchanged(fc_server_db *db, fc_error *err) {
    if (!fc_server_db_has_changed(db)) return FC_OK;
    return fc_fail(err, FC_ERR_UNEQUIPPED, "%s: the database has changed since it was opened",
                   db->path);
}

fc_status fc_server_db_begin(fc_server_db *db, fc_pulse pulse, fc_error *err) {
    const fc_status status = check_unchanged(db, err);
    if (status != FC_OK) return status;
    const int code = run_own(db, "BEGIN");
    fc_sql_guard_set_pulse(&db->guard, pulse);
    return code == SQLITE_OK ? FC_OK : fc_sql_guard_explain(&db->guard, code, err);
}

fc_status fc_server_db_end(fc_server_db *db, fc_status status, fc_error *err) {
    const bool stopped = db->guard.stopped;
    fc_sql_guard_set_pulse(&db->guard, (fc_pulse){0});
    if (!sqlite3_get_autocommit(db->connection)) run_own(db, "ROLLBACK");

    if (stopped) return fc_fail(err, FC_ERR_STOPPED, "the lookup was stopped");
    /* Checked last, so that it covers writers that take no locks, such as cp. */
    if (check_unchanged(db, err) != FC_OK) return FC_ERR_UNEQUIPPED;
    return status == FC_ERR_UNEQUIPPED ? fc_wrap(err, status, "%s", db->path) : status;
}
