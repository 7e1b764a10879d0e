/* fedcast/value.h: values in files. */
#include "formats/value_file.h"
#include "values/value_column.h"

fc_status fc_value_save(const fc_value *value, const char *path, fc_error *err) {
    const fc_type *type = fc_value_type(value);
    fc_status status = fc_column_check_server_type(type, err);
    if (status == FC_OK) status = fc_value_file_check(path, type, err);
    if (status != FC_OK) return status;
    fc_column *column = fc_column_new(type);
    status = fc_value_to_column(value, column, err);
    if (status == FC_OK) status = fc_value_file_write(path, column, 0, err);
    fc_column_free(column);
    return status;
}
