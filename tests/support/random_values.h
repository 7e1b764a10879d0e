/* Seeded random data types and values, for property tests. Link with fc_random_values. */
#ifndef FC_TESTS_RANDOM_VALUES_H
#define FC_TESTS_RANDOM_VALUES_H

#include "base/random.h"
#include "values/column.h"

/* A small data type, of any dtypes, with open shapes, empty tensors and empty structs among them.
 * The caller owns it. */
fc_type *fc_random_type(fc_random *random);

/* The same, but half of its tensors have `?`. */
fc_type *fc_random_type_with_optional(fc_random *random);

/* A type that accepts `type`, with more names and fewer known dimensions. The caller owns it. */
fc_type *fc_random_wider_type(fc_random *random, const fc_type *type);

/* Adds rows. Numbers have any bits, so some floats are NaN; texts are UTF-8. A third of the rows
 * of a tensor with `?` are missing. */
void fc_random_rows(fc_random *random, fc_column *column, size_t count);

/* An empty column of the type that `text` spells. The caller owns it. */
fc_column *fc_test_new_column(const char *text);

#endif
