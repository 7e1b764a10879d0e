/* Tensors in Arrow arrays. */
#ifndef FC_FORMATS_ARROW_TENSOR_H
#define FC_FORMATS_ARROW_TENSOR_H

#include "formats/arrow/field.h"

typedef enum fc_arrow_tensor_form {
    FC_ARROW_SCALAR,
    FC_ARROW_NESTED, /* A list for each dimension. */
    FC_ARROW_PACKED, /* Binary: little-endian numbers in row-major order. */
    FC_ARROW_SHAPED, /* The struct <shape,values>, of two lists. */
} fc_arrow_tensor_form;

/* Marks all of `field` as read. FC_ERR_INPUT: it holds no such tensors. */
fc_status fc_arrow_tensor_match(fc_arrow_field *field, const fc_column *like,
                                fc_arrow_tensor_form *form, fc_error *err);

/* As fc_arrow_decode, for items that are not null. */
fc_status fc_arrow_tensors_read(const fc_arrow_field *field, fc_arrow_tensor_form form,
                                const struct ArrowArray *array, fc_span items, fc_column *tensor,
                                size_t *failed, fc_error *err);

#endif
