#include "db/inspect.h"

#include "base/memory.h"
#include "base/text.h"
#include "db/db_file.h"
#include "db/import.h"
#include "db/import_fields.h"

#include <sqlite3.h>
#include <stdarg.h>

enum { SAMPLE_ROWS = 1000, LOCK_WAIT_MS = 2000 };

static fc_status fail_sqlite(sqlite3 *db, fc_error *err) {
    return fc_fail(err, FC_ERR_INPUT, "cannot be read: %s",
                   fc_quote(fc_bytes_of(sqlite3_errmsg(db))).text);
}

/* Prepares a statement written with sqlite3_mprintf's conversions, and steps to its first row. */
static int start_query(sqlite3 *db, sqlite3_stmt **query, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *sql = sqlite3_vmprintf(format, arguments);
    va_end(arguments);
    if (!sql) fc_out_of_memory("a statement", 0);
    const int code = sqlite3_prepare_v2(db, sql, -1, query, NULL);
    sqlite3_free(sql);
    return code == SQLITE_OK ? sqlite3_step(*query) : code;
}

static fc_status end_query(sqlite3 *db, sqlite3_stmt *query, int code, fc_error *err) {
    fc_status status = code == SQLITE_ROW || code == SQLITE_DONE ? FC_OK : fail_sqlite(db, err);
    sqlite3_finalize(query);
    return status;
}

static const char *get_text(sqlite3_stmt *query, int column) {
    const unsigned char *text = sqlite3_column_text(query, column);
    return text ? (const char *)text : "";
}

static fc_status find_key(sqlite3 *db, fc_db_table *table, fc_error *err) {
    sqlite3_stmt *query;
    const int code =
        start_query(db, &query,
                    "SELECT name, NOT " FC_DB_HOLDS_INTEGERS " FROM pragma_table_info(%Q) "
                    "WHERE pk > 0 GROUP BY pk > 0 HAVING count(*) = 1 "
                    "AND (" FC_DB_HOLDS_INTEGERS " OR " FC_DB_HOLDS_TEXTS ")",
                    table->name);
    if (code == SQLITE_ROW) {
        table->key_column = fc_strdup(get_text(query, 0));
        table->has_text_keys = sqlite3_column_int(query, 1);
    }
    return end_query(db, query, code, err);
}

static fc_status find_recorded_type(sqlite3 *db, fc_db_table *table, fc_error *err) {
    if (sqlite3_table_column_metadata(db, "main", FC_DB_CATALOG, NULL, NULL, NULL, NULL, NULL,
                                      NULL) != SQLITE_OK)
        return FC_OK;
    sqlite3_stmt *query;
    const int code = start_query(
        db, &query, "SELECT format, type FROM " FC_DB_CATALOG " WHERE name = %Q", table->name);
    if (code != SQLITE_ROW) return end_query(db, query, code, err);
    const int format = sqlite3_column_int(query, 0);
    fc_status status =
        format >= 1 && format <= FC_DB_FORMAT
            ? fc_wrap(err, fc_type_parse(get_text(query, 1), &table->type, err), FC_DB_CATALOG)
            : fc_fail(err, FC_ERR_INPUT, "has format %d, and this fedcast reads up to format %d",
                      format, FC_DB_FORMAT);
    sqlite3_finalize(query);
    return status;
}

/* `storages` has a bit for each storage class that the column was seen to hold. */
static void add_guessed_field(fc_fields *fields, const char *name, unsigned storages) {
    char *spelled = fc_format("%s%s",
                              storages & 1U << SQLITE_BLOB    ? "uint8[?]"
                              : storages & 1U << SQLITE_TEXT  ? "str"
                              : storages & 1U << SQLITE_FLOAT ? "float64"
                                                              : "int64",
                              storages & 1U << SQLITE_NULL ? "?" : "");
    fc_type *type;
    fc_error impossible;
    if (fc_type_parse(spelled, &type, &impossible) != FC_OK) abort();
    fc_fields_add(fields, name, type);
    fc_type_free(type);
    free(spelled);
}

static bool is_guessed_as_float(unsigned storages) {
    return (storages & (1U << SQLITE_BLOB | 1U << SQLITE_TEXT | 1U << SQLITE_FLOAT)) ==
           1U << SQLITE_FLOAT;
}

/* SQLite itself turns integers into floats in a column that is declared so. */
static bool may_hold_integers(sqlite3_stmt *query, int column) {
    const char *declared = sqlite3_column_decltype(query, column);
    return !declared ||
           (sqlite3_stricmp(declared, "REAL") != 0 && sqlite3_stricmp(declared, "FLOAT") != 0 &&
            sqlite3_stricmp(declared, "DOUBLE") != 0);
}

static bool float_would_round(sqlite3_stmt *query, int column) {
    if (sqlite3_column_type(query, column) != SQLITE_INTEGER) return false;
    const int64_t integer = sqlite3_column_int64(query, column);
    const double real = (double)integer;
    return real >= 0x1p63 || (int64_t)real != integer;
}

/* The sample will not do here: any other value that misfits the guess is refused when it is read,
 * but such an integer would be changed. Gives SQLITE_ROW if there is one. */
