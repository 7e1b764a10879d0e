/* Values as natural Avro data: structs are records, and sequences and tensors are arrays. */
#ifndef FC_FORMATS_AVRO_ENCODER_H
#define FC_FORMATS_AVRO_ENCODER_H

#include "values/column.h"

/* Appends the JSON schema of `type`, or of a union whose first branch is null. Its records are
 * called Struct1, Struct2 and so on. */
void fc_avro_encode_schema(const fc_type *type, bool nullable, fc_buffer *out);

/* Appends a row, as that schema describes it. */
void fc_avro_encode(const fc_column *column, size_t row, bool nullable, fc_buffer *out);

#endif
