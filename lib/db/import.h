/* Building a table of the server database from a file, in memory that does not grow with it. */
#ifndef FC_DB_IMPORT_H
#define FC_DB_IMPORT_H

#include "base/clock.h"
#include "base/fail.h"

#include <fedcast/type.h>

/* Beside the imported tables, a row for each: (name, format, type). */
#define FC_DB_CATALOG "fedcast_tables"
#define FC_DB_FORMAT 1

typedef struct fc_import {
    const char *path;       /* "-" is standard input. */
    const char *format;     /* "csv", "jsonl", "safetensors", "npy", or NULL to go by the path. */
    const char *tensor;     /* safetensors: the matrix; may be NULL if there is only one. */
    const char *key_column; /* CSV and JSON Lines. If NULL, keys are row numbers from 0. */
    const fc_type *type;    /* Of a row's value. If NULL, it is guessed from all rows. */
    const char *db_path;
    const char *table;
    bool replace; /* Whether a table of that name may exist. */
    fc_pulse pulse;
    /* May be NULL. Is told of a guess that the user may not expect. */
    void (*remark)(const char *text);
} fc_import;

/* Kept up to date during the import, so that the pulse can show it. */
typedef struct fc_import_report {
    uint64_t rows;
    uint64_t total_rows; /* 0 unless the format tells it beforehand. */
    fc_type *type;       /* The caller frees it, even after a failure. */
} fc_import_report;

/* Creates the database, or replaces it with a copy that also has the new table. After a failure it
 * is as it was. FC_ERR_INPUT names the file, line and column. */
fc_status fc_db_import(const fc_import *import, fc_import_report *report, fc_error *err);

#endif
