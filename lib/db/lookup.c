#include "db/db_file.h"

#include "base/text.h"
#include "db/import.h"
#include "engine/sql/meter.h"
#include "engine/sql/reader.h"
#include "values/key.h"
#include "values/scalar.h"

#include <assert.h>
#include <inttypes.h>

/* The blob reader has to find its column first, and is left alone once it misses most keys. */
enum { LEAST_KEYS_FOR_BLOB_READER = 32, SPARE_MISSES = 16, KEYS_PER_BEAT = 256 };

struct fc_lookup {
    fc_server_db *db;
    fc_sql_guard *guard;
    const fc_select_spec *spec;
    fc_sql_reader *reader;
    sqlite3_stmt *by_key;
    sqlite3_stmt *largest_key; /* Only for a table. */
    bool converts_keys;        /* They are texts, and the table's are integers. */
    fc_calls bounds;
};

/* Quoted names of a table's columns. */
typedef struct table_columns {
    fc_buffer key, value;
    size_t key_count, other_count;
    bool key_is_integer, key_is_text, key_is_binary, has_value;
} table_columns;

static bool compares_bytes(sqlite3 *db, const char *table, const char *column) {
    const char *collation = NULL;
    sqlite3_table_column_metadata(db, NULL, table, column, NULL, &collation, NULL, NULL, NULL);
    return !collation || sqlite3_stricmp(collation, "BINARY") == 0;
}

static void note_column(table_columns *columns, const char *table, sqlite3_stmt *row) {
    const char *name = (const char *)sqlite3_column_text(row, 0);
    if (sqlite3_column_int(row, 1)) {
        columns->key_count++;
        columns->key_is_integer = sqlite3_column_int(row, 2);
        columns->key_is_text = !columns->key_is_integer && sqlite3_column_int(row, 3);
        columns->key_is_binary = compares_bytes(sqlite3_db_handle(row), table, name);
        fc_sql_append_name(&columns->key, name);
        return;
    }
    columns->other_count++;
    if (columns->has_value) return;
    columns->has_value = sqlite3_stricmp(name, "value") == 0;
    columns->value.size = 0;
    fc_sql_append_name(&columns->value, name);
}

static fc_status describe_table(fc_sql_guard *guard, const char *table, table_columns *columns,
                                fc_error *err) {
    sqlite3_stmt *rows = NULL;
    guard->confined = false;
    int code = sqlite3_prepare_v2(guard->db,
                                  "SELECT name, pk, " FC_DB_HOLDS_INTEGERS ", " FC_DB_HOLDS_TEXTS
                                  " FROM pragma_table_xinfo(?)",
                                  -1, &rows, NULL);
    if (code == SQLITE_OK) {
        sqlite3_bind_text(rows, 1, table, -1, SQLITE_STATIC);
        while ((code = sqlite3_step(rows)) == SQLITE_ROW)
            note_column(columns, table, rows);
    }
    const fc_status status = code == SQLITE_DONE ? FC_OK : fc_sql_guard_explain(guard, code, err);
    sqlite3_finalize(rows);
    guard->confined = true;
    if (status != FC_OK) return status;

    if (columns->key_count + columns->other_count == 0)
        return fc_fail(err, FC_ERR_INPUT, "there is no such table");
    return FC_OK;
}

/* An integer would miss the text "007", and might then get the default unnoticed. */
static fc_status check_key(const table_columns *columns, const fc_select_spec *spec,
                           fc_error *err) {
    const fc_dtype dtype = spec->key_dtype;
    if (columns->key_count != 1 || !(columns->key_is_integer || columns->key_is_text))
        return fc_fail(err, FC_ERR_INPUT,
                       "it has no %s primary key: give it one, or look up with a query",
                       dtype == FC_STR ? "text" : "integer");
    if (spec->table && columns->key_is_text && !columns->key_is_binary)
        return fc_fail(err, FC_ERR_INPUT,
                       "its key has a collation under which several texts are one row, and "
                       "write_back would train each of them apart: make the key COLLATE BINARY");
    if (!columns->key_is_text || dtype == FC_STR) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT,
                   "it has no integer primary key, but one of texts: let client_keys give str[?], "
                   "or import it with --key-type int64");
}

