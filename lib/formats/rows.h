/* The rows of a table, in any format and any number of files. */
#ifndef FC_FORMATS_ROWS_H
#define FC_FORMATS_ROWS_H

#include "formats/format.h"
#include "formats/parts.h"

/* Borrowed for the length of a visit. */
typedef struct fc_row_batch {
    fc_column *rows;
    const fc_column *ids; /* Of `str?`, if the source has a client column; or else NULL. */
    const size_t *places; /* For each row: its line or record in its file. */
    size_t part;
    const fc_client_source *file;
    const fc_file_format *format;
} fc_row_batch;

typedef fc_status fc_row_visitor(void *context, const fc_row_batch *batch, fc_error *err);

/* Reads each row as `type`: a struct, whose fields are found by name among a file's columns and the
 * FIELD=VALUE folders above it, or anything else, which is found under `value`. Rows come in order,
 * and no batch is empty. FC_ERR_INPUT names the file, line and field. */
fc_status fc_rows_read(const fc_parts *parts, const fc_type *type, fc_row_visitor *visit,
                       void *context, fc_error *err);

/* The same for one of the parts. The caller checks the source's notes after the last. */
fc_status fc_rows_read_part(const fc_parts *parts, size_t index, const fc_type *type,
                            fc_row_visitor *visit, void *context, fc_error *err);

/* For messages: "c.csv: line 7". */
fc_place_name fc_row_batch_place(const fc_row_batch *batch, size_t row);

#endif
