#include "queue/embedded/index.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <sqlite3.h>
#include <unistd.h>

enum {
    FORMAT = 1,
    MAX_PARTITIONS = 1 << 14,
    BUSY_TIMEOUT_MS = 10000,
    CHECKPOINT_BUSY_TIMEOUT_MS = 20,
    VACUUM_PAGES = 128,     /* For each incremental_vacuum below, to keep the log short. */
    CHECKPOINT_PAGES = 256, /* The 1 MiB of journal_size_limit below. */
};

#define CREATE_INDEXES                                                                             \
    "CREATE INDEX records_by_lot ON records(run, lot) WHERE run IS NOT NULL;"                      \
    "CREATE UNIQUE INDEX records_by_slot ON records(slot, key) WHERE slot IS NOT NULL;"

static const char schema[] =
    "CREATE TABLE settings(partitions INTEGER NOT NULL, boot BLOB);"
    /* Offsets come from here, because row ids start again once a table is emptied. */
    "CREATE TABLE logs(id INTEGER PRIMARY KEY, next INTEGER NOT NULL,"
    "  acknowledged INTEGER NOT NULL DEFAULT 0);"
    /* run and lot: what frees the record. slot: its topic, where a key's latest record replaces
     * the one before. position: of the value in its lot's file, or -1 if it is here. */
    "CREATE TABLE records(id INTEGER PRIMARY KEY, time_ms INTEGER NOT NULL, run BLOB,"
    "  lot INTEGER NOT NULL, slot INTEGER, position INTEGER NOT NULL, size INTEGER NOT NULL,"
    "  digest INTEGER NOT NULL, key BLOB NOT NULL, headers BLOB NOT NULL, value BLOB NOT NULL);"
    /* Lots with values that may not be on the disk yet. The stamp changes with each addition. */
    "CREATE TABLE unsynced(run BLOB, lot INTEGER, stamp INTEGER NOT NULL,"
    "  PRIMARY KEY(run, lot)) WITHOUT ROWID;"
    "CREATE TABLE writers(name BLOB PRIMARY KEY, token INTEGER NOT NULL) WITHOUT ROWID;"
    "PRAGMA user_version = 1;" CREATE_INDEXES;

typedef struct statement {
    const char *sql;
    sqlite3_stmt *prepared;
} statement;

struct fc_index_link {
    fc_index *index;
    sqlite3 *db;          /* NULL while a read-only queue does not exist. */
    fc_buffer statements; /* Of statement. */
    bool locked;
    fc_status status;
    fc_error failure;
    fc_index_link *next_idle;
};

/* Up to SQLite 3.51.2 a checkpoint that races another connection's write can lose commits. So only
 * `writer` writes or checkpoints, and only while it holds the folder's lock. */
struct fc_index {
    fc_queue_folder *folder;
    const char *path;
    pthread_mutex_t writer_mutex, idle_mutex;
    fc_index_link writer;
    fc_index_link *idle_readers;
};

void fc_index_note(fc_index_link *link, fc_status status, const fc_error *cause) {
    if (status == FC_OK || link->status != FC_OK) return;
    link->status = status;
    link->failure = *cause;
}

/* A failed commit has been rolled back by now, which clears sqlite3_system_errno. */
static int cause_of_io_error(sqlite3 *db) {
    int cause = sqlite3_system_errno(db);
    sqlite3_file *journal = NULL;
    if (!cause) sqlite3_file_control(db, "main", SQLITE_FCNTL_JOURNAL_POINTER, &journal);
    if (journal && journal->pMethods)
        journal->pMethods->xFileControl(journal, SQLITE_FCNTL_LAST_ERRNO, &cause);
    return cause ? cause : EIO;
}

static void check(fc_index_link *link, int code) {
    if (code == SQLITE_OK || link->status != FC_OK) return;
    const char *path = link->index->path, *message = sqlite3_errmsg(link->db);
    fc_error *err = &link->failure;
    switch (code) {
    case SQLITE_BUSY:
    case SQLITE_PROTOCOL:
        link->status = fc_fail(err, FC_ERR_UNAVAILABLE, "%s: %s", path, message);
        break;
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
    case SQLITE_ERROR:
        link->status = fc_fail(err, FC_ERR_CORRUPT, "%s is damaged: %s", path, message);
        break;
    case SQLITE_FULL:
    case SQLITE_IOERR:
    case SQLITE_CANTOPEN:
        errno = code == SQLITE_FULL ? ENOSPC : cause_of_io_error(link->db);
        link->status = fc_fail_errno(err, FC_ERR_SYSTEM, "%s", path);
        break;
    default: link->status = fc_fail(err, FC_ERR_SYSTEM, "%s: %s", path, message);
    }
}

