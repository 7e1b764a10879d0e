/* Reading tensors from users' Avro data: a scalar, nested arrays of scalars, numbers packed into
 * little-endian `bytes`, or a record {shape, values}. A complex scalar is a record {real, imag}. */
#ifndef FC_FORMATS_AVRO_TENSOR_H
#define FC_FORMATS_AVRO_TENSOR_H

#include "formats/avro/schema.h"
#include "types/dtype.h"
#include "values/column.h"

typedef struct fc_avro_tensor_layout {
    const fc_avro_type *type;
    enum { FC_AVRO_NESTED, FC_AVRO_PACKED, FC_AVRO_SHAPED } form;
    size_t rank; /* If nested: how deeply. */
} fc_avro_tensor_layout;

/* FC_ERR_INPUT: values of `type` cannot be read as `tensor`. */
fc_status fc_avro_tensor_match(const fc_avro_type *type, const fc_type *tensor,
                               fc_avro_tensor_layout *out, fc_error *err);

/* Adds one row. If `in` ends up broken, neither the row nor the status means anything. */
fc_status fc_avro_tensor_read(const fc_avro_tensor_layout *layout, fc_wire *in, fc_column *tensor,
                              fc_error *err);

/* Whether every value of `type` but null can be read as one element of this class. */
bool fc_avro_holds_element(const fc_avro_type *type, fc_dtype_class wanted);

/* Adds such an element to a column of str. `type` is neither a union nor null. */
fc_status fc_avro_text_read(const fc_avro_type *type, fc_wire *in, fc_column *texts, fc_error *err);

/* The errors of a null where a value is needed, and of a type that cannot be read as `wanted`. */
fc_status fc_avro_fail_null(fc_error *err);

/* Reads a value whose type is a float or a double. */
double fc_avro_get_float(const fc_avro_type *type, fc_wire *in);
fc_status fc_avro_fail_mismatch(const fc_avro_type *type, const fc_type *wanted, fc_error *err);

#endif
