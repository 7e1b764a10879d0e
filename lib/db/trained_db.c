#include "db/trained_db.h"

#include "db/cell.h"
#include "db/db_file.h"
#include "db/import.h"
#include "db/import_draft.h"
#include "db/import_fields.h"
#include "engine/sql/form.h"
#include "types/optional.h"
#include "values/column_codec.h"
#include "values/key.h"
#include "values/scalar.h"

#include <math.h>
#include <stdarg.h>

enum { KEY_PARAMETER = 1, ROWS_PER_BEAT = 256 };

/* What SQLite turns a value into, by its column's declared type. NUMERIC acts as INTEGER does. */
typedef enum affinity { KEEPS_ALL, PREFERS_INTEGERS, PREFERS_TEXTS, PREFERS_REALS } affinity;

typedef struct trained_column {
    char *name;
    affinity affinity;
    bool refuses_null;
} trained_column;

typedef struct table_layout {
    const fc_select_spec *spec;
    fc_sql_form form;
    char *key;
    trained_column *columns; /* One for each of the form's. */
} table_layout;

struct fc_trained_db {
    fc_server_db *original;
    fc_db_draft draft;
    fc_pulse pulse;
    uint64_t rows;

    table_layout layout;
    sqlite3_stmt *update, *insert;
    fc_column *key, *row;
};

static const char list_columns[] =
    "SELECT name, pk, \"notnull\", dflt_value IS NULL, hidden, CASE"
    " WHEN " FC_DB_HOLDS_INTEGERS " THEN 1 WHEN " FC_DB_HOLDS_TEXTS " THEN 2"
    " WHEN upper(type) IN ('', 'ANY') OR upper(type) GLOB '*BLOB*' THEN 0"
    " WHEN upper(type) GLOB '*REAL*' OR upper(type) GLOB '*FLOA*' OR upper(type) GLOB '*DOUB*'"
    " THEN 3 ELSE 1 END FROM pragma_table_xinfo(?)";
enum { NAME, IS_KEY, REFUSES_NULL, LACKS_DEFAULT, IS_GENERATED, AFFINITY };

static void free_layout(table_layout *layout) {
    for (size_t i = 0; layout->columns && i < layout->form.column_count; i++)
        free(layout->columns[i].name);
    free(layout->columns);
    free(layout->key);
    *layout = (table_layout){0};
}

static trained_column *find_column(const table_layout *layout, const char *name) {
    for (size_t i = 0; i < layout->form.column_count; i++) {
        if (sqlite3_stricmp(layout->columns[i].name, name) == 0) return &layout->columns[i];
    }
    return NULL;
}

/* Only a lookup with a default can train a key that the table lacks. */
static fc_status note_column(table_layout *layout, sqlite3_stmt *about, fc_error *err) {
    const char *name = (const char *)sqlite3_column_text(about, NAME);
    const fc_quoted quoted = fc_quote(fc_bytes_of(name));
    const bool is_key = sqlite3_column_int(about, IS_KEY);
    const bool is_generated = sqlite3_column_int(about, IS_GENERATED);
    const bool adds_rows = layout->spec->default_slice != NULL;
    const trained_column found = {.affinity = (affinity)sqlite3_column_int(about, AFFINITY),
                                  .refuses_null = sqlite3_column_int(about, REFUSES_NULL)};
    trained_column *trained = find_column(layout, name);
    if (is_key) layout->key = fc_strdup(name);
    if (trained && (is_key || is_generated))
        return fc_fail(err, FC_ERR_INPUT, "the column %s is %s, so it cannot be trained",
                       quoted.text, is_key ? "the key" : "generated");
    if (trained) *trained = (trained_column){trained->name, found.affinity, found.refuses_null};
    if (trained || !adds_rows || is_generated) return FC_OK;
    if (is_key && layout->spec->key_dtype == FC_STR && found.affinity != PREFERS_TEXTS)
        return fc_fail(err, FC_ERR_INPUT,
                       "its keys are integers, and a new key may be any text: import it with "
                       "--key-type str");
    if (is_key || !found.refuses_null || !sqlite3_column_int(about, LACKS_DEFAULT)) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT,
                   "a new key's row would have no value for the column %s: add it to the lookup's "
                   "type, or let it be missing in the table",
                   quoted.text);
}

