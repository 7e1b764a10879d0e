/* The server database: an ordinary SQLite file, read-only, from which slices are looked up. */
#ifndef FC_DB_SERVER_DB_H
#define FC_DB_SERVER_DB_H

#include "job/job.h"

/* For one thread at a time, together with its lookups. */
typedef struct fc_server_db fc_server_db;
typedef struct fc_lookup fc_lookup;

/* FC_ERR_INPUT: the file is missing, locked, corrupt or not a database. */
fc_status fc_server_db_open(const char *path, fc_server_db **out, fc_error *err);
void fc_server_db_close(fc_server_db *db); /* After its lookups. Accepts NULL. */

/* Names the content as it was when opened. */
uint64_t fc_server_db_digest(const fc_server_db *db);

/* What any write to the database, or its replacement, alters. */
typedef struct fc_db_stamp {
    int64_t device, inode, size, modified_ns, changed_ns;
    int64_t log_size, log_modified_ns; /* Of a write-ahead log that is not empty. */
} fc_db_stamp;

/* A file that has been read for its digest, on this machine. {0} is none. */
typedef struct fc_db_identity {
    fc_db_stamp stamp;
    uint64_t digest;
} fc_db_identity;

fc_db_identity fc_server_db_identity(const fc_server_db *db);

/* As fc_server_db_open, without reading the whole file if it is the `known` one, unchanged. */
fc_status fc_server_db_reopen(const char *path, const fc_db_identity *known, fc_server_db **out,
                              fc_error *err);

/* Whether the file has since been written to or replaced; cheap enough to ask for each request. */
bool fc_server_db_has_changed(fc_server_db *db);

/* Borrows `spec`, which is of a lookup. FC_ERR_INPUT: it does not fit the database. */
fc_status fc_lookup_open(fc_server_db *db, const fc_select_spec *spec, fc_lookup **out,
                         fc_error *err);
/* The same, but it reads an imported tensor's bytes as whatever dtype the type has. */
fc_status fc_lookup_open_reinterpreting(fc_server_db *db, const fc_select_spec *spec,
                                        fc_lookup **out, fc_error *err);
void fc_lookup_close(fc_lookup *lookup); /* Accepts NULL. */

/* Gives each key the timeout and the bounds of one of `calls`. Until then it has none. */
void fc_lookup_set_bounds(fc_lookup *lookup, const fc_calls *calls);

/* Adds the versions that decide its rows. */
void fc_lookup_add_versions(const fc_lookup *lookup, fc_versions *versions);

/* The largest key of a `table` lookup, or -1 if it has no rows. */
fc_status fc_lookup_max_key(fc_lookup *lookup, int32_t *max_key, fc_error *err);

/* For each of `keys`, a column of the spec's scalars, adds a row to `values` or a failure under its
 * index: it has no row and there is no default, or has one of the wrong type or shape, or overran
 * its bounds. FC_ERR_UNEQUIPPED: the file has changed, or cannot be read. FC_ERR_EXHAUSTED: as for
 * a computation. */
fc_status fc_lookup_fetch(fc_lookup *lookup, const fc_column *keys, fc_pulse pulse,
                          fc_column *values, fc_failures *failures, fc_error *err);

#endif
