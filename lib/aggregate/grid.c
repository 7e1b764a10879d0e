#include "aggregate/grid.h"

#include "base/memory.h"
#include "values/scalar.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* Sums have a fixed number of lanes, so that no bit depends on the width of the CPU's vectors. */
enum { BLOCK = 512, LANES = 8 };

void fc_numbers_read(fc_numbers numbers, double *out) {
    const size_t size = fc_dtype_size(numbers.dtype);
    if (numbers.dtype == FC_FLOAT32) {
        for (size_t i = 0; i < numbers.count; i++)
            out[i] = ((const float *)numbers.data)[i];
        return;
    }
    for (size_t i = 0; i < numbers.count; i++)
        out[i] = numbers.dtype == FC_FLOAT64
                     ? ((const double *)numbers.data)[i]
                     : fc_scalar_to_double(numbers.dtype, (const uint8_t *)numbers.data + i * size);
}

static size_t read_block(const fc_numbers *piece, size_t first, double block[BLOCK]) {
    const size_t count = FC_MIN(BLOCK, piece->count - first);
    const uint8_t *data = (const uint8_t *)piece->data + first * fc_dtype_size(piece->dtype);
    fc_numbers_read((fc_numbers){piece->dtype, data, count}, block);
    return count;
}

static double norm_times(const fc_numbers *pieces, size_t piece_count, double factor) {
    double block[BLOCK], lanes[LANES] = {0}, sum = 0;
    for (const fc_numbers *piece = pieces; piece < pieces + piece_count; piece++) {
        for (size_t first = 0; first < piece->count; first += BLOCK) {
            size_t count = read_block(piece, first, block);
            while (count % LANES)
                block[count++] = 0;
            for (size_t i = 0; i < count; i += LANES) {
                for (size_t lane = 0; lane < LANES; lane++)
                    lanes[lane] += block[i + lane] * factor * (block[i + lane] * factor);
            }
        }
    }
    for (size_t lane = 0; lane < LANES; lane++)
        sum += lanes[lane];
    return sqrt(sum);
}

/* Gives the square of the norm of `out`. */
static uint64_t truncate_times(const fc_numbers *pieces, size_t piece_count, double factor,
                               int32_t *out) {
    double block[BLOCK];
    uint64_t square = 0;
    for (const fc_numbers *piece = pieces; piece < pieces + piece_count; piece++) {
        for (size_t first = 0; first < piece->count; first += BLOCK) {
            const size_t count = read_block(piece, first, block);
            for (size_t i = 0; i < count; i++) {
                out[i] = (int32_t)(block[i] * factor);
                const uint32_t size = (uint32_t)(out[i] < 0 ? -out[i] : out[i]);
                square += (uint64_t)size * size;
            }
            out += count;
        }
    }
    return square;
}

bool fc_grid_clip(const fc_numbers *pieces, size_t piece_count, double clip, int32_t *out) {
    const double shrinking = 0x1p-600; /* Keeps the squares of any doubles finite. */
    const double norm = norm_times(pieces, piece_count, 1);
    double factor = isfinite(norm)
                        ? FC_GRID_CLIP / fmax(norm, clip)
                        : FC_GRID_CLIP / norm_times(pieces, piece_count, shrinking) * shrinking;
    if (!(factor > 0)) {
        for (size_t i = 0; i < piece_count; out += pieces[i++].count)
            memset(out, 0, pieces[i].count * sizeof *out);
        return true;
    }
    /* The norm above was rounded, so the bound is checked in integers. */
    while (truncate_times(pieces, piece_count, factor, out) > FC_GRID_CLIP * FC_GRID_CLIP)
        factor *= 1 - 0x1p-28;
    return norm > clip;
}

/* The largest double that the dtype holds. */
static double largest(fc_dtype dtype) {
    switch (dtype) {
    case FC_FLOAT16: return 65504;
    case FC_BFLOAT16: return 0x1.FEp127;
    case FC_FLOAT32: return FLT_MAX;
    case FC_FLOAT64: return DBL_MAX;
    default: break;
    }
    const int bits = 8 * (int)fc_dtype_size(dtype) - (fc_dtype_class_of(dtype) == FC_CLASS_SIGNED);
    return floor(nextafter(ldexp(1, bits), 0));
}

void fc_grid_store(const int64_t *totals, size_t count, double step, fc_dtype dtype, void *out) {
    const fc_dtype_class class = fc_dtype_class_of(dtype);
    const double most = largest(dtype), least = class == FC_CLASS_UNSIGNED ? 0 : -most;
    const size_t size = fc_dtype_size(dtype);
    for (size_t i = 0; i < count; i++) {
        const double exact = (double)totals[i] * step;
        const double value = FC_MAX(least, FC_MIN(exact, most));
        if (dtype == FC_FLOAT32)
            ((float *)out)[i] = (float)value;
        else
            fc_scalar_from_double(dtype, class == FC_CLASS_FLOAT ? value : round(value),
                                  (uint8_t *)out + i * size);
    }
}
