#include "formats/sqlite/table.h"

#include "base/text.h"
#include "formats/field_notes.h"
#include "formats/missing.h"
#include "formats/sqlite/cell.h"
#include "formats/sqlite/database.h"

enum { TABLES_SHOWN = 20, BYTES_PER_CELL = 8 };

/* Starts as {0}. */
typedef struct table_reader {
    fc_sqlite_file file;
    char *name;
    bool has_rowid;
    fc_column_names *columns;
    fc_buffer chosen; /* size_t: the columns that `rows` gives, or FC_NO_COLUMN for NULL. */
    sqlite3_stmt *rows;
} table_reader;

static fc_status fail_sqlite(const table_reader *self, fc_error *err) {
    return fc_sqlite_fail(self->file.db, "an SQLite table", err);
}

/* ?1 is the table's name. */
static fc_status prepare(const table_reader *self, const char *query, sqlite3_stmt **out,
                         fc_error *err) {
    if (sqlite3_prepare_v2(self->file.db, query, -1, out, NULL) != SQLITE_OK)
        return fail_sqlite(self, err);
    if (sqlite3_bind_parameter_count(*out))
        sqlite3_bind_text(*out, 1, self->name, -1, SQLITE_STATIC);
    return FC_OK;
}

static fc_status step(const table_reader *self, sqlite3_stmt *query, bool *has_row, fc_error *err) {
    const int code = sqlite3_step(query);
    *has_row = code == SQLITE_ROW;
    return *has_row || code == SQLITE_DONE ? FC_OK : fail_sqlite(self, err);
}

static const char *text_at(sqlite3_stmt *row, int index) {
    const char *text = (const char *)sqlite3_column_text(row, index);
    return text ? text : "";
}

/* Takes the table that was asked for, or else the only one. */
static fc_status choose_table(table_reader *self, const char *asked, fc_error *err) {
    sqlite3_stmt *tables;
    fc_status status = prepare(self,
                               "SELECT name, wr FROM pragma_table_list WHERE type = 'table' AND "
                               "name NOT LIKE 'sqlite!_%' ESCAPE '!' ORDER BY 1",
                               &tables, err);
    if (status != FC_OK) return status;
    fc_buffer list = {0};
    size_t count = 0;
    for (bool has_row; (status = step(self, tables, &has_row, err)) == FC_OK && has_row; count++) {
        const char *name = text_at(tables, 0);
        if (count < TABLES_SHOWN)
            fc_buffer_printf(&list, "%s%s", count ? ", " : "", fc_quote(fc_bytes_of(name)).text);
        if (self->name || (asked && sqlite3_stricmp(name, asked) != 0)) continue;
        self->name = fc_strdup(name);
        self->has_rowid = !sqlite3_column_int(tables, 1);
    }
    if (status == FC_OK && asked && !self->name)
        status = fc_fail(err, FC_ERR_INPUT,
                         "it has no table %s (views and virtual tables are not read); it has: %s",
                         fc_quote(fc_bytes_of(asked)).text, count ? fc_buffer_text(&list) : "none");
    else if (status == FC_OK && count == 0)
        status = fc_fail(err, FC_ERR_INPUT, "it has no table");
    else if (status == FC_OK && !asked && count > 1)
        status = fc_fail(err, FC_ERR_INPUT,
                         "choose one of its tables with --clients-table (for `db import`, "
                         "--from-table): %s",
                         fc_buffer_text(&list));
    fc_buffer_free(&list);
    sqlite3_finalize(tables);
    return status;
}

/* Adds the first column of each of the query's rows to `texts`. */
static fc_status list_texts(const table_reader *self, const char *sql, fc_column *texts,
                            fc_error *err) {
    sqlite3_stmt *query;
    fc_status status = prepare(self, sql, &query, err);
    if (status != FC_OK) return status;
    for (bool has_row; (status = step(self, query, &has_row, err)) == FC_OK && has_row;) {
        fc_column_add_text(texts, fc_bytes_of(text_at(query, 0)));
        fc_column_end_row(texts);
    }
    sqlite3_finalize(query);
    return status;
}

