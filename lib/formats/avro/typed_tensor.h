/* Tensors that bring their own dtype and shape, as the Python package's write_clients stores them:
 *
 *   {"type": "record", "name": "Tensor", "fedcast.tensor": 1, "fields": [
 *     {"name": "dtype", "type": {"type": "enum", "name": "Dtype", "symbols": ["bool", ...]}},
 *     {"name": "shape", "type": {"type": "array", "items": "long"}},
 *     {"name": "numbers", "type": "bytes"},
 *     {"name": "texts", "type": {"type": "array", "items": "bytes"}}]}
 *
 * Elements are row-major: in `texts` for str, and otherwise little-endian in `numbers`. */
#ifndef FC_FORMATS_AVRO_TYPED_TENSOR_H
#define FC_FORMATS_AVRO_TYPED_TENSOR_H

#include "formats/avro/schema.h"
#include "values/column.h"

/* The attribute that marks such a record. Its value is the version. */
#define FC_AVRO_TYPED_TENSOR_KEY "fedcast.tensor"

/* FC_ERR_INPUT unless a marked record has the version and the fields above. */
fc_status fc_avro_typed_tensor_check(const fc_avro_type *record, int64_t version, fc_error *err);

/* It borrows from the wire. */
typedef struct fc_avro_typed_tensor {
    fc_dtype dtype;
    size_t rank;
    int64_t dims[FC_MAX_RANK];
    size_t elements;
    fc_wire numbers, texts;
} fc_avro_typed_tensor;

/* Reads past one. FC_ERR_INPUT: its fields do not agree. If `in` ends up broken, the outcome means
 * nothing. */
fc_status fc_avro_typed_tensor_get(const fc_avro_type *record, fc_wire *in,
                                   fc_avro_typed_tensor *out, fc_error *err);

/* Each reads one and adds to `column`: a row, or a row for each slice along the first dimension.
 * Numbers are converted: floats are rounded, and a value that does not fit is FC_ERR_INPUT. The
 * shape [0] stands for an empty list, and so fits any column that may be empty. A list of like
 * tensors is stored as one, so the slices may also be the fields of a struct without names. */
fc_status fc_avro_typed_tensor_read(const fc_avro_type *record, fc_wire *in, fc_column *column,
                                    fc_error *err);
fc_status fc_avro_typed_tensor_read_slices(const fc_avro_type *record, fc_wire *in,
                                           fc_column *column, fc_error *err);

#endif
