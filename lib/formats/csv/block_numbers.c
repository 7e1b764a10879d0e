#include "formats/csv/block_numbers.h"

#include "formats/number.h"
#include "formats/vectors.h"

static size_t read_portably(const fc_csv_block *block, size_t index, fc_span rows,
                            bool may_have_point, fc_dtype dtype, uint8_t *out) {
    const size_t size = fc_dtype_size(dtype);
    size_t done = 0;
    while (done < rows.count && fc_number_read(fc_csv_block_text(block, rows.first + done, index),
                                               may_have_point, dtype, out + done * size))
        done++;
    return done;
}

#ifdef FC_WITH_VECTORS
#include <immintrin.h>

enum { LANES = 16 };

typedef struct short_decimal {
    uint32_t halves[2]; /* Of eight digits each. */
    uint32_t places;
    bool is_negative, is_valid;
} short_decimal;

/* Reads an optional minus and up to 15 bytes of digits, one of which may be a point. It has no
 * branch that depends on their count. */
FC_WITH_VECTORS static inline void scan(fc_bytes cell, bool may_have_point, short_decimal *out) {
    const __m128i text = _mm_loadu_si128((const void *)cell.data);
    const __m128i lanes = _mm_setr_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    const unsigned size = (unsigned)cell.size, sign = cell.data[0] == '-';
    out->is_valid = false;
    if (size >= LANES) return;
    const unsigned points =
        may_have_point ? (unsigned)_mm_movemask_epi8(_mm_cmpeq_epi8(text, _mm_set1_epi8('.'))) : 0;
    const unsigned point = _tzcnt_u32(points | 1U << size), has_point = point < size;
    if (size <= sign + has_point) return;

    /* Moves the digits to the last lanes, closing the point's gap, with zeros before them. */
    __m128i from = _mm_add_epi8(lanes, _mm_set1_epi8((char)(size - LANES)));
    if (may_have_point)
        from = _mm_add_epi8(from,
                            _mm_cmpgt_epi8(_mm_set1_epi8((char)((point + 1) * has_point)), from));
    from = _mm_or_si128(from, _mm_cmpgt_epi8(_mm_set1_epi8((char)sign), from));
    const __m128i digits = _mm_shuffle_epi8(_mm_sub_epi8(text, _mm_set1_epi8('0')), from);
    out->is_valid = !_mm_movemask_epi8(_mm_adds_epu8(digits, _mm_set1_epi8(0x80 - 10)));

    const __m128i twos = _mm_maddubs_epi16(digits, _mm_set1_epi16(1 << 8 | 10));
    const __m128i fours = _mm_madd_epi16(twos, _mm_set1_epi32(1 << 16 | 100));
    const __m128i eights =
        _mm_madd_epi16(_mm_packus_epi32(fours, fours), _mm_set1_epi32(1 << 16 | 10000));
    _mm_storel_epi64((void *)out->halves, eights);
    out->places = size - point - has_point;
    out->is_negative = sign;
}

/* Where both operands are exact, one division rounds correctly. */
static inline bool store(short_decimal number, fc_dtype dtype, uint8_t *out, size_t row) {
    static const double tens[2][LANES - 1] = {
        {1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14},
        {-1e0, -1e1, -1e2, -1e3, -1e4, -1e5, -1e6, -1e7, -1e8, -1e9, -1e10, -1e11, -1e12, -1e13,
         -1e14}};
    const int64_t digits = number.halves[0] * INT64_C(100000000) + number.halves[1];
    const double divisor = tens[number.is_negative][number.places];
    const int64_t whole = number.is_negative ? -digits : digits;
    switch (dtype) {
    case FC_FLOAT64:
        memcpy(out + row * sizeof(double), &(double){(double)digits / divisor}, sizeof(double));
        return true;
    case FC_FLOAT32:
        memcpy(out + row * sizeof(float), &(float){(float)digits / (float)divisor}, sizeof(float));
        return digits < 1 << 24 && number.places <= 10;
    case FC_INT64: memcpy(out + row * sizeof whole, &whole, sizeof whole); return true;
    default:
        memcpy(out + row * sizeof(int32_t), &(int32_t){(int32_t)whole}, sizeof(int32_t));
        return digits <= INT32_MAX;
    }
}

/* Scanning and dividing are each a long chain of instructions. In loops of their own, the processor
 * overlaps those of more cells. */
FC_WITH_VECTORS static inline __attribute__((always_inline)) size_t
read_as(const fc_csv_block *block, size_t index, fc_span rows, bool may_have_point, fc_dtype dtype,
        uint8_t *out) {
    const fc_csv_block from = *block; /* A copy, which the writes below cannot change. */
    const bool takes_point = may_have_point && (dtype == FC_FLOAT64 || dtype == FC_FLOAT32);
    short_decimal numbers[64];
    /* The steps grow, so that little is scanned in vain where many cells are refused. */
    for (size_t first = 0, count = 1; first < rows.count; first += count, count *= 2) {
        count = FC_MIN(FC_MIN(count, FC_COUNT_OF(numbers)), rows.count - first);
        for (size_t i = 0; i < count; i++)
            scan(fc_csv_block_text(&from, rows.first + first + i, index), takes_point, &numbers[i]);
        for (size_t row = first; row < first + count; row++) {
            const short_decimal *number = &numbers[row - first];
            if (__builtin_expect(number->is_valid && store(*number, dtype, out, row), true))
                continue;
            if (!fc_number_read(fc_csv_block_text(&from, rows.first + row, index), may_have_point,
                                dtype, out + row * fc_dtype_size(dtype)))
                return row;
        }
    }
    return rows.count;
}

FC_WITH_VECTORS static size_t read_with_vectors(const fc_csv_block *block, size_t index,
                                                fc_span rows, bool may_have_point, fc_dtype dtype,
                                                uint8_t *out) {
    switch (dtype) {
    case FC_FLOAT64: return read_as(block, index, rows, may_have_point, FC_FLOAT64, out);
    case FC_FLOAT32: return read_as(block, index, rows, may_have_point, FC_FLOAT32, out);
    case FC_INT64: return read_as(block, index, rows, may_have_point, FC_INT64, out);
    case FC_INT32: return read_as(block, index, rows, may_have_point, FC_INT32, out);
    default: return read_portably(block, index, rows, may_have_point, dtype, out);
    }
}
#else
#define read_with_vectors read_portably
#endif

size_t fc_csv_block_add_numbers(const fc_csv_block *block, size_t index, fc_span rows,
                                bool may_have_point, fc_column *numbers) {
    uint8_t *out = fc_column_add_elements(numbers, rows.count);
    const size_t count =
        block->with_vectors
            ? read_with_vectors(block, index, rows, may_have_point, numbers->dtype, out)
            : read_portably(block, index, rows, may_have_point, numbers->dtype, out);
    numbers->data.size -= (rows.count - count) * numbers->element_size;
    numbers->rows += count;
    return count;
}
