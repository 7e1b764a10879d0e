#include "values/shape.h"

#include "base/memory.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>

fc_shape_text fc_shape_format(const int64_t *dims, size_t rank) {
    assert(rank <= FC_MAX_RANK);
    fc_shape_text shape = {"["};
    size_t size = 1;
    for (size_t i = 0; i < rank; i++) {
        if (i > 0) shape.text[size++] = ',';
        if (dims[i] == FC_UNKNOWN_DIM)
            shape.text[size++] = '?';
        else
            size += (size_t)sprintf(shape.text + size, "%" PRId64, dims[i]);
    }
    shape.text[size] = ']';
    return shape;
}

bool fc_shape_is_admitted(const fc_type *tensor, const int64_t *dims, size_t rank) {
    const size_t wanted_rank = fc_type_rank(tensor);
    if (wanted_rank == FC_UNKNOWN_RANK) return true;
    if (wanted_rank != rank) return false;
    const int64_t *wanted = fc_type_dims(tensor);
    for (size_t i = 0; i < rank; i++)
        if (wanted[i] != FC_UNKNOWN_DIM && wanted[i] != dims[i]) return false;
    return true;
}

size_t fc_shape_least(const fc_type *tensor, int64_t dims[FC_MAX_RANK]) {
    const size_t rank = fc_type_rank(tensor);
    if (rank == FC_UNKNOWN_RANK) {
        dims[0] = 0;
        return 1;
    }
    for (size_t i = 0; i < rank; i++)
        dims[i] = FC_MAX(fc_type_dims(tensor)[i], 0);
    return rank;
}