static fc_status read_columns(fc_sql_guard *guard, table_layout *layout, fc_error *err) {
    sqlite3_stmt *about = NULL;
    fc_status status = FC_OK;
    guard->confined = false;
    int code = sqlite3_prepare_v2(guard->db, list_columns, -1, &about, NULL);
    if (code == SQLITE_OK) {
        sqlite3_bind_text(about, 1, layout->spec->lookup_table, -1, SQLITE_STATIC);
        while (status == FC_OK && (code = sqlite3_step(about)) == SQLITE_ROW)
            status = note_column(layout, about, err);
    }
    if (status == FC_OK && code != SQLITE_DONE) status = fc_sql_guard_explain(guard, code, err);
    sqlite3_finalize(about);
    guard->confined = true;
    return status;
}

/* Free `layout` even if this fails. */
static fc_status read_layout(fc_server_db *original, const fc_select_spec *spec,
                             table_layout *layout, fc_error *err) {
    *layout = (table_layout){.spec = spec};
    fc_lookup *lookup = NULL;
    fc_status status = fc_sql_row_form(spec->slice_type, &layout->form, err);
    if (status == FC_OK) status = fc_lookup_open(original, spec, &lookup, err);
    if (status != FC_OK) return status;
    layout->columns = fc_alloc(layout->form.column_count, sizeof *layout->columns);
    for (size_t i = 0; i < layout->form.column_count; i++)
        layout->columns[i].name = fc_strdup(fc_lookup_column_name(lookup, i));
    fc_lookup_close(lookup);
    return fc_wrap(err, read_columns(fc_server_db_guard(original), layout, err), "table %s",
                   fc_quote(fc_bytes_of(spec->lookup_table)).text);
}

fc_status fc_trained_db_check(fc_server_db *original, const fc_select_spec *spec, fc_error *err) {
    table_layout layout;
    const fc_status status = read_layout(original, spec, &layout, err);
    free_layout(&layout);
    return status;
}