static void execute(fc_index_link *link, const char *script) {
    if (link->status == FC_OK) check(link, sqlite3_exec(link->db, script, NULL, NULL, NULL));
}

static sqlite3_stmt *prepare(fc_index_link *link, const char *sql) {
    const statement *known = FC_ITEMS(statement, &link->statements);
    for (size_t i = 0; i < FC_ITEM_COUNT(statement, &link->statements); i++)
        if (known[i].sql == sql) return known[i].prepared;
    sqlite3_stmt *prepared = NULL;
    check(link, sqlite3_prepare_v3(link->db, sql, -1, SQLITE_PREPARE_PERSISTENT, &prepared, NULL));
    if (prepared) *FC_PUSH(statement, &link->statements) = (statement){sql, prepared};
    return prepared;
}

static int bind(sqlite3_stmt *rows, int number, const fc_index_arg *arg) {
    if (arg->kind == FC_ARG_NULL) return sqlite3_bind_null(rows, number);
    if (arg->kind == FC_ARG_INT) return sqlite3_bind_int64(rows, number, arg->number);
    const void *data = arg->bytes.size ? (const void *)arg->bytes.data : "";
    return sqlite3_bind_blob64(rows, number, data, arg->bytes.size, SQLITE_STATIC);
}

fc_index_rows *fc_index_query(fc_index_link *link, const char *sql, const fc_index_arg *args) {
    sqlite3_stmt *rows = link->status == FC_OK && link->db ? prepare(link, sql) : NULL;
    for (int i = 0; rows && args && args[i].kind != FC_ARG_END; i++)
        check(link, bind(rows, i + 1, &args[i]));
    return rows;
}

bool fc_index_next(fc_index_link *link, fc_index_rows *rows) {
    if (!rows || link->status != FC_OK) return false;
    const int code = sqlite3_step(rows);
    if (code == SQLITE_ROW) return true;
    if (code != SQLITE_DONE) check(link, code);
    sqlite3_reset(rows);
    return false;
}

int64_t fc_index_int(fc_index_rows *rows, int column) {
    return sqlite3_column_int64(rows, column);
}

fc_bytes fc_index_blob(fc_index_rows *rows, int column) {
    const uint8_t *data = sqlite3_column_blob(rows, column);
    return (fc_bytes){data, data ? (size_t)sqlite3_column_bytes(rows, column) : 0};
}

int64_t fc_index_run(fc_index_link *link, const char *sql, const fc_index_arg *args) {
    int64_t result = 0;
    for (fc_index_rows *rows = fc_index_query(link, sql, args); fc_index_next(link, rows);)
        result = fc_index_int(rows, 0);
    return result;
}

