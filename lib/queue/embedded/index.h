/* The embedded queue's SQLite database, whose tables are described in embedded_index.c.
 *
 * A thread borrows a connection with fc_index_read or fc_index_write, runs statements on it, and
 * gives it back with fc_index_end. After a failure statements do nothing and give no rows, and
 * fc_index_end reports it. */
#ifndef FC_QUEUE_EMBEDDED_INDEX_H
#define FC_QUEUE_EMBEDDED_INDEX_H

#include "queue/embedded/folder.h"

typedef struct fc_index fc_index;
typedef struct fc_index_link fc_index_link;
typedef struct sqlite3_stmt fc_index_rows;

/* A partition's number among those of all topics. */
static inline int64_t fc_log_id(fc_topic topic, int32_t partition) {
    return (int64_t)topic << 14 | partition;
}

#define FC_OFFSET_LIMIT ((int64_t)1 << 44)

/* Ids order records by log and then by offset. */
static inline int64_t fc_record_id(int64_t log, int64_t offset) {
    return log * FC_OFFSET_LIMIT + FC_MIN(offset, FC_OFFSET_LIMIT - 1);
}

/* `folder` must outlive the index. *partitions is used for a new queue, and replaced by the number
 * that an existing one has. Close the index even if opening it fails. */
fc_status fc_index_open(fc_queue_folder *folder, int32_t *partitions, fc_index **out,
                        fc_error *err);
void fc_index_close(fc_index *index); /* Accepts NULL. */

/* Each statement sees what was committed when it began. End it before doing anything slow. */
fc_index_link *fc_index_read(fc_index *index);

/* Excludes all other writers, and begins a transaction. */
fc_index_link *fc_index_write(fc_index *index);

/* Commits but keeps other writers out, and says whether all is well. With `durably`, this and all
 * earlier commits will then survive a power cut. */
bool fc_index_commit(fc_index_link *link, bool durably);

/* Puts every commit so far on the disk. It holds no lock, so other writers go on meanwhile. */
fc_status fc_index_sync(const fc_index *index, fc_error *err);

/* After a commit, gives the database's unused space back. */
void fc_index_shrink(fc_index_link *link);

/* After a commit, writes the database anew and empties its log, so that neither file has a byte of
 * what was deleted. It takes time, and temporary space, in proportion to what is left. */
void fc_index_erase_deleted(fc_index_link *link);

/* SQLite refuses to delete a row once a column that it has indexed is damaged. After a write has
 * failed with FC_ERR_CORRUPT, this restores such columns; it gives false if it cannot. */
bool fc_index_mend(fc_index *index);

/* Adopts a failure from elsewhere, unless `status` is FC_OK or there has been one already. */
void fc_index_note(fc_index_link *link, fc_status status, const fc_error *cause);

/* Commits what is open, or rolls it back after a failure. */
fc_status fc_index_end(fc_index_link *link, fc_error *err);

typedef struct fc_index_arg {
    enum { FC_ARG_END, FC_ARG_NULL, FC_ARG_INT, FC_ARG_BLOB } kind;
    int64_t number;
    fc_bytes bytes; /* Borrowed while the statement runs. */
} fc_index_arg;

#define FC_SQL_NULL ((fc_index_arg){.kind = FC_ARG_NULL})
#define FC_SQL_INT(value) ((fc_index_arg){.kind = FC_ARG_INT, .number = (int64_t)(value)})
#define FC_SQL_BLOB(value) ((fc_index_arg){.kind = FC_ARG_BLOB, .bytes = (value)})
#define FC_SQL_ARGS(...) ((const fc_index_arg[]){__VA_ARGS__, {.kind = FC_ARG_END}})

/* `sql` is a literal: its address finds the prepared statement. `args` may be NULL. */
fc_index_rows *fc_index_query(fc_index_link *link, const char *sql, const fc_index_arg *args);
bool fc_index_next(fc_index_link *link, fc_index_rows *rows);
int64_t fc_index_int(fc_index_rows *rows, int column);
fc_bytes fc_index_blob(fc_index_rows *rows, int column); /* Borrowed until the next row. */

/* Runs a statement to its end. Gives the first column of its last row, or else 0. */
int64_t fc_index_run(fc_index_link *link, const char *sql, const fc_index_arg *args);

#endif
