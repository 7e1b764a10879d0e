#include "formats/csv/marks.h"

#include "formats/vectors.h"

static size_t find_portably(fc_bytes text, uint8_t separator, uint32_t *marks) {
    uint8_t is_mark[256] = {['"'] = 1, ['\r'] = 1, ['\n'] = 1};
    is_mark[separator] = 1;
    size_t count = 0;
    for (uint32_t at = 0; at < text.size; at++) {
        marks[count] = at;
        count += is_mark[text.data[at]];
    }
    return count;
}

#ifdef FC_WITH_VECTORS
#include <immintrin.h>

FC_WITH_VECTORS static inline uint64_t mask_of(const uint8_t *at, uint8_t separator) {
    const __m256i bytes = _mm256_loadu_si256((const void *)at);
    const __m256i breaks = _mm256_or_si256(_mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('\r')),
                                           _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('\n')));
    const __m256i others =
        _mm256_or_si256(_mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('"')),
                        _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8((char)separator)));
    return (uint32_t)_mm256_movemask_epi8(_mm256_or_si256(breaks, others));
}

FC_WITH_VECTORS static size_t find_with_vectors(fc_bytes text, uint8_t separator, uint32_t *marks) {
    enum { AT_ONCE = 12 };
    uint32_t *out = marks;
    for (uint32_t at = 0; at < text.size; at += FC_CSV_MARKS_STEP) {
        uint64_t mask = mask_of(text.data + at, separator) | mask_of(text.data + at + 32, separator)
                                                                 << 32;
        uint32_t *next = out;
        out += __builtin_popcountll(mask);
        /* Writing too many, which the next step overwrites, spares a branch for each. */
        do {
#pragma GCC unroll 12
            for (int i = 0; i < AT_ONCE; i++, mask = _blsr_u64(mask))
                *next++ = at + (uint32_t)_tzcnt_u64(mask);
        } while (mask);
    }
    return (size_t)(out - marks);
}
#else
#define find_with_vectors find_portably
#endif

size_t fc_csv_find_marks(fc_bytes text, uint8_t separator, bool with_vectors, uint32_t *marks) {
    return with_vectors ? find_with_vectors(text, separator, marks)
                        : find_portably(text, separator, marks);
}
