/* A sequence as a CSV file: the functions of formats/value_file.h. */
#ifndef FC_FORMATS_CSV_VALUE_FILE_H
#define FC_FORMATS_CSV_VALUE_FILE_H

#include "formats/source.h"
#include "values/column.h"

fc_status fc_csv_value_read(const char *path, fc_column *value, fc_error *err);
fc_status fc_csv_value_read_with(const char *path, fc_texts options, fc_column *value,
                                 fc_error *err);
fc_status fc_csv_value_check(const char *path, const fc_type *type, fc_error *err);
fc_status fc_csv_value_write(const char *path, const fc_column *value, size_t row, fc_error *err);

#endif
