/* Rows by table and key, in a nameless SQLite file. For one thread at a time. */
#ifndef FC_TABLE_ROW_FILE_H
#define FC_TABLE_ROW_FILE_H

#include "table/changes.h"

typedef struct fc_row_file fc_row_file;

typedef struct fc_filed_row {
    int64_t link, page; /* Where the log has it. `link` is 0 if there is no such row. */
    int64_t size;       /* About what it takes there. */
    fc_bytes bytes;     /* May be left out. */
} fc_filed_row;

/* All fail with FC_ERR_UNEQUIPPED if this machine cannot keep the rows. The file is then useless.
 */
fc_status fc_row_file_open(fc_row_file **out, fc_error *err);
void fc_row_file_close(fc_row_file *file); /* Accepts NULL. */

fc_status fc_row_file_put(fc_row_file *file, int64_t table, fc_bytes key, const fc_filed_row *row,
                          fc_error *err);

/* Removes the tables from `first` up to, but without, `end`. */
fc_status fc_row_file_remove(fc_row_file *file, int64_t first, int64_t end, fc_error *err);

/* The bytes are borrowed until the next call. */
fc_status fc_row_file_find(fc_row_file *file, int64_t table, fc_bytes key, fc_filed_row *row,
                           fc_error *err);

/* In the order of the keys' bytes. */
fc_status fc_row_file_visit(fc_row_file *file, int64_t table, fc_changed_row_visitor *visit,
                            void *context, fc_error *err);

#endif
