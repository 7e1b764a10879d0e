/* A scan may give more rows than were asked for, because SQLite is left to check every constraint
 * again. Its rules of comparison therefore decide, and ours need only never miss a row. */
#include "engine/sql/module.h"

#include "base/digest.h"
#include "base/random.h"
#include "engine/sql/meter.h"

#include <math.h>

#define ROWID_COLUMN (-1)

/* A plan's number is one of these, or that of a key. */
enum { PLAN_FORWARD = -1, PLAN_BACKWARD = -2 };

/* The planner is told these, never real sizes, so that every call runs the same plan. */
#define SHARED_ROWS 1e6
#define SHARED_ROWS_FOR_A_KEY 200.0
#define OWN_ROWS 100.0
#define OWN_ROWS_FOR_A_KEY 4.0
#define KEY_COST 8.0

typedef struct virtual_table {
    sqlite3_vtab base;
    fc_sql_table *table;
    struct cursor *spare; /* Saves an allocation for each call. */
} virtual_table;

typedef struct cursor {
    sqlite3_vtab_cursor base;
    fc_sql_table *table;
    size_t first_place;
    int64_t row, end, step;    /* Rows count from 0. */
    const fc_sql_index *index; /* If set, it gives the next row. */
    const uint32_t *listed;    /* If set, it points to this row, in `list`. */
    fc_buffer list;
} cursor;

static int connect_table(sqlite3 *db, void *context, int count, const char *const *arguments,
                         sqlite3_vtab **out, char **message) {
    static const char *const type_names[] = {[SQLITE_INTEGER] = "INTEGER",
                                             [SQLITE_FLOAT] = "REAL",
                                             [SQLITE_TEXT] = "TEXT",
                                             [SQLITE_BLOB] = "BLOB"};
    fc_sql_table *table = context;
    (void)count, (void)arguments;
    fc_buffer sql = {0};
    for (size_t i = 0; i < table->form.column_count; i++) {
        fc_buffer_append_text(&sql, i ? "," : "CREATE TABLE x(");
        fc_sql_append_name(&sql, table->columns[i].name);
        fc_buffer_printf(&sql, " %s", type_names[table->columns[i].storage]);
    }
    fc_buffer_append_text(&sql, ")");
    const int code = sqlite3_declare_vtab(db, fc_buffer_text(&sql));
    fc_buffer_free(&sql);
    if (code != SQLITE_OK) {
        *message = sqlite3_mprintf("%s", sqlite3_errmsg(db));
        return code;
    }
    virtual_table *self = fc_alloc(1, sizeof *self);
    self->table = table;
    *out = &self->base;
    return SQLITE_OK;
}

static void free_cursor(cursor *self) {
    if (self) fc_buffer_free(&self->list);
    free(self);
}

static int disconnect_table(sqlite3_vtab *base) {
    free_cursor(((virtual_table *)base)->spare);
    free(base);
    return SQLITE_OK;
}

static char rowid_operator(const struct sqlite3_index_constraint *constraint) {
    if (!constraint->usable || constraint->iColumn != ROWID_COLUMN) return '\0';
    switch (constraint->op) {
    case SQLITE_INDEX_CONSTRAINT_EQ:
    case SQLITE_INDEX_CONSTRAINT_IS: return '=';
    case SQLITE_INDEX_CONSTRAINT_GT:
    case SQLITE_INDEX_CONSTRAINT_GE: return '>';
    case SQLITE_INDEX_CONSTRAINT_LT:
    case SQLITE_INDEX_CONSTRAINT_LE: return '<';
    default: return '\0';
    }
}

static bool has_rowid_equality(const sqlite3_index_info *info) {
    for (int i = 0; i < info->nConstraint; i++)
        if (rowid_operator(&info->aConstraint[i]) == '=') return true;
    return false;
}

static bool is_ordered_by_rowid(const sqlite3_index_info *info) {
    return info->nOrderBy > 0 && info->aOrderBy[0].iColumn == ROWID_COLUMN;
}

