/* Shapes of tensors. */
#ifndef FC_VALUES_SHAPE_H
#define FC_VALUES_SHAPE_H

#include "base/buffer.h"

#include <fedcast/type.h>

/* "[2,?,3]", for messages: fc_fail(..., "%s", fc_shape_format(dims, rank).text). */
typedef struct fc_shape_text {
    char text[FC_MAX_RANK * sizeof "-9223372036854775808" + sizeof "[]"];
} fc_shape_text;

fc_shape_text fc_shape_format(const int64_t *dims, size_t rank); /* At most FC_MAX_RANK. */

static inline bool fc_shapes_equal(const int64_t *a, size_t a_rank, const int64_t *b,
                                   size_t b_rank) {
    return a_rank == b_rank && (a_rank == 0 || memcmp(a, b, a_rank * sizeof *a) == 0);
}

/* Whether a tensor type accepts the shape, which may itself have unknown parts. */
bool fc_shape_is_admitted(const fc_type *tensor, const int64_t *dims, size_t rank);

/* The smallest shape that a tensor type accepts. Returns its rank. */
size_t fc_shape_least(const fc_type *tensor, int64_t dims[FC_MAX_RANK]);

#endif
