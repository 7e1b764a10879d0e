#include "db/slice_spill.h"

#include "base/memory.h"

#include <inttypes.h>

#define KEYS_IN_A_SCOPE (INT64_C(1) << 32)

/* Each scope has a range of rowids. */
typedef struct scope_range {
    uint64_t scope;
    int64_t first_rowid;
} scope_range;

void fc_slice_spill_close(fc_slice_spill *spill) {
    sqlite3_finalize(spill->find);
    sqlite3_finalize(spill->add);
    sqlite3_close(spill->db);
    fc_buffer_free(&spill->scopes);
    *spill = (fc_slice_spill){0};
}

/* Without a journal, nothing in the database can be trusted after a failure. */
static fc_status give_up(fc_slice_spill *spill, int code, fc_error *err) {
    fc_slice_spill_close(spill);
    return fc_fail(err, FC_ERR_SYSTEM, "cannot keep computed slices in a temporary file: %s",
                   sqlite3_errstr(code));
}

static int open_database(fc_slice_spill *spill) {
    /* Nobody else reads it and it need not outlive us, so its one transaction never ends. */
    static const char set_up[] = "PRAGMA page_size = 16384; PRAGMA cache_size = -1024;"
                                 "PRAGMA journal_mode = OFF; PRAGMA secure_delete = OFF;"
                                 "BEGIN; CREATE TABLE slices(id INTEGER PRIMARY KEY, bytes BLOB)";
    int code = sqlite3_open_v2("", &spill->db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL);
    if (code == SQLITE_OK) code = sqlite3_exec(spill->db, set_up, NULL, NULL, NULL);
    if (code == SQLITE_OK)
        code = sqlite3_prepare_v2(spill->db, "SELECT bytes FROM slices WHERE id = ?", -1,
                                  &spill->find, NULL);
    if (code == SQLITE_OK)
        code = sqlite3_prepare_v2(spill->db, "REPLACE INTO slices VALUES (?, ?)", -1, &spill->add,
                                  NULL);
    return code;
}

static scope_range *find_range(const fc_slice_spill *spill, uint64_t scope) {
    scope_range *ranges = FC_ITEMS(scope_range, &spill->scopes);
    for (size_t i = 0; i < FC_ITEM_COUNT(scope_range, &spill->scopes); i++)
        if (ranges[i].scope == scope) return &ranges[i];
    return NULL;
}

fc_status fc_slice_spill_find(fc_slice_spill *spill, uint64_t scope, int32_t key, fc_buffer *out,
                              fc_error *err) {
    const scope_range *range = find_range(spill, scope);
    if (!range) return FC_OK;
    sqlite3_bind_int64(spill->find, 1, range->first_rowid + (uint32_t)key);
    if (sqlite3_step(spill->find) == SQLITE_ROW) {
        const void *bytes = sqlite3_column_blob(spill->find, 0);
        fc_buffer_append(out, bytes, (size_t)sqlite3_column_bytes(spill->find, 0));
    }
    const int code = sqlite3_reset(spill->find);
    return code == SQLITE_OK ? FC_OK : give_up(spill, code, err);
}

fc_status fc_slice_spill_add(fc_slice_spill *spill, uint64_t scope, int32_t key, fc_bytes bytes,
                             fc_error *err) {
    int code = spill->db ? SQLITE_OK : open_database(spill);
    if (code != SQLITE_OK) return give_up(spill, code, err);
    if (bytes.size + FC_KIB > (size_t)sqlite3_limit(spill->db, SQLITE_LIMIT_LENGTH, -1))
        return FC_OK;
    scope_range *range = find_range(spill, scope);
    if (!range) {
        range = FC_PUSH(scope_range, &spill->scopes);
        *range = (scope_range){scope, spill->next_scope_number++ * KEYS_IN_A_SCOPE};
    }
    sqlite3_bind_int64(spill->add, 1, range->first_rowid + (uint32_t)key);
    sqlite3_bind_blob64(spill->add, 2, bytes.data, bytes.size, SQLITE_STATIC);
    sqlite3_step(spill->add);
    code = sqlite3_reset(spill->add);
    return code == SQLITE_OK ? FC_OK : give_up(spill, code, err);
}

void fc_slice_spill_forget(fc_slice_spill *spill, uint64_t scope) {
    scope_range *range = find_range(spill, scope);
    if (!range) return;
    char *sql = fc_format("DELETE FROM slices WHERE id BETWEEN %" PRId64 " AND %" PRId64,
                          range->first_rowid, range->first_rowid + (KEYS_IN_A_SCOPE - 1));
    spill->scopes.size -= sizeof *range;
    *range = FC_ITEMS(scope_range, &spill->scopes)[FC_ITEM_COUNT(scope_range, &spill->scopes)];
    if (spill->scopes.size == 0 || sqlite3_exec(spill->db, sql, NULL, NULL, NULL) != SQLITE_OK)
        fc_slice_spill_close(spill);
    free(sql);
}
