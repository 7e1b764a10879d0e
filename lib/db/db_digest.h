/* The digest of a database's file, which ties a run to it. */
#ifndef FC_DB_DB_DIGEST_H
#define FC_DB_DB_DIGEST_H

#include "base/fail.h"

#include <sqlite3.h>
#include <stddef.h>
#include <stdint.h>

/* Reads through SQLite's own handles, since closing another would drop the process's locks. */
int fc_db_read_block(sqlite3 *connection, void *block, size_t size, int64_t offset);

/* Of the first `size` bytes. A large file is read by several threads. FC_ERR_INPUT: it cannot be.
 */
fc_status fc_db_digest(sqlite3 *connection, int64_t size, uint64_t *digest, fc_error *err);

#endif