static fc_status append_selection(const fc_sql_form *form, table_columns *columns, fc_buffer *sql,
                                  fc_error *err) {
    if (!form->has_fields) {
        if (!columns->has_value && columns->other_count != 1)
            return fc_fail(err, FC_ERR_INPUT,
                           "%s needs a column named \"value\", or just one beside the key",
                           fc_type_compact(form->row_type));
        fc_buffer_append_text(sql, fc_buffer_text(&columns->value));
        return FC_OK;
    }
    for (size_t i = 0; i < form->column_count; i++) {
        char *name = fc_sql_column_name(form, i);
        if (i) fc_buffer_append_text(sql, ", ");
        fc_sql_append_name(sql, name);
        free(name);
    }
    return FC_OK;
}

static fc_status prepare_table(fc_lookup *lookup, const fc_sql_form *form, const char *table,
                               fc_error *err) {
    table_columns columns = {0};
    fc_buffer sql = {0}, name = {0};
    fc_status status = describe_table(lookup->guard, table, &columns, err);
    if (status == FC_OK) status = check_key(&columns, lookup->spec, err);
    if (status != FC_OK) goto done;
    lookup->converts_keys = lookup->spec->key_dtype == FC_STR && columns.key_is_integer;
    fc_sql_append_name(&name, table);
    const char *from = fc_buffer_text(&name), *key = fc_buffer_text(&columns.key);

    fc_buffer_append_text(&sql, "SELECT ");
    status = append_selection(form, &columns, &sql, err);
    if (status != FC_OK) goto done;
    fc_buffer_printf(&sql, " FROM %s WHERE %s = :key", from, key);
    status = fc_sql_guard_prepare(lookup->guard, fc_buffer_text(&sql), &lookup->by_key, err);
    if (status != FC_OK) goto done;

    /* Only a rowid is sure to be an integer; texts, which sort last, are beyond the bound. */
    sql.size = 0;
    fc_buffer_printf(&sql, "SELECT max(%s) FROM %s WHERE %s BETWEEN 0 AND %" PRId64, key, from, key,
                     INT64_MAX);
    status = fc_sql_guard_prepare(lookup->guard, fc_buffer_text(&sql), &lookup->largest_key, err);
done:
    fc_buffer_free(&sql);
    fc_buffer_free(&name);
    fc_buffer_free(&columns.key);
    fc_buffer_free(&columns.value);
    return fc_wrap(err, status, "table %s", fc_quote(fc_bytes_of(table)).text);
}

static fc_status prepare_query(fc_lookup *lookup, const char *query, fc_error *err) {
    const fc_status status = fc_sql_guard_prepare(lookup->guard, query, &lookup->by_key, err);
    if (status != FC_OK) return status;
    if (sqlite3_bind_parameter_count(lookup->by_key) != 1 ||
        sqlite3_bind_parameter_index(lookup->by_key, ":key") != 1)
        return fc_fail(err, FC_ERR_INPUT, "the query must use :key, and no other variable");
    return FC_OK;
}

fc_status fc_lookup_open_reinterpreting(fc_server_db *db, const fc_select_spec *spec,
                                        fc_lookup **out, fc_error *err) {
    const char *query = spec->lookup_query, *table = spec->lookup_table;
    assert(!query != !table);
    fc_lookup *lookup = fc_alloc(1, sizeof *lookup);
    lookup->db = db;
    lookup->guard = fc_server_db_guard(db);
    lookup->guard->compiled_bytes = 0;
    lookup->spec = spec;

    fc_sql_form form;
    fc_status status = fc_sql_row_form(spec->slice_type, &form, err);
    if (status == FC_OK)
        status =
            table ? prepare_table(lookup, &form, table, err) : prepare_query(lookup, query, err);
    if (status == FC_OK) status = fc_sql_reader_new(&form, lookup->by_key, &lookup->reader, err);
    if (status == FC_OK) {
        *out = lookup;
        return FC_OK;
    }
    *out = NULL;
    fc_lookup_close(lookup);
    return fc_wrap(err, status == FC_ERR_UNEQUIPPED ? status : FC_ERR_INPUT, "%s",
                   fc_server_db_path(db));
}

