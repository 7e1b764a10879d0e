/* The table that an import fills, and the readers that feed it. */
#ifndef FC_DB_IMPORT_TABLE_H
#define FC_DB_IMPORT_TABLE_H

#include "db/import.h"
#include "engine/sql/form.h"
#include "formats/tensors/stored_tensor.h"

typedef struct fc_import_table fc_import_table;

/* Borrows both arguments. Nothing is written yet. */
fc_import_table *fc_import_table_new(const fc_import *import, fc_import_report *report);
fc_status fc_import_table_commit(fc_import_table *table, fc_error *err);
void fc_import_table_free(fc_import_table *table);

/* FC_ERR_INPUT says why a column cannot have this type. */
fc_status fc_import_check_cell(const fc_type *type, fc_error *err);

/* Called once, before any row. Keys are int64 or str. *form is borrowed from the table. */
fc_status fc_import_table_create(fc_import_table *table, const fc_type *type, fc_dtype key_dtype,
                                 const fc_sql_form **form, fc_error *err);
void fc_import_table_expect(fc_import_table *table, uint64_t total_rows);

/* Adds a row. `cells` is an array with a column for each of the form's. `keys` is a column of
 * integer or str scalars, or NULL to count rows. FC_ERR_INPUT leaves naming the line to the caller.
 */
fc_status fc_import_table_add(fc_import_table *table, const fc_column *keys, size_t key_row,
                              const fc_column *cells, size_t row, fc_error *err);

/* Each settles the type, creates the table and adds every row of import->source. */
fc_status fc_import_rows(const fc_import *import, fc_import_table *table, fc_error *err);
fc_status fc_import_matrix(const fc_import *import, fc_tensor_finder *find, fc_import_table *table,
                           fc_error *err);

#endif
