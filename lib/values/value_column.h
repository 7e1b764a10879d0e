/* Between the values of the public API and the rows of a column. Both ways copy. */
#ifndef FC_VALUES_VALUE_COLUMN_H
#define FC_VALUES_VALUE_COLUMN_H

#include "values/column.h"

#include <fedcast/value.h>

/* Adds one row. FC_ERR_INPUT: the value is too large, or not assignable to the column's type; the
 * column is then as it was. */
fc_status fc_value_to_column(const fc_value *value, fc_column *column, fc_error *err);

/* The same for a server's value, which may be larger. */
fc_status fc_server_value_to_column(const fc_value *value, fc_column *column, fc_error *err);

/* The caller owns *out, which is NULL on failure. */
fc_status fc_value_from_column(const fc_column *column, size_t row, fc_value **out, fc_error *err);

/* All of a column's rows, as fc_value_stack gives a sequence's elements. */
fc_status fc_value_stack_column(const fc_column *column, fc_value **out, fc_error *err);

/* Adds some of a tensor's elements to the row that is being written. Both have one dtype. */
void fc_tensor_append_elements(const fc_tensor *tensor, fc_span elements, fc_column *column);

/* Fills a new tensor with the column's elements from `first` on. Both have one dtype. */
fc_status fc_tensor_copy_elements(const fc_column *column, size_t first, fc_tensor *tensor,
                                  fc_error *err);

/* A struct of what `read` gives for each field of a struct's column. */
typedef fc_status fc_field_reader(const fc_column *field, size_t row, fc_value **out,
                                  fc_error *err);
fc_status fc_value_from_fields(const fc_column *column, size_t row, fc_field_reader *read,
                               fc_value **out, fc_error *err);

#endif
