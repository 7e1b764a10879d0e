/* A tensor, or a struct or sequence of values. Once it is built, any thread may read it. */
#ifndef FEDCAST_VALUE_H
#define FEDCAST_VALUE_H

#include <fedcast/tensor.h>

typedef struct fc_value fc_value;

/* A function named `take` consumes its arguments and sets them to NULL, even on failure. The caller
 * owns *out, which is NULL on failure. `names` or any name may be NULL. */
FC_API fc_status fc_value_take_tensor(fc_tensor **tensor, fc_value **out, fc_error *err);
FC_API fc_status fc_value_take_fields(const char *const *names, fc_value **fields, size_t count,
                                      fc_value **out, fc_error *err);

/* A missing value of a tensor type, with or without `?`; the value's own type has it. A value that
 * is present needs nothing special, since T is assignable to T?. */
FC_API fc_status fc_value_new_missing(const fc_type *type, fc_value **out, fc_error *err);
FC_API bool fc_value_is_missing(const fc_value *value); /* Then fc_value_tensor is NULL. */

/* A sequence starts empty, and takes elements that are assignable to `element_type`. */
FC_API fc_status fc_value_new_sequence(const fc_type *element_type, fc_value **out, fc_error *err);
FC_API fc_status fc_value_take_element(fc_value *sequence, fc_value **element, fc_error *err);

FC_API void fc_value_free(fc_value *value); /* Accepts NULL. */

/* These results are borrowed until the value is freed or taken. They are NULL where it has no such
 * thing. Children are a struct's fields or a sequence's elements. */
FC_API const fc_type *fc_value_type(const fc_value *value);
FC_API const fc_tensor *fc_value_tensor(const fc_value *value);
FC_API size_t fc_value_child_count(const fc_value *value);
FC_API const fc_value *fc_value_child(const fc_value *value, size_t index);
FC_API const fc_value *fc_value_field(const fc_value *value, const char *name);

/* Whether both have the same type, and tensors that are equal by fc_tensor_equal or both missing.
 */
FC_API bool fc_value_equal(const fc_value *a, const fc_value *b);

/* As fc_tensor_describe: `<id=int32 7, words=[str "a", str "b"]>`. */
FC_API size_t fc_value_describe(const fc_value *value, char *text, size_t capacity);

/* A sequence by column: for each tensor of its element type, one with a leading dimension more. The
 * caller owns *out. FC_ERR_INPUT: that type leaves a shape open, or a value is missing. */
FC_API fc_status fc_value_stack(const fc_value *sequence, fc_value **out, fc_error *err);

/* The reverse, for columns of `count` rows. Here the type may leave shapes open. */
FC_API fc_status fc_value_unstack(const fc_value *columns, const fc_type *element_type,
                                  size_t count, fc_value **out, fc_error *err);

/* Writes a file for --server, in the format that its name tells, as --state-out does. */
FC_API fc_status fc_value_save(const fc_value *value, const char *path, fc_error *err);

#endif