fc_status fc_db_read_recorded_type(sqlite3 *db, const char *table, fc_type **type, fc_error *err) {
    sqlite3_stmt *query = NULL;
    fc_status status = FC_OK;
    if (sqlite3_prepare_v2(db, "SELECT type FROM " FC_DB_CATALOG " WHERE name = ?", -1, &query,
                           NULL) == SQLITE_OK &&
        sqlite3_bind_text(query, 1, table, -1, SQLITE_STATIC) == SQLITE_OK &&
        sqlite3_step(query) == SQLITE_ROW && sqlite3_column_type(query, 0) == SQLITE_TEXT)
        status = fc_type_parse((const char *)sqlite3_column_text(query, 0), type, err);
    sqlite3_finalize(query);
    return fc_wrap(err, status, FC_DB_CATALOG);
}

/* A BLOB does not show its dtype. A vector of uint8 is plain bytes, which may hold any. */
static fc_status check_dtype(const fc_sql_form *recorded, const char *column, const fc_type *wanted,
                             fc_error *err) {
    for (size_t i = 0; i < recorded->column_count; i++) {
        const fc_type *stored = fc_sql_column_type(recorded, i);
        const fc_dtype dtype = fc_type_dtype(stored);
        if (!fc_sql_column_is_blob(recorded, i) || dtype == fc_type_dtype(wanted) ||
            (dtype == FC_UINT8 && fc_type_rank(stored) == 1))
            continue;
        char *name = fc_sql_column_name(recorded, i);
        const bool is_read = sqlite3_stricmp(name, column) == 0;
        free(name);
        if (is_read)
            return fc_fail(err, FC_ERR_INPUT,
                           "column %s was imported as %s, but the job reads %s: import it again, "
                           "with --replace and the job's dtypes in --type",
                           fc_quote(fc_bytes_of(column)).text, fc_type_compact(stored),
                           fc_type_compact(wanted));
    }
    return FC_OK;
}

/* Does nothing unless the statement's column at `position` is one of an imported table. */
static fc_status check_origin(const fc_lookup *lookup, int position, const fc_type *wanted,
                              fc_error *err) {
    const char *table = sqlite3_column_table_name(lookup->by_key, position);
    if (!table) return FC_OK;
    fc_type *type = NULL;
    fc_sql_form recorded;
    lookup->guard->confined = false;
    fc_status status = fc_db_read_recorded_type(lookup->guard->db, table, &type, err);
    lookup->guard->confined = true;
    if (status == FC_OK && type) status = fc_sql_row_form(type, &recorded, err);
    if (status == FC_OK && type)
        status = check_dtype(&recorded, sqlite3_column_origin_name(lookup->by_key, position),
                             wanted, err);
    fc_type_free(type);
    return fc_wrap(err, status, "table %s", fc_quote(fc_bytes_of(table)).text);
}

static fc_status check_dtypes(const fc_lookup *lookup, fc_error *err) {
    fc_sql_form wanted;
    fc_status status = fc_sql_row_form(lookup->spec->slice_type, &wanted, err);
    for (size_t i = 0; status == FC_OK && i < wanted.column_count; i++) {
        if (fc_sql_column_is_blob(&wanted, i))
            status = check_origin(lookup, fc_sql_reader_position(lookup->reader, i),
                                  fc_sql_column_type(&wanted, i), err);
    }
    return status;
}

fc_status fc_lookup_open(fc_server_db *db, const fc_select_spec *spec, fc_lookup **out,
                         fc_error *err) {
    fc_status status = fc_lookup_open_reinterpreting(db, spec, out, err);
    if (status != FC_OK) return status;
    status = check_dtypes(*out, err);
    if (status == FC_OK) return FC_OK;
    fc_lookup_close(*out);
    *out = NULL;
    return fc_wrap(err, status, "%s", fc_server_db_path(db));
}

void fc_lookup_close(fc_lookup *lookup) {
    if (!lookup) return;
    sqlite3_finalize(lookup->by_key);
    sqlite3_finalize(lookup->largest_key);
    fc_sql_reader_free(lookup->reader);
    free(lookup);
}