static fc_status list_columns(table_reader *self, fc_error *err) {
    fc_column *texts = fc_column_new_texts();
    const fc_status status =
        list_texts(self, "SELECT name FROM pragma_table_xinfo(?1) ORDER BY cid", texts, err);
    fc_bytes *names = fc_alloc(texts->rows, sizeof *names);
    for (size_t i = 0; i < texts->rows; i++)
        names[i] = fc_column_text(texts, i);
    self->columns = fc_column_names_new(names, texts->rows);
    free(names);
    fc_column_free(texts);
    return status;
}

static fc_status open_table(const fc_client_source *source, table_reader *self, fc_error *err) {
    fc_status status = fc_sqlite_file_open(source, &self->file, err);
    if (status == FC_OK) status = choose_table(self, source->table, err);
    return status == FC_OK ? list_columns(self, err) : status;
}

static fc_status close_table(table_reader *self, fc_status status, fc_error *err) {
    sqlite3_finalize(self->rows);
    fc_buffer_free(&self->chosen);
    fc_column_names_free(self->columns);
    free(self->name);
    return fc_sqlite_file_close(&self->file, status, err);
}

static void append_name(fc_buffer *sql, const char *before, fc_bytes name) {
    fc_buffer_printf(sql, "%s\"", before);
    for (size_t i = 0; i < name.size; i++)
        fc_buffer_append(sql, name.data[i] == '"' ? (const void *)"\"\"" : name.data + i,
                         name.data[i] == '"' ? 2 : 1);
    fc_buffer_append_text(sql, "\"");
}

/* Left to itself, SQLite would follow whichever index happens to cover the chosen columns. */
static fc_status append_order(const table_reader *self, fc_buffer *sql, fc_error *err) {
    fc_buffer_append_text(sql, " NOT INDEXED");
    if (self->has_rowid) return FC_OK;
    fc_column *key = fc_column_new_texts();
    const fc_status status =
        list_texts(self, "SELECT name FROM pragma_table_xinfo(?1) WHERE pk ORDER BY pk", key, err);
    for (size_t i = 0; i < key->rows; i++)
        append_name(sql, i ? ", " : " ORDER BY ", fc_column_text(key, i));
    fc_column_free(key);
    return status;
}

static bool is_absent(const table_reader *self, size_t index) {
    return FC_ITEMS(const size_t, &self->chosen)[index] == FC_NO_COLUMN;
}

static fc_bytes chosen_name(const table_reader *self, size_t index) {
    return fc_column_names_at(self->columns, FC_ITEMS(const size_t, &self->chosen)[index]);
}

static fc_status select_chosen(table_reader *self, fc_error *err) {
    fc_buffer sql = {0};
    fc_buffer_append_text(&sql, self->chosen.size ? "SELECT " : "SELECT 0");
    for (size_t i = 0; i < FC_ITEM_COUNT(size_t, &self->chosen); i++) {
        if (is_absent(self, i))
            fc_buffer_append_text(&sql, i ? ", NULL" : "NULL");
        else
            append_name(&sql, i ? ", " : "", chosen_name(self, i));
    }
    append_name(&sql, " FROM ", fc_bytes_of(self->name));
    fc_status status = append_order(self, &sql, err);
    if (status == FC_OK) status = prepare(self, fc_buffer_text(&sql), &self->rows, err);
    fc_buffer_free(&sql);
    return status;
}

static fc_status choose_column(table_reader *self, const char *name, fc_error *err) {
    return fc_column_names_find(self->columns, name, FC_PUSH(size_t, &self->chosen), err);
}

/* The fields' columns come first, and then the client's. */
static fc_status choose_columns(table_reader *self, const fc_column *rows,
                                const char *client_column, fc_field_notes *notes, fc_error *err) {
    const bool is_struct = rows->kind == FC_TYPE_STRUCT;
    fc_status status = is_struct ? FC_OK : choose_column(self, "value", err);
    for (size_t i = 0; is_struct && i < rows->child_count && status == FC_OK; i++) {
        const char *own = fc_type_field_name(rows->type, i);
        char *name = own ? fc_strdup(own) : fc_format("_%zu", i);
        status = fc_field_notes_settle(fc_field_notes_named(notes, name), self->columns, name,
                                       &rows->children[i], choose_column(self, name, err), err);
        free(name);
    }
    if (status == FC_OK && client_column) status = choose_column(self, client_column, err);
    return fc_wrap(err, status, "table %s", fc_quote(fc_bytes_of(self->name)).text);
}