/* The plan's text has an operator for each argument. */
static int plan_range(const fc_sql_table *table, sqlite3_index_info *info) {
    char operators[4] = "";
    int count = 0;
    double rows = table->shared ? SHARED_ROWS : OWN_ROWS;
    for (int i = 0; i < info->nConstraint; i++) {
        const char symbol = rowid_operator(&info->aConstraint[i]);
        if (!symbol || strchr(operators, symbol)) continue;
        operators[count++] = symbol;
        info->aConstraintUsage[i].argvIndex = count;
        rows = symbol == '=' ? 1 : fmax(1, sqrt(rows));
    }
    info->orderByConsumed = is_ordered_by_rowid(info);
    info->idxNum = info->orderByConsumed && info->aOrderBy[0].desc ? PLAN_BACKWARD : PLAN_FORWARD;
    info->estimatedRows = (sqlite3_int64)rows;
    info->estimatedCost = rows;
    info->idxStr = sqlite3_mprintf("%s", operators);
    info->needToFreeIdxStr = true;
    return info->idxStr ? SQLITE_OK : SQLITE_NOMEM;
}

static bool can_be_hashed(const fc_sql_table *table, sqlite3_index_info *info, int i) {
    const struct sqlite3_index_constraint *constraint = &info->aConstraint[i];
    if (!constraint->usable || constraint->iColumn == ROWID_COLUMN) return false;
    if (constraint->op != SQLITE_INDEX_CONSTRAINT_EQ &&
        constraint->op != SQLITE_INDEX_CONSTRAINT_IS)
        return false;
    if (table->columns[constraint->iColumn].storage != SQLITE_TEXT) return true;
    /* SQLite does not report a collation that comes from the right side of IN. */
    if (table->collated && sqlite3_vtab_in(info, i, -1)) return false;
    return sqlite3_stricmp(sqlite3_vtab_collation(info, i), "BINARY") == 0;
}

/* An IN list is taken whole, because SQLite checks its members one by one without their affinity.
 * The plan's text then has a dot for each argument before the list. */
static bool plan_key(fc_sql_table *table, sqlite3_index_info *info) {
    static const char dots[FC_SQL_MAX_KEY_COLUMNS + 1] = "........";
    int columns[FC_SQL_MAX_KEY_COLUMNS];
    int count = 0;
    unsigned nulls_match = 0;
    for (int i = 0; i < info->nConstraint && count < FC_SQL_MAX_KEY_COLUMNS; i++) {
        if (!can_be_hashed(table, info, i)) continue;
        if (sqlite3_vtab_in(info, i, -1)) {
            if (info->idxStr) continue;
            sqlite3_vtab_in(info, i, true);
            info->idxStr = (char *)&dots[FC_SQL_MAX_KEY_COLUMNS - count];
        }
        const int column = info->aConstraint[i].iColumn;
        if (table->columns[column].optional &&
            info->aConstraint[i].op == SQLITE_INDEX_CONSTRAINT_IS)
            nulls_match |= 1U << count;
        columns[count++] = column;
        info->aConstraintUsage[i].argvIndex = count;
    }
    if (count == 0) return false;
    info->idxNum = fc_sql_table_key(table, columns, count, nulls_match);
    info->orderByConsumed = is_ordered_by_rowid(info) && !info->aOrderBy[0].desc;
    const double rows = (table->shared ? SHARED_ROWS_FOR_A_KEY : OWN_ROWS_FOR_A_KEY) / count;
    info->estimatedRows = (sqlite3_int64)ceil(rows);
    info->estimatedCost = KEY_COST / count;
    return true;
}

static int plan_scan(sqlite3_vtab *base, sqlite3_index_info *info) {
    fc_sql_table *table = ((virtual_table *)base)->table;
    if (table->form.rows == FC_SQL_ONE_ROW) {
        info->idxNum = PLAN_FORWARD;
        info->estimatedRows = 1;
        info->estimatedCost = 1;
        return SQLITE_OK;
    }
    if (!has_rowid_equality(info) && plan_key(table, info)) return SQLITE_OK;
    return plan_range(table, info);
}

static int open_cursor(sqlite3_vtab *base, sqlite3_vtab_cursor **out) {
    virtual_table *owner = (virtual_table *)base;
    cursor *self = owner->spare ? owner->spare : fc_alloc(1, sizeof *self);
    owner->spare = NULL;
    self->table = owner->table;
    *out = &self->base;
    return SQLITE_OK;
}

static int close_cursor(sqlite3_vtab_cursor *base) {
    virtual_table *owner = (virtual_table *)base->pVtab;
    free_cursor(owner->spare);
    owner->spare = (cursor *)base;
    return SQLITE_OK;
}

/* What a value is when it meets a numeric column, where a text that spells a number is one. */
typedef struct number {
    int type;
    int64_t integer;
    double real;
} number;