static void open_link(fc_index_link *link, int flags) {
    check(link, sqlite3_open_v2(link->index->path, &link->db, flags | SQLITE_OPEN_NOMUTEX, NULL));
    if (link->status != FC_OK) return;
    sqlite3_busy_timeout(link->db, BUSY_TIMEOUT_MS);
    sqlite3_db_config(link->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    /* Without the log's files, a reader would have to create them. */
    sqlite3_file_control(link->db, "main", SQLITE_FCNTL_PERSIST_WAL, &(int){1});
    execute(link, "PRAGMA cache_size = -512");
}

static void close_link(fc_index_link *link) {
    const statement *known = FC_ITEMS(statement, &link->statements);
    for (size_t i = 0; i < FC_ITEM_COUNT(statement, &link->statements); i++)
        sqlite3_finalize(known[i].prepared);
    fc_buffer_free(&link->statements);
    sqlite3_close(link->db);
    link->db = NULL;
}

/* False for a database whose tables are yet to be made. */
static bool has_our_format(fc_index_link *link) {
    const int64_t format = fc_index_run(link, "PRAGMA user_version", NULL);
    if (format != 0 && format != FORMAT)
        link->status = fc_fail(&link->failure, FC_ERR_INPUT,
                               "the queue in %s has format %" PRId64
                               ", but this fedcast reads format %d; use a newer fedcast",
                               link->index->folder->path, format, FORMAT);
    return format == FORMAT;
}

/* SQLite opens files by name, so the names must have led to our files both before and after. */
static void check_place(fc_index_link *link) {
    if (link->status == FC_OK && !fc_queue_folder_is_in_place(link->index->folder))
        link->status =
            fc_fail(&link->failure, FC_ERR_GONE, "%s was removed or replaced", link->index->path);
}

static void connect_reader(fc_index_link *link) {
    const fc_index *index = link->index;
    if (index->folder->read_only && access(index->path, F_OK) != 0 && errno == ENOENT) return;
    check_place(link);
    if (link->status == FC_OK) open_link(link, SQLITE_OPEN_READONLY);
    const bool has_tables = has_our_format(link);
    check_place(link);
    if (!has_tables || link->status != FC_OK) close_link(link);
}

fc_index_link *fc_index_read(fc_index *index) {
    pthread_mutex_lock(&index->idle_mutex);
    fc_index_link *link = index->idle_readers;
    if (link) index->idle_readers = link->next_idle;
    pthread_mutex_unlock(&index->idle_mutex);
    if (!link) link = fc_alloc(1, sizeof *link);
    link->index = index;
    if (!link->db) connect_reader(link);
    return link;
}

static fc_index_link *lock_writer(fc_index *index) {
    fc_index_link *link = &index->writer;
    pthread_mutex_lock(&index->writer_mutex);
    link->status = index->folder->read_only
                       ? fc_fail(&link->failure, FC_ERR_INPUT, "the queue was opened read-only")
                       : fc_queue_folder_lock(index->folder, &link->failure);
    link->locked = link->status == FC_OK;
    return link;
}

fc_index_link *fc_index_write(fc_index *index) {
    fc_index_link *link = lock_writer(index);
    fc_index_run(link, "BEGIN IMMEDIATE", NULL);
    return link;
}

static bool in_transaction(const fc_index_link *link) {
    return link->db && !sqlite3_get_autocommit(link->db);
}

/* Through a descriptor of its own, so that it needs no link. SQLite takes no locks on this file. */
fc_status fc_index_sync(const fc_index *index, fc_error *err) {
    if (index->folder->temporary) return FC_OK;
    const int log = openat(index->folder->root, "index.db-wal", O_RDONLY | O_CLOEXEC);
    const fc_status status = log >= 0 && fdatasync(log) == 0
                                 ? FC_OK
                                 : fc_fail_errno(err, FC_ERR_SYSTEM, "%s", index->path);
    if (log >= 0) close(log);
    return status;
}

bool fc_index_commit(fc_index_link *link, bool durably) {
    if (in_transaction(link)) fc_index_run(link, "COMMIT", NULL);
    if (link->status == FC_OK && durably) link->status = fc_index_sync(link->index, &link->failure);
    return link->status == FC_OK;
}

/* A checkpoint that fails or finds a reader in its way loses nothing, and is tried again later. */
static void checkpoint(sqlite3 *db, int mode) {
    sqlite3_busy_timeout(db, CHECKPOINT_BUSY_TIMEOUT_MS);
    sqlite3_wal_checkpoint_v2(db, NULL, mode, NULL, NULL);
    sqlite3_busy_timeout(db, BUSY_TIMEOUT_MS);
}

/* Readers that overlap can keep the log from ever starting again, unless we wait them out. */
static int bound_log(void *context, sqlite3 *db, const char *name, int pages) {
    (void)context, (void)name;
    if (pages >= CHECKPOINT_PAGES)
        checkpoint(db, pages < 2 * CHECKPOINT_PAGES ? SQLITE_CHECKPOINT_PASSIVE
                                                    : SQLITE_CHECKPOINT_RESTART);
    return SQLITE_OK;
}

void fc_index_shrink(fc_index_link *link) {
    for (int64_t unused = fc_index_run(link, "PRAGMA freelist_count", NULL); unused > 0;
         unused -= VACUUM_PAGES)
        execute(link, "PRAGMA incremental_vacuum(128)");
    if (link->status == FC_OK) checkpoint(link->db, SQLITE_CHECKPOINT_TRUNCATE);
}

void fc_index_erase_deleted(fc_index_link *link) {
    execute(link, "VACUUM");
    if (link->status != FC_OK) return;
    check(link, sqlite3_wal_checkpoint_v2(link->db, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL));
}

fc_status fc_index_end(fc_index_link *link, fc_error *err) {
    fc_index *index = link->index;
    const statement *known = FC_ITEMS(statement, &link->statements);
    for (size_t i = 0; i < FC_ITEM_COUNT(statement, &link->statements); i++)
        if (sqlite3_stmt_busy(known[i].prepared)) sqlite3_reset(known[i].prepared);
    if (!fc_index_commit(link, false)) {
        *err = link->failure;
        if (in_transaction(link)) sqlite3_exec(link->db, "ROLLBACK", NULL, NULL, NULL);
    }
    const fc_status status = link->status;
    link->status = FC_OK;

    if (link == &index->writer) {
        if (link->locked) fc_queue_folder_unlock(index->folder);
        pthread_mutex_unlock(&index->writer_mutex);
    } else {
        pthread_mutex_lock(&index->idle_mutex);
        link->next_idle = index->idle_readers;
        index->idle_readers = link;
        pthread_mutex_unlock(&index->idle_mutex);
    }
    return status;
}

bool fc_index_mend(fc_index *index) {
    fc_error ignored;
    fc_index_link *link = fc_index_write(index);
    execute(link, "CREATE TEMP TABLE slots AS SELECT id, slot, key FROM records"
                  "  INDEXED BY records_by_slot WHERE slot IS NOT NULL;"
                  "DROP INDEX records_by_slot; DROP INDEX records_by_lot;"
                  "UPDATE records SET slot = slots.slot, key = slots.key FROM slots"
                  "  WHERE records.id = slots.id;"
                  "UPDATE records SET run = substr(key, 1, length(run))"
                  "  WHERE run != substr(key, 1, length(run));"
                  "DROP TABLE slots;" CREATE_INDEXES);
    return fc_index_end(link, &ignored) == FC_OK;
}

static void create_tables(fc_index_link *link, int32_t partitions) {
    execute(link, "PRAGMA page_size = 4096; PRAGMA auto_vacuum = INCREMENTAL");
    fc_index_rows *mode = fc_index_query(link, "PRAGMA journal_mode = WAL", NULL);
    while (fc_index_next(link, mode)) {
        if (!fc_bytes_equal(fc_index_blob(mode, 0), fc_bytes_of("wal")))
            link->status = fc_fail(&link->failure, FC_ERR_SYSTEM,
                                   "the file system of %s cannot hold SQLite's write-ahead log",
                                   link->index->folder->path);
    }
    execute(link, "BEGIN IMMEDIATE");
    execute(link, schema);
    fc_index_run(link, "INSERT INTO settings(partitions) VALUES (?)",
                 FC_SQL_ARGS(FC_SQL_INT(partitions)));
}

/* SQLite would let everyone read the file. It gives the log's files the mode of this one. */
static void create_file(fc_index_link *link) {
    const fc_queue_folder *folder = link->index->folder;
    if (link->status != FC_OK || faccessat(folder->root, FC_INDEX_FILE, F_OK, 0) == 0) return;
    const int file = fc_queue_file_open(folder, FC_INDEX_FILE, O_WRONLY);
    if (file >= 0)
        close(file);
    else
        link->status = fc_fail_errno(&link->failure, FC_ERR_SYSTEM, "%s", link->index->path);
}

static fc_index_link *connect_writer(fc_index *index, int32_t partitions) {
    fc_index_link *link = lock_writer(index);
    create_file(link);
    check_place(link);
    if (link->status == FC_OK) open_link(link, SQLITE_OPEN_READWRITE);
    execute(link,
            index->folder->temporary ? "PRAGMA synchronous = OFF" : "PRAGMA synchronous = NORMAL");
    /* Wiping makes freeing ten times slower, and misses the log. A purge erases instead. */
    execute(link, "PRAGMA secure_delete = OFF; PRAGMA journal_size_limit = 1048576");
    if (link->status == FC_OK) sqlite3_wal_hook(link->db, bound_log, NULL);
    if (!has_our_format(link)) create_tables(link, partitions);
    check_place(link);
    return link;
}

fc_status fc_index_open(fc_queue_folder *folder, int32_t *partitions, fc_index **out,
                        fc_error *err) {
    fc_index *index = *out = fc_alloc(1, sizeof *index);
    index->folder = folder;
    index->path = folder->index_path;
    index->writer.index = index;
    pthread_mutex_init(&index->writer_mutex, NULL);
    pthread_mutex_init(&index->idle_mutex, NULL);

    fc_index_link *link =
        folder->read_only ? fc_index_read(index) : connect_writer(index, *partitions);
    const int64_t stored =
        link->db ? fc_index_run(link, "SELECT partitions FROM settings", NULL) : *partitions;
    fc_status status = fc_index_end(link, err);
    if (status != FC_OK) return status;
    if (stored < 1 || stored >= MAX_PARTITIONS)
        return fc_fail(err, FC_ERR_CORRUPT, "%s is damaged: it names %" PRId64 " partitions",
                       index->path, stored);
    *partitions = (int32_t)stored;
    return FC_OK;
}

void fc_index_close(fc_index *index) {
    if (!index) return;
    for (fc_index_link *link; (link = index->idle_readers); free(link)) {
        index->idle_readers = link->next_idle;
        close_link(link);
    }
    if (index->writer.db) {
        fc_index_link *link = lock_writer(index);
        if (link->locked && !index->folder->temporary)
            sqlite3_db_config(link->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
        close_link(link);
        fc_error ignored;
        fc_index_end(link, &ignored);
    }
    pthread_mutex_destroy(&index->writer_mutex);
    pthread_mutex_destroy(&index->idle_mutex);
    free(index);
}
