/* A CSV file as people save it, read row by row into a column. */
#ifndef FC_FORMATS_CSV_TABLE_H
#define FC_FORMATS_CSV_TABLE_H

#include "formats/csv/guess.h"
#include "formats/row_sink.h"
#include "formats/source.h"
#include "values/column.h"

typedef struct fc_csv_table fc_csv_table;

/* Finds the separator and the header; "-" is standard input. The header is the first row that has a
 * column for each field of `row_type` and one called `key_name`. Either may be NULL; with neither,
 * it is the first row that is as wide as the table. Without `key_name`, a row's position is its
 * key, so nothing that may be a row is skipped. Every FC_ERR_INPUT here names the file. *out
 * is NULL after a failure, and for a part that is empty. */
fc_status fc_csv_table_open(const char *path, const fc_type *row_type, const char *key_name,
                            fc_pulse pulse, fc_csv_table **out, fc_error *err);
fc_status fc_csv_table_open_source(const fc_client_source *file, fc_csv_role role,
                                   const fc_type *row_type, fc_csv_table **out, fc_error *err);
void fc_csv_table_close(fc_csv_table *table); /* Accepts NULL. */

/* The header's names, without padding. They are UTF-8, and may be empty or repeated. */
size_t fc_csv_table_width(const fc_csv_table *table);
const char *fc_csv_table_name(const fc_csv_table *table, size_t index);

/* The index of the one column called `name`, in any letter case. */
fc_status fc_csv_table_find(const fc_csv_table *table, const char *name, size_t *index,
                            fc_error *err);

/* Goes through all rows, and fills in a guess for each column. Ask before the first row is read. */
fc_status fc_csv_table_guess(fc_csv_table *table, fc_csv_guess *guesses, fc_error *err);

/* Goes through all rows, and adds an fc_field_guess for each column if there is any. */
fc_status fc_csv_table_guess_fields(fc_csv_table *table, fc_buffer *guesses, fc_error *err);

/* Chooses, once, where rows go: `rows` is a column of structs whose fields are found by name
 * (`outer.inner`, or `_0` if unnamed), or of anything else, which is found under `value`. */
fc_status fc_csv_table_bind(fc_csv_table *table, fc_column *rows, fc_error *err);

/* As fc_csv_table_bind, but the field at i takes the column at indexes[i], whatever its name. */
void fc_csv_table_bind_at(fc_csv_table *table, fc_column *rows, const size_t *indexes);

/* Adds the next row to the bound column, which the caller may truncate between calls. *found is
 * false after the last. FC_ERR_INPUT names the line and the column. */
fc_status fc_csv_table_read(fc_csv_table *table, bool *found, fc_error *err);

/* Where the row last read begins, from 1. */
size_t fc_csv_table_line(const fc_csv_table *table);

/* Reads all rows to a sink whose column is bound. `id_index` is for the sink's ids. */
fc_status fc_csv_table_read_all(fc_csv_table *table, size_t id_index, fc_row_sink *sink,
                                fc_error *err);

#endif
