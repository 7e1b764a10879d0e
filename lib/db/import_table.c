#include "db/import_table.h"

#include "base/text.h"
#include "db/import_draft.h"
#include "formats/flat_tensor.h"
#include "values/scalar.h"

#include <inttypes.h>
#include <math.h>
#include <strings.h>

enum { ROWS_PER_BEAT = 256, KEY_PARAMETER = 1 };

struct fc_import_table {
    const fc_import *import;
    fc_import_report *report;
    fc_sql_form form;
    fc_db_draft draft;
    sqlite3_stmt *insert;
    double largest_key;
};

fc_import_table *fc_import_table_new(const fc_import *import, fc_import_report *report) {
    fc_import_table *table = fc_alloc(1, sizeof *table);
    table->import = import;
    table->report = report;
    return table;
}

void fc_import_table_free(fc_import_table *table) {
    sqlite3_finalize(table->insert);
    fc_db_draft_close(&table->draft);
    free(table);
}

fc_status fc_import_table_commit(fc_import_table *table, fc_error *err) {
    sqlite3_finalize(table->insert);
    table->insert = NULL;
    if (!fc_pulse_beat(table->import->pulse)) return fc_fail(err, FC_ERR_STOPPED, "interrupted");
    return fc_db_draft_commit(&table->draft, err);
}

void fc_import_table_expect(fc_import_table *table, uint64_t total_rows) {
    table->report->total_rows = total_rows;
}

static fc_status in_column(const fc_sql_form *form, size_t column, fc_status status,
                           fc_error *err) {
    if (status == FC_OK) return FC_OK;
    char *name = fc_sql_column_name(form, column);
    fc_error_prefix(err, "column %s", fc_quote(fc_bytes_of(name)).text);
    free(name);
    return status;
}

static fc_status check_shapes(const fc_sql_form *form, fc_error *err) {
    for (size_t i = 0; i < form->column_count; i++) {
        const fc_type *type = fc_sql_column_type(form, i);
        if (fc_type_rank(type) != FC_UNKNOWN_RANK && fc_flat_tensor_open_dims(type) <= 1) continue;
        fc_error_set(err, "a BLOB would not tell the shape of %s", fc_type_compact(type));
        return in_column(form, i, FC_ERR_INPUT, err);
    }
    return FC_OK;
}

static const char *declared_type(const fc_sql_form *form, size_t column) {
    if (fc_sql_column_is_blob(form, column)) return " BLOB";
    switch (fc_dtype_class_of(fc_type_dtype(fc_sql_column_type(form, column)))) {
    case FC_CLASS_TEXT: return " TEXT";
    case FC_CLASS_FLOAT: return ""; /* A REAL column would turn -0.0 into 0.0. */
    default: return " INTEGER";
    }
}

static bool has_column(const fc_sql_form *form, const char *wanted) {
    bool found = false;
    for (size_t i = 0; i < form->column_count && !found; i++) {
        char *name = fc_sql_column_name(form, i);
        found = strcasecmp(name, wanted) == 0;
        free(name);
    }
    return found;
}

static void append_definition(const fc_import_table *table, fc_buffer *sql) {
    const fc_sql_form *form = &table->form;
    fc_buffer key = {0};
    fc_buffer_append_text(&key, table->import->key_column ? table->import->key_column : "key");
    while (has_column(form, fc_buffer_text(&key)))
        fc_buffer_append_text(&key, "_");

    fc_buffer_append_text(sql, "CREATE TABLE ");
    fc_sql_append_name(sql, table->import->table);
    fc_buffer_append_text(sql, " (");
    fc_sql_append_name(sql, fc_buffer_text(&key));
    fc_buffer_append_text(sql, " INTEGER PRIMARY KEY");
    for (size_t i = 0; i < form->column_count; i++) {
        char *name = fc_sql_column_name(form, i);
        fc_buffer_append_text(sql, ", ");
        fc_sql_append_name(sql, name);
        fc_buffer_printf(sql, "%s NOT NULL", declared_type(form, i));
        free(name);
    }
    fc_buffer_append_text(sql, ");");
    fc_buffer_free(&key);
}

static fc_status create_table(fc_import_table *table, fc_error *err) {
    const fc_import *import = table->import;
    if (!import->replace &&
        sqlite3_table_column_metadata(table->draft.db, "main", import->table, NULL, NULL, NULL,
                                      NULL, NULL, NULL) == SQLITE_OK)
        return fc_fail(err, FC_ERR_INPUT,
                       "%s already has a table %s; pass --replace, or another --table",
                       import->db_path, fc_quote(fc_bytes_of(import->table)).text);
    char *preamble = sqlite3_mprintf(
        "CREATE TABLE IF NOT EXISTS " FC_DB_CATALOG " (name TEXT PRIMARY KEY COLLATE NOCASE, "
        "format INTEGER NOT NULL, type TEXT NOT NULL);"
        "REPLACE INTO " FC_DB_CATALOG " (name, format, type) VALUES (%Q, %d, %Q);"
        "DROP TABLE IF EXISTS \"%w\";",
        import->table, FC_DB_FORMAT, fc_type_compact(table->report->type), import->table);
    if (!preamble) fc_out_of_memory("a statement", 0);
    fc_buffer sql = {0};
    fc_buffer_append_text(&sql, preamble);
    append_definition(table, &sql);
    fc_status status = fc_db_draft_execute(&table->draft, fc_buffer_text(&sql), err);
    fc_buffer_free(&sql);
    sqlite3_free(preamble);
    return status;
}

