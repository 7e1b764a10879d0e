#include "replay/archive.h"

#include <sqlite3.h>

enum { ADD, APPEND, FIND, NEXT, CLEAR, STATEMENT_COUNT };
enum { SECTION = 1, RANK, SERIAL, KEY, VALUE }; /* The statements' parameters. */

static const char setup[] = "PRAGMA page_size = 16384; PRAGMA cache_size = -8192;"
                            "PRAGMA journal_mode = OFF;"
                            "CREATE TABLE items (section, rank, serial, key, value);"
                            "CREATE UNIQUE INDEX by_key ON items (section, key);"
                            "CREATE INDEX in_order ON items (section, rank, serial);"
                            "BEGIN";

static const char *const texts[STATEMENT_COUNT] = {
    [ADD] = "INSERT OR IGNORE INTO items VALUES (?1, ?2, ?3, ?4, ?5)",
    [APPEND] = "INSERT OR REPLACE INTO items VALUES (?1, ?2, ?3, ?4, ?5)",
    [FIND] = "SELECT rank, serial, key, value FROM items WHERE section = ?1 AND key = ?4",
    [NEXT] = ("SELECT rank, serial, key, value FROM items WHERE section = ?1"
              " AND (rank, serial) > (?2, ?3) ORDER BY rank, serial LIMIT 1"),
    [CLEAR] = "DELETE FROM items WHERE section = ?1",
};

struct fc_archive {
    sqlite3 *db;
    sqlite3_stmt *statements[STATEMENT_COUNT];
    int64_t serial;
    int fault;
};

void fc_item_free(fc_item *item) {
    fc_buffer_free(&item->key);
    fc_buffer_free(&item->value);
}

fc_archive *fc_archive_new(void) {
    fc_archive *archive = fc_alloc(1, sizeof *archive);
    int code = sqlite3_open("", &archive->db);
    if (code == SQLITE_OK) code = sqlite3_exec(archive->db, setup, NULL, NULL, NULL);
    for (size_t i = 0; code == SQLITE_OK && i < STATEMENT_COUNT; i++)
        code = sqlite3_prepare_v2(archive->db, texts[i], -1, &archive->statements[i], NULL);
    archive->fault = code;
    return archive;
}

void fc_archive_free(fc_archive *archive) {
    if (!archive) return;
    for (size_t i = 0; i < STATEMENT_COUNT; i++)
        sqlite3_finalize(archive->statements[i]);
    sqlite3_close(archive->db);
    free(archive);
}

fc_status fc_archive_status(const fc_archive *archive, fc_error *err) {
    if (archive->fault == SQLITE_OK) return FC_OK;
    return fc_fail(err, FC_ERR_SYSTEM, "the replay's temporary file (see TMPDIR): %s",
                   sqlite3_errstr(archive->fault));
}

static void bind_bytes(fc_archive *archive, sqlite3_stmt *statement, int index, fc_bytes bytes) {
    if (index > sqlite3_bind_parameter_count(statement) || archive->fault) return;
    const void *data = bytes.size ? (const void *)bytes.data : "";
    archive->fault = sqlite3_bind_blob64(statement, index, data, bytes.size, SQLITE_STATIC);
}

static void read_bytes(sqlite3_stmt *statement, int column, fc_buffer *out) {
    const void *data = sqlite3_column_blob(statement, column);
    out->size = 0;
    fc_buffer_append(out, data, (size_t)sqlite3_column_bytes(statement, column));
}

/* Takes the rank and serial from *item, and replaces it by the row, if there is one. */
static bool execute(fc_archive *archive, int which, fc_section section, fc_bytes key,
                    fc_bytes value, fc_item *item) {
    if (archive->fault) return false;
    sqlite3_stmt *statement = archive->statements[which];
    sqlite3_bind_int(statement, SECTION, (int)section.side * FC_SECTION_COUNT + section.name);
    sqlite3_bind_int64(statement, RANK, item->rank);
    sqlite3_bind_int64(statement, SERIAL, item->serial);
    bind_bytes(archive, statement, KEY, key);
    bind_bytes(archive, statement, VALUE, value);
    const int code = archive->fault ? archive->fault : sqlite3_step(statement);
    if (code == SQLITE_ROW) {
        item->rank = sqlite3_column_int64(statement, 0);
        item->serial = sqlite3_column_int64(statement, 1);
        read_bytes(statement, 2, &item->key);
        read_bytes(statement, 3, &item->value);
    } else if (code != SQLITE_DONE) {
        archive->fault = code;
    }
    sqlite3_reset(statement);
    return code == SQLITE_ROW;
}

int64_t fc_archive_add(fc_archive *archive, fc_section section, int64_t rank, fc_bytes key,
                       fc_bytes value) {
    execute(archive, ADD, section, key, value,
            &(fc_item){.rank = rank, .serial = ++archive->serial});
    return archive->serial;
}

int64_t fc_archive_append(fc_archive *archive, fc_section section, fc_bytes key, fc_bytes value) {
    execute(archive, APPEND, section, key, value, &(fc_item){.serial = ++archive->serial});
    return archive->serial;
}

int64_t fc_archive_last_serial(const fc_archive *archive) {
    return archive->serial;
}

bool fc_archive_find(fc_archive *archive, fc_section section, fc_bytes key, fc_item *item) {
    return execute(archive, FIND, section, key, (fc_bytes){0}, item);
}

bool fc_archive_next(fc_archive *archive, fc_section section, fc_item *item) {
    return execute(archive, NEXT, section, (fc_bytes){0}, (fc_bytes){0}, item);
}

void fc_archive_clear(fc_archive *archive, fc_section section) {
    execute(archive, CLEAR, section, (fc_bytes){0}, (fc_bytes){0}, &(fc_item){0});
}
