/* A tensor of texts in one cell is nested JSON arrays, which `->>` and json_each take apart. */
#ifndef FC_ENGINE_SQL_TEXT_TENSOR_H
#define FC_ENGINE_SQL_TEXT_TENSOR_H

#include "values/column.h"

/* Appends a row as JSON. False if a text holds a NUL, at which SQLite's JSON functions would cut
 * it. */
bool fc_sql_text_tensor_write(const fc_column *tensor, size_t row, fc_buffer *out);

#endif
