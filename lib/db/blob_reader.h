/* A short cut for the commonest large table: consecutive integer keys, each with a BLOB. SQLite
 * reads a whole page for such a row, and this reads the row alone. It follows SQLite's file format
 * (https://sqlite.org/fileformat2.html), and leaves to SQLite whatever is out of the ordinary. */
#ifndef FC_DB_BLOB_READER_H
#define FC_DB_BLOB_READER_H

#include "base/buffer.h"

#include <sqlite3.h>

/* For one thread at a time. */
typedef struct fc_blob_reader fc_blob_reader;

/* `db` is borrowed. Its file must be the whole database, without a write-ahead log, and if the file
 * changes, nothing that the reader has given since then or gives later may be used. */
fc_blob_reader *fc_blob_reader_new(sqlite3 *db);
void fc_blob_reader_free(fc_blob_reader *reader); /* Accepts NULL. */

typedef struct fc_blob_column {
    uint32_t root_page;
    size_t position; /* In a row. */
    size_t size;     /* Of each BLOB. */
} fc_blob_column;

/* Gives false unless the table's primary key is its rowid, and its columns are all ordinary. */
bool fc_blob_reader_find_column(fc_blob_reader *reader, const char *table, const char *name,
                                size_t size, fc_blob_column *column);

/* The key's BLOB, borrowed until the next call. NULL says nothing about the row: ask SQLite. */
const uint8_t *fc_blob_reader_read(fc_blob_reader *reader, const fc_blob_column *column,
                                   int64_t key);

#endif
