#include "table/row_file.h"

#include "base/file.h"

#include <sqlite3.h>

struct fc_row_file {
    sqlite3 *db;
    sqlite3_stmt *put, *find, *list, *remove;
};

/* Nobody else reads it and it need not outlive us, so its one transaction never ends. */
static const char set_up[] =
    "PRAGMA page_size = 16384; PRAGMA cache_size = -16384; PRAGMA journal_mode = OFF;"
    "PRAGMA secure_delete = OFF; BEGIN;"
    "CREATE TABLE rows(number, key, link, page, size, bytes, UNIQUE (number, key))";
static const char put_row[] =
    "INSERT INTO rows VALUES (?1, ?2, ?3, ?4, ?5, ?6)"
    " ON CONFLICT DO UPDATE SET link = ?3, page = ?4, size = ?5, bytes = ?6";
static const char find_row[] =
    "SELECT link, page, size, bytes FROM rows WHERE number = ? AND key = ?";
static const char list_rows[] = "SELECT key, bytes FROM rows WHERE number = ? ORDER BY key";
static const char remove_rows[] = "DELETE FROM rows WHERE number >= ? AND number < ?";

static fc_status check(int code, fc_error *err) {
    if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE) return FC_OK;
    if (code == SQLITE_TOOBIG)
        return fc_fail(err, FC_ERR_SYSTEM,
                       "a row or a client's state is larger than the limit of 1 GB");
    return fc_fail(err, FC_ERR_UNEQUIPPED, "cannot keep the changed rows in %s (TMPDIR): %s",
                   fc_temp_root(), sqlite3_errstr(code));
}

fc_status fc_row_file_open(fc_row_file **out, fc_error *err) {
    fc_row_file *file = fc_alloc(1, sizeof *file);
    int code = sqlite3_open_v2("", &file->db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL);
    if (code == SQLITE_OK) code = sqlite3_exec(file->db, set_up, NULL, NULL, NULL);
    if (code == SQLITE_OK) code = sqlite3_prepare_v2(file->db, put_row, -1, &file->put, NULL);
    if (code == SQLITE_OK) code = sqlite3_prepare_v2(file->db, find_row, -1, &file->find, NULL);
    if (code == SQLITE_OK) code = sqlite3_prepare_v2(file->db, list_rows, -1, &file->list, NULL);
    if (code == SQLITE_OK)
        code = sqlite3_prepare_v2(file->db, remove_rows, -1, &file->remove, NULL);
    if (code != SQLITE_OK) fc_row_file_close(file);
    *out = code == SQLITE_OK ? file : NULL;
    return check(code, err);
}

void fc_row_file_close(fc_row_file *file) {
    if (!file) return;
    sqlite3_finalize(file->put);
    sqlite3_finalize(file->find);
    sqlite3_finalize(file->list);
    sqlite3_finalize(file->remove);
    sqlite3_close(file->db);
    free(file);
}

/* SQLite takes a null pointer for NULL, not for no bytes. */
static int bind_bytes(sqlite3_stmt *statement, int index, fc_bytes bytes) {
    return sqlite3_bind_blob64(statement, index, bytes.size ? bytes.data : (const uint8_t *)"",
                               bytes.size, SQLITE_STATIC);
}

static fc_bytes column_bytes(sqlite3_stmt *statement, int index) {
    const uint8_t *data = sqlite3_column_blob(statement, index);
    return (fc_bytes){data, (size_t)sqlite3_column_bytes(statement, index)};
}

fc_status fc_row_file_put(fc_row_file *file, int64_t table, fc_bytes key, const fc_filed_row *row,
                          fc_error *err) {
    sqlite3_reset(file->find);
    sqlite3_bind_int64(file->put, 1, table);
    sqlite3_bind_int64(file->put, 3, row->link);
    sqlite3_bind_int64(file->put, 4, row->page);
    sqlite3_bind_int64(file->put, 5, row->size);
    int code = bind_bytes(file->put, 2, key);
    if (code == SQLITE_OK) code = bind_bytes(file->put, 6, row->bytes);
    if (code == SQLITE_OK) code = sqlite3_step(file->put);
    sqlite3_reset(file->put);
    return check(code, err);
}

fc_status fc_row_file_remove(fc_row_file *file, int64_t first, int64_t end, fc_error *err) {
    sqlite3_reset(file->find);
    sqlite3_bind_int64(file->remove, 1, first);
    sqlite3_bind_int64(file->remove, 2, end);
    const int code = sqlite3_step(file->remove);
    sqlite3_reset(file->remove);
    return check(code, err);
}

fc_status fc_row_file_find(fc_row_file *file, int64_t table, fc_bytes key, fc_filed_row *row,
                           fc_error *err) {
    sqlite3_stmt *find = file->find;
    sqlite3_reset(find);
    sqlite3_bind_int64(find, 1, table);
    int code = bind_bytes(find, 2, key);
    if (code == SQLITE_OK) code = sqlite3_step(find);
    *row = (fc_filed_row){0};
    if (code == SQLITE_ROW)
        *row = (fc_filed_row){sqlite3_column_int64(find, 0), sqlite3_column_int64(find, 1),
                              sqlite3_column_int64(find, 2), column_bytes(find, 3)};
    return check(code, err);
}

fc_status fc_row_file_visit(fc_row_file *file, int64_t table, fc_changed_row_visitor *visit,
                            void *context, fc_error *err) {
    sqlite3_bind_int64(file->list, 1, table);
    fc_status status = FC_OK;
    int code = SQLITE_OK;
    while (status == FC_OK && (code = sqlite3_step(file->list)) == SQLITE_ROW)
        status = visit(context, column_bytes(file->list, 0), column_bytes(file->list, 1), err);
    sqlite3_reset(file->list);
    return status == FC_OK ? check(code, err) : status;
}