const char *fc_lookup_column_name(const fc_lookup *lookup, size_t cell) {
    return sqlite3_column_name(lookup->by_key, (int)cell);
}

void fc_lookup_set_bounds(fc_lookup *lookup, const fc_calls *calls) {
    lookup->bounds = *calls;
}

void fc_lookup_add_versions(const fc_lookup *lookup, fc_versions *versions) {
    const bool only_reads_a_table = lookup->largest_key != NULL;
    if (!only_reads_a_table) fc_sql_guard_add_versions(lookup->guard, versions);
}

fc_status fc_lookup_max_key(fc_lookup *lookup, int32_t *max_key, fc_error *err) {
    sqlite3_stmt *largest = lookup->largest_key;
    *max_key = -1;
    if (!largest) return fc_fail(err, FC_ERR_INPUT, "a lookup by query needs a max_key");
    fc_status status = fc_server_db_begin(lookup->db, (fc_pulse){0}, err);
    if (status == FC_OK) {
        const int code = sqlite3_step(largest);
        if (code != SQLITE_ROW)
            status = fc_sql_guard_explain(lookup->guard, code, err);
        else if (sqlite3_column_type(largest, 0) != SQLITE_NULL)
            *max_key = (int32_t)FC_MIN(sqlite3_column_int64(largest, 0), INT32_MAX);
        sqlite3_reset(largest);
    }
    return fc_server_db_end(lookup->db, status, err);
}

static fc_status bind_key(sqlite3_stmt *query, fc_dtype dtype, fc_bytes key, fc_error *err) {
    const int code = dtype == FC_STR
                         ? sqlite3_bind_text64(query, 1, key.size ? (const char *)key.data : "",
                                               key.size, SQLITE_STATIC, SQLITE_UTF8)
                         : sqlite3_bind_int64(query, 1, fc_scalar_to_int64(dtype, key.data));
    return code == SQLITE_OK ? FC_OK : fc_fail(err, FC_ERR_COMPUTE, "%s", sqlite3_errstr(code));
}

/* SQLITE_ROW if the bound key has a row, SQLITE_DONE if it has none, or else the query's fault. */
static int probe(fc_lookup *lookup) {
    fc_sql_guard_begin_call(lookup->guard);
    const int code = sqlite3_step(lookup->by_key);
    sqlite3_reset(lookup->by_key);
    return code;
}

/* SQLite finds the row 7 by "007" and "7.0" too, which may or may not be what is meant. */
static fc_status check_spelling(fc_lookup *lookup, fc_bytes key, fc_error *err) {
    bool is_plain = key.size > 0;
    const size_t first = is_plain && key.data[0] == '-';
    for (size_t i = first; is_plain && i < key.size; i++)
        is_plain = key.data[i] <= '9' && key.data[i] >= (i == first && key.size > 1 ? '1' : '0');
    if (is_plain || probe(lookup) != SQLITE_ROW) return FC_OK;
    return fc_fail(err, FC_ERR_COMPUTE,
                   "the table has this key only as an integer, which is spelled otherwise; to tell "
                   "spellings apart, import it with --key-type str");
}

static fc_status read_row(fc_lookup *lookup, fc_column *values, fc_error *err) {
    const size_t rows = values->rows;
    fc_sql_guard_begin_call(lookup->guard);
    const fc_status status =
        fc_sql_reader_read(lookup->reader, lookup->guard, lookup->by_key, values, err);
    if (status != FC_OK) fc_column_truncate(values, rows);
    if (lookup->guard->budget.overrun) {
        fc_budget_give_back(values);
        return status;
    }
    const fc_column *fallback = lookup->spec->default_slice;
    if (status != FC_ERR_COMPUTE || !fallback || probe(lookup) != SQLITE_DONE) return status;
    fc_column_append(values, fallback, 0, 1);
    return FC_OK;
}

