/* Lists of TensorFlow's tensors, each an fc_buffer of TF_Tensor pointers. */
#ifndef FC_TENSORFLOW_TENSORS_H
#define FC_TENSORFLOW_TENSORS_H

#include "base/buffer.h"

#include <fedcast/type.h>
#include <tensorflow/c/c_api.h>

static inline TF_DataType fc_tensors_dtype(fc_dtype dtype) {
    static const TF_DataType dtypes[] = {
        [FC_BOOL] = TF_BOOL,         [FC_INT8] = TF_INT8,           [FC_INT16] = TF_INT16,
        [FC_INT32] = TF_INT32,       [FC_INT64] = TF_INT64,         [FC_UINT8] = TF_UINT8,
        [FC_UINT16] = TF_UINT16,     [FC_UINT32] = TF_UINT32,       [FC_UINT64] = TF_UINT64,
        [FC_FLOAT16] = TF_HALF,      [FC_FLOAT32] = TF_FLOAT,       [FC_FLOAT64] = TF_DOUBLE,
        [FC_BFLOAT16] = TF_BFLOAT16, [FC_COMPLEX64] = TF_COMPLEX64, [FC_COMPLEX128] = TF_COMPLEX128,
        [FC_STR] = TF_STRING,
    };
    return dtypes[dtype];
}

/* Deletes the tensors, some of which may be NULL, and keeps the list's memory. */
static inline void fc_tensors_clear(fc_buffer *tensors) {
    for (size_t i = 0; i < FC_ITEM_COUNT(TF_Tensor *, tensors); i++)
        TF_DeleteTensor(FC_ITEMS(TF_Tensor *, tensors)[i]);
    tensors->size = 0;
}

#endif
