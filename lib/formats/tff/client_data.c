#include "formats/tff/client_data.h"

#include "base/text.h"
#include "formats/sqlite/database.h"
#include "formats/tff/example.h"

enum { SPLITS_SHOWN = 20 };

/* One ordered pass, in which a client's row of client_metadata comes just before its examples.
 * SQLite follows an index if there is one, and otherwise sorts once, on disk. */
static const char rows_query[] =
    "SELECT client_id, NULL, NULL FROM client_metadata WHERE split_name = ?1 UNION ALL "
    "SELECT client_id, rowid, serialized_example_proto FROM examples WHERE split_name = ?1 "
    "ORDER BY 1, 2";
enum { ID_COLUMN, ROWID_COLUMN, EXAMPLE_COLUMN };

typedef struct client_reader {
    const fc_client_sink *sink;
    sqlite3 *db;
    fc_example_parser *parser;
    bool in_client;
    fc_buffer id;
} client_reader;

static fc_status fail_sqlite(sqlite3 *db, fc_error *err) {
    return fc_sqlite_fail(db, "TFF's ClientData", err);
}

static fc_status check_is_client_data(sqlite3 *db, fc_error *err) {
    if (sqlite3_table_column_metadata(db, NULL, "client_metadata", NULL, NULL, NULL, NULL, NULL,
                                      NULL) != SQLITE_ERROR)
        return FC_OK;
    return fc_fail(err, FC_ERR_INPUT,
                   "cannot be read as TFF's ClientData: no such table: client_metadata; to read a "
                   "table's rows, give --client-column");
}

/* Gives the split that was asked for, or else the only one. */
static fc_status choose_split(sqlite3 *db, const char *asked, fc_buffer *chosen, fc_error *err) {
    sqlite3_stmt *splits;
    if (sqlite3_prepare_v2(db, "SELECT DISTINCT split_name FROM client_metadata ORDER BY 1", -1,
                           &splits, NULL) != SQLITE_OK)
        return fail_sqlite(db, err);
    fc_buffer list = {0};
    size_t count = 0, matches = 0;
    bool unnamed = false;
    int code;
    for (; (code = sqlite3_step(splits)) == SQLITE_ROW; count++) {
        unnamed |= sqlite3_column_type(splits, 0) != SQLITE_TEXT;
        const fc_bytes name = fc_sqlite_bytes(splits, 0);
        if (count < SPLITS_SHOWN)
            fc_buffer_printf(&list, "%s%s", count ? ", " : "", fc_quote(name).text);
        if (asked && !fc_bytes_equal(name, fc_bytes_of(asked))) continue;
        if (matches++ == 0) fc_buffer_append(chosen, name.data, name.size);
    }
    fc_status status = FC_OK;
    if (code != SQLITE_DONE)
        status = fail_sqlite(db, err);
    else if (asked && matches == 0)
        status = fc_fail(err, FC_ERR_INPUT, "it has no split %s; its splits are: %s",
                         fc_quote(fc_bytes_of(asked)).text, count ? fc_buffer_text(&list) : "none");
    else if (matches > 1)
        status = fc_fail(err, FC_ERR_INPUT, "choose one of its splits with --split: %s",
                         fc_buffer_text(&list));
    else if (!asked && unnamed)
        status = fc_fail(err, FC_ERR_INPUT, "a split_name is not text");
    fc_buffer_free(&list);
    sqlite3_finalize(splits);
    return status;
}

static fc_status end_client(client_reader *reader, fc_error *err) {
    if (!reader->in_client) return FC_OK;
    const fc_client_sink *sink = reader->sink;
    fc_column_add_text(sink->ids, fc_buffer_bytes(&reader->id));
    fc_column_end_row(sink->ids);
    fc_column_end_row(sink->data);
    return sink->added(sink->context, err);
}

static fc_status take_row(client_reader *reader, sqlite3_stmt *row, fc_error *err) {
    if (sqlite3_column_type(row, ID_COLUMN) != SQLITE_TEXT)
        return fc_fail(err, FC_ERR_INPUT, "a client_id is not text");
    const fc_bytes id = fc_sqlite_bytes(row, ID_COLUMN);
    const bool is_current = reader->in_client && fc_bytes_equal(id, fc_buffer_bytes(&reader->id));

    if (sqlite3_column_type(row, ROWID_COLUMN) == SQLITE_NULL) {
        if (is_current) return FC_OK;
        fc_status status = end_client(reader, err);
        reader->in_client = true;
        reader->id.size = 0;
        fc_buffer_append(&reader->id, id.data, id.size);
        return status;
    }
    /* TFF, too, passes over the examples of a client that client_metadata does not list. */
    if (!is_current) return FC_OK;
    const void *example = sqlite3_column_blob(row, EXAMPLE_COLUMN);
    const size_t size = (size_t)sqlite3_column_bytes(row, EXAMPLE_COLUMN);
    return fc_wrap(err, fc_example_parse(reader->parser, (fc_bytes){example, size}, err),
                   "client %s: row %lld of examples", fc_quote(id).text,
                   sqlite3_column_int64(row, ROWID_COLUMN));
}

static fc_status read_split(client_reader *reader, const char *split, fc_error *err) {
    sqlite3_stmt *rows;
    if (sqlite3_prepare_v2(reader->db, rows_query, -1, &rows, NULL) != SQLITE_OK)
        return fail_sqlite(reader->db, err);
    sqlite3_bind_text(rows, 1, split, -1, SQLITE_STATIC);
    fc_status status = FC_OK;
    for (int code; status == FC_OK && (code = sqlite3_step(rows)) != SQLITE_DONE;)
        status = code == SQLITE_ROW ? take_row(reader, rows, err) : fail_sqlite(reader->db, err);
    sqlite3_finalize(rows);
    return status == FC_OK ? end_client(reader, err) : status;
}

fc_status fc_tff_clients_read(const fc_client_source *source, const fc_client_sink *sink,
                              fc_error *err) {
    client_reader reader = {.sink = sink};
    fc_sqlite_file file = {0};
    fc_buffer split = {0};

    fc_status status =
        sink->data->kind == FC_TYPE_SEQUENCE
            ? fc_example_parser_new(&sink->data->children[0], &reader.parser, err)
            : fc_fail(err, FC_ERR_INPUT, "a client here is a sequence of examples, not %s",
                      fc_type_compact(sink->data->type));
    if (status == FC_OK) status = fc_sqlite_file_open(source, &file, err);
    reader.db = file.db;
    if (status == FC_OK) status = check_is_client_data(file.db, err);
    if (status == FC_OK) status = choose_split(reader.db, source->split, &split, err);
    if (status == FC_OK) status = read_split(&reader, fc_buffer_text(&split), err);

    status = fc_sqlite_file_close(&file, status, err);
    fc_example_parser_free(reader.parser);
    fc_buffer_free(&reader.id);
    fc_buffer_free(&split);
    return status == FC_ERR_INPUT ? fc_wrap(err, status, "%s", fc_source_name(source)) : status;
}
