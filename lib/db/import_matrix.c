/* Importing the rows of a matrix. */
#include "db/import_table.h"

#define BATCH_BYTES FC_MIB

static fc_status add_rows(const fc_tensor_file *file, const fc_stored_tensor *matrix,
                          uint64_t matrix_bytes, fc_column *rows, fc_import_table *table,
                          fc_error *err) {
    const size_t total = (size_t)matrix->dims[0];
    const size_t row_bytes = FC_MAX(matrix_bytes / FC_MAX(total, 1), sizeof(size_t));
    const size_t batch_rows = BATCH_BYTES / row_bytes + 1;
    fc_import_table_expect(table, total);
    fc_status status = FC_OK;
    for (size_t first = 0; first < total && status == FC_OK; first += batch_rows) {
        const fc_span batch = {first, FC_MIN(batch_rows, total - first)};
        fc_column_truncate(rows, 0);
        status = fc_stored_tensor_read_rows(file, matrix, batch, rows, err);
        for (size_t i = 0; i < batch.count && status == FC_OK; i++) {
            status = fc_import_table_add(table, NULL, 0, rows, i, err);
            if (status == FC_ERR_INPUT) fc_error_prefix(err, "row %zu", first + i);
        }
    }
    return status;
}

static fc_status import_matrix(const fc_import *import, const fc_tensor_file *file,
                               const fc_stored_tensor *matrix, fc_import_table *table,
                               fc_error *err) {
    uint64_t size;
    if (!fc_stored_tensor_bytes(matrix, &size) || matrix->rank == 0 ||
        (size == 0 && matrix->dims[0] > 0))
        return fc_fail(err, FC_ERR_INPUT, "%s: holds no rows of numbers", import->source.path);
    fc_type *type = fc_type_copy(import->type);
    const fc_sql_form *form;
    fc_status status =
        type ? FC_OK
             : fc_type_new_tensor(matrix->dtype, matrix->dims + 1, matrix->rank - 1, &type, err);
    if (status == FC_OK) status = fc_import_table_create(table, type, FC_INT64, &form, err);
    if (status == FC_OK) {
        fc_column *rows = fc_column_new(type);
        status = add_rows(file, matrix, size, rows, table, err);
        if (status == FC_ERR_INPUT) fc_error_prefix(err, "%s", import->source.path);
        fc_column_free(rows);
    }
    fc_type_free(type);
    return status;
}

fc_status fc_import_matrix(const fc_import *import, fc_tensor_finder *find, fc_import_table *table,
                           fc_error *err) {
    fc_tensor_file file;
    fc_stored_tensor matrix;
    fc_status status = find(import->source.path, import->tensor, &file, &matrix, err);
    if (status == FC_OK)
        status = import_matrix(import, &file, &matrix, table, err);
    else
        fc_error_prefix(err, "%s", import->source.path);
    fc_tensor_file_close(&file);
    return status;
}