static number as_number(sqlite3_value *value) {
    sqlite3_value *copy = NULL;
    if (sqlite3_value_type(value) == SQLITE_TEXT) {
        value = copy = sqlite3_value_dup(value); /* The conversion happens in place. */
        if (!copy) {
            fc_sql_meter_note_refusal(0);
            return (number){.type = SQLITE_NULL};
        }
    }
    number result = {.type = sqlite3_value_numeric_type(value)};
    if (result.type == SQLITE_INTEGER) result.integer = sqlite3_value_int64(value);
    if (result.type == SQLITE_INTEGER || result.type == SQLITE_FLOAT)
        result.real = sqlite3_value_double(value);
    sqlite3_value_free(copy);
    return result;
}

static void start_range(cursor *self, bool backward, const char *operators, int count,
                        sqlite3_value **bounds) {
    double low = 1, high = (double)self->end;
    for (int i = 0; i < count; i++) {
        const number bound = as_number(bounds[i]);
        /* Texts and BLOBs sort after all numbers; NULL is 0 here, and matches nothing later. */
        const double at =
            bound.type == SQLITE_TEXT || bound.type == SQLITE_BLOB ? INFINITY : bound.real;
        if (operators[i] != '<') low = fmax(low, ceil(at));
        if (operators[i] != '>') high = fmin(high, floor(at));
    }
    if (low > high) {
        self->end = self->row;
    } else if (backward) {
        self->row = (int64_t)high - 1;
        self->end = (int64_t)low - 2;
        self->step = -1;
    } else {
        self->row = (int64_t)low - 1;
        self->end = (int64_t)high;
    }
}

/* False if no one hash covers the cells that may equal `value`: a number may equal '1' and '1.0'.
 */
static bool hash_value(int storage, sqlite3_value *value, uint64_t *hash) {
    *hash = 0; /* For a value that equals no cell. */
    if (storage == SQLITE_INTEGER || storage == SQLITE_FLOAT) {
        const number key = as_number(value);
        if (key.type == SQLITE_INTEGER) *hash = fc_sql_hash_integer(key.integer);
        if (key.type == SQLITE_FLOAT) *hash = fc_sql_hash_real(key.real);
        return true;
    }
    const int type = sqlite3_value_type(value);
    if (type == storage) {
        const uint8_t *data = sqlite3_value_blob(value);
        *hash = fc_digest((fc_bytes){data, data ? (size_t)sqlite3_value_bytes(value) : 0});
    }
    return storage == SQLITE_BLOB || (type != SQLITE_INTEGER && type != SQLITE_FLOAT);
}

static bool hash_key(const fc_sql_table *table, const fc_sql_key *key, sqlite3_value **values,
                     uint64_t *hash) {
    *hash = 0;
    for (int i = 0; i < key->column_count; i++) {
        uint64_t part = FC_SQL_NULL_HASH;
        const bool seeks_null =
            (key->nulls_match >> i & 1) && sqlite3_value_type(values[i]) == SQLITE_NULL;
        if (!seeks_null && !hash_value(table->columns[key->columns[i]].storage, values[i], &part))
            return false;
        *hash = fc_random_derive(*hash, part);
    }
    return true;
}

static int compare_rows(const void *a, const void *b) {
    const uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
    return (left > right) - (left < right);
}

static int start_list(cursor *self, const fc_sql_key *key, const fc_sql_index *index,
                      sqlite3_value **arguments, size_t list_position) {
    sqlite3_value *values[FC_SQL_MAX_KEY_COLUMNS];
    memcpy(values, arguments, (size_t)key->column_count * sizeof *values);
    sqlite3_value *list = arguments[list_position], **member = &values[list_position];
    self->list.size = 0;
    int code = sqlite3_vtab_in_first(list, member);
    for (; code == SQLITE_OK; code = sqlite3_vtab_in_next(list, member)) {
        uint64_t hash;
        if (!hash_key(self->table, key, values, &hash)) return SQLITE_OK;
        for (uint32_t row = fc_sql_index_first(index, hash); row != FC_SQL_NO_ROW;
             row = fc_sql_index_next(index, row))
            *FC_PUSH(uint32_t, &self->list) = row;
    }
    if (code != SQLITE_DONE) return code;

    *FC_PUSH(uint32_t, &self->list) = FC_SQL_NO_ROW;
    qsort(self->list.data, FC_ITEM_COUNT(uint32_t, &self->list), sizeof(uint32_t), compare_rows);
    self->listed = FC_ITEMS(uint32_t, &self->list);
    self->row = *self->listed;
    self->end = FC_SQL_NO_ROW;
    return SQLITE_OK;
}