static int find_rounded_integer(sqlite3_stmt *query, const unsigned *storages, int width) {
    fc_buffer columns = {0};
    for (int i = 0; i < width; i++)
        if (is_guessed_as_float(storages[i]) && may_hold_integers(query, i))
            *FC_PUSH(int, &columns) = i;
    sqlite3_reset(query);
    int code = SQLITE_DONE;
    for (bool found = false; columns.size && !found && (code = sqlite3_step(query)) == SQLITE_ROW;)
        for (size_t i = 0; i < FC_ITEM_COUNT(int, &columns); i++)
            found |= float_would_round(query, FC_ITEMS(int, &columns)[i]);
    fc_buffer_free(&columns);
    return code;
}

static fc_status guess_type(sqlite3 *db, fc_db_table *table, fc_error *err) {
    sqlite3_stmt *query;
    int code = start_query(db, &query, "SELECT * FROM \"%w\"", table->name);
    if (code != SQLITE_ROW) return end_query(db, query, code, err);
    const int width = sqlite3_column_count(query);
    unsigned *storages = fc_alloc((size_t)width, sizeof *storages);
    for (int row = 0; code == SQLITE_ROW && row < SAMPLE_ROWS; row++, code = sqlite3_step(query))
        for (int i = 0; i < width; i++)
            storages[i] |= 1U << sqlite3_column_type(query, i);
    if (code == SQLITE_ROW || code == SQLITE_DONE)
        code = find_rounded_integer(query, storages, width);
    if (code != SQLITE_DONE) {
        free(storages);
        return end_query(db, query, code, err);
    }

    fc_fields fields = {0};
    for (int i = 0; i < width; i++) {
        const char *name = sqlite3_column_name(query, i);
        if (!table->key_column || strcmp(name, table->key_column) != 0)
            add_guessed_field(&fields, name, storages[i]);
    }
    fc_error unused; /* Columns whose names no type can have leave it unknown. */
    table->guessed = fc_fields_value_type(&fields, &table->type, &unused) == FC_OK;
    fc_fields_free(&fields);
    free(storages);
    return end_query(db, query, code, err);
}

static fc_status aggregate(sqlite3 *db, const fc_db_table *table, const char *function,
                           int64_t *out, fc_error *err) {
    sqlite3_stmt *query;
    const int code = strcmp(function, "count") == 0
                         ? start_query(db, &query, "SELECT count(*) FROM \"%w\"", table->name)
                         : start_query(db, &query, "SELECT %s(\"%w\") FROM \"%w\"", function,
                                       table->key_column, table->name);
    if (code == SQLITE_ROW) *out = sqlite3_column_int64(query, 0);
    return end_query(db, query, code, err);
}

static fc_status describe(sqlite3 *db, bool measure, fc_db_table *table, fc_error *err) {
    fc_status status = find_key(db, table, err);
    if (status == FC_OK) status = find_recorded_type(db, table, err);
    if (status == FC_OK && !table->type) status = guess_type(db, table, err);
    if (status != FC_OK || !measure) return status;
    status = aggregate(db, table, "count", &table->rows, err);
    if (status != FC_OK || !table->key_column || table->has_text_keys) return status;
    status = aggregate(db, table, "min", &table->min_key, err);
    return status == FC_OK ? aggregate(db, table, "max", &table->max_key, err) : status;
}

static fc_status list_tables(sqlite3 *db, fc_db_tables *out, fc_error *err) {
    sqlite3_stmt *query;
    fc_buffer tables = {0};
    int code = start_query(db, &query,
                           "SELECT name FROM sqlite_schema WHERE type = 'table' AND rootpage > 0 "
                           "AND name NOT GLOB 'sqlite_*' AND name != %Q ORDER BY name",
                           FC_DB_CATALOG);
    for (; code == SQLITE_ROW; code = sqlite3_step(query))
        *FC_PUSH(fc_db_table, &tables) = (fc_db_table){.name = fc_strdup(get_text(query, 0))};
    *out = (fc_db_tables){FC_ITEMS(fc_db_table, &tables), FC_ITEM_COUNT(fc_db_table, &tables)};
    return end_query(db, query, code, err);
}

fc_status fc_db_inspect(const char *path, bool measure, fc_db_tables *out, fc_error *err) {
    *out = (fc_db_tables){0};
    /* SQLite would take a name that starts with "file:" for a URI. */
    char *plain = fc_format("%s%s", *path == '/' ? "" : "./", path);
    sqlite3 *db;
    const int code = sqlite3_open_v2(plain, &db, SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX, NULL);
    free(plain);
    fc_status status = code == SQLITE_OK ? FC_OK : fail_sqlite(db, err);
    if (status == FC_OK) {
        sqlite3_busy_timeout(db, LOCK_WAIT_MS);
        sqlite3_db_config(db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
        status = list_tables(db, out, err);
    }
    for (size_t i = 0; i < out->count && status == FC_OK; i++)
        status = fc_wrap(err, describe(db, measure, &out->items[i], err), "table %s",
                         fc_quote(fc_bytes_of(out->items[i].name)).text);
    sqlite3_close(db);
    return fc_wrap(err, status, "%s", path);
}

void fc_db_tables_free(fc_db_tables *tables) {
    for (size_t i = 0; i < tables->count; i++) {
        free(tables->items[i].name);
        free(tables->items[i].key_column);
        fc_type_free(tables->items[i].type);
    }
    free(tables->items);
    *tables = (fc_db_tables){0};
}
