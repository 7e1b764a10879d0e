/* Sorts rows by a word that is taken from their keys, so that few keys need be compared. */
#ifndef FC_VALUES_KEY_SORT_H
#define FC_VALUES_KEY_SORT_H

#include "base/buffer.h"

typedef struct fc_ranked_row {
    uint64_t rank; /* Rises with the key, but may be the same for unequal keys. */
    size_t row;
} fc_ranked_row;

static inline uint64_t fc_rank_of_integer(int64_t value) {
    return (uint64_t)value ^ UINT64_C(1) << 63;
}

static inline uint64_t fc_rank_of_text(fc_bytes text) {
    uint64_t rank = 0;
    for (size_t i = 0; i < text.size && i < sizeof rank; i++)
        rank |= (uint64_t)text.data[i] << (56 - 8 * i);
    return rank;
}

/* Below 0 if the key of row `a` comes first. */
typedef int fc_row_order(const void *keys, size_t a, size_t b);

/* Sorts by rank, then by `order`, then by row. `rows` is followed by room for as many again, and
 * the result is in either half. */
const fc_ranked_row *fc_sort_ranked(fc_ranked_row *rows, size_t count, fc_row_order *order,
                                    const void *keys);

#endif
