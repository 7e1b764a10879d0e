/* One table of a computation's parameter, read in place from the arguments' columns. */
#ifndef FC_ENGINE_SQL_TABLE_H
#define FC_ENGINE_SQL_TABLE_H

#include "engine/engine.h"
#include "engine/sql/form.h"
#include "engine/sql/index.h"
#include "values/mapped_rows.h"

#include <sqlite3.h>

#define FC_SQL_MAX_KEY_COLUMNS 8

/* Of a cell that is NULL. It is not 0, the hash of a value that equals no cell. */
#define FC_SQL_NULL_HASH 1

/* Where the work stands; all tables of a computation look at the same one. */
typedef struct fc_sql_progress {
    uint64_t batch; /* Counts from 1. */
    size_t call;    /* In the batch. */
} fc_sql_progress;

typedef struct fc_sql_table_column {
    char *name;
    int storage; /* SQLITE_INTEGER, SQLITE_FLOAT, SQLITE_TEXT or SQLITE_BLOB. */
    size_t element_size;
    bool optional, is_json;
    fc_buffer json; /* The last cell that was read. */
    const fc_column *source;
    const fc_argument *argument;
} fc_sql_table_column;

/* Columns that a query plan looks rows up by. */
typedef struct fc_sql_key {
    int columns[FC_SQL_MAX_KEY_COLUMNS];
    int column_count;
    unsigned nulls_match; /* A bit for each optional column that is compared with IS. */

    fc_sql_index index;
    fc_sql_progress built_at; /* {0} if it is not built. */
    uint64_t built_digest;
    size_t built_row;

    const fc_sql_index *shared_index; /* A large context's, borrowed for one batch. */
    uint64_t shared_in_batch;
} fc_sql_key;

typedef struct fc_sql_table {
    char *name;
    fc_sql_form form;
    fc_sql_table_column *columns;
    const fc_column *source; /* The value that has the rows; unused for a single row. */
    const fc_sql_progress *progress;
    bool shared;
    bool collated; /* A query names a collation. */
    fc_buffer keys;

    /* For rows that are mapped, because they are too many for memory. */
    fc_page_dropper pages;
    int scans_left; /* So many searches read all the rows, before one makes an index. */
} fc_sql_table;

/* Borrows `type` and `progress`. FC_ERR_INPUT: the type cannot be a table. */
fc_status fc_sql_table_new(const char *name, const fc_type *type, const fc_sql_progress *progress,
                           fc_sql_table **out, fc_error *err);
void fc_sql_table_free(fc_sql_table *table);

/* Shows a part of an argument for one batch. Single rows may instead be bound column by column. */
void fc_sql_table_bind(fc_sql_table *table, const fc_column *source, const fc_argument *argument);
void fc_sql_table_bind_column(fc_sql_table *table, size_t column, const fc_column *source,
                              const fc_argument *argument);

static inline size_t fc_sql_table_current_row(const fc_sql_table *table,
                                              const fc_argument *argument) {
    return argument->first + (argument->shared ? 0 : table->progress->call);
}

/* The current call's rows, as places in the sources. */
static inline fc_span fc_sql_table_rows(const fc_sql_table *table) {
    if (table->form.rows == FC_SQL_ONE_ROW) return (fc_span){0, 1};
    const size_t row = fc_sql_table_current_row(table, table->columns[0].argument);
    return fc_column_is_missing(table->source, row) ? (fc_span){0, 1}
                                                    : fc_column_span(table->source, row);
}

/* Makes a cell the result of `context`, or an error if SQLite cannot hold it. */
void fc_sql_table_give_cell(const fc_sql_table *table, int column, size_t place,
                            sqlite3_context *context);

/* The number of the key with these columns, which is added if it is new. */
int fc_sql_table_key(fc_sql_table *table, const int *columns, int count, unsigned nulls_match);

/* A key's index over the current call's rows; kept for as long as they stay the same. A key's hash
 * is its cells' hashes, joined in order by fc_random_derive, starting from 0.
 * FC_ERR_COMPUTE: SQLite cannot hold one of the cells. */
fc_status fc_sql_table_index(fc_sql_table *table, fc_sql_key *key, const fc_sql_index **out,
                             fc_error *err);

#endif
