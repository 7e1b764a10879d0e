#include "db/import_table.h"

#include "base/text.h"
#include "db/cell.h"
#include "db/import_draft.h"
#include "db/import_fields.h"
#include "formats/flat_tensor.h"
#include "types/optional.h"
#include "values/key.h"
#include "values/scalar.h"

#include <math.h>
#include <stdarg.h>
#include <strings.h>

enum { ROWS_PER_BEAT = 256, KEY_PARAMETER = 1 };

struct fc_import_table {
    const fc_import *import;
    fc_import_report *report;
    fc_sql_form form;
    fc_db_draft draft;
    sqlite3_stmt *insert;
    int64_t largest_key;
    bool *has_nan; /* For each column of a guessed type: it turned out to need a `?`. */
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
    free(table->has_nan);
    free(table);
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

fc_status fc_import_check_cell(const fc_type *type, fc_error *err) {
    const bool is_tensor = fc_type_kind_of(type) == FC_TYPE_TENSOR;
    if (!is_tensor ||
        (fc_type_rank(type) == 0 && fc_dtype_class_of(fc_type_dtype(type)) == FC_CLASS_COMPLEX))
        return fc_fail(err, FC_ERR_INPUT,
                       "a cell holds a real number, a bool, a text or a tensor, and not %s",
                       fc_type_compact(type));
    if (fc_type_dtype(type) == FC_STR) return FC_OK;
    if (fc_type_rank(type) != FC_UNKNOWN_RANK && fc_flat_tensor_open_dims(type) <= 1) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT, "a BLOB would not tell the shape of %s",
                   fc_type_compact(type));
}