static fc_status read_row(const table_reader *self, fc_row_sink *sink, size_t *bytes,
                          fc_error *err) {
    const bool is_struct = sink->rows->kind == FC_TYPE_STRUCT;
    const size_t fields = is_struct ? sink->rows->child_count : 1;
    for (size_t i = 0; i < FC_ITEM_COUNT(size_t, &self->chosen); i++) {
        fc_column *column = i == fields ? sink->ids
                            : is_struct ? &sink->rows->children[i]
                                        : sink->rows;
        if (is_absent(self, i)) {
            fc_missing_add(column, err); /* It is allowed, or else the column would be needed. */
            continue;
        }
        const int class = sqlite3_column_type(self->rows, (int)i);
        const fc_status status = i == fields
                                     ? fc_sqlite_cell_read_id(self->rows, (int)i, column, err)
                                     : fc_sqlite_cell_read(self->rows, (int)i, column, err);
        if (status != FC_OK)
            return fc_wrap(err, status, "column %s", fc_quote(chosen_name(self, i)).text);
        *bytes += BYTES_PER_CELL;
        if (class == SQLITE_TEXT || class == SQLITE_BLOB)
            *bytes += (size_t)sqlite3_column_bytes(self->rows, (int)i);
    }
    if (is_struct) fc_column_end_row(sink->rows);
    return FC_OK;
}

static fc_status read_rows(const table_reader *self, fc_row_sink *sink, fc_error *err) {
    for (size_t place = 1;; place++) {
        bool has_row;
        size_t bytes = 1;
        fc_status status = step(self, self->rows, &has_row, err);
        if (!has_row) return status;
        status = fc_wrap(err, read_row(self, sink, &bytes, err), "row %zu", place);
        if (status == FC_OK) status = fc_row_sink_add(sink, place, bytes, err);
        if (status != FC_OK) return status;
    }
}

fc_status fc_sqlite_rows_read(const fc_client_source *file, fc_row_sink *sink, fc_error *err) {
    table_reader self = {0};
    fc_status status = open_table(file, &self, err);
    if (status == FC_OK)
        status = choose_columns(&self, sink->rows, sink->ids ? file->client_column : NULL,
                                file->notes, err);
    if (status == FC_OK) status = select_chosen(&self, err);
    if (status == FC_OK) status = read_rows(&self, sink, err);
    return fc_wrap(err, close_table(&self, status, err), "%s", fc_source_name(file));
}

static fc_status guess_columns(table_reader *self, const char *file, fc_buffer *guesses,
                               fc_error *err) {
    const size_t count = fc_column_names_count(self->columns);
    for (size_t i = 0; i < count; i++)
        *FC_PUSH(size_t, &self->chosen) = i;
    fc_status status = select_chosen(self, err);
    if (status != FC_OK) return status;
    fc_sqlite_cells *cells = fc_alloc(count, sizeof *cells);
    size_t rows = 0;
    for (bool has_row; (status = step(self, self->rows, &has_row, err)) == FC_OK && has_row; rows++)
        for (size_t i = 0; i < count; i++)
            fc_sqlite_cells_add(&cells[i], self->rows, (int)i);
    for (size_t i = 0; status == FC_OK && rows && i < count; i++)
        *FC_PUSH(fc_field_guess, guesses) =
            fc_sqlite_cells_guess(&cells[i], (const char *)chosen_name(self, i).data, file);
    free(cells);
    return status;
}

fc_status fc_sqlite_fields_guess(const fc_client_source *file, fc_buffer *guesses, fc_error *err) {
    table_reader self = {0};
    fc_status status = open_table(file, &self, err);
    if (status == FC_OK) status = guess_columns(&self, fc_source_name(file), guesses, err);
    return fc_wrap(err, close_table(&self, status, err), "%s", fc_source_name(file));
}
