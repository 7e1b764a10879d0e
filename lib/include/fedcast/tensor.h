/* A dense, row-major array of one dtype. Once it is filled, any thread may read it. */
#ifndef FEDCAST_TENSOR_H
#define FEDCAST_TENSOR_H

#include <fedcast/type.h>
#include <fedcast/views.h>

typedef struct fc_tensor fc_tensor;

/* Where a tensor's elements are held. */
typedef enum fc_tensor_backend { FC_TENSOR_HOST } fc_tensor_backend;

/* Makes a tensor of zeros or empty texts; `dims` is copied. The caller owns *out, which is NULL on
 * failure. FC_ERR_INPUT: a dimension is negative, or the size in bytes overflows.
 * FC_ERR_SYSTEM: there is not enough memory. */
FC_API fc_status fc_tensor_new(fc_dtype dtype, const int64_t *dims, size_t rank, fc_tensor **out,
                               fc_error *err);
FC_API void fc_tensor_free(fc_tensor *tensor); /* Accepts NULL. */

FC_API fc_dtype fc_tensor_dtype(const fc_tensor *tensor); /* fc_dtype_name names it. */
FC_API size_t fc_tensor_rank(const fc_tensor *tensor);
FC_API const int64_t *fc_tensor_shape(const fc_tensor *tensor); /* Borrowed. */
FC_API size_t fc_tensor_count(const fc_tensor *tensor);         /* Of elements. */
FC_API size_t fc_tensor_size_bytes(const fc_tensor *tensor);    /* For str, of all the texts. */
FC_API fc_tensor_backend fc_tensor_backend_of(const fc_tensor *tensor);

/* The elements, borrowed until `tensor` is freed or taken. Those of a str tensor are fc_str, and
 * change only through fc_tensor_set_str, so its mutable data is NULL. */
FC_API const void *fc_tensor_data(const fc_tensor *tensor);
FC_API void *fc_tensor_mutable_data(fc_tensor *tensor);

/* Copies `size` bytes into an element, ending any borrowing of its former text. */
FC_API fc_status fc_tensor_set_str(fc_tensor *tensor, size_t index, const char *text, size_t size,
                                   fc_error *err);

/* FC_ERR_INPUT, naming both dtypes, unless the tensor has this one. */
FC_API fc_status fc_tensor_check_dtype(const fc_tensor *tensor, fc_dtype dtype, fc_error *err);

/* Whether dtypes, shapes and all elements are equal. As in C, NaN equals nothing and -0 equals 0.
 */
FC_API bool fc_tensor_equal(const fc_tensor *a, const fc_tensor *b);

/* Writes a line such as `float32[2,2] [[1, 2.5], [3, 4]]`, in which "..." stands for the rest of a
 * large tensor. Like snprintf, it gives the full length and cuts the text to fit `capacity`. */
FC_API size_t fc_tensor_describe(const fc_tensor *tensor, char *text, size_t capacity);

/* Points a view of fedcast/views.h at the elements. The view's C type says which dtype is wanted;
 * if the tensor has another, the view is empty and the status is FC_ERR_INPUT.
 *
 *     fc_mutable_view_float32 weights;
 *     fc_status status = fc_tensor_mutable_view(tensor, &weights, &err);
 *
 * C++ has no _Generic: there, call fc_tensor_view_float32 and its like. */
#define fc_tensor_view(tensor, view, err)                                                          \
    _Generic(view FC_FOR_EACH_FIXED_DTYPE(FC_CHOOSE_VIEW), fc_view_str *                           \
             : fc_tensor_view_str)(tensor, view, err)
#define fc_tensor_mutable_view(tensor, view, err)                                                  \
    _Generic(view FC_FOR_EACH_FIXED_DTYPE(FC_CHOOSE_MUTABLE_VIEW))(tensor, view, err)

/* NOLINTBEGIN(bugprone-macro-parentheses): `element` is a type. */
#define FC_CHOOSE_VIEW(name, element, dtype) , fc_view_##name * : fc_tensor_view_##name
#define FC_CHOOSE_MUTABLE_VIEW(name, element, dtype)                                               \
    , fc_mutable_view_##name * : fc_tensor_mutable_view_##name

#define FC_DEFINE_GETTER(function, tensor_type, view_type, element, dtype, get_data)               \
    static inline fc_status function(tensor_type *tensor, view_type *view, fc_error *err) {        \
        const fc_status status = fc_tensor_check_dtype(tensor, dtype, err);                        \
        view->data = status == FC_OK ? (element *)get_data(tensor) : NULL;                         \
        view->count = status == FC_OK ? fc_tensor_count(tensor) : 0;                               \
        return status;                                                                             \
    }
#define FC_DEFINE_GETTERS(name, element, dtype)                                                    \
    FC_DEFINE_GETTER(fc_tensor_view_##name, const fc_tensor, fc_view_##name, const element, dtype, \
                     fc_tensor_data)                                                               \
    FC_DEFINE_GETTER(fc_tensor_mutable_view_##name, fc_tensor, fc_mutable_view_##name, element,    \
                     dtype, fc_tensor_mutable_data)
/* NOLINTEND(bugprone-macro-parentheses) */
FC_FOR_EACH_FIXED_DTYPE(FC_DEFINE_GETTERS)
FC_DEFINE_GETTER(fc_tensor_view_str, const fc_tensor, fc_view_str, const fc_str, FC_STR,
                 fc_tensor_data)
#undef FC_DEFINE_GETTERS
#undef FC_DEFINE_GETTER

#endif
