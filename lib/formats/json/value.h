/* Values as JSON text. */
#ifndef FC_FORMATS_JSON_VALUE_H
#define FC_FORMATS_JSON_VALUE_H

#include "values/column.h"

/* Adds one row to `column` from `text`, which is one JSON value. FC_ERR_INPUT names the field. */
fc_status fc_json_read_value(fc_bytes text, fc_column *column, fc_error *err);

/* Appends a row, on one line. Floats read back exactly. */
void fc_json_write_value(const fc_column *column, size_t row, fc_buffer *out);

/* For writing many rows as fc_json_write_value does, with the fields' names spelled once. It
 * borrows the column, which may not change. */
typedef struct fc_json_template {
    fc_buffer text, leaves;
} fc_json_template;

fc_json_template fc_json_template_of(const fc_column *column);
void fc_json_template_write(const fc_json_template *self, size_t row, fc_buffer *out);
void fc_json_template_free(fc_json_template *self);

/* As fc_json_write_value, but an empty tensor whose shape would not read back from arrays is
 * written as {"shape":[0,3]}. */
void fc_json_write_state(const fc_column *column, size_t row, fc_buffer *out);

/* Bytes that are not UTF-8 become the escapes \udc80 to \udcff, which read back as those bytes. */
void fc_json_write_string(fc_bytes text, fc_buffer *out);

#endif
