/* Building a table of the server database from a file, in memory that does not grow with it. */
#ifndef FC_DB_IMPORT_H
#define FC_DB_IMPORT_H

#include "formats/source.h"

#include <fedcast/type.h>

/* Beside the imported tables, a row for each: (name, format, type). */
#define FC_DB_CATALOG "fedcast_tables"
#define FC_DB_FORMAT 2 /* A table of format 1 has integer keys and no missing values. */

typedef enum fc_import_keys {
    FC_IMPORT_GUESSED_KEYS, /* Integers if the column holds nothing else; otherwise texts. */
    FC_IMPORT_INTEGER_KEYS,
    FC_IMPORT_TEXT_KEYS,
} fc_import_keys;

typedef struct fc_import {
    fc_client_source source; /* Without a client column. Its format may be a matrix's too. */
    const char *tensor;      /* The matrix's name; may be NULL if there is only one. */
    const char *key_column;  /* Not for a matrix. If NULL, keys are row numbers from 0. */
    fc_import_keys keys;
    const fc_type *type; /* Of a row's value. If NULL, it is guessed from all rows. */
    const char *db_path;
    const char *table;
    bool replace; /* Whether a table of that name may exist. */
} fc_import;

/* Kept up to date during the import, so that the pulse can show it. */
typedef struct fc_import_report {
    uint64_t rows;
    uint64_t total_rows; /* 0 unless the format tells it beforehand. */
    bool has_text_keys;
    fc_type *type; /* The caller frees it, even after a failure. */
} fc_import_report;

/* Creates the database, or replaces it with a copy that also has the new table. After a failure it
 * is as it was. FC_ERR_INPUT names the file, line and column. */
fc_status fc_db_import(const fc_import *import, fc_import_report *report, fc_error *err);

#endif
