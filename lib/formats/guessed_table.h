/* A table's columns as the fields that `init` and `db import` make of them. */
#ifndef FC_FORMATS_GUESSED_TABLE_H
#define FC_FORMATS_GUESSED_TABLE_H

#include "formats/parts.h"

#include <fedcast/type.h>

typedef struct fc_guessed_column {
    const char *name; /* A field of this name finds the column. */
    fc_type *type;    /* NULL if no type holds it; `str?` if it has no value at all. */
    bool has_no_value;
    const char *remark; /* Why there is no type, or why it may surprise; or NULL. */
} fc_guessed_column;

/* Starts as {0}. */
typedef struct fc_guessed_table {
    /* Without the source's client column, and unnamed ones that are empty or count the rows. */
    fc_guessed_column *columns;
    size_t count;
    const fc_type *id_type; /* Of the client column; NULL if that does not show. */
    bool has_rows;

    fc_buffer guesses;
    struct fc_column_names *names;
} fc_guessed_table;

/* Reads all of every part. Free `table` even after a failure. */
fc_status fc_guessed_table_read(const fc_parts *parts, fc_guessed_table *table, fc_error *err);
void fc_guessed_table_free(fc_guessed_table *table);

#endif
