/* The type system of TensorFlow Federated. Types are immutable, so any thread may use one. */
#ifndef FEDCAST_TYPE_H
#define FEDCAST_TYPE_H

#include <fedcast/error.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum fc_dtype {
    FC_BOOL,
    FC_INT8,
    FC_INT16,
    FC_INT32,
    FC_INT64,
    FC_UINT8,
    FC_UINT16,
    FC_UINT32,
    FC_UINT64,
    FC_FLOAT16,
    FC_FLOAT32,
    FC_FLOAT64,
    FC_BFLOAT16,
    FC_COMPLEX64,
    FC_COMPLEX128,
    FC_STR,
} fc_dtype;

FC_API const char *fc_dtype_name(fc_dtype dtype);
FC_API size_t fc_dtype_size(fc_dtype dtype); /* Bytes in one element; 0 for FC_STR. */

typedef enum fc_type_kind {
    FC_TYPE_TENSOR,
    FC_TYPE_STRUCT,
    FC_TYPE_SEQUENCE,
    FC_TYPE_FUNCTION,
    FC_TYPE_FEDERATED,
    FC_TYPE_PLACEMENT,
    FC_TYPE_ABSTRACT,
} fc_type_kind;

#define FC_UNKNOWN_DIM INT64_C(-1)
#define FC_UNKNOWN_RANK SIZE_MAX
#define FC_MAX_RANK 32
#define FC_MAX_TYPE_DEPTH 64

typedef struct fc_type fc_type;

/* Reads TFF's compact notation. The caller owns *out. */
FC_API fc_status fc_type_parse(const char *text, fc_type **out, fc_error *err);

/* Constructors borrow their arguments; the caller owns *out. `names` or any name may be NULL. */
FC_API fc_status fc_type_new_tensor(fc_dtype dtype, const int64_t *dims, size_t rank, fc_type **out,
                                    fc_error *err);
FC_API fc_status fc_type_new_struct(const char *const *names, const fc_type *const *fields,
                                    size_t count, fc_type **out, fc_error *err);
FC_API fc_status fc_type_new_sequence(const fc_type *element, fc_type **out, fc_error *err);

/* Another owning handle on the same type, in constant time. Both accept NULL. */
FC_API fc_type *fc_type_copy(const fc_type *type);
FC_API void fc_type_free(fc_type *type);

FC_API fc_type_kind fc_type_kind_of(const fc_type *type);
FC_API const char *fc_type_compact(const fc_type *type); /* Borrowed. */

/* A struct's fields, a sequence's element, a federated type's member, or a function's parameter
 * (if it has one) and result. Borrowed. */
FC_API size_t fc_type_child_count(const fc_type *type);
FC_API const fc_type *fc_type_child(const fc_type *type, size_t index);
FC_API const char *fc_type_field_name(const fc_type *type, size_t index); /* NULL if unnamed. */
FC_API const fc_type *fc_type_parameter(const fc_type *function);         /* NULL if none. */
FC_API const fc_type *fc_type_result(const fc_type *function);

FC_API fc_dtype fc_type_dtype(const fc_type *tensor);
FC_API size_t fc_type_rank(const fc_type *tensor); /* May be FC_UNKNOWN_RANK. */
FC_API const int64_t *fc_type_dims(const fc_type *tensor);

/* Whether `target` accepts every value of `source`. */
FC_API bool fc_type_is_assignable(const fc_type *target, const fc_type *source);
FC_API fc_status fc_type_check_assignable(const fc_type *target, const fc_type *source,
                                          fc_error *err);

#endif
