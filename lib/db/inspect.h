/* What a server database holds, whether it was imported or made by hand. */
#ifndef FC_DB_INSPECT_H
#define FC_DB_INSPECT_H

#include "base/buffer.h"

#include <fedcast/type.h>

typedef struct fc_db_table {
    char *name;
    char *key_column; /* Its primary key. If NULL, only a `query` lookup can use it. */
    bool has_text_keys;
    fc_type *type; /* Of a row without its key; NULL if the table does not show it. */
    bool guessed;  /* The type comes from the first rows, a BLOB being uint8[?]. */
    int64_t rows;
    int64_t min_key, max_key; /* If it has an integer key and rows. */
} fc_db_table;

typedef struct fc_db_tables {
    fc_db_table *items; /* Sorted by name. */
    size_t count;
} fc_db_tables;

/* Without `measure`, which reads every table, rows and keys are left 0. Free *out even if this
 * fails. FC_ERR_INPUT: the file is missing, locked, corrupt or from a later fedcast. */
fc_status fc_db_inspect(const char *path, bool measure, fc_db_tables *out, fc_error *err);
void fc_db_tables_free(fc_db_tables *tables);

#endif
