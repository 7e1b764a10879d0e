/* One value as a JSON file: the functions of formats/value_file.h. */
#ifndef FC_FORMATS_JSON_VALUE_FILE_H
#define FC_FORMATS_JSON_VALUE_FILE_H

#include "values/column.h"

fc_status fc_json_value_read(const char *path, fc_column *value, fc_error *err);
fc_status fc_json_value_write(const char *path, const fc_column *value, size_t row, fc_error *err);

#endif