fc_status fc_trained_db_open(fc_server_db *original, const char *path, fc_pulse pulse,
                             fc_trained_db **out, fc_error *err) {
    fc_trained_db *db = *out = fc_alloc(1, sizeof *db);
    db->original = original;
    db->pulse = pulse;
    fc_status status = fc_server_db_begin(original, (fc_pulse){0}, err);
    if (status == FC_OK)
        status =
            fc_db_draft_open_copy(path, fc_server_db_guard(original)->db, pulse, &db->draft, err);
    status = fc_server_db_end(original, status, err);
    /* A trigger did not fire during the run, so it must not change what the run ended with. */
    if (status == FC_OK) sqlite3_db_config(db->draft.db, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    return status;
}

static void end_table(fc_trained_db *db) {
    sqlite3_finalize(db->update);
    sqlite3_finalize(db->insert);
    fc_column_free(db->key);
    fc_column_free(db->row);
    db->update = db->insert = NULL;
    db->key = db->row = NULL;
    free_layout(&db->layout);
}

void fc_trained_db_close(fc_trained_db *db) {
    if (!db) return;
    end_table(db);
    fc_db_draft_close(&db->draft);
    free(db);
}

/* Takes sqlite3_mprintf's conversions. */
static fc_status execute(fc_trained_db *db, fc_error *err, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *sql = sqlite3_vmprintf(format, arguments);
    va_end(arguments);
    if (!sql) fc_out_of_memory("a statement", 0);
    const fc_status status = fc_db_draft_execute(&db->draft, sql, err);
    sqlite3_free(sql);
    return status;
}

/* Untrained rows may have missing values that the lookup never met. */
static fc_status add_field(const table_layout *layout, const fc_sql_form *recorded, size_t index,
                           fc_fields *fields, fc_error *err) {
    char *name = fc_sql_column_name(recorded, index);
    const trained_column *trained = find_column(layout, name);
    free(name);
    const fc_type *old = fc_sql_column_type(recorded, index);
    const fc_type *type =
        trained ? fc_sql_column_type(&layout->form, (size_t)(trained - layout->columns)) : old;
    fc_type *optional = NULL;
    const fc_status status =
        fc_type_is_optional(old) ? fc_type_new_optional(type, &optional, err) : FC_OK;
    fc_fields_add(fields,
                  recorded->has_fields ? fc_type_field_name(recorded->row_type, index) : "value",
                  optional ? optional : type);
    fc_type_free(optional);
    return status;
}

/* A column of whole numbers that is looked up as floats holds floats once it is trained. */
static fc_status record_trained_type(fc_trained_db *db, fc_error *err) {
    fc_type *old = NULL, *type = NULL;
    fc_fields fields = {0};
    fc_sql_form form;
    fc_status status =
        fc_db_read_recorded_type(db->draft.db, db->layout.spec->lookup_table, &old, err);
    if (status != FC_OK || !old) goto done;
    status = fc_sql_row_form(old, &form, err);
    for (size_t i = 0; status == FC_OK && i < form.column_count; i++)
        status = add_field(&db->layout, &form, i, &fields, err);
    if (status != FC_OK) goto done;
    status = form.has_fields ? fc_fields_struct(&fields, &type, err)
                             : fc_fields_value_type(&fields, &type, err);
    if (status != FC_OK) goto done;
    status = execute(
        db, err, "UPDATE " FC_DB_CATALOG " SET type = %Q, format = max(format, %d) WHERE name = %Q",
        fc_type_compact(type), fc_type_has_optional(type) ? FC_DB_FORMAT : 1,
        db->layout.spec->lookup_table);
done:
    fc_fields_free(&fields);
    fc_type_free(type);
    fc_type_free(old);
    return status;
}

static fc_status prepare_statements(fc_trained_db *db, fc_error *err) {
    const table_layout *layout = &db->layout;
    fc_buffer names = {0}, values = {0};
    for (size_t i = 0; i < layout->form.column_count; i++) {
        if (i) fc_buffer_append_text(&names, ", ");
        fc_sql_append_name(&names, layout->columns[i].name);
        fc_buffer_printf(&values, "%s?%zu", i ? ", " : "", KEY_PARAMETER + 1 + i);
    }
    const char *table = layout->spec->lookup_table;
    char *update =
        sqlite3_mprintf("UPDATE OR ABORT \"%w\" SET (%s) = (%s) WHERE \"%w\" = ?1", table,
                        fc_buffer_text(&names), fc_buffer_text(&values), layout->key);
    char *insert =
        sqlite3_mprintf("INSERT OR ABORT INTO \"%w\" (\"%w\", %s) VALUES (?1, %s)", table,
                        layout->key, fc_buffer_text(&names), fc_buffer_text(&values));
    if (!update || !insert) fc_out_of_memory("a statement", 0);
    int code = sqlite3_prepare_v2(db->draft.db, update, -1, &db->update, NULL);
    if (code == SQLITE_OK) code = sqlite3_prepare_v2(db->draft.db, insert, -1, &db->insert, NULL);
    sqlite3_free(update);
    sqlite3_free(insert);
    fc_buffer_free(&names);
    fc_buffer_free(&values);
    return code == SQLITE_OK ? FC_OK : fc_db_draft_fail(&db->draft, err);
}

fc_status fc_trained_db_begin_table(fc_trained_db *db, const fc_select_spec *spec, fc_error *err) {
    end_table(db);
    db->key = fc_key_column_new(spec->key_dtype);
    db->row = fc_column_new(spec->slice_type);
    fc_status status = read_layout(db->original, spec, &db->layout, err);
    if (status == FC_OK) status = record_trained_type(db, err);
    return status == FC_OK ? prepare_statements(db, err) : status;
}

static const fc_column *cell_of(const fc_trained_db *db, size_t column) {
    return db->layout.form.has_fields ? &db->row->children[column] : db->row;
}

static bool is_present_scalar(const fc_column *cell, fc_dtype_class kind) {
    return fc_type_rank(cell->type) == 0 && fc_dtype_class_of(cell->dtype) == kind &&
           !fc_column_is_missing(cell, 0);
}

/* Whether the value would read back as it is. */
static bool column_keeps(const trained_column *column, const fc_column *cell) {
    if (fc_column_is_missing(cell, 0)) return !column->refuses_null;
    if (column->affinity == KEEPS_ALL || fc_type_rank(cell->type) != 0) return true;
    if (cell->dtype == FC_STR || column->affinity == PREFERS_TEXTS)
        return cell->dtype == FC_STR && column->affinity == PREFERS_TEXTS;
    if (!is_present_scalar(cell, FC_CLASS_FLOAT)) return column->affinity == PREFERS_INTEGERS;
    const double value = fc_scalar_to_double(cell->dtype, fc_column_elements(cell, 0));
    return value != 0 || !signbit(value);
}

/* Puts a column without a type or constraints in its place. SQLite cannot alter one. */
static fc_status drop_declared_type(fc_trained_db *db, trained_column *column, fc_error *err) {
    const char *table = db->layout.spec->lookup_table;
    *column = (trained_column){.name = column->name};
    return execute(db, err,
                   "ALTER TABLE \"%w\" ADD COLUMN fedcast_new;"
                   "UPDATE \"%w\" SET fedcast_new = \"%w\"; ALTER TABLE \"%w\" DROP COLUMN \"%w\";"
                   "ALTER TABLE \"%w\" RENAME COLUMN fedcast_new TO \"%w\"",
                   table, table, column->name, table, column->name, table, column->name);
}

static fc_status make_room(fc_trained_db *db, size_t index, fc_error *err) {
    const fc_column *cell = cell_of(db, index);
    trained_column *column = &db->layout.columns[index];
    fc_status status = FC_OK;
    if (is_present_scalar(cell, FC_CLASS_FLOAT) &&
        isnan(fc_scalar_to_double(cell->dtype, fc_column_elements(cell, 0))))
        status = fc_fail(err, FC_ERR_INPUT, "SQLite cannot hold NaN, except within a tensor");
    else if (!column_keeps(column, cell))
        status = drop_declared_type(db, column, err);
    if (status == FC_OK) return FC_OK;
    return fc_wrap(err, status, "column %s", fc_quote(fc_bytes_of(column->name)).text);
}

static fc_status write_row(fc_trained_db *db, sqlite3_stmt *statement, fc_error *err) {
    fc_status status = fc_db_bind_cell(statement, KEY_PARAMETER, db->key, 0, err);
    for (size_t i = 0; status == FC_OK && i < db->layout.form.column_count; i++)
        status = fc_db_bind_cell(statement, KEY_PARAMETER + 1 + (int)i, cell_of(db, i), 0, err);
    if (status != FC_OK) return status;
    sqlite3_step(statement);
    return sqlite3_reset(statement) == SQLITE_OK ? FC_OK : fc_db_draft_fail(&db->draft, err);
}

fc_status fc_trained_db_put(fc_trained_db *db, fc_bytes key, fc_bytes row, fc_error *err) {
    if (db->rows++ % ROWS_PER_BEAT == 0 && !fc_pulse_beat(db->pulse))
        return fc_fail(err, FC_ERR_STOPPED, "interrupted");
    if (db->key->dtype != FC_STR && key.size != db->key->element_size)
        return fc_fail(err, FC_ERR_CORRUPT, "the key of a changed row is damaged");
    fc_column_truncate(db->key, 0);
    fc_key_add(db->key, key);
    fc_status status = fc_column_decode_one(row, db->row, err);
    for (size_t i = 0; status == FC_OK && i < db->layout.form.column_count; i++)
        status = make_room(db, i, err);
    if (status == FC_OK) status = write_row(db, db->update, err);
    if (status == FC_OK && sqlite3_changes(db->draft.db) == 0)
        status = write_row(db, db->insert, err);
    if (status == FC_OK) return FC_OK;
    return fc_wrap(err, status, "table %s: key %s",
                   fc_quote(fc_bytes_of(db->layout.spec->lookup_table)).text,
                   fc_key_quote(db->key, 0).text);
}

fc_status fc_trained_db_commit(fc_trained_db *db, fc_error *err) {
    end_table(db);
    return fc_db_draft_commit(&db->draft, err);
}
