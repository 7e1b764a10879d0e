#include "privacy/fft.h"

#include "base/memory.h"

#include <math.h>

double complex fc_root_of_unity(size_t step, size_t size) {
    /* Whole quarter turns are exact, and keep the angle and so its rounding small. */
    static const double complex quarters[] = {1, I, -1, -I};
    size_t fourfold = 4 * (step & (size - 1));
    double angle = M_PI_2 * ((double)(fourfold % size) / (double)size);
    return quarters[fourfold / size] * (cos(angle) + I * sin(angle));
}

static void reverse_index_bits(double complex *values, size_t size) {
    for (size_t i = 1, reversed = 0; i < size; i++) {
        size_t bit = size / 2;
        for (; reversed & bit; bit /= 2)
            reversed ^= bit;
        reversed ^= bit;
        if (i >= reversed) continue;
        double complex kept = values[i];
        values[i] = values[reversed];
        values[reversed] = kept;
    }
}

void fc_fft(double complex *values, size_t size) {
    double complex *roots = fc_alloc(size / 2, sizeof *roots);
    for (size_t i = 0; i < size / 2; i++)
        roots[i] = fc_root_of_unity(i, size);
    reverse_index_bits(values, size);
    for (size_t half = 1, stride = size / 2; half < size; half *= 2, stride /= 2) {
        for (double complex *block = values; block < values + size; block += 2 * half) {
            for (size_t i = 0; i < half; i++) {
                double complex turned = block[half + i] * roots[i * stride];
                block[half + i] = block[i] - turned;
                block[i] += turned;
            }
        }
    }
    free(roots);
}