static fc_status fetch_key(fc_lookup *lookup, const fc_column *keys, size_t index,
                           fc_column *values, fc_error *err) {
    const fc_bytes key = fc_key_bytes(keys, index);
    fc_status status = bind_key(lookup->by_key, keys->dtype, key, err);
    if (status == FC_OK && lookup->converts_keys) status = check_spelling(lookup, key, err);
    if (status == FC_OK) status = read_row(lookup, values, err);
    if (status != FC_OK) fc_error_prefix(err, "key %s", fc_key_quote(keys, index).text);
    return status;
}

/* Starts as {0} where SQLite is to read every row. */
typedef struct short_cut {
    fc_blob_reader *reader;
    fc_blob_column column;
    size_t hits, misses;
} short_cut;

/* Whether any BLOB of the right size is a row, just as it is. */
static bool takes_any_blob(const fc_column *values) {
    return values->kind == FC_TYPE_TENSOR && fc_type_rank(values->type) != 0 && !values->ragged &&
           values->dtype != FC_STR && values->dtype != FC_BOOL;
}

static short_cut find_short_cut(fc_lookup *lookup, const fc_column *keys, const fc_column *values) {
    const char *table = lookup->spec->lookup_table;
    if (!table || keys->rows < LEAST_KEYS_FOR_BLOB_READER || keys->dtype == FC_STR ||
        !takes_any_blob(values))
        return (short_cut){0};
    short_cut cut = {.reader = fc_server_db_blob_reader(lookup->db)};
    lookup->guard->confined = false;
    const bool is_found =
        cut.reader &&
        fc_blob_reader_find_column(cut.reader, table, fc_lookup_column_name(lookup, 0),
                                   values->row_elements * values->element_size, &cut.column);
    lookup->guard->confined = true;
    return is_found ? cut : (short_cut){0};
}

static bool take_short_cut(short_cut *cut, const fc_column *keys, size_t index, fc_column *values) {
    if (!cut->reader || cut->misses > cut->hits + SPARE_MISSES) return false;
    const int64_t key = fc_scalar_to_int64(keys->dtype, fc_key_bytes(keys, index).data);
    const uint8_t *blob = fc_blob_reader_read(cut->reader, &cut->column, key);
    *(blob ? &cut->hits : &cut->misses) += 1;
    if (!blob) return false;
    fc_buffer_append(&values->data, blob, cut->column.size);
    fc_column_end_row(values);
    return true;
}

/* SQLite beats the pulse only while it reads rows itself. A beat may use it for work of its own. */
static fc_status beat(fc_pulse pulse, fc_error *err) {
    fc_budget *budget = fc_sql_meter_swap(NULL);
    const bool goes_on = fc_pulse_beat(pulse);
    fc_sql_meter_swap(budget);
    return goes_on ? FC_OK : fc_fail(err, FC_ERR_STOPPED, "the lookup was stopped");
}

fc_status fc_lookup_fetch(fc_lookup *lookup, const fc_column *keys, fc_pulse pulse,
                          fc_column *values, fc_failures *failures, fc_error *err) {
    const size_t rows = values->rows;
    fc_failures found = {0};
    fc_error cause;
    fc_status status = fc_server_db_begin(lookup->db, pulse, &cause);
    short_cut cut = status == FC_OK ? find_short_cut(lookup, keys, values) : (short_cut){0};
    fc_sql_guard_set_bounds(lookup->guard, &lookup->bounds);
    for (size_t i = 0; status == FC_OK && i < keys->rows; i++) {
        if (!take_short_cut(&cut, keys, i, values))
            status = fetch_key(lookup, keys, i, values, &cause);
        else if (cut.hits % KEYS_PER_BEAT == 0)
            status = beat(pulse, &cause);
        if (status != FC_ERR_COMPUTE) continue;
        fc_failures_add(&found, i, cause.message);
        status = FC_OK;
    }
    fc_sql_guard_lift_bounds(lookup->guard);
    status = fc_server_db_end(lookup->db, status, &cause);

    for (size_t i = 0; status == FC_OK && i < found.count; i++)
        fc_failures_add(failures, fc_failures_position(&found, i), fc_failures_cause(&found, i));
    fc_failures_free(&found);
    if (status == FC_OK) return FC_OK;
    fc_column_truncate(values, rows);
    return fc_fail(err, status, "%s", cause.message);
}
