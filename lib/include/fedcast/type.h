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

typedef enum fc_placement { FC_CLIENTS, FC_SERVER } fc_placement;

FC_API const char *fc_type_kind_name(fc_type_kind kind);      /* "tensor", "struct", ... */
FC_API const char *fc_placement_name(fc_placement placement); /* "CLIENTS" or "SERVER". */

#define FC_UNKNOWN_DIM INT64_C(-1)
#define FC_UNKNOWN_RANK SIZE_MAX
#define FC_MAX_RANK 32
#define FC_MAX_TYPE_DEPTH 64
#define FC_MAX_TYPE_TEXT 4194304 /* Bytes in a type's compact notation. */

typedef struct fc_type fc_type;

/* Reads TFF's compact notation. The caller owns *out. */
FC_API fc_status fc_type_parse(const char *text, fc_type **out, fc_error *err);

/* Constructors borrow their arguments; the caller owns *out. `names` or any name may be NULL.
 * FC_ERR_INPUT: TFF has no such type, it passes a limit, or its notation would not read back. */
FC_API fc_status fc_type_new_tensor(fc_dtype dtype, const int64_t *dims, size_t rank, fc_type **out,
                                    fc_error *err);
FC_API fc_status fc_type_new_struct(const char *const *names, const fc_type *const *fields,
                                    size_t count, fc_type **out, fc_error *err);
FC_API fc_status fc_type_new_sequence(const fc_type *element, fc_type **out, fc_error *err);
FC_API fc_status fc_type_new_function(const fc_type *parameter, /* NULL if none. */
                                      const fc_type *result, fc_type **out, fc_error *err);
FC_API fc_status fc_type_new_federated(const fc_type *member, fc_placement placement,
                                       bool all_equal, fc_type **out, fc_error *err);
FC_API fc_status fc_type_new_placement(fc_type **out, fc_error *err);
FC_API fc_status fc_type_new_abstract(const char *label, fc_type **out, fc_error *err);

/* `T?`, our addition to TFF's types: a scalar or tensor that may be missing as a whole. It is still
 * of the kind FC_TYPE_TENSOR. A type that is optional already is given back as it is. */
FC_API fc_status fc_type_new_optional(const fc_type *tensor, fc_type **out, fc_error *err);

/* A struct tagged with the Python container that holds its values, such as "OrderedDict". The
 * notation does not show the tag, and of the comparisons only "identical" heeds it. */
FC_API fc_status fc_type_new_struct_with_python(const fc_type *structure, const char *container,
                                                fc_type **out, fc_error *err);

/* Another owning handle on the same type, in constant time. Both accept NULL. */
FC_API fc_type *fc_type_copy(const fc_type *type);
FC_API void fc_type_free(fc_type *type);

FC_API fc_type_kind fc_type_kind_of(const fc_type *type);

/* TFF's notation on one line, and with a line for each field. Borrowed. */
FC_API const char *fc_type_compact(const fc_type *type);
FC_API const char *fc_type_formatted(const fc_type *type);

/* FC_ERR_INPUT, showing the type, unless it is of that kind. */
FC_API fc_status fc_type_check_kind(const fc_type *type, fc_type_kind kind, fc_error *err);
FC_API fc_status fc_type_check_struct_with_python(const fc_type *type, fc_error *err);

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
FC_API bool fc_type_is_optional(const fc_type *type); /* False for all other kinds. */

FC_API fc_placement fc_type_placement(const fc_type *federated);
FC_API bool fc_type_all_equal(const fc_type *federated);
FC_API const char *fc_type_label(const fc_type *abstract);
FC_API const char *fc_type_python_container(const fc_type *type); /* NULL if untagged. */

/* Each check fails with FC_ERR_INPUT, and shows both types and the place where they part. */

/* Whether `target` accepts every value of `source`. */
FC_API bool fc_type_is_assignable(const fc_type *target, const fc_type *source);
FC_API fc_status fc_type_check_assignable(const fc_type *target, const fc_type *source,
                                          fc_error *err);

/* Whether each is assignable from the other. */
FC_API bool fc_type_is_equivalent(const fc_type *a, const fc_type *b);
FC_API fc_status fc_type_check_equivalent(const fc_type *a, const fc_type *b, fc_error *err);

/* Whether they are equivalent and have the same Python containers. */
FC_API bool fc_type_is_identical(const fc_type *a, const fc_type *b);
FC_API fc_status fc_type_check_identical(const fc_type *a, const fc_type *b, fc_error *err);

/* The type rule of federated_select: {int32[N]}@CLIENTS, int32@SERVER, S@SERVER and
 * (<S,int32> -> V) give {V*}@CLIENTS. N may be unknown. The caller owns *out. */
FC_API fc_status fc_type_federated_select(const fc_type *client_keys, const fc_type *max_key,
                                          const fc_type *server_value, const fc_type *select_fn,
                                          fc_type **out, fc_error *err);

#endif