static fc_status prepare_insert(fc_import_table *table, fc_error *err) {
    fc_buffer sql = {0};
    fc_buffer_append_text(&sql, "INSERT INTO ");
    fc_sql_append_name(&sql, table->import->table);
    fc_buffer_append_text(&sql, " VALUES (?");
    for (size_t i = 0; i < table->form.column_count; i++)
        fc_buffer_append_text(&sql, ", ?");
    fc_buffer_append_text(&sql, ")");
    const int code =
        sqlite3_prepare_v2(table->draft.db, fc_buffer_text(&sql), -1, &table->insert, NULL);
    fc_buffer_free(&sql);
    return code == SQLITE_OK ? FC_OK : fc_db_draft_fail(&table->draft, err);
}

fc_status fc_import_table_create(fc_import_table *table, const fc_type *type,
                                 const fc_sql_form **form, fc_error *err) {
    const fc_import *import = table->import;
    table->report->type = fc_type_copy(type);
    *form = &table->form;
    fc_status status = fc_column_check_type(type, err);
    if (status == FC_OK) status = fc_sql_row_form(table->report->type, &table->form, err);
    if (status == FC_OK) status = check_shapes(&table->form, err);
    if (status == FC_OK)
        status = fc_db_draft_open(import->db_path, import->pulse, &table->draft, err);
    if (status == FC_OK) status = create_table(table, err);
    return status == FC_OK ? prepare_insert(table, err) : status;
}

/* SQLite takes a null pointer for NULL, even with a size of 0. */
static const void *never_null(const void *data) {
    return data ? data : "";
}

static fc_status check_bound(int code, fc_error *err) {
    return code == SQLITE_OK ? FC_OK : fc_fail(err, FC_ERR_INPUT, "%s", sqlite3_errstr(code));
}

static fc_status bind_number(sqlite3_stmt *insert, int parameter, fc_dtype dtype,
                             const void *element, fc_error *err) {
    switch (fc_dtype_class_of(dtype)) {
    case FC_CLASS_FLOAT: {
        const double value = fc_scalar_to_double(dtype, element);
        if (isnan(value))
            return fc_fail(err, FC_ERR_INPUT, "SQLite cannot hold NaN, except within a tensor");
        return check_bound(sqlite3_bind_double(insert, parameter, value), err);
    }
    case FC_CLASS_UNSIGNED: {
        const uint64_t value = fc_scalar_to_uint64(dtype, element);
        if (value > INT64_MAX)
            return fc_fail(err, FC_ERR_INPUT, "SQLite cannot hold %" PRIu64, value);
        return check_bound(sqlite3_bind_int64(insert, parameter, (int64_t)value), err);
    }
    default:
        return check_bound(
            sqlite3_bind_int64(insert, parameter, fc_scalar_to_int64(dtype, element)), err);
    }
}

static fc_status bind_cell(sqlite3_stmt *insert, int parameter, const fc_column *cell, size_t row,
                           fc_error *err) {
    if (cell->dtype == FC_STR) {
        const fc_bytes text = fc_column_text(cell, row);
        return check_bound(sqlite3_bind_text64(insert, parameter, never_null(text.data), text.size,
                                               SQLITE_STATIC, SQLITE_UTF8),
                           err);
    }
    const void *elements = fc_column_elements(cell, row);
    if (fc_type_rank(cell->type) == 0)
        return bind_number(insert, parameter, cell->dtype, elements, err);
    const size_t size = fc_column_span(cell, row).count * fc_dtype_size(cell->dtype);
    return check_bound(
        sqlite3_bind_blob64(insert, parameter, never_null(elements), size, SQLITE_STATIC), err);
}

fc_status fc_import_table_add(fc_import_table *table, const fc_column *keys, const fc_column *cells,
                              size_t row, fc_error *err) {
    if (table->report->rows % ROWS_PER_BEAT == 0 && !fc_pulse_beat(table->import->pulse))
        return fc_fail(err, FC_ERR_STOPPED, "interrupted");
    /* A double holds every valid key exactly, whatever its dtype. */
    const double key = keys ? fc_scalar_to_double(keys->dtype, fc_column_elements(keys, row))
                            : (double)table->report->rows;
    if (key < 0 || key > INT32_MAX)
        return fc_fail(err, FC_ERR_INPUT, "key %.0f is not in [0, %" PRId32 "]", key, INT32_MAX);

    /* For NULL, SQLite takes the largest key plus one, and appends the row without a search. */
    if (table->report->rows > 0 && key == table->largest_key + 1)
        sqlite3_bind_null(table->insert, KEY_PARAMETER);
    else
        sqlite3_bind_int(table->insert, KEY_PARAMETER, (int)key);
    table->largest_key = FC_MAX(table->largest_key, key);
    for (size_t i = 0; i < table->form.column_count; i++) {
        fc_status status =
            bind_cell(table->insert, KEY_PARAMETER + 1 + (int)i, &cells[i], row, err);
        if (status != FC_OK) return in_column(&table->form, i, status, err);
    }
    sqlite3_step(table->insert);
    const int code = sqlite3_reset(table->insert);
    if (code == SQLITE_CONSTRAINT) return fc_fail(err, FC_ERR_INPUT, "key %.0f is repeated", key);
    if (code != SQLITE_OK) return fc_db_draft_fail(&table->draft, err);
    table->report->rows++;
    return FC_OK;
}
