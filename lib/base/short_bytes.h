/* memcpy and memcmp for ids and cells, which are mostly so short that a call would cost more than
 * the work. Two words that may overlap cover any size from one word to two. */
#ifndef FC_BASE_SHORT_BYTES_H
#define FC_BASE_SHORT_BYTES_H

#include "base/buffer.h"

static inline void fc_copy_short(void *target, const void *source, size_t size) {
    uint8_t *to = target;
    const uint8_t *from = source;
    if (size >= 8 && size <= 16) {
        memcpy(to, from, 8);
        memcpy(to + size - 8, from + size - 8, 8);
    } else if (size >= 4 && size < 8) {
        memcpy(to, from, 4);
        memcpy(to + size - 4, from + size - 4, 4);
    } else if (size > 16 && size <= 32) {
        memcpy(to, from, 16);
        memcpy(to + size - 16, from + size - 16, 16);
    } else if (size) {
        memcpy(to, from, size);
    }
}

static inline bool fc_equal_short(fc_bytes a, fc_bytes b) {
    const size_t size = a.size;
    if (size != b.size || size < 4 || size > 16) return fc_bytes_equal(a, b);
    if (size > 8)
        return memcmp(a.data + size - 8, b.data + size - 8, 8) == 0 &&
               memcmp(a.data, b.data, 8) == 0;
    return memcmp(a.data + size - 4, b.data + size - 4, 4) == 0 && memcmp(a.data, b.data, 4) == 0;
}

#endif
