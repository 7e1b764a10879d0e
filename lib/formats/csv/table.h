/* A CSV file as people save it, read row by row into a column. Every FC_ERR_INPUT here that is
 * about the file names it, with the line. */
#ifndef FC_FORMATS_CSV_TABLE_H
#define FC_FORMATS_CSV_TABLE_H

#include "formats/csv/options.h"
#include "formats/row_sink.h"

typedef struct fc_csv_table fc_csv_table;

/* Finds the separator and the header: the first row that has the client column and one for each
 * field of `row_type`, which may be NULL. With neither, it is the first row that is as wide as the
 * table. *out is NULL after a failure, and for a part that is empty. */
fc_status fc_csv_table_open(const fc_client_source *file, fc_csv_role role, const fc_type *row_type,
                            fc_csv_table **out, fc_error *err);
void fc_csv_table_close(fc_csv_table *table); /* Accepts NULL. */

/* By the rule of formats/column_names.h. */
fc_status fc_csv_table_find(const fc_csv_table *table, const char *name, size_t *index,
                            fc_error *err);

/* Goes through all rows, and adds an fc_field_guess for each column if there is any. */
fc_status fc_csv_table_guess(fc_csv_table *table, fc_buffer *guesses, fc_error *err);

/* Chooses, once, where rows go: `rows` is a column of structs whose fields are found by name
 * (`outer.inner`, or `_0` if unnamed), or of anything else, which is found under `value`. */
fc_status fc_csv_table_bind(fc_csv_table *table, fc_column *rows, fc_error *err);

/* Adds the next row to the bound column. *found is false after the last. */
fc_status fc_csv_table_read(fc_csv_table *table, bool *found, fc_error *err);

/* Reads all rows to a sink whose column is bound. `id_index` is for the sink's ids. */
fc_status fc_csv_table_read_all(fc_csv_table *table, size_t id_index, fc_row_sink *sink,
                                fc_error *err);

#endif