/* A key that cannot be hashed leaves the cursor as it was, ready for a whole scan. */
static int start_search(cursor *self, fc_sql_key *key, const char *dots, sqlite3_value **values) {
    if (self->table->scans_left > 0) {
        self->table->scans_left--;
        return SQLITE_OK;
    }
    const fc_sql_index *index;
    fc_error err;
    if (fc_sql_table_index(self->table, key, &index, &err) != FC_OK) {
        sqlite3_free(self->base.pVtab->zErrMsg);
        self->base.pVtab->zErrMsg = sqlite3_mprintf("%s", err.message);
        return SQLITE_ERROR;
    }
    if (dots) return start_list(self, key, index, values, strlen(dots));
    uint64_t hash;
    if (!hash_key(self->table, key, values, &hash)) return SQLITE_OK;
    self->index = index;
    self->row = fc_sql_index_first(index, hash);
    self->end = FC_SQL_NO_ROW;
    return SQLITE_OK;
}

static int start_scan(sqlite3_vtab_cursor *base, int plan, const char *operators, int count,
                      sqlite3_value **values) {
    cursor *self = (cursor *)base;
    const fc_span rows = fc_sql_table_rows(self->table);
    self->first_place = rows.first;
    self->row = 0;
    self->end = (int64_t)rows.count;
    self->step = 1;
    self->index = NULL;
    self->listed = NULL;
    if (plan >= 0)
        return start_search(self, &FC_ITEMS(fc_sql_key, &self->table->keys)[plan], operators,
                            values);
    if (count > 0 || plan == PLAN_BACKWARD)
        start_range(self, plan == PLAN_BACKWARD, operators, count, values);
    return SQLITE_OK;
}

static int advance(sqlite3_vtab_cursor *base) {
    cursor *self = (cursor *)base;
    if (self->index) {
        self->row = fc_sql_index_next(self->index, (uint32_t)self->row);
    } else if (self->listed) {
        while (*self->listed == self->row) /* Two members may have found it. */
            self->listed++;
        self->row = *self->listed;
    } else {
        self->row += self->step;
        fc_page_dropper_count(&self->table->pages, 1);
    }
    return SQLITE_OK;
}

static int is_at_end(sqlite3_vtab_cursor *base) {
    const cursor *self = (const cursor *)base;
    return self->row == self->end;
}

static int give_cell(sqlite3_vtab_cursor *base, sqlite3_context *context, int column) {
    const cursor *self = (const cursor *)base;
    fc_sql_table_give_cell(self->table, column, self->first_place + (size_t)self->row, context);
    return SQLITE_OK;
}

static int give_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid) {
    *rowid = ((const cursor *)base)->row + 1;
    return SQLITE_OK;
}

/* Without xCreate, a module is itself a table of the same name. */
static const sqlite3_module module = {
    .xConnect = connect_table,
    .xDisconnect = disconnect_table,
    .xBestIndex = plan_scan,
    .xOpen = open_cursor,
    .xClose = close_cursor,
    .xFilter = start_scan,
    .xNext = advance,
    .xEof = is_at_end,
    .xColumn = give_cell,
    .xRowid = give_rowid,
};

fc_status fc_sql_module_add(fc_sql_guard *guard, const char *name, fc_sql_table *table,
                            fc_error *err) {
    fc_buffer sql = {0};
    fc_buffer_append_text(&sql, "SELECT 1 FROM ");
    fc_sql_append_name(&sql, name);

    /* Compiling a first query makes the table declare itself, while that is still allowed. */
    sqlite3_stmt *first_use = NULL;
    int code = sqlite3_create_module(guard->db, name, &module, table);
    if (code == SQLITE_OK)
        code = sqlite3_prepare_v2(guard->db, fc_buffer_text(&sql), -1, &first_use, NULL);
    const fc_status status = code == SQLITE_OK ? FC_OK : fc_sql_guard_explain(guard, code, err);
    sqlite3_finalize(first_use);
    fc_buffer_free(&sql);
    return status == FC_ERR_COMPUTE ? FC_ERR_INPUT : status;
}