static fc_status check_cells(const fc_type *type, fc_error *err) {
    if (fc_type_kind_of(type) != FC_TYPE_STRUCT) return fc_import_check_cell(type, err);
    for (size_t i = 0; i < fc_type_child_count(type); i++) {
        if (fc_import_check_cell(fc_type_child(type, i), err) == FC_OK) continue;
        const char *name = fc_type_field_name(type, i);
        if (!name) return fc_wrap(err, FC_ERR_INPUT, "column \"_%zu\"", i);
        return fc_wrap(err, FC_ERR_INPUT, "column %s", fc_quote(fc_bytes_of(name)).text);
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

/* A matrix's type does not tell of a NaN, which SQLite can hold only as NULL. */
static bool may_hold_null(const fc_import_table *table, size_t column) {
    const fc_type *type = fc_sql_column_type(&table->form, column);
    return fc_type_is_optional(type) || (!table->import->type && fc_type_rank(type) == 0 &&
                                         fc_dtype_class_of(fc_type_dtype(type)) == FC_CLASS_FLOAT);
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
    fc_buffer_append_text(sql, table->report->has_text_keys ? " TEXT PRIMARY KEY NOT NULL"
                                                            : " INTEGER PRIMARY KEY");
    for (size_t i = 0; i < form->column_count; i++) {
        char *name = fc_sql_column_name(form, i);
        fc_buffer_append_text(sql, ", ");
        fc_sql_append_name(sql, name);
        fc_buffer_printf(sql, "%s%s", declared_type(form, i),
                         may_hold_null(table, i) ? "" : " NOT NULL");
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
    char *preamble = sqlite3_mprintf("CREATE TABLE IF NOT EXISTS " FC_DB_CATALOG
                                     " (name TEXT PRIMARY KEY COLLATE NOCASE, "
                                     "format INTEGER NOT NULL, type TEXT NOT NULL);"
                                     "DROP TABLE IF EXISTS \"%w\";",
                                     import->table);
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

fc_status fc_import_table_create(fc_import_table *table, const fc_type *type, fc_dtype key_dtype,
                                 const fc_sql_form **form, fc_error *err) {
    const fc_import *import = table->import;
    table->report->type = fc_type_copy(type);
    table->report->has_text_keys = key_dtype == FC_STR;
    *form = &table->form;
    fc_status status = fc_column_check_type(type, err);
    if (status == FC_OK) status = check_cells(type, err);
    if (status == FC_OK) status = fc_sql_row_form(table->report->type, &table->form, err);
    table->has_nan = fc_alloc(table->form.column_count, sizeof *table->has_nan);
    if (status == FC_OK)
        status = fc_db_draft_open(import->db_path, import->source.pulse, &table->draft, err);
    if (status == FC_OK) status = create_table(table, err);
    return status == FC_OK ? prepare_insert(table, err) : status;
}

static fc_status check_nan(fc_import_table *table, size_t column, const fc_column *cell, size_t row,
                           fc_error *err) {
    if (fc_column_is_missing(cell, row) || fc_dtype_class_of(cell->dtype) != FC_CLASS_FLOAT ||
        fc_type_rank(cell->type) != 0 ||
        !isnan(fc_scalar_to_double(cell->dtype, fc_column_elements(cell, row))))
        return FC_OK;
    table->has_nan[column] = true;
    if (may_hold_null(table, column)) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT,
                   "SQLite cannot hold NaN, except within a tensor; as %s? it is a missing value",
                   fc_dtype_name(cell->dtype));
}

static fc_status bind_key(fc_import_table *table, const fc_column *keys, size_t row,
                          fc_error *err) {
    if (keys && (fc_column_is_missing(keys, row) || fc_key_bytes(keys, row).size == 0))
        return fc_fail(err, FC_ERR_INPUT, "the row has no key");
    if (keys && fc_dtype_class_of(keys->dtype) != FC_CLASS_SIGNED)
        return fc_db_bind_cell(table->insert, KEY_PARAMETER, keys, row, err);
    const int64_t key = keys ? fc_scalar_to_int64(keys->dtype, fc_column_elements(keys, row))
                             : (int64_t)table->report->rows;
    const bool is_first = table->report->rows == 0,
               is_largest = is_first || key > table->largest_key;
    /* For NULL, SQLite takes the largest key plus one, and appends the row without a search. */
    if (!is_first && is_largest && key - 1 == table->largest_key)
        sqlite3_bind_null(table->insert, KEY_PARAMETER);
    else
        sqlite3_bind_int64(table->insert, KEY_PARAMETER, key);
    if (is_largest) table->largest_key = key;
    return FC_OK;
}

fc_status fc_import_table_add(fc_import_table *table, const fc_column *keys, size_t key_row,
                              const fc_column *cells, size_t row, fc_error *err) {
    if (table->report->rows % ROWS_PER_BEAT == 0 && !fc_pulse_beat(table->import->source.pulse))
        return fc_fail(err, FC_ERR_STOPPED, "interrupted");
    fc_status status = bind_key(table, keys, key_row, err);
    if (status != FC_OK) return status;
    for (size_t i = 0; i < table->form.column_count; i++) {
        status = check_nan(table, i, &cells[i], row, err);
        if (status == FC_OK)
            status =
                fc_db_bind_cell(table->insert, KEY_PARAMETER + 1 + (int)i, &cells[i], row, err);
        if (status != FC_OK) return in_column(&table->form, i, status, err);
    }
    sqlite3_step(table->insert);
    const int code = sqlite3_reset(table->insert);
    if (code == SQLITE_CONSTRAINT && keys)
        return fc_fail(err, FC_ERR_INPUT, "key %s is repeated", fc_key_quote(keys, key_row).text);
    if (code != SQLITE_OK) return fc_db_draft_fail(&table->draft, err);
    table->report->rows++;
    return FC_OK;
}

/* Gives a guessed type a `?` wherever there was a NaN. The form is of no use afterwards. */
static fc_status allow_for_nan(fc_import_table *table, fc_error *err) {
    fc_fields fields = {0};
    fc_status status = FC_OK;
    for (size_t i = 0; status == FC_OK && i < table->form.column_count; i++) {
        char *name = fc_sql_column_name(&table->form, i);
        const fc_type *guessed = fc_sql_column_type(&table->form, i);
        fc_type *optional = NULL;
        if (table->has_nan[i]) {
            fc_source_remark(&table->import->source,
                             "column %s: SQLite cannot hold NaN, so it is missing",
                             fc_quote(fc_bytes_of(name)).text);
            if (!fc_type_is_optional(guessed))
                status = fc_type_new_optional(guessed, &optional, err);
        }
        fc_fields_add(&fields, name, optional ? optional : guessed);
        fc_type_free(optional);
        free(name);
    }
    fc_type_free(table->report->type);
    table->report->type = NULL;
    if (status == FC_OK) status = fc_fields_value_type(&fields, &table->report->type, err);
    fc_fields_free(&fields);
    return status;
}

/* A table that format 1 can describe is recorded so, and every release then reads it. */
static fc_status record_type(fc_import_table *table, fc_error *err) {
    const fc_import_report *report = table->report;
    const int format =
        report->has_text_keys || fc_type_has_optional(report->type) ? FC_DB_FORMAT : 1;
    char *sql =
        sqlite3_mprintf("REPLACE INTO " FC_DB_CATALOG " (name, format, type) VALUES (%Q, %d, %Q)",
                        table->import->table, format, fc_type_compact(report->type));
    if (!sql) fc_out_of_memory("a statement", 0);
    const fc_status status = fc_db_draft_execute(&table->draft, sql, err);
    sqlite3_free(sql);
    return status;
}

fc_status fc_import_table_commit(fc_import_table *table, fc_error *err) {
    sqlite3_finalize(table->insert);
    table->insert = NULL;
    if (!fc_pulse_beat(table->import->source.pulse))
        return fc_fail(err, FC_ERR_STOPPED, "interrupted");
    fc_status status = table->import->type ? FC_OK : allow_for_nan(table, err);
    if (status == FC_OK) status = record_type(table, err);
    return status == FC_OK ? fc_db_draft_commit(&table->draft, err) : status;
}
